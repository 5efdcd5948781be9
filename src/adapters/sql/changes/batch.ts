import { CHUNK_BYTES, CHUNK_RECORDS } from "../../../formats/format.ts";
import { lineOf, type Cell, type Field } from "../../../formats/rows/cells.ts";
import { declaredFor } from "../../../formats/rows/names.ts";
import { Sink } from "../../../formats/sink.ts";
import type { Verb } from "../../../message/message.ts";
import type { Table } from "../dialect.ts";
import { CHANGED_AT } from "./member-sources.ts";
import type { Recorder } from "./recorder.ts";

/** A row as a change tells of it. Undefined is a value that it does not tell. */
export type Image = (Cell | undefined)[];

/** A change that lacks values, and where in the lines it belongs. */
interface Gap {
  offset: number;
  verb: Verb;
  cells: Image;
}

const LOOKED_UP_AT_ONCE = 100;

/** Changes of rows that have the same columns, on their way to the store. */
export class Batch {
  readonly fields: Field[];
  readonly key: string[];
  /** Whole lines that lack no value may be written straight to it. */
  sink = new Sink();
  /** When the changes that are added next were made. */
  at = 0;
  readonly #timed: boolean;
  readonly #keyAt: number[];
  #gaps: Gap[] = [];
  #gapBytes = 0;
  #last?: Image;

  constructor(fields: Field[], key: string[], timed = false) {
    this.fields = timed ? [...fields, [CHANGED_AT, "integer"]] : fields;
    this.#timed = timed;
    this.key = key;
    this.#keyAt = key.map((name) => fields.findIndex(([field]) => field === name));
  }

  get empty(): boolean {
    return this.sink.length + this.#gaps.length === 0;
  }

  get full(): boolean {
    return this.sink.length + this.#gapBytes > 0.9 * CHUNK_BYTES || this.#gaps.length >= CHUNK_RECORDS;
  }

  get incomplete(): boolean {
    return this.#gaps.length > 0;
  }

  /** Undefined if a part of it is not known. */
  keyOf(cells: Image): string | undefined {
    const parts = this.#keyAt.map((at) => cells[at]);
    return parts.includes(undefined) ? undefined : lineOf(parts);
  }

  add(verb: Verb, cells: Image): void {
    if (this.#timed) cells = [...cells, String(Math.round(this.at))];
    this.#last = cells;
    const line = `${verb}\t${lineOf(cells)}`;
    if (verb === "delete" || !cells.includes(undefined)) return this.sink.text(line);
    this.#gaps.push({ offset: this.sink.length, verb, cells });
    this.#gapBytes += line.length;
  }

  /** A row whose key has changed is another row. */
  update(before: Image | undefined, after: Image): void {
    if (!before || this.keyOf(before) === this.keyOf(after)) return this.add("update", after);
    this.add("delete", before);
    this.add("create", after);
  }

  /** Looks up the row of the last change that was added, with a `lock` that waits for its transaction. */
  async awaitLast(recorder: Recorder<unknown>, table: Table, lock: string): Promise<void> {
    if (this.#last && !this.empty) await this.#lookUp(recorder, table, [{ cells: this.#last }], lock);
  }

  /** Commits its changes with the position, and is empty again. `lock` ends the statement that looks values up. */
  store<Position>(recorder: Recorder<Position>, position: Position, lock = ""): Promise<void> {
    const lines = this.sink.written();
    const content = this.incomplete ? this.#completed(recorder, lines, this.#gaps, lock) : lines;
    this.sink = new Sink(Math.min(CHUNK_BYTES, lines.length + 1024));
    this.#gaps = [];
    this.#gapBytes = 0;
    return recorder.store(this, content, () => [position]);
  }

  /**
   * Fills each gap from the row as it is now. If that is newer, its own change follows. If the row is gone, so does its
   * delete, and then a change that would be refused for what it lacks is left out, lest it hold that delete back.
   */
  async *#completed(recorder: Recorder<unknown>, lines: Buffer, gaps: Gap[], lock: string): AsyncGenerator<Buffer> {
    const table = await recorder.describe();
    const names = this.fields.map(([name]) => name);
    const declared = declaredFor(names, recorder.context.expectation);
    const columns = names.map((name) => table.columns.find((column) => column.name === name));
    const needed = columns.map((column, at) => column && (!column.nullable || declared[at]?.optional === false));
    let written = 0;
    for (let first = 0; first < gaps.length; first += LOOKED_UP_AT_ONCE) {
      const some = gaps.slice(first, first + LOOKED_UP_AT_ONCE);
      const rows = await this.#lookUp(recorder, table, some, lock);
      for (const { offset, verb, cells } of some) {
        if (offset > written) yield lines.subarray(written, (written = offset));
        const row = rows.get(this.keyOf(cells));
        const whole = cells.map((cell, at) => (cell === undefined ? row?.[at] : cell));
        if (!whole.some((cell, at) => cell === undefined && needed[at])) yield Buffer.from(`${verb}\t${lineOf(whole)}`);
      }
    }
    yield lines.subarray(written);
  }

  async #lookUp({ connection }: Recorder<unknown>, table: Table, gaps: Pick<Gap, "cells">[], lock: string) {
    const { grammar } = connection;
    const columnOf = (name: string) => table.columns.find((column) => column.name === name);
    const wanted = this.fields
      .map(([name]) => name)
      .filter(
        (name, at) => this.key.includes(name) || (columnOf(name) && gaps.some(({ cells }) => cells[at] === undefined)),
      );
    let index = 0;
    const match = () =>
      this.key.map((name) => `${grammar.quote(name)} = ${grammar.placeholder(index++)}`).join(" and ");
    const { rows } = await connection.run(
      `select ${wanted.map((name) => grammar.quote(name)).join(", ")} from ${table.sql} where ${gaps.map(match).join(" or ")}${lock}`,
      gaps.flatMap(({ cells }) => this.#keyAt.map((at) => cells[at] ?? null)),
      this.#keyAt.map((at) => ({ kind: this.fields[at][1], column: columnOf(this.fields[at][0]) })),
    );
    const places = this.fields.map(([name]) => wanted.indexOf(name));
    const images = rows.map((row): Image => places.map((place) => row[place]));
    return new Map(images.map((image) => [this.keyOf(image), image]));
  }
}
