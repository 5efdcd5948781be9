import { isAscii } from "node:buffer";
import { joinBlocks } from "../../message/blocks.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import { countLines, knownName, Utf8Stream } from "../encoding.ts";
import { type Chunk, CHUNK_BYTES, CHUNK_RECORDS, type Expectation, type Scanner } from "../format.ts";
import { cutOff, Unblocker } from "./blocks.ts";
import { charsetOf } from "./charset.ts";
import { Cutter, sizeOf } from "./cutter.ts";
import type { FixedOptions } from "./declaration.ts";
import { compiledOf, countsChars, type Dialect, shapesFor } from "./dialect.ts";
import { settle } from "./framing.ts";
import { Lengths } from "./lengths.ts";
import { usualFraming } from "./shapes.ts";

/** The framing is found from this many bytes or a few records, however they arrive. */
const SAMPLE_BYTES = 64 * 1024;
const MARK_BYTES = 3;

export class FixedScanner implements Scanner {
  private readonly options: FixedOptions;
  private readonly limits: Limits;
  private readonly sampleBytes: number;
  private readonly binary: boolean;
  private dialect: Dialect;
  /** There once the dialect is settled. */
  private lengths?: Lengths;
  /** What the bytes pass through first, if anything. Undefined until it is known whether they start with a mark. */
  private filter?: { push(bytes: Buffer): Buffer; end(): Buffer } | null;
  private skip: number;
  /** The bytes that are not yet in a chunk. They start on `line`. */
  private held: Buffer[] = [];
  private heldBytes = 0;
  private line = 1;
  /** How many bytes to hold before looking again. It doubles within a long row, which keeps the work linear. */
  private wantedBytes: number;

  constructor(options: FixedOptions, expectation: Expectation) {
    const { decimal, dates, length, blankPacked, depending } = options;
    const shapes = shapesFor(options, expectation);
    const all = compiledOf(shapes);
    const framing = usualFraming(options, all);
    this.options = options;
    this.limits = expectation.limits;
    this.skip = options.skip ?? 0;
    this.binary = framing.endsWith("dw") || all.some(({ binary }) => binary);
    const widest = Math.max(length ?? 0, ...all.map(({ width }) => width));
    this.sampleBytes = Math.max(SAMPLE_BYTES, Math.min(4 * widest, 2 * this.limits.record));
    this.wantedBytes = Math.max(CHUNK_BYTES, this.sampleBytes + 1);
    this.dialect = {
      shapes,
      encoding: knownName(options.encoding),
      framing: framing === "bdw" ? "rdw" : framing,
      length,
      compact: depending === "compact" || undefined,
      decimal,
      blankPacked,
      spelling: { cells: true, decimal, dates },
    };
  }

  push(bytes: Buffer): Chunk[] {
    this.hold(this.filter ? this.filter.push(bytes) : bytes);
    if (this.filter === undefined && this.heldBytes >= MARK_BYTES) this.begin();
    return this.heldBytes < this.wantedBytes ? [] : this.scan(false);
  }

  end(): Chunk[] {
    if (this.filter === undefined) this.begin();
    if (this.filter) this.hold(this.filter.end());
    return this.scan(true);
  }

  private hold(bytes: Buffer): void {
    if (bytes.length > 0) this.held.push(bytes);
    this.heldBytes += bytes.length;
  }

  private take(): Buffer {
    const bytes = this.held.length === 1 ? this.held[0] : joinBlocks(this.held);
    this.held = [];
    this.heldBytes = 0;
    return bytes;
  }

  private begin(): void {
    const { options, dialect } = this;
    let bytes = this.take();
    const { single, toAscii } = charsetOf(dialect.encoding);
    const mark = this.binary || toAscii ? "" : /^(efbbbf|fffe|feff)?/.exec(bytes.toString("hex", 0, MARK_BYTES))![0];
    this.filter = options.framing === "bdw" ? new Unblocker() : null;
    // A file that was saved again as Unicode has kept its characters, not its bytes.
    if (mark.length === 4 || (single ? mark !== "" : countsChars(options))) {
      this.filter = new Utf8Stream(dialect.encoding, () => this.line + countLines(Buffer.concat(this.held)));
      this.dialect = { ...dialect, encoding: "utf-8", chars: true };
    } else if (mark !== "") bytes = bytes.subarray(MARK_BYTES);
    this.hold(this.filter ? this.filter.push(bytes) : bytes);
  }

  private scan(last: boolean): Chunk[] {
    const joined = this.held.length > 1;
    const bytes = this.take();
    if (!this.lengths) {
      const sample = { bytes: bytes.subarray(0, this.sampleBytes), whole: last && bytes.length <= this.sampleBytes };
      this.dialect = settle(sample, this.dialect, this.options);
      this.lengths = new Lengths(this.options, this.dialect);
    }
    const chunks: Chunk[] = [];
    const size = last || this.skip > 0 ? undefined : this.plainSize(bytes);
    let rest = bytes.subarray(size ? this.cutEvenly(bytes, size, chunks) : this.cut(bytes, last, chunks));
    if (chunks.length === 1 && joined) {
      // The joined bytes are the scanner's own, and with the rest copied out of them they are the chunk's.
      rest = Buffer.from(rest);
      chunks[0].movable = true;
    }
    if (rest.length > this.limits.record + 2) throw limitError("record", this.limits, this.line);
    this.hold(rest);
    this.wantedBytes = Math.max(CHUNK_BYTES, Math.min(2 * rest.length, rest.length + this.limits.record / 4));
    return chunks;
  }

  /** The size of each record, if there is nothing in them to look at. */
  private plainSize(bytes: Buffer): number | undefined {
    const shapes = compiledOf(this.dialect.shapes);
    const size = shapes.length === 1 && shapes[0].when.length === 0 ? sizeOf(this.dialect) : undefined;
    if (!size || size > this.limits.record) return undefined;
    return this.binary || charsetOf(this.dialect.encoding).toAscii || isAscii(bytes) ? size : undefined;
  }

  private cutEvenly(bytes: Buffer, size: number, chunks: Chunk[]): number {
    let at = 0;
    for (let left = Math.floor(bytes.length / size); left > 0;) {
      const share = left * size < 1.5 * CHUNK_BYTES ? left : Math.ceil(CHUNK_BYTES / size);
      const count = Math.min(share, CHUNK_RECORDS);
      chunks.push({ data: bytes.subarray(at, (at += count * size)), count, line: this.line, context: this.dialect });
      this.line += count;
      left -= count;
    }
    return at;
  }

  /** Adds the whole rows to `chunks`, and says where they end. */
  private cut(bytes: Buffer, last: boolean, chunks: Chunk[]): number {
    const cutter = new Cutter(bytes, this.dialect, this.line, last);
    while (this.skip > 0 && cutter.skip()) this.skip--;
    for (let more = this.skip === 0; more;) {
      const { at: start, nextLine: line } = cutter;
      const stop = bytes.length - start < 1.5 * CHUNK_BYTES ? Infinity : start + CHUNK_BYTES;
      let count = 0;
      for (; count < CHUNK_RECORDS && cutter.at < stop && (more = cutter.next()); count++) {
        if (cutter.at - cutter.start > this.limits.record) throw limitError("record", this.limits, cutter.line);
        this.lengths!.check(cutter);
      }
      if (count > 0) chunks.push({ data: bytes.subarray(start, cutter.at), count, line, context: this.dialect });
    }
    this.line = cutter.nextLine;
    if (last && !cutter.isTail(cutter.at)) throw cutOff(this.line, "a record");
    return cutter.at;
  }
}
