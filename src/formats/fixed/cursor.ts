import { viewOf } from "../../message/bytes.ts";
import { HubError } from "../../message/errors.ts";
import { isAmong } from "../nest/options.ts";
import { textOf } from "../nest/rows.ts";
import { Slicer } from "../slicer.ts";
import { Verbatim } from "../verbatim.ts";
import { asciiView, type Charset, NOT_ASCII, SPACE } from "./charset.ts";
import { floatOf } from "./floats.ts";
import { isAll, type Numeric, readBinary, readPacked, readSpelled, readZoned } from "./numbers.ts";
import { type Leaf, type Reference, REST, type Table, type Test } from "./plan.ts";

const NOT_A: Partial<Record<Leaf["kind"], string>> = { packed: "packed", zoned: "zoned decimal", float: "finite" };

export interface Reading {
  /** Widths count characters. The bytes are then UTF-8. */
  chars?: boolean;
  decimal?: "." | ",";
  blankPacked?: boolean;
}

/** Reads fields from one row at a time. It never throws: the first thing that is wrong with a row is left in `fault`. */
export class Cursor {
  /** Where the row starts and ends, and where its next field is. */
  start = 0;
  end = 0;
  at = 0;
  fault: HubError | undefined = undefined;
  /** The index of the item at hand in each table that the cursor is in. */
  readonly indexes: number[] = [];
  /** All the bytes, in the ASCII view. */
  readonly view: Buffer;
  readonly verbatim: Verbatim;
  /** Where the row lies. If `chars` are set, that is a copy of it with one byte for each. */
  ascii: Buffer;
  private raw: Buffer;
  private chars: string[] | undefined = undefined;
  private readonly all: Buffer;
  private readonly charset: Charset;
  private readonly reading: Reading;
  private readonly slicer: Slicer;
  private slot = 0;

  constructor(bytes: Buffer, charset: Charset, reading: Reading) {
    this.raw = this.all = bytes;
    this.ascii = this.view = asciiView(bytes, charset);
    this.slicer = new Slicer(this.view);
    this.verbatim = new Verbatim(viewOf(this.view));
    this.charset = charset;
    this.reading = reading;
  }

  /** Turns to the row in these bytes. */
  enter(start: number, end: number): void {
    this.chars = undefined;
    this.raw = this.all;
    this.ascii = this.view;
    if (this.reading.chars && this.firstWide(start, end) >= 0) {
      this.chars = Array.from(this.all.toString("utf8", start, end));
      this.raw = this.ascii = Buffer.from(this.chars.map((char) => Math.min(char.charCodeAt(0), NOT_ASCII)));
      [start, end] = [0, this.raw.length];
    }
    this.start = start;
    this.end = end;
    this.rewind();
  }

  rewind(): void {
    this.at = this.start;
    this.slot = 0;
    this.fault = undefined;
  }

  /** The first byte that is not ASCII, or -1. */
  firstWide(start: number, end: number): number {
    for (let at = start; at < end; at++) if (this.ascii[at] >= NOT_ASCII) return at;
    return -1;
  }

  /** Moves past a field, and says where its bytes end. A line may end before they do. */
  private pass({ width }: Leaf): number {
    this.at = width === REST ? Math.max(this.at, this.end) : this.at + width;
    return Math.min(this.at, this.end);
  }

  text(leaf: Leaf, path: string): string {
    const { ascii, at: first } = this;
    let start = first;
    let end = this.pass(leaf);
    const pad = leaf.pad === undefined ? SPACE : leaf.pad.charCodeAt(0);
    // Low-values fill a field that a program has not set.
    while (end > start && (ascii[end - 1] === SPACE || ascii[end - 1] === 0)) end--;
    if (leaf.right) while (start < end - (pad === 48 ? 1 : 0) && ascii[start] === pad) start++;
    else if (pad !== SPACE) while (end > start && ascii[end - 1] === pad) end--;
    if (end <= start) return "";
    if (this.chars) return this.chars.slice(start, end).join("");
    let bits = 0;
    for (let at = start; at < end; at++) bits |= ascii[at];
    if (bits >= NOT_ASCII) return this.charset.decode(this.raw.subarray(start, end)) ?? this.badText(path, first);
    const text = this.slicer.ascii(start, end);
    this.verbatim.set(this.slot++, text, start, end);
    return text;
  }

  bytes(leaf: Leaf): Buffer {
    return Buffer.from(this.raw.subarray(this.at, this.pass(leaf)));
  }

  zoned(leaf: Leaf, path: string): Numeric {
    const start = this.at;
    const value = readZoned(this.raw, this.ascii, start, this.pass(leaf), leaf);
    if (value === null && leaf.blankZero) return readSpelled("", leaf, false);
    return value === undefined ? this.badNumber(leaf, path, start) : value;
  }

  packed(leaf: Leaf, path: string): Numeric {
    const start = this.at;
    const value = readPacked(this.raw, start, this.pass(leaf), leaf);
    return value ?? (this.reading.blankPacked && this.isBlank(start) ? null : this.badNumber(leaf, path, start));
  }

  binary(leaf: Leaf, path: string): Numeric {
    const start = this.at;
    return readBinary(this.raw, start, this.pass(leaf), leaf) ?? this.badNumber(leaf, path, start);
  }

  float(leaf: Leaf, path: string): Numeric {
    const start = this.at;
    const bytes = this.raw.subarray(start, this.pass(leaf));
    const value = bytes.length === leaf.width ? floatOf(bytes, leaf) : NaN;
    return Number.isFinite(value) ? value : this.badNumber(leaf, path, start);
  }

  spelled(leaf: Leaf, path: string): Numeric {
    const start = this.at;
    const text = this.ascii.toString("latin1", start, Math.max(start, this.pass(leaf))).replaceAll("\0", " ");
    const value = readSpelled(text.trimEnd(), leaf, this.reading.decimal === ",");
    return value === undefined ? this.badNumber(leaf, path, start) : value;
  }

  /** The value of a field that the item at hand depends on; undefined if it cannot be read. */
  private peek({ leaf, at, relative }: Reference): unknown {
    const { at: back, fault } = this;
    this.at = (relative ? back : this.start) + at;
    this.fault = undefined;
    const value = this[leaf.kind](leaf, "");
    const sound = this.fault === undefined;
    this.at = back;
    this.fault = fault;
    return sound ? value : undefined;
  }

  holds(tests: Test[]): boolean {
    for (const test of tests) if (!passes(this.peek(test), test)) return false;
    return true;
  }

  /** How many items the table at hand has. */
  count({ count, min, max }: Table, path: string): number {
    const value = count ? this.peek(count) : max;
    const items = Number(String(value));
    if (items >= min && items <= max) return items;
    const remedy = "Check that the copybook is the one that the file was written with.";
    this.blame(
      "fixed.bad_count",
      path,
      `must have ${min} to ${max} items, and ${count!.leaf.name} says otherwise`,
      remedy,
    );
    return 0;
  }

  blame(code: string, path: string, problem: string, remedy: string): void {
    let depth = 0;
    const field = path.replaceAll("[]", () => `[${this.indexes[depth++]}]`);
    this.fault ??= new HubError(code, `${field} ${problem}`, { field, remedy });
  }

  private isBlank(start: number): boolean {
    return isAll(this.ascii, start, this.at, SPACE) || isAll(this.raw, start, this.at, 0);
  }

  /** The message quotes no value. The body has it, for whoever may see it. */
  private badNumber({ kind }: Leaf, path: string, start: number): string {
    const printable = kind === "zoned" || kind === "spelled";
    const remedy =
      kind === "packed" && this.isBlank(start)
        ? "The field is blank. If the sender leaves it so, set blankPacked: true to read it as null."
        : "If every record fails, check the layout, the encoding and that the file was transferred as binary. " +
          "If only some do, a REDEFINES may apply to them: see the option redefines.";
    const number = NOT_A[kind] ? `${NOT_A[kind]} number` : "number";
    this.blame("fixed.bad_number", path, `(${this.place(start)}) is not a ${number}`, remedy);
    const end = Math.min(this.at, this.end);
    return (printable && this.charset.decode(this.raw.subarray(start, end))) || this.hex(start);
  }

  private badText(path: string, start: number): string {
    const { name, single } = this.charset;
    const remedy =
      "Set encoding to what the sender uses: windows-1252, or for a mainframe's file cp037 or its like." +
      (single ? "" : " If a character is cut in two, widths may count characters: set unit: char.");
    this.blame("encoding.invalid", path, `(${this.place(start)}) is not valid ${name.toUpperCase()}`, remedy);
    return this.hex(start);
  }

  private hex(start: number): string {
    return `X'${this.raw.toString("hex", start, Math.min(this.at, this.end)).toUpperCase()}'`;
  }

  private place(start: number): string {
    return `${this.reading.chars ? "characters" : "bytes"} ${start - this.start + 1} to ${this.at - this.start}`;
  }
}

/** Whether a field's value is one of a test's. Numbers are compared as numbers. */
export function passes(value: unknown, { leaf, values }: Test): boolean {
  if (value === undefined) return false;
  const text = textOf(value);
  return (
    isAmong(text, values) || (leaf.kind !== "text" && text !== "" && values.some((one) => one !== "" && +one === +text))
  );
}
