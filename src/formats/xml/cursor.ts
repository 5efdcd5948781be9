import { isAscii } from "node:buffer";
import { viewOf } from "../../message/bytes.ts";
import { HubError, quote } from "../../message/errors.ts";
import { Slicer } from "../slicer.ts";
import { CR, isCharacter, isSpace, LAST_BLOCK, LF, NAME, NAME_BYTES_MAX, STOPS_RAW } from "./characters.ts";
import { endOfName, TagName } from "./tag-name.ts";

/** In place of a position: the bytes end before it can be told. */
export const CUT = -1;

// What a text has to go through. A plain one in ASCII needs none of it.
export const NOT_ASCII = 0x80;
export const REFERENCES = 1;
export const LINE_ENDS = 2;
/** White space in an attribute's value, each piece of which stands for a space. */
export const SPACES = 4;

const SEMICOLON = 59;
const HASH = 35;
const ENTITY_NAME = new RegExp(`^${NAME}$`, "u");
const OWN_ENTITIES = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }));
const OWN_NAMES = Array.from(OWN_ENTITIES.keys(), (name) => new TagName(name));

/** The character that `#233` or `#xE9` stands for, if XML can hold it. */
export function characterOf(reference: string): string | undefined {
  const code = /^#(?:\d+|x[\da-fA-F]+)$/.test(reference) ? Number(`0${reference.slice(1)}`) : 0;
  return isCharacter(code) ? String.fromCodePoint(code) : undefined;
}

function endsLine(bytes: Buffer, at: number): boolean {
  return bytes[at] === LF ? at === 0 || bytes[at - 1] !== CR : bytes[at] === CR;
}

/** Valid UTF-8, with what is needed to check and decode pieces of it, and to say where a fault is. */
export class Cursor {
  /** Unless they are `proven`, a zero follows the first `length`, at which every loop stops. */
  bytes: Buffer;
  view: DataView;
  length: number;
  line = 1;
  private readonly entities: Record<string, string>;
  /** How many characters of the first line were dropped. */
  private columns = 0;
  private slicer: Slicer;

  /** `entities`: those that are known besides XML's own. */
  constructor(bytes: Buffer, length: number, entities: Record<string, string> = {}) {
    this.entities = entities;
    this.slicer = new Slicer(bytes);
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.length = length;
  }

  load(bytes: Buffer, length: number): void {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.length = length;
    this.slicer = new Slicer(bytes);
  }

  /** Whether the bytes are a stored chunk's. */
  get proven(): boolean {
    return this.length === this.bytes.length;
  }

  /** To be called before the first `count` bytes are dropped. */
  forget(count: number): void {
    this.columns = this.columnOf(count) - 1;
  }

  /** Throws, unless the fault is only that the bytes end there. */
  fail(at: number, problem: string, remedy?: string): typeof CUT {
    if (at >= this.length) return CUT;
    throw this.error(at, problem, remedy);
  }

  error(at: number, problem: string, remedy?: string): HubError {
    return new HubError("xml.syntax", `${problem}, at column ${this.columnOf(at)}`, { line: this.line, remedy });
  }

  pastSpace(at: number): number {
    const { bytes } = this;
    for (; isSpace(bytes[at]); at++) if (endsLine(bytes, at)) this.line++;
    return at;
  }

  /** Past the usual text, in ASCII and with nothing to decode, four bytes at a time. It may stop short near the end. */
  pastPlain(at: number): number {
    const { view, length } = this;
    for (; at + 4 <= length; at += 4) {
      const word = view.getInt32(at, true);
      // The top bit is set in the first byte that is a <, an & or a ], a control character or not ASCII.
      const signs = ((word ^ 0x3c3c3c3c) - 0x01010101) | ((word ^ 0x26262626) - 0x01010101);
      const stops = (signs | ((word ^ 0x5d5d5d5d) - 0x01010101) | (word - 0x20202020) | word) & 0x80808080;
      if (stops !== 0) return at + ((31 - Math.clz32(stops & ~(stops - 1))) >>> 3);
    }
    return at;
  }

  /** Past a byte of `STOPS_RAW`. */
  pastSpecial(at: number): number {
    const { bytes } = this;
    const byte = bytes[at];
    if (byte === LAST_BLOCK) {
      if (bytes[at + 1] !== 0xbf || bytes[at + 2] < 0xbe) return at + 3;
      return this.fail(at, "there is U+FFFE or U+FFFF, which XML cannot hold");
    }
    if (!isSpace(byte)) {
      const code = byte.toString(16).toUpperCase().padStart(4, "0");
      return this.fail(at, `there is the control character U+${code}`, "XML cannot hold it. Have the sender drop it.");
    }
    if (endsLine(bytes, at)) this.line++;
    return at + 1;
  }

  /** Checks the characters, and counts the lines, of what has no markup inside it. */
  passRaw(start: number, end: number): void {
    const { bytes } = this;
    for (let at = start; at < end;) at = STOPS_RAW[bytes[at]] === 1 ? this.pastSpecial(at) : at + 1;
  }

  /** Past the reference whose `&` is at `at`. */
  pastReference(at: number): number {
    const { bytes, line } = this;
    for (const own of OWN_NAMES) {
      const end = at + 1 + own.length;
      if (own.isAt(bytes, this.view, at + 1) && bytes[end] === SEMICOLON) return end + 1;
    }
    const numbered = bytes[at + 1] === HASH;
    const end = endOfName(bytes, at + (numbered ? 2 : 1));
    if (end >= this.length) return CUT;
    if (bytes[end] === SEMICOLON && end - at <= NAME_BYTES_MAX) {
      const name = this.decode(at + 1, end, 0);
      if (this.meaningOf(name) !== undefined) return end + 1;
      if (numbered) return this.fail(at, "a &#…; stands for no character that XML can hold");
      const entity = bytes.toString("utf8", at + 1, end);
      if (ENTITY_NAME.test(entity)) {
        throw new HubError(
          "xml.entity",
          `the entity &${entity.slice(0, 40)}; is not one of XML's own, and no other is expanded`,
          {
            line,
            remedy: "Have the sender write the character itself, or its number, as in &#160;.",
          },
        );
      }
    }
    const [rest] = bytes.toString("utf8", at, Math.min(at + 40, this.length)).split(/[<\r\n\ufffd]/);
    throw new HubError("xml.syntax", `an & stands alone, in ${quote(rest)}`, { line, remedy: "Write & as &amp;." });
  }

  /** What a text that was checked stands for. */
  decode(start: number, end: number, needs: number): string {
    if (needs === 0) return this.slicer.ascii(start, end);
    let text = needs & NOT_ASCII ? this.bytes.toString("utf8", start, end) : this.decode(start, end, 0);
    if (needs & LINE_ENDS) text = text.replace(/\r\n?/g, "\n");
    if (needs & SPACES) text = text.replace(/\r\n|[\t\r\n]/g, " ");
    if (!(needs & REFERENCES)) return text;
    let plain = "";
    let from = 0;
    for (let at; (at = text.indexOf("&", from)) >= 0;) {
      const stop = text.indexOf(";", at);
      plain += text.slice(from, at) + this.meaningOf(text.slice(at + 1, stop))!;
      from = stop + 1;
    }
    return plain + text.slice(from);
  }

  private meaningOf(name: string): string | undefined {
    if (name.startsWith("#")) return characterOf(name);
    return OWN_ENTITIES.get(name) ?? (Object.hasOwn(this.entities, name) ? this.entities[name] : undefined);
  }

  private columnOf(at: number): number {
    const before = this.bytes.subarray(0, at);
    const sinceFeed = before.subarray(before.lastIndexOf(LF) + 1);
    const line = sinceFeed.subarray(sinceFeed.lastIndexOf(CR) + 1);
    let count = line.length;
    if (!isAscii(line)) for (let byte = 0; byte < line.length; byte++) if ((line[byte] & 0xc0) === 0x80) count--;
    return (line.length === at ? this.columns : 0) + count + 1;
  }
}
