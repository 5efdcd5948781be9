import { Decimal } from "../../message/decimal.ts";
import { numberText } from "../../message/digits.ts";
import { defaultLimits, type Limits } from "../../message/limits.ts";
import { codeAt } from "../../message/chars.ts";
import { isFields } from "../../message/message.ts";
import { Sink } from "../sink.ts";
import type { Hint, Verbatim } from "../verbatim.ts";
import { markedText, writeMarked } from "./exact.ts";
import { notFinite, simplify, Unwritable } from "./values.ts";

// What the hub writes for itself has passed the project's limit already. This only stops a cycle.
const OWN_LIMITS: Limits = { ...defaultLimits, nesting: 2000 };
const NAMES_MAX = 4096;
// From this length on, calling into the runtime is faster than a loop.
const LONG_TEXT = 200;
/** By character below U+0800: its bytes in JSON, and in the top byte how many. 0 for one that takes more than two. */
const SPELLINGS = new Int32Array(0x800).map((_, char) => {
  if (char >= 0x80) return (2 << 24) | ((0x80 | (char & 63)) << 8) | 0xc0 | (char >> 6);
  const text = JSON.stringify(String.fromCharCode(char)).slice(1, -1);
  return text.length > 2 ? 0 : (text.length << 24) | ((text.charCodeAt(1) | 0) << 8) | text.charCodeAt(0);
});

/**
 * A field's name as bytes, with the names that came after it last time. They nearly always come again, so most fields
 * cost one comparison. Code generated for each shape measured no faster; `JSON.stringify` takes 2.7 times as long.
 */
class Name implements Hint {
  readonly text: string;
  /** `,"name":`, eight bytes to a number. UTF-8 never spells a NaN, whose bits might change. */
  readonly words: number[] = [];
  readonly length: number;
  slot = 0;
  rest = 0;
  next: Name = this;
  inside: Name = this;

  constructor(text: string) {
    const bytes = Buffer.from(`,${JSON.stringify(text)}:       `);
    this.text = text;
    this.length = (bytes.length - 7) | 0;
    for (let at = 0; at < this.length; at += 8) this.words.push(bytes.readDoubleLE(at));
  }
}

const names = new Map<string, Name>();
let top = new Name("");

function nameOf(text: string): Name {
  let name = names.get(text);
  if (name) return name;
  if (names.size === NAMES_MAX) {
    names.clear();
    top = new Name("");
  }
  names.set(text, (name = new Name(text)));
  return name;
}

/**
 * Appends a value as JSON in UTF-8. A `Decimal` or bigint is a number with every digit, a `Date` is ISO text, bytes
 * are base64 text, and an undefined field is left out. What JSON cannot hold is a `HubError` that names the field.
 */
export function writeJson(value: unknown, sink: Sink, limits: Limits = OWN_LIMITS): void {
  if (!sink.exact && sink.verbatim?.json?.(value, sink)) return;
  try {
    writeValue(value, sink, top, limits.nesting);
  } catch (error) {
    throw Unwritable.explain(error, limits);
  }
}

/** What `writeJson` writes, as text. */
export function stringifyJson(value: unknown, indent = 0, limits?: Limits): string {
  const sink = new Sink(256);
  writeJson(value, sink, limits);
  const text = sink.bytes.toString("utf8", 0, sink.length);
  return indent > 0 ? spread(text, " ".repeat(indent)) : text;
}

const scratch = Object.assign(new Sink(), { exact: true });

/** JSON for `parseExact`. */
export function exactText(value: unknown): string {
  scratch.length = 0;
  writeJson(value, scratch);
  return scratch.bytes.toString("utf8", 0, scratch.length);
}

function writeValue(value: unknown, sink: Sink, name: Name, levels: number): void {
  if (typeof value === "string") writeString(value, sink);
  else if (typeof value === "number") writeNumber(value, sink);
  else if (sink.exact && writeMarked(value, sink)) return;
  else if (value instanceof Decimal) sink.ascii(value.toString());
  else if (value === null || value === undefined) sink.ascii("null");
  else if (typeof value === "boolean" || typeof value === "bigint") sink.ascii(String(value));
  else if (levels < 0) throw Unwritable.tooDeep();
  else if (Array.isArray(value)) writeList(value, sink, name, levels - 1);
  else if (isFields(value)) writeFields(value, sink, name, levels - 1);
  else writeValue(simplify(value), sink, name, levels);
}

function writeFields(fields: Record<string, unknown>, sink: Sink, parent: Name, levels: number): void {
  if (levels < 0) throw Unwritable.tooDeep();
  const { length: start, verbatim } = sink;
  let name = parent;
  try {
    for (const text in fields) {
      const value = fields[text];
      if (value === undefined) continue;
      if (sink.length === start) name = name.inside.text === text ? name.inside : (name.inside = nameOf(text));
      else name = name.next.text === text ? name.next : (name.next = nameOf(text));
      const { words } = name;
      sink.reserve(words.length * 8);
      const { view, length } = sink;
      for (let at = 0; at < words.length; at++) view.setFloat64(length + at * 8, words[at], true);
      sink.length = length + name.length;
      if (typeof value !== "string") writeValue(value, sink, name, levels);
      else if (!(verbatim && copyString(value, name, verbatim, sink))) writeString(value, sink);
    }
  } catch (error) {
    throw Unwritable.within(error, fields, name.text);
  }
  enclose(sink, start, 123, 125);
}

function writeList(items: unknown[], sink: Sink, name: Name, levels: number): void {
  if (levels < 0) throw Unwritable.tooDeep();
  const start = sink.length;
  let at = 0;
  try {
    for (; at < items.length; at++) {
      sink.byte(44);
      writeValue(items[at], sink, name, levels);
    }
  } catch (error) {
    throw Unwritable.within(error, items, at);
  }
  enclose(sink, start, 91, 93);
}

/** Every field and item is written after a comma. The opening bracket takes the place of the first. */
function enclose(sink: Sink, start: number, open: number, close: number): void {
  if (sink.length === start) sink.byte(open);
  else sink.bytes[start] = open;
  sink.byte(close);
}

/** False if the text is not there, or needs an escape. */
function copyString(text: string, name: Name, verbatim: Verbatim, sink: Sink): boolean {
  if (!verbatim.find(text, name)) return false;
  const { start, view: from } = verbatim;
  const count = verbatim.end - start;
  sink.reserve(count + 6);
  const { view, bytes, length } = sink;
  let special = 0;
  for (let at = 0; at < count; at += 4) {
    let word = from.getInt32(start + at, true);
    // Bytes past the end become letters.
    if (count - at < 4) word = ((word ^ 0x41414141) & ((1 << (8 * (count - at))) - 1)) ^ 0x41414141;
    special |= ((word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word;
    view.setInt32(length + 1 + at, word, true);
  }
  if ((special & 0x80808080) !== 0) return false;
  bytes[length] = bytes[length + count + 1] = 34;
  sink.length = length + count + 2;
  return true;
}

/** Leaves long text, lone surrogates and rare control characters to `JSON.stringify`. */
export function writeString(text: string, sink: Sink): void {
  const count = text.length;
  if (count >= LONG_TEXT) return writeAnyString(text, sink);
  sink.reserve(count * 3 + 5);
  const { view } = sink;
  const spellings = SPELLINGS;
  let end = sink.length;
  view.setUint8(end++, 34);
  for (let at = 0; at < count; at++) {
    const char = codeAt(text, at);
    if (char < 0x800) {
      const spelling = spellings[char];
      if (spelling === 0) return writeAnyString(text, sink);
      view.setInt32(end, spelling, true);
      end = (end + (spelling >> 24)) | 0;
    } else if (char < 0xd800 || char > 0xdfff) {
      view.setInt32(end, 0x8080e0 | (char >> 12) | ((char << 2) & 0x3f00) | ((char & 63) << 16), true);
      end = (end + 3) | 0;
    } else {
      const code = text.codePointAt(at++)!;
      if (code === char) return writeAnyString(text, sink);
      const tail = ((code >> 4) & 0x3f00) | ((code << 10) & 0x3f0000) | ((code & 63) << 24);
      view.setInt32(end, 0x808080f0 | (code >> 18) | tail, true);
      end = (end + 4) | 0;
    }
  }
  view.setUint8(end, 34);
  sink.length = end + 1;
}

function writeAnyString(text: string, sink: Sink): void {
  sink.text(JSON.stringify(sink.exact ? markedText(text) : text));
}

export function writeNumber(value: number, sink: Sink): void {
  let rest = value | 0;
  if (rest !== value || rest < 0) {
    if (!Number.isFinite(value)) throw notFinite(value);
    return sink.ascii(numberText(value));
  }
  sink.reserve(10);
  const { bytes } = sink;
  let end = sink.length + 1;
  for (let left = rest; left > 9; left = (left / 10) | 0) end++;
  sink.length = end;
  do {
    const tens = (rest / 10) | 0;
    bytes[--end] = 48 + rest - tens * 10;
    rest = tens;
  } while (rest > 0);
}

/** Puts each field and item of compact JSON on a line of its own. */
function spread(text: string, indent: string): string {
  let depth = 0;
  let inString = false;
  return text.replace(/\\.|\{\}|\[\]|["{}[\],:]/g, (token) => {
    if (token === '"') inString = !inString;
    if (inString || token === '"' || token.length > 1) return token;
    if (token === ":") return ": ";
    if (token === "}" || token === "]") return `\n${indent.repeat(--depth)}${token}`;
    return `${token}\n${indent.repeat(token === "," ? depth : ++depth)}`;
  });
}
