import { joinBlocks } from "../../message/blocks.ts";
import { HubError } from "../../message/errors.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import type { BusinessObject } from "../../objects/object.ts";
import { Utf8Stream } from "../encoding.ts";
import { type Chunk, CHUNK_BYTES, CHUNK_RECORDS, type Expectation, type Scanner } from "../format.ts";
import { fieldNames } from "./columns.ts";
import type { CsvOptions } from "./declaration.ts";
import { findLayout, type Layout, quoteError } from "./layout.ts";
import { passPlainRows } from "./plain-rows.ts";
import { CR, LF } from "./signs.ts";
import { type Dialect, quoteOf, Tokenizer } from "./tokenizer.ts";

/** The layout is found from this many bytes, however they arrive; from more only if they show no table. */
const SAMPLE_BYTES = 64 * 1024;

export class CsvScanner implements Scanner {
  private readonly options: CsvOptions;
  private readonly usualDelimiter: string;
  private readonly object?: BusinessObject;
  private readonly limits: Limits;
  private readonly stream: Utf8Stream;
  private layout?: Layout;
  private header?: Buffer;
  private sampleBytes = SAMPLE_BYTES;
  /** The bytes that are not yet in a chunk. They start on `line`. */
  private held: Buffer[] = [];
  private heldBytes = 0;
  private line = 1;
  /** How many bytes to hold before looking again. It doubles within a long row, which keeps the work linear. */
  private wantedBytes = CHUNK_BYTES;

  constructor(options: CsvOptions, { objects, object, limits }: Expectation, usualDelimiter: string) {
    this.options = options;
    this.usualDelimiter = usualDelimiter;
    this.object = object === undefined ? undefined : objects[object];
    this.limits = limits;
    this.stream = new Utf8Stream(options.encoding, () => this.lastLine());
  }

  push(bytes: Buffer): Chunk[] {
    this.hold(this.stream.push(bytes));
    return this.heldBytes < this.wantedBytes ? [] : this.scan(false);
  }

  end(): Chunk[] {
    this.hold(this.stream.end());
    return this.scan(true);
  }

  private hold(bytes: Buffer): void {
    if (bytes.length > 0) this.held.push(bytes);
    this.heldBytes += bytes.length;
  }

  private lastLine(): number {
    const text = Buffer.concat(this.held).toString("latin1");
    return this.line + (text.match(/\r\n?|\n/g)?.length ?? 0);
  }

  private scan(last: boolean): Chunk[] {
    let bytes = this.held.length === 1 ? this.held[0] : joinBlocks(this.held);
    const chunks: Chunk[] = [];
    if (!this.layout) bytes = bytes.subarray(this.readHead(bytes, last));
    if (this.layout) {
      bytes = bytes.subarray(this.cut(bytes, this.layout, last, chunks));
      if (chunks.length === 1 && this.held.length > 1) {
        // The joined bytes are the scanner's own, and with the rest copied out of them they are the chunk's.
        bytes = Buffer.from(bytes);
        chunks[0].movable = true;
      }
      // One more byte may be the CR of a row that is otherwise whole.
      if (bytes.length > this.limits.record + 1) throw this.tooLarge(bytes, this.layout);
    }
    this.held = [];
    this.heldBytes = 0;
    this.hold(bytes);
    this.wantedBytes = Math.max(CHUNK_BYTES, Math.min(2 * bytes.length, bytes.length + this.limits.record / 4));
    return chunks;
  }

  /** Finds the layout if the bytes are enough for that, and says where the records start. */
  private readHead(bytes: Buffer, last: boolean): number {
    for (; last || bytes.length > this.sampleBytes; this.sampleBytes *= 2) {
      const sample = { bytes: bytes.subarray(0, this.sampleBytes), whole: bytes.length <= this.sampleBytes };
      const found = findLayout(sample, this.options, this.object, this.usualDelimiter);
      if (found) {
        this.layout = found.layout;
        this.header = found.header;
        this.line = found.start.line;
        return found.start.at;
      }
      if (sample.whole) break;
      if (this.sampleBytes > this.limits.record) {
        throw this.tooLarge(sample.bytes, {
          delimiter: this.options.delimiter ?? this.usualDelimiter,
          quote: quoteOf(this.options),
          trim: true,
        });
      }
    }
    return 0;
  }

  /** Adds the whole rows to `chunks`, and says where they end. */
  private cut(all: Buffer, layout: Layout, last: boolean, chunks: Chunk[]): number {
    const bytes = last ? all : all.subarray(0, wholeLines(all));
    const tokens = new Tokenizer(bytes, layout, this.line);
    let whole = true;
    while (whole && tokens.at < bytes.length) {
      const { at: start, line } = tokens;
      const stop = bytes.length - start < 1.5 * CHUNK_BYTES ? bytes.length : start + CHUNK_BYTES;
      let count = 0;
      for (;;) {
        count += passPlainRows(tokens, layout, stop, CHUNK_RECORDS - count, this.limits.record);
        if (count === CHUNK_RECORDS || tokens.at >= stop) break;
        if (tokens.isEmptyRow()) tokens.skipLine();
        else if ((whole = this.passRow(tokens, layout, last))) count++;
        else break;
      }
      if (count > 0) chunks.push({ data: bytes.subarray(start, tokens.at), count, line, context: layout });
    }
    this.refuseSecondHeader(bytes.subarray(0, tokens.at), layout);
    this.line = tokens.line;
    return tokens.at;
  }

  /** Files that were joined keep their headers, and each would be delivered as a record. */
  private refuseSecondHeader(rows: Buffer, layout: Layout): void {
    const { header } = this;
    for (let at = -1; header && (at = rows.indexOf(header, at + 1)) >= 0;) {
      const before = rows.toString("utf8", Math.max(0, at - 4), at);
      if (!/(^|[\r\n])\ufeff?$/.test(before) || ![CR, LF, undefined].includes(rows.at(at + header.length))) continue;
      const above = new Tokenizer(rows.subarray(0, at), layout, this.line);
      while (above.nextRow()) above.cells();
      throw new HubError("csv.second_header", "the header comes again", {
        line: above.line,
        remedy: "Several files seem to have been joined. Remove the later headers, or send the files one by one.",
      });
    }
  }

  /** Moves past a row or throws what is wrong with it; false, without moving, if the rest of it is still to come. */
  private passRow(tokens: Tokenizer, layout: Layout, last: boolean): boolean {
    const { at, line, bytes } = tokens;
    let cells = 0;
    for (tokens.nextRow(); tokens.more; cells++) tokens.pass();
    if (tokens.fault === "unclosed" && !last) {
      tokens.at = at;
      tokens.line = line;
      return false;
    }
    if (tokens.fault) throw quoteError(tokens);
    if (tokens.at - at > this.limits.record) throw limitError("record", this.limits, line);
    if (layout.grid && cells > layout.names.length) {
      // A note beside the table. Earlier chunks read the same with or without the new columns.
      layout.names = fieldNames(
        [...layout.names, ...Array<string>(cells - layout.names.length).fill("")],
        undefined,
        line,
      );
    }
    if (cells >= layout.fewest && cells <= layout.names.length) return true;

    const short = cells < layout.fewest;
    const width = short ? layout.fewest : layout.names.length;
    const counts = `${cells} ${cells === 1 ? "cell" : "cells"}, but the table has ${width}`;
    if (short && bytes[tokens.at - 1] !== LF && bytes[tokens.at - 1] !== CR) {
      throw new HubError("csv.cut_off", `the file ends within a row: it has ${counts}`, {
        line,
        remedy: "It seems to have been cut off on its way. Ask the sender for it again.",
      });
    }
    throw new HubError("csv.row_width", `the row has ${counts}`, {
      line,
      remedy: short
        ? "A value with a line break must be quoted, and a note below the table must go. If the sender leaves out " +
          "empty cells at the end of a row, set ragged: true."
        : `A value with ${JSON.stringify(layout.delimiter)} in it must be quoted. If the header or the delimiter ` +
          "was not found rightly, set skip or delimiter.",
    });
  }

  /** The error for the first row in these bytes that has no end. */
  private tooLarge(bytes: Buffer, dialect: Dialect): HubError {
    const tokens = new Tokenizer(bytes, dialect, this.line);
    let { line } = tokens;
    while (tokens.nextRow()) for ({ line } = tokens; tokens.more;) tokens.pass();
    const { code, message, remedy } = limitError("record", this.limits);
    const hint = tokens.fault === "unclosed" ? "A quote on this line may never be closed. " : "";
    return new HubError(code, message, { line, remedy: hint + remedy });
  }
}

/** The length without a last line that may go on. A CR at the very end may be half of a CRLF. */
function wholeLines(bytes: Buffer): number {
  let end = bytes.length - (bytes.at(-1) === CR ? 1 : 0);
  while (end > 0 && bytes[end - 1] !== LF && bytes[end - 1] !== CR) end--;
  return end;
}
