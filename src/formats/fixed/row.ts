import { Decimal, dec } from "../../message/decimal.ts";
import { HubError } from "../../message/errors.ts";
import { describeValue } from "../../objects/breach.ts";
import { formatDate } from "../../objects/date-format.ts";
import { ebcdicTable } from "../ebcdic.ts";
import { encode, knownName } from "../encoding.ts";
import { Unwritable } from "../json/values.ts";
import { Sink } from "../sink.ts";
import { type Charset, charsetOf, NOT_ASCII, SPACE } from "./charset.ts";
import type { FixedOptions } from "./declaration.ts";
import { countsChars } from "./dialect.ts";
import { type Leaf, REST } from "./plan.ts";
import { noFit, spell } from "./spell.ts";

/** One row as it is being written, with a byte for each position. What is not written is spaces. */
export class Row {
  readonly space: number;
  private readonly sink = new Sink();
  private readonly options: FixedOptions;
  private readonly charset: Charset;
  private readonly table?: string;
  /** Where widths count characters: those that are not ASCII, by position. */
  private readonly wide?: Map<number, string>;
  private readonly lines: boolean;

  /** `lines`: a reader would take a line end for the end of the row. */
  constructor(options: FixedOptions, lines: boolean) {
    this.options = options;
    this.lines = lines;
    this.charset = charsetOf(knownName(options.encoding));
    this.space = this.charset.fromAscii?.[SPACE] ?? SPACE;
    if (this.charset.fromAscii) this.table = ebcdicTable(this.charset.name);
    if (countsChars(options) && !this.charset.single) this.wide = new Map();
  }

  get bytes(): Buffer {
    return this.sink.bytes;
  }

  clear(): void {
    this.sink.length = 0;
    this.wide?.clear();
  }

  /** Makes the row reach to `end`. */
  reach(end: number): void {
    const { sink } = this;
    if (end <= sink.length) return;
    sink.reserve(end - sink.length);
    while (sink.length < end) sink.bytes[sink.length++] = this.space;
  }

  /** The first so many positions, encoded. */
  encoded(length: number): Uint8Array {
    this.reach(length);
    const bytes = this.sink.bytes.subarray(0, length);
    const { wide } = this;
    if (!wide) return bytes;
    return encode(
      Array.from(bytes, (byte, at) => wide.get(at) ?? String.fromCharCode(byte)).join(""),
      this.options.encoding,
    );
  }

  /** Writes a value that is not null, and says how wide its field is. */
  put(value: unknown, leaf: Leaf, at: number): number {
    if (leaf.dates !== undefined && typeof value === "string") value = formatDate(value, leaf.dates);
    const isText = leaf.kind === "text" || leaf.kind === "bytes";
    const content = isText ? contentOf(value, leaf) : spell(value, leaf, this.options, this.table);
    if (this.lines && leaf.kind === "text" && (this.table ? /[\r\n\x85]/ : /[\r\n]/).test(String(content))) {
      throw noFit("has a line break, which would end its line", "Replace it in a map.");
    }
    const units = typeof content === "string" ? this.unitsOf(content) : content;
    const width = leaf.width === REST ? units.length : leaf.width;
    if (units.length > width) {
      const unit = this.wide || (this.charset.single && typeof content === "string") ? "characters" : "bytes";
      throw noFit(`has ${units.length} ${unit}, and its field holds ${width}`);
    }
    this.reach(at + width);
    const { bytes } = this.sink;
    if (leaf.kind === "text" && leaf.pad !== undefined) {
      // As a number's sign would have to go before the zeros, and be text then.
      if (leaf.pad === "0" && /^[-+]/.test(String(content)) && units.length < width) {
        throw noFit("has a sign, and its field is text padded with zeros", "Give the field type: integer or decimal.");
      }
      if (units.length > 0) bytes.fill(this.ascii(leaf.pad.charCodeAt(0)), at, at + width);
    }
    const start = leaf.kind === "text" && leaf.right ? at + width - units.length : at;
    if (units instanceof Uint8Array) bytes.set(units, start);
    else {
      for (let index = 0; index < units.length; index++) {
        const code = units[index].charCodeAt(0);
        bytes[start + index] = code < NOT_ASCII ? this.ascii(code) : NOT_ASCII;
        if (code >= NOT_ASCII) this.wide!.set(start + index, units[index]);
      }
    }
    return width;
  }

  private ascii(code: number): number {
    return this.charset.fromAscii?.[code] ?? code;
  }

  /** What goes in each position. */
  private unitsOf(text: string): string | string[] | Uint8Array {
    // oxlint-disable-next-line no-control-regex -- all of ASCII
    if (/^[\0-\x7f]*$/.test(text)) return text;
    try {
      const bytes = encode(text, this.options.encoding);
      return this.wide ? Array.from(text) : bytes;
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      throw new Unwritable(
        error.code,
        `has a character that ${this.charset.name} lacks: ${error.message}`,
        error.remedy!,
      );
    }
  }
}

function contentOf(value: unknown, { kind }: Leaf): string | Uint8Array {
  if (typeof value === "string" || (value instanceof Uint8Array && kind === "bytes")) return value;
  if (typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (value instanceof Decimal || (typeof value === "number" && Number.isFinite(value))) {
    return /e/i.test(String(value)) ? dec(value).toFixed() : String(value);
  }
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  const remedy = value instanceof Uint8Array ? "Give the field type: bytes." : "Map it to a plain value.";
  throw new Unwritable("fixed.unwritable", `is ${describeValue(value)}, which does not fit in a field`, remedy);
}
