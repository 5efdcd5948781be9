import { HubError } from "../../message/errors.ts";
import { CR, LF } from "../csv/signs.ts";
import { noLayout } from "../nest/options.ts";
import { charsetOf, NEL, SPACE } from "./charset.ts";
import { Cursor } from "./cursor.ts";
import { type Compiled, compiledOf, type Dialect } from "./dialect.ts";

/** DOS programs end a file with it. */
const END_OF_FILE = 26;
export const DESCRIPTOR_BYTES = 4;

/** Finds the rows in bytes, and the layout of each. It throws for bytes that are no row, so never for scanned ones. */
export class Cutter {
  readonly cursor: Cursor;
  /** Where the row at hand starts, with its descriptor, and where the next does. */
  start = 0;
  at = 0;
  /** The line of the row at hand, and that of `at`. Without line ends, each record counts as one. */
  line: number;
  nextLine: number;
  layout = 0;
  shape: Compiled;
  /** Whether the row has its line end; with no framing, its full length. */
  ended = true;
  /** What all records measure, if they can be cut without a look at them. */
  readonly size: number | undefined;
  readonly bytes: Buffer;
  private readonly dialect: Dialect;
  private readonly shapes: Compiled[];
  private readonly last: boolean;
  /** The most that a record can take. */
  readonly widest: number;
  private readonly binary: boolean;
  private readonly ebcdic: boolean;

  /** `last`: no more bytes follow these. */
  constructor(bytes: Buffer, dialect: Dialect, line: number, last: boolean) {
    this.bytes = bytes;
    this.dialect = dialect;
    this.line = this.nextLine = line;
    this.last = last;
    this.shapes = compiledOf(dialect.shapes);
    this.shape = this.shapes[0];
    this.cursor = new Cursor(bytes, charsetOf(dialect.encoding), dialect);
    this.widest = dialect.length ?? Math.max(...this.shapes.map(({ width, rest }) => (rest ? Infinity : width)));
    this.binary = this.shapes.some(({ binary }) => binary);
    this.ebcdic = this.cursor.view !== bytes;
    this.size = sizeOf(dialect);
  }

  /** Turns the cursor to the next row; false if there is none, or if not all of it is here yet. */
  next(): boolean {
    const { framing } = this.dialect;
    if (framing === "line") return this.nextOfLines();
    if (!(framing === "rdw" ? this.nextDescribed() : this.nextBare())) return false;
    this.nextLine++;
    return true;
  }

  /** Passes a row that need fit no layout. */
  skip(): boolean {
    const { framing } = this.dialect;
    const size = Number.isFinite(this.widest) ? this.widest : this.bytes.length;
    const end =
      framing === "none" ? this.after(this.at, size) : framing === "rdw" ? this.describedEnd() : this.lineEnd(this.at);
    if (end < 0 || (end >= this.bytes.length - 1 && !this.last) || this.at >= this.bytes.length) return false;
    this.at = framing === "line" ? this.pastLineEnd(end) : end;
    this.nextLine++;
    return true;
  }

  /** How wide the data of the row at hand is; -1 if a count in it is wrong. */
  measure(): number {
    const { cursor, shape } = this;
    if (!shape.varies) return shape.width;
    shape.measure(cursor);
    const width = cursor.fault ? -1 : cursor.at - cursor.start;
    cursor.rewind();
    return width;
  }

  isLineEnd(at: number): boolean {
    const byte = this.cursor.view[at];
    return byte === LF || byte === CR || (byte === NEL && this.ebcdic);
  }

  lineEnd(from: number): number {
    const { view } = this.cursor;
    const own = this.ebcdic ? NEL : LF;
    let at = from;
    while (at < view.length && ((view[at] > CR && view[at] !== own) || !this.isLineEnd(at))) at++;
    return Math.min(at, view.length);
  }

  pastLineEnd(end: number): number {
    const { view } = this.cursor;
    return Math.min(end + (view[end] === CR && view[end + 1] !== CR && this.isLineEnd(end + 1) ? 2 : 1), view.length);
  }

  /** Whether all from here on is what an editor or a transfer adds at a file's end. */
  isTail(from: number): boolean {
    while (this.isLineEnd(from) || this.bytes[from] === END_OF_FILE) from++;
    return from >= this.bytes.length;
  }

  private choose(): void {
    const { shapes, cursor } = this;
    this.line = this.nextLine;
    this.layout = 0;
    while (this.layout < shapes.length && !cursor.holds(shapes[this.layout].when)) this.layout++;
    if (this.layout === shapes.length)
      throw noLayout(
        this.line,
        shapes.map(({ name }) => name),
      );
    this.shape = shapes[this.layout];
  }

  /** Where so many bytes or characters from `start` end, or else the bytes do. */
  private after(start: number, width: number): number {
    const { bytes } = this;
    if (!this.dialect.chars) return Math.min(start + width, bytes.length);
    let at = start;
    for (; width > 0 && at < bytes.length; width--) for (at++; (bytes[at] & 0xc0) === 0x80;) at++;
    return at;
  }

  private nextOfLines(): boolean {
    const { bytes, cursor } = this;
    for (; this.at < bytes.length; this.nextLine++) {
      const start = this.at;
      let from = start;
      if (this.binary) {
        // A binary field may hold the byte of a line end.
        if (bytes.length - start < this.shape.width && this.last && this.isTail(start)) return false;
        if (!this.last && bytes.length - start < Math.max(...this.shapes.map(({ width }) => width))) return false;
        cursor.enter(start, bytes.length);
        this.choose();
        const width = this.measure();
        if (this.shape.binary) from += width < 0 ? this.shape.width : width;
      }
      const end = this.lineEnd(from);
      // A CR at the very end may be half of a CRLF.
      if (end >= bytes.length - 1 && !this.last) return false;
      this.at = this.pastLineEnd(end);
      if (!this.binary && this.isEmpty(start, end)) continue;
      this.start = start;
      this.ended = end < bytes.length;
      cursor.enter(start, !this.ended && !this.binary && bytes[end - 1] === END_OF_FILE ? end - 1 : end);
      this.choose();
      this.nextLine++;
      return true;
    }
    return false;
  }

  /** Spaces as wide as a record are one, whose fields are all empty. */
  private isEmpty(start: number, end: number): boolean {
    const { view } = this.cursor;
    let at = start;
    while (at < end && (view[at] === SPACE || view[at] === 9 || this.bytes[at] === END_OF_FILE)) at++;
    if (at < end) return false;
    return (
      at === start ||
      view[start] !== SPACE ||
      this.shapes.length > 1 ||
      end - start !== (this.dialect.length ?? this.shape.width)
    );
  }

  private nextBare(): boolean {
    const { bytes, cursor, dialect, at: start } = this;
    if (start >= bytes.length) return false;
    let end = this.after(start, this.widest);
    if (end === bytes.length) {
      if (!this.last && (end - start < this.widest || dialect.chars)) return false;
      if (end - start < Math.min(this.shape.width, 4) && this.isTail(start)) return false;
    }
    cursor.enter(start, end);
    let width = this.size;
    if (width === undefined || this.shapes.length > 1) this.choose();
    else this.line = this.nextLine;
    if (width === undefined) {
      width = dialect.length ?? (dialect.compact ? this.measure() : this.shape.width);
      if (width < 0) throw this.badCount();
      if (!this.shape.rest || dialect.length) cursor.enter(start, (end = this.after(start, width)));
    }
    this.ended = cursor.end - cursor.start >= width;
    this.start = start;
    this.at = end;
    return true;
  }

  private badCount(): HubError {
    this.shape.measure(this.cursor);
    const { code, message, remedy, field } = this.cursor.fault!;
    return new HubError(code, `${message}, so the record's end is not known`, { line: this.line, remedy, field });
  }

  /** Where the record at `at` ends by its descriptor word; -1 if that is beyond the bytes. */
  private describedEnd(): number {
    const { bytes, at } = this;
    if (at + DESCRIPTOR_BYTES > bytes.length) return -1;
    const end = at + recordLength(bytes, at, this.nextLine);
    return end <= bytes.length ? end : -1;
  }

  private nextDescribed(): boolean {
    const end = this.describedEnd();
    if (end < 0) return false;
    this.start = this.at;
    this.cursor.enter(this.at + DESCRIPTOR_BYTES, (this.at = end));
    this.choose();
    return true;
  }
}

/** The bytes of each record, if that is the same for all. */
export function sizeOf({ framing, chars, length, compact, shapes }: Dialect): number | undefined {
  const [first, ...others] = compiledOf(shapes);
  if (framing !== "none" || chars) return undefined;
  return length ?? (compact || first.rest || others.length > 0 ? undefined : first.width);
}

/** What a record descriptor word says, which counts itself. */
export function recordLength(bytes: Buffer, at: number, line: number): number {
  const length = bytes.readUInt16BE(at);
  const flags = bytes.readUInt16BE(at + 2);
  if (length >= DESCRIPTOR_BYTES && flags === 0) return length;
  if ([0x100, 0x200, 0x300].includes(flags)) {
    throw new HubError("fixed.spanned", "the record is spanned (RECFM=VBS), which is not supported", {
      line,
      remedy: "Have the data set copied to RECFM=VB.",
    });
  }
  throw new HubError("fixed.bad_descriptor", "the record does not start with a record descriptor word", {
    line,
    remedy:
      "A transfer must be binary and keep them, as FTP does after SITE RDW. If the file has none, change framing.",
  });
}
