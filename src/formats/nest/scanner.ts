import { HubError, quote } from "../../message/errors.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import type { Fields } from "../../message/message.ts";
import { didYouMean } from "../../message/nearest.ts";
import { type Chunk, CHUNK_RECORDS, type Scanner } from "../format.ts";
import type { Grouping, NestContext, Nesting, RowReader } from "./codec.ts";
import type { Branch } from "./options.ts";
import { enter, groupKey } from "./rows.ts";

/** At least this many groups are remembered, to see one come again. All of them would not be flat memory. */
const REMEMBERED = 100_000;

/** Cuts the chunks of a scanner of rows anew, so that each holds whole nested records. */
export class NestScanner implements Scanner {
  private readonly inner: Scanner;
  private readonly open: (chunk: Chunk) => RowReader;
  private readonly nesting: Nesting;
  private readonly limits: Limits;
  /** The record that may yet go on: its bytes from earlier chunks, its rows, and where it starts. */
  private held: Uint8Array[] = [];
  private heldBytes = 0;
  private rows = 0;
  private line = 0;
  private context: unknown;
  private readonly holders: (true | undefined)[] = [];
  private key = "";
  private seen = new Set<string>();
  private seenBefore = new Set<string>();

  constructor(inner: Scanner, open: (chunk: Chunk) => RowReader, nesting: Nesting, limits: Limits) {
    this.inner = inner;
    this.open = open;
    this.nesting = nesting;
    this.limits = limits;
  }

  push(bytes: Buffer): Chunk[] {
    return this.inner.push(bytes).flatMap((chunk) => this.recut(chunk, false));
  }

  end(): Chunk[] {
    const rest = this.inner.end();
    const chunks = rest.flatMap((chunk, at) => this.recut(chunk, at === rest.length - 1));
    return this.held.length > 0 ? [...chunks, this.chunkOf(this.held, 1, this.rows, this.line)] : chunks;
  }

  private chunkOf(pieces: Uint8Array[], count: number, rows: number, line: number): Chunk {
    const context: NestContext = { nesting: this.nesting, rows, inner: this.context };
    return { data: Buffer.concat(pieces), count, line, context };
  }

  private recut(chunk: Chunk, last: boolean): Chunk[] {
    const { data } = chunk;
    const { group, branches } = this.nesting;
    const reader = this.open(chunk);
    const before = this.held;
    this.context = chunk.context;
    // The whole records lie from `first` to `start`, after those of `before`.
    let { line } = this;
    let [first, start, count, rows] = [0, 0, 0, 0];
    for (let at = 0; at < chunk.count; at++) {
      const row = reader.next();
      if (group ? this.startsGroup(row, group, reader.line) : this.startsTree(reader, branches)) {
        if (this.line === 0) [first, line] = [reader.start, reader.line];
        else {
          this.refuseLarge(reader.start - start);
          count++;
          rows += this.rows;
        }
        start = reader.start;
        this.held = [];
        this.heldBytes = this.rows = 0;
        this.line = reader.line;
      }
      this.rows++;
    }
    if (this.line === 0) return [];
    this.refuseLarge(data.length - start);
    if (last && count < CHUNK_RECORDS) {
      this.held = [];
      return [this.chunkOf([...before, data.subarray(first)], count + 1, rows + this.rows, line)];
    }
    this.held.push(Buffer.from(data.subarray(start)));
    this.heldBytes += data.length - start;
    return count > 0 ? [this.chunkOf([...before, data.subarray(first, start)], count, rows, line)] : [];
  }

  private refuseLarge(bytes: number): void {
    if (this.heldBytes + bytes > this.limits.record) throw limitError("record", this.limits, this.line);
  }

  private startsTree({ layout, line }: RowReader, branches: Branch[]): boolean {
    const { name, parent, skip } = branches[layout];
    if (skip) return false;
    if (parent >= 0 && !this.holders[parent]) {
      throw new HubError("layouts.orphan", `this row of ${name} has no row of ${branches[parent].name} before it`, {
        line,
        remedy: `A row may be missing. If ${name} belongs elsewhere, set its in; none makes each row a record.`,
      });
    }
    enter(this.holders, branches, layout, true);
    return parent < 0;
  }

  private startsGroup(row: Fields, { by, into, repeats }: Grouping, line: number): boolean {
    if (this.line === 0) refuseColumns(Object.keys(row), by, into, line);
    const key = groupKey(row, by);
    if (key === "") {
      throw new HubError("group.no_value", `the row has no ${by.join(" or ")}, so it belongs to no group`, {
        line,
        remedy: "Every row must repeat the value that its group shares.",
      });
    }
    if (key === this.key) return false;
    this.key = key;
    if (repeats) return true;
    if (this.seen.has(key) || this.seenBefore.has(key)) {
      throw new HubError("group.scattered", `rows with this ${by.join(" and ")} came before, with others between`, {
        line,
        remedy: `Have the file sorted by ${by.join(", ")}. If these are records of their own, give group repeats: true.`,
      });
    }
    if (this.seen.size === REMEMBERED) [this.seenBefore, this.seen] = [this.seen, new Set()];
    this.seen.add(key);
    return true;
  }
}

function refuseColumns(names: string[], by: string[], into: string, line: number): void {
  const lacking = by.find((name) => !names.includes(name));
  if (lacking === undefined && !by.includes(into)) return;
  const message =
    lacking === undefined
      ? `group has ${quote(into)} as both by and into`
      : `there is no field ${quote(lacking)} to group by${didYouMean(lacking, names)}`;
  throw new HubError("group.no_field", message, { line, remedy: `The rows have ${names.slice(0, 20).join(", ")}.` });
}
