import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import type * as Standard from "@exodus/bytes/encoding.js";
import type * as MultiByte from "@exodus/bytes/multi-byte.js";
import type * as SingleByte from "@exodus/bytes/single-byte.js";
import { joinBlocks } from "../message/blocks.ts";
import type { Kit } from "../message/declaration.ts";
import { HubError, quote } from "../message/errors.ts";
import { ebcdicName, ebcdicTable, isEbcdic } from "./ebcdic.ts";

// The library takes 20 ms to load, and UTF-8 does not need it.
const load = createRequire(import.meta.url);
const standard = () => load("@exodus/bytes/encoding.js") as typeof Standard;

const NONE = Buffer.alloc(0);
const BOMS = Object.entries({ "utf-8": [0xef, 0xbb, 0xbf], "utf-16le": [0xff, 0xfe], "utf-16be": [0xfe, 0xff] });
const MULTI_BYTE = /^(big5|euc-|iso-2022|shift_jis|gb)/;

/** The standard name for a label such as `latin1` or `UTF8`, in lower case; undefined if there is no such encoding. */
export function encodingName(label = "utf-8"): string | undefined {
  if (/^utf-?8$/i.test(label)) return "utf-8";
  const name = ebcdicName(label) ?? standard().normalizeEncoding(label);
  return name === null || name === "replacement" ? undefined : name;
}

export function knownName(label?: string): string {
  const name = encodingName(label);
  if (name) return name;
  throw new HubError("encoding.unknown", `${quote(label ?? "")} is not a known encoding`, {
    remedy: "Set encoding to a name such as utf-8, windows-1252, iso-8859-15, utf-16le, shift_jis or cp037.",
  });
}

export function encodingOption({ text }: Kit) {
  return text()
    .refine(
      (label) => encodingName(label) !== undefined,
      "is not a known encoding, such as utf-8, windows-1252 or cp037",
    )
    .optional()
    .describe("The character encoding, such as `windows-1252`. Default: UTF-8. In reading, a byte order mark wins.");
}

/** How many lines end in these bytes. */
export function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) count++;
  return count;
}

/** The text up to the first bad byte, as UTF-8, and whether there was none. */
type Decode = (bytes: Buffer, last: boolean) => [text: Buffer, valid: boolean];

/**
 * Turns bytes, cut anywhere, into valid UTF-8 cut between characters, without a byte order mark.
 *
 * At a bad byte, `push` still returns all that came before it, and the next call throws `encoding.invalid`. So the
 * bad byte is on the line where the text returned so far ends. A caller that counts lines anyway passes `line` to say
 * which that is; it is called only for the error. Without it, the stream counts lines itself.
 */
export class Utf8Stream {
  private name: string;
  private readonly line?: () => number;
  private decode?: Decode;
  private start: Buffer = NONE;
  private lines = 1;
  private valid = true;

  constructor(encoding?: string, line?: () => number) {
    this.name = knownName(encoding);
    this.line = line;
  }

  /** UTF-8 input is not copied: the result shares its memory. */
  push(bytes: Buffer): Buffer {
    return this.take(bytes, false);
  }

  end(): Buffer {
    const text = this.take(NONE, true);
    if (!this.valid) throw this.invalid();
    return text;
  }

  private take(bytes: Buffer, last: boolean): Buffer {
    if (!this.valid) throw this.invalid();
    if (!this.decode) {
      const start = this.start.length ? Buffer.concat([this.start, bytes]) : bytes;
      const [name, bom] = (!(start[0] < 0xef) && markAt(start)) || [];
      const whole = bom !== undefined && start.length >= bom.length;
      if (bom && !whole && !last) {
        this.start = start;
        return NONE;
      }
      if (name && whole) this.name = name;
      bytes = whole ? start.subarray(bom.length) : start;
      this.decode = this.name === "utf-8" ? validator() : transcoder(this.name);
    }
    const [text, valid] = this.decode(bytes, last);
    this.valid = valid;
    if (!this.line && text.length > 0) this.lines += countLines(text);
    return text;
  }

  private invalid(): HubError {
    return new HubError("encoding.invalid", `the bytes are not valid ${this.name.toUpperCase()}`, {
      line: this.line?.() ?? this.lines,
      remedy:
        "Set the format's encoding option to what the sender uses; Excel on Windows often saves windows-1252. " +
        "If it is right already, the input is damaged or was cut off.",
    });
  }
}

/** The byte order mark that these bytes start with, or may turn out to. */
function markAt(start: Buffer) {
  return BOMS.find(([, mark]) => mark.every((byte, at) => (start[at] ?? byte) === byte));
}

function validator(): Decode {
  let held: Buffer = NONE;
  return (input, last) => {
    const bytes = held.length ? joinBlocks([held, input]) : input;
    const end = last ? bytes.length : wholeLength(bytes, bytes.length);
    // A copy, because the text's memory may be moved to another thread.
    held = end === bytes.length ? NONE : Buffer.from(bytes.subarray(end));
    const text = end === bytes.length ? bytes : bytes.subarray(0, end);
    return end === 0 || isUtf8(text) ? [text, true] : [validStart(text), false];
  };
}

/** How many of the first `length` bytes remain without a last character that is cut short. */
function wholeLength(bytes: Buffer, length: number): number {
  for (let back = 1; back <= 3 && back <= length; back++) {
    const byte = bytes[length - back];
    if (byte < 0x80) break;
    if (byte >= 0xc0) return back < Math.clz32(~byte << 24) ? length - back : length;
  }
  return length;
}

function validStart(bytes: Buffer): Buffer {
  // Decoding replaces bad bytes, so the first difference after a round trip is within the first bad character.
  const mended = Buffer.from(bytes.toString());
  let at = 0;
  while (at < bytes.length && bytes[at] === mended[at]) at++;
  return bytes.subarray(0, wholeLength(bytes, at));
}

/** For pieces of text that stand alone. It gives undefined for bytes that are not valid. */
export function strictDecoder(name: string): (bytes: Uint8Array) => string | undefined {
  if (isEbcdic(name)) {
    const table = ebcdicTable(name);
    return (bytes) => {
      const text = fromTable(bytes, table);
      return text.includes("\ufffd") ? undefined : text;
    };
  }
  const decoder = new (standard().TextDecoder)(name, { fatal: true, ignoreBOM: true });
  return (bytes) => {
    try {
      return decoder.decode(bytes);
    } catch {
      return undefined;
    }
  };
}

function fromTable(bytes: Uint8Array, table: string): string {
  let text = "";
  for (let at = 0; at < bytes.length; at++) text += table[bytes[at]];
  return text;
}

/** As a stream of text, EBCDIC has a line end of its own. */
function ebcdicStream(name: string) {
  const table = ebcdicTable(name).replace("\x85", "\n");
  return { decode: (bytes: Uint8Array) => fromTable(bytes, table) };
}

function transcoder(name: string): Decode {
  const { TextDecoder } = standard();
  // The lenient decoder shows where a bad byte is, by U+FFFD. Where that can be sent as well, a strict one decides.
  const lenient: { decode(bytes: Buffer, options: { stream: boolean }): string } = isEbcdic(name)
    ? ebcdicStream(name)
    : new TextDecoder(name, { ignoreBOM: true });
  const strict = /^(utf-16|gb)/.test(name) ? new TextDecoder(name, { fatal: true }) : undefined;
  return (bytes, last) => {
    const text = lenient.decode(bytes, { stream: !last });
    let valid = strict !== undefined || !text.includes("\ufffd");
    try {
      strict?.decode(bytes, { stream: !last });
    } catch {
      valid = false;
    }
    return [Buffer.from(valid ? text : text.slice(0, text.indexOf("\ufffd"))), valid];
  };
}

/** Throws for text that it cannot write. */
type Encode = (text: string) => Uint8Array;
const encoders = new Map<string | undefined, Encode>();

/** The text's bytes, with no byte order mark. Throws `encoding.unwritable` for a character that the encoding lacks. */
export function encode(text: string, encoding?: string): Uint8Array {
  let encoder = encoders.get(encoding);
  if (!encoder) encoders.set(encoding, (encoder = encoderFor(encoding)));
  try {
    return encoder(text);
  } catch (cause) {
    for (const char of text) {
      if (canEncode(encoder, char)) continue;
      throw new HubError("encoding.unwritable", `${quote(char)} cannot be written in ${encoding ?? "utf-8"}`, {
        remedy: "Set the format's encoding to one that has it, or replace the character in a map.",
        cause,
      });
    }
    throw cause;
  }
}

/** The byte order mark that a file starts with: by default, only one in UTF-16, which is hard to read without. */
export function byteOrderMark(encoding?: string, wanted?: boolean): Uint8Array {
  const name = knownName(encoding);
  return name.startsWith("utf-") && (wanted ?? name !== "utf-8") ? encode("\ufeff", encoding) : NONE;
}

function canEncode(encoder: Encode, text: string): boolean {
  try {
    encoder(text);
    return true;
  } catch {
    return false;
  }
}

function encoderFor(label = "utf-8"): Encode {
  const name = knownName(label);
  const without = (lacking: RegExp, form: BufferEncoding) => (text: string) => {
    if (lacking.test(text)) throw new RangeError(`not ${label}`);
    return Buffer.from(text, form);
  };
  if (name === "utf-8") return without(/\p{Surrogate}/u, "utf8");
  if (isEbcdic(name)) {
    const bytes = new Map(Array.from(ebcdicTable(name), (char, byte) => [char, byte]));
    bytes.delete("\ufffd");
    return (text) =>
      Buffer.from(
        Array.from(text, (char) => {
          if (!bytes.has(char)) throw new RangeError(`not ${label}`);
          return bytes.get(char)!;
        }),
      );
  }
  const utf16 = without(/\p{Surrogate}/u, "utf16le");
  if (name === "utf-16le") return utf16;
  if (name === "utf-16be") return (text) => utf16(text).swap16();
  // These labels are read as their Windows supersets, but a receiver that asks for one may know no more than it.
  if (/ascii/i.test(label)) return without(/\P{ASCII}/u, "latin1");
  const narrower = { "windows-1252": "iso-8859-1", "windows-1254": "iso-8859-9" }[name];
  if (MULTI_BYTE.test(name)) {
    return (load("@exodus/bytes/multi-byte.js") as typeof MultiByte).createMultibyteEncoder(name);
  }
  const { createSinglebyteEncoder } = load("@exodus/bytes/single-byte.js") as typeof SingleByte;
  return createSinglebyteEncoder(narrower && !/125\d/.test(label) ? narrower : name);
}
