import type pg from "pg";
import { lineOf, rowsIn, spell, type Cell } from "../../../formats/rows/cells.ts";
import { Sink } from "../../../formats/sink.ts";
import type { Column, Connection, Slot, Table } from "../dialect.ts";
import { columnList, insertOf, notInserted, onConflict } from "./inserts.ts";
import { defaultsOf, type PostgresTable } from "./postgres-catalog.ts";
import { respelled, respelling } from "./postgres-types.ts";
import { Exchange } from "./postgres-wire.ts";

interface Sending extends Connection {
  send(exchange: Exchange, rowOf: (error: pg.DatabaseError) => number | undefined): Promise<unknown>;
  pipeline(sql: string, rows: Cell[][], slots: Slot[]): Promise<{ counts: number[]; rows: Cell[][] }>;
  whole<T>(work: () => Promise<T>): Promise<T>;
}

/** Fewer bytes than this are not worth the round trips of a bulk upsert. */
const BULK = 16 * 1024;

const sizeOf = (lines: Buffer[]) => lines.reduce((sum, { length }) => sum + length, 0);

const [TAB, LF] = Buffer.from("\t\n");

function countOf(lines: Buffer): number {
  let count = 0;
  for (let at = 0; (at = lines.indexOf(LF, at) + 1) > 0;) count++;
  return count;
}

/** Each of the lines with more cells at its end. */
function withCells(lines: Buffer, cells: Cell[][]): Buffer {
  const sink = new Sink(lines.length + 16 * cells.length);
  let start = 0;
  for (const row of cells) {
    sink.append(lines.subarray(start, (start = lines.indexOf(LF, start) + 1)));
    sink.bytes[sink.length - 1] = TAB;
    sink.text(row.length === 1 ? `${spell(row[0])}\n` : lineOf(row));
  }
  return sink.written();
}

/** Inserts by COPY, and upserts by COPY into a temporary table. */
export class Loader {
  /** Whether the account may make temporary tables. */
  mayStage = false;
  readonly #session: Sending;
  readonly #stages = new Map<string, string>();

  constructor(session: Sending) {
    this.#session = session;
  }

  async #copy(target: Pick<Table, "sql" | "name">, slots: Required<Slot>[], lines: Buffer[]): Promise<void> {
    const chunks = slots.some(respelling)
      ? lines.map((chunk) => Buffer.from(respelled(rowsIn(chunk), slots).map(lineOf).join("")))
      : lines;
    // The rows follow at once. A server that refuses the statement passes over them.
    const exchange = new Exchange((wire) => {
      wire.query(`copy ${target.sql} (${columnList(slots, this.#session.grammar)}) from stdin`);
      for (const chunk of chunks) wire.sendCopyFromChunk(chunk);
      wire.endCopyFrom();
    });
    exchange.handleCopyInResponse = () => {};
    await this.#session.send(exchange, ({ where = "" }) => {
      // "COPY orders, line 3", in the server's language.
      const line = /^\D*(\d+)/.exec(where.split(`COPY ${target.name}, `)[1] ?? "")?.[1];
      return line ? Number(line) - 1 : undefined;
    });
  }

  async #insertEach(table: Table, slots: Required<Slot>[], lines: Buffer[], ending = ""): Promise<void> {
    const sql = `${insertOf(table, slots, this.#session.grammar, 1, "overriding system value")} ${ending}`;
    await this.#session.runEach(sql, lines.flatMap(rowsIn), slots);
  }

  insert(table: Table, slots: Required<Slot>[], lines: Buffer[]): Promise<void> {
    return (table as PostgresTable).copyable ? this.#copy(table, slots, lines) : this.#insertEach(table, slots, lines);
  }

  /** The order of one statement's `returning` is not promised. So values are drawn first, or each row has its own. */
  async insertReturning(table: Table, slots: Required<Slot>[], lines: Buffer[], columns: Column[]): Promise<Cell[][]> {
    const session = this.#session;
    const places = columns.map((one) => slots.findIndex(({ column }) => column === one));
    const lacking = columns.filter((_, at) => places[at] < 0);
    const copies = sizeOf(lines) >= BULK && (table as PostgresTable).copyable;
    const defaults = copies ? await defaultsOf(session, table, lacking) : undefined;
    if (!defaults) {
      const names = columns.map(({ name }) => session.grammar.quote(name)).join(", ");
      const sql = `${insertOf(table, slots, session.grammar, 1, "overriding system value")} returning ${names}`;
      const { counts, rows } = await session.pipeline(sql, lines.flatMap(rowsIn), slots);
      if (counts.includes(0)) throw notInserted(counts.indexOf(0));
      return rows;
    }
    const all = Buffer.concat(lines);
    const draw = () => session.run(`select ${defaults.join(", ")} from generate_series(1, ${countOf(all)})`);
    const drawn = lacking.length > 0 ? (await draw()).rows : [];
    const whole = [lacking.length > 0 ? withCells(all, drawn) : all];
    await this.#copy(table, [...slots, ...lacking.map((column) => ({ kind: column.kind, column }))], whole);
    if (lacking.length === columns.length) return drawn;
    return lines
      .flatMap(rowsIn)
      .map((row, at) =>
        columns.map((column, index) => (places[index] < 0 ? drawn[at][lacking.indexOf(column)] : row[places[index]])),
      );
  }

  async upsert(table: Table, slots: Required<Slot>[], lines: Buffer[], key: string[]): Promise<void> {
    const ending = onConflict(key, slots, this.#session.grammar);
    if (sizeOf(lines) < BULK || !this.mayStage || !(table as PostgresTable).copyable)
      return this.#insertEach(table, slots, lines, ending);

    await this.#session.whole(async () => {
      // One for each shape, kept for the session: a table for each batch would bloat the catalog.
      const shape = JSON.stringify(slots.map(({ column }) => [column.name, column.type]));
      const name = this.#stages.get(shape) ?? `crossdock_stage_${this.#stages.size}`;
      this.#stages.set(shape, name);
      const [sql, list] = [`pg_temp.${name}`, columnList(slots, this.#session.grammar)];
      await this.#session.run(
        `create temp table if not exists ${name} as select ${list} from ${table.sql} with no data`,
      );
      await this.#copy({ sql, name }, slots, lines);
      await this.#session.run(
        `insert into ${table.sql} (${list}) overriding system value select * from ${sql} ${ending}; truncate ${sql}`,
      );
    });
  }
}
