import { viewOf } from "../../message/bytes.ts";
import { Slicer } from "../slicer.ts";
import { CR, HIGH_BITS, LF, ONES } from "./signs.ts";

const TAB = 9;
const SPACE = 32;
/** DOS programs end a file with it. */
const END_OF_FILE = 26;

/** How a file writes its cells. Each sign is one ASCII character. */
export interface Dialect {
  delimiter: string;
  /** Empty if cells are never quoted. */
  quote: string;
  /** Whether spaces around a cell are padding. */
  trim: boolean;
  comment?: string;
  /** The text stands for a sheet. A line is then a row, whatever its cells hold, and a row may have any width. */
  grid?: boolean;
}

export function quoteOf(options: { quote?: string }): string {
  return options.quote === "none" ? "" : (options.quote ?? '"');
}

/** A sign's byte; for no sign, a byte that UTF-8 never has. */
export function byteOf(sign: string | undefined): number {
  return sign ? sign.charCodeAt(0) : 0xff;
}

/**
 * Walks the rows and cells of UTF-8 bytes. LF, CRLF and CR each end a line. A quote that does not start its cell is an
 * ordinary character. It never throws: what is wrong with a row is left in `fault`.
 */
export class Tokenizer {
  readonly bytes: Buffer;
  readonly length: number;
  readonly view: DataView;
  readonly slicer: Slicer;
  readonly trim: boolean;
  readonly delimiter: number;
  readonly quote: number;
  /** The sign in each byte of a word. */
  readonly delimiters: number;
  readonly quotes: number;
  at = 0;
  /** The line that `at` is on. */
  line: number;
  /** Whether the row has cells left. */
  more = false;
  fault: "unclosed" | "stray" | undefined = undefined;
  faultLine = 0;
  // Where the last cell's content is, and whether it has doubled quotes.
  start = 0;
  end = 0;
  escaped = false;

  private readonly dialect: Dialect;
  private readonly comment: number;
  /** The last cell's bytes, ORed together. */
  private bits = 0;

  constructor(bytes: Buffer, dialect: Dialect, line = 1) {
    this.bytes = bytes;
    this.line = line;
    this.dialect = dialect;
    this.delimiter = byteOf(dialect.delimiter);
    this.quote = byteOf(dialect.quote);
    this.comment = byteOf(dialect.comment);
    this.trim = dialect.trim;
    this.view = viewOf(bytes);
    this.slicer = new Slicer(bytes);
    this.delimiters = Math.imul(this.delimiter, ONES);
    this.quotes = dialect.quote ? Math.imul(this.quote, ONES) : 0;
    this.length = bytes.length | 0;
  }

  /** Whether the last cell is all ASCII. */
  get ascii(): boolean {
    return (this.bits & HIGH_BITS) === 0;
  }

  /** Moves past comments and empty rows to the start of the next row; false if there is none. */
  nextRow(): boolean {
    while (this.at < this.length) {
      if (!this.isEmptyRow()) return (this.more = true);
      this.skipLine();
    }
    return false;
  }

  /** Whether the line at `at` is a comment, or has no value in any cell. */
  isEmptyRow(): boolean {
    const { bytes, delimiter, quote } = this;
    let { at } = this;
    if (bytes[at] === this.comment) return true;
    let quotes = 0;
    let delimiters = 0;
    for (; at < this.length; at++) {
      const byte = bytes[at];
      if (byte === delimiter) {
        delimiters++;
      } else if (byte === quote) {
        if (++at === this.length || bytes[at] !== quote || bytes[at + 1] === quote) return false;
        quotes++;
      } else if (byte === LF || byte === CR) {
        break;
      } else if (byte !== SPACE && byte !== TAB && byte !== END_OF_FILE) {
        return false;
      }
    }
    // A lone "" is how a table of one column writes an empty value.
    return quotes === 0 || delimiters > 0;
  }

  skipLine(): void {
    const { bytes } = this;
    let { at } = this;
    while (at < this.length && bytes[at] !== LF && bytes[at] !== CR) at++;
    this.leave(at);
  }

  /** The row's next cell; empty if it has no more. */
  cell(): string {
    if (!this.more) return "";
    this.pass();
    const { start, end } = this;
    const text = this.ascii ? this.slicer.ascii(start, end) : this.bytes.toString("utf8", start, end);
    const { quote } = this.dialect;
    return this.escaped ? text.replaceAll(quote + quote, () => quote) : text;
  }

  /** The cells that the row has left. */
  cells(): string[] {
    const cells = [];
    while (this.more) cells.push(this.cell());
    return cells;
  }

  /** Moves past one cell without building it. */
  pass(): void {
    const { bytes, delimiter } = this;
    const start = this.trim ? this.pastPadding(this.at) : this.at;
    this.escaped = false;
    this.bits = 0;
    if (start < this.length && bytes[start] === this.quote) return this.passQuoted(start + 1);
    let at = this.seek(start, this.delimiters);
    while (at < this.length && bytes[at] !== delimiter && bytes[at] !== LF && bytes[at] !== CR)
      at = this.seek(at + 1, this.delimiters);
    this.start = start;
    this.end = at;
    if (this.trim) while (this.end > start && this.isPadding(bytes[this.end - 1])) this.end--;
    this.leave(at);
  }

  private passQuoted(start: number): void {
    const { bytes, length, quote, line } = this;
    let at = start;
    for (; (at = this.seek(at, this.quotes)) < length; at++) {
      const byte = bytes[at];
      if (byte === quote) {
        if (at + 1 === length || bytes[at + 1] !== quote) break;
        this.escaped = true;
        at++;
      } else if ((byte === CR || (byte === LF && bytes[at - 1] !== CR)) && !this.dialect.grid) {
        this.line++;
      }
    }
    this.start = start;
    this.end = at;
    if (at === length) this.blame("unclosed", line);
    else if (++at < length && bytes[at] !== this.delimiter) at = this.pastStrays(at, line);
    this.leave(at);
  }

  /** To the next byte that may be this sign or a line end, four at a time. Near the end, any byte may be. */
  private seek(at: number, signs: number): number {
    const { view } = this;
    const lastWord = this.length - 4;
    let { bits } = this;
    let special = 0;
    while (special === 0 && at <= lastWord) {
      const word = view.getInt32(at, true);
      special = (((word ^ signs) - ONES) | (word - 0x0e0e0e0e)) & ~word & HIGH_BITS;
      const before = (special - 1) & ~special;
      bits |= word & before;
      at += special === 0 ? 4 : (32 - Math.clz32(before)) >>> 3;
    }
    this.bits = bits | this.bytes[Math.min(at, this.length - 1)];
    return at;
  }

  /** Past what stands between a closing quote and the end of its cell. */
  private pastStrays(at: number, line: number): number {
    const { bytes } = this;
    for (; at < this.length && bytes[at] !== this.delimiter && bytes[at] !== LF && bytes[at] !== CR; at++) {
      if (!this.isPadding(bytes[at])) this.blame("stray", line);
    }
    return at;
  }

  private blame(fault: "unclosed" | "stray", line: number): void {
    if (this.fault) return;
    this.fault = fault;
    this.faultLine = line;
  }

  private isPadding(byte: number): boolean {
    return (byte === SPACE || byte === TAB) && byte !== this.delimiter;
  }

  private pastPadding(at: number): number {
    while (at < this.length && this.isPadding(this.bytes[at])) at++;
    return at;
  }

  /** Moves past the delimiter or line end at `at`. */
  private leave(at: number): void {
    const { bytes } = this;
    this.more = at < this.length && bytes[at] === this.delimiter;
    if (!this.more && at < this.length) {
      this.line++;
      if (bytes[at] === CR && at + 1 < this.length && bytes[at + 1] === LF) at++;
    }
    this.at = at < this.length ? at + 1 : at;
  }
}
