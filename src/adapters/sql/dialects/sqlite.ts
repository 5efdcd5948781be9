import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { lineOf, rowsIn, type Cell, type Field } from "../../../formats/rows/cells.ts";
import {
  SqlError,
  type Column,
  type Connect,
  type Connection,
  type Grammar,
  type Result,
  type Slot,
  type Table,
} from "../dialect.ts";
import { doubleQuoted, splitName } from "../statement.ts";
import { decoded } from "./address.ts";
import { binder } from "./binding.ts";
import { insertOf, notInserted, onConflict } from "./inserts.ts";
import { Session, sizeOf, tooLarge, type Reading } from "./session.ts";
import { SqliteThread, type Answer, type Request } from "./sqlite-thread.ts";
import { bindFor, cellFrom, kindAmong, kindOf, type Value } from "./sqlite-types.ts";

const grammar: Grammar = {
  quote: doubleQuoted,
  placeholder: () => "?",
  placeholders: 32_766,
  limit: (select, count) => `${select} limit ${count}`,
  types: { name: "text", integer: "integer", text: "text" },
};

/** Rows that go to the thread together. It writes them while the next are made ready. */
const SLICE = 1000;

export const connect: Connect = async ({ url }, root) => {
  const path = resolve(root, decoded(url.replace(/^sqlite:(\/\/)?/i, "")));
  if (!existsSync(path)) {
    throw new SqlError("down", `there is no database at ${path}`, {
      remedy:
        "Write sqlite:data/erp.db for a path from the project's folder, or sqlite:/srv/erp.db. The hub makes no database.",
    });
  }
  const connection = new Sqlite(new SqliteThread(path));
  // Only `extra` also syncs the removal of a journal, which is the commit.
  await connection
    .run("pragma foreign_keys = on; pragma synchronous = extra; select 1 from sqlite_schema limit 1")
    .catch((error: unknown) => connection.close().then(() => Promise.reject(error)));
  return connection;
};

function rowsOf(values: Value[], fields: Field[]): Cell[][] {
  const rows: Cell[][] = [];
  for (let at = 0; at < values.length;) rows.push(fields.map(([, kind]) => cellFrom(values[at++], kind)));
  return rows;
}

class Sqlite extends Session implements Connection {
  readonly dialect = "sqlite";
  readonly grammar = grammar;
  readonly #thread: SqliteThread;

  constructor(thread: SqliteThread) {
    super();
    this.#thread = thread;
  }

  get closed(): boolean {
    return this.#thread.closed;
  }

  #ask(request: Request): Promise<Answer> {
    return this.#thread.ask(request).catch((error: SqlError) => this.fail(error));
  }

  protected command(sql: string): Promise<unknown> {
    return this.#ask({ sql, values: [], times: 1 }).catch((error: Error) => {
      // A trigger may have rolled back already.
      if (sql !== "rollback" || !error.message.includes("no transaction is active")) throw error;
    });
  }

  /** A writer takes its lock at once, because one that has read first is refused it without a wait. */
  protected start(mode?: "snapshot"): Promise<unknown> {
    return this.command(mode ? "begin" : "begin immediate");
  }

  async prepare(sql: string): Promise<void> {
    await this.#ask({ sql, values: [], times: 0 });
  }

  #open(sql: string, cells: Cell[], slots: Slot[]): Promise<Answer> {
    return this.#ask({ sql, values: binder(slots, bindFor)([cells]), times: 1, page: true });
  }

  async *#pages(first: Answer): AsyncIterable<Value[]> {
    for (let page: Answer | undefined = first; page;) {
      const next: Promise<Answer> | undefined = page.more ? this.#ask("more") : undefined;
      next?.catch(() => {});
      yield page.values;
      page = await next;
    }
  }

  async run(sql: string, cells: Cell[] = [], slots: Slot[] = [], maxBytes = Infinity): Promise<Result> {
    const first = await this.#open(sql, cells, slots);
    const pages: Value[][] = [];
    let size = 0;
    for await (const page of this.#pages(first)) {
      pages.push(page);
      if (maxBytes < Infinity) size += sizeOf(page.map((value) => cellFrom(value, "text")));
      if (size > maxBytes) await this.fail(tooLarge(maxBytes));
    }
    const values = pages.flat();
    const fields = first.columns.map(({ name, type, table }, place, { length }): Field => [
      name,
      !table || table.startsWith("pragma_")
        ? kindAmong(values.filter((_, index) => index % length === place))
        : kindOf(type),
    ]);
    const rows = rowsOf(values, fields);
    return { fields, rows, count: first.counts[0] ?? rows.length };
  }

  runEach(sql: string, rows: Cell[][], slots: Slot[], returned?: Value[][]): Promise<number[]> {
    const bind = binder(slots, bindFor);
    return this.whole(async () => {
      const counts: number[] = [];
      let writing: Promise<unknown> | undefined;
      for (let first = 0; first < rows.length; first += SLICE) {
        const slice = rows.slice(first, first + SLICE);
        let values: Value[];
        try {
          values = bind(slice, first);
        } finally {
          await writing;
        }
        writing = this.#ask({ sql, values, times: slice.length, returning: !!returned }).then(
          (answer) => (returned?.push(answer.values), counts.push(...answer.counts)),
          ({ fault, message, row }: SqlError) => Promise.reject(new SqlError(fault, message, { row: first + row! })),
        );
      }
      await writing;
      return counts;
    });
  }

  protected async stream(sql: string, cells: Cell[], slots: Slot[]): Promise<Reading> {
    const first = await this.#open(sql, cells, slots);
    const fields = first.columns.map(({ name, type }): Field => [name, kindOf(type)]);
    async function* lines(pages: AsyncIterable<Value[]>) {
      for await (const page of pages) yield Buffer.from(rowsOf(page, fields).map(lineOf).join(""));
    }
    return { fields, content: lines(this.#pages(first)) };
  }

  async describe(text: string): Promise<Table | undefined> {
    const wanted = splitName(text);
    const found = await this.run(
      "select name, wr from pragma_table_list where name = ? collate nocase and schema = lower(?)",
      [wanted.name, wanted.schema ?? "main"],
    );
    if (found.rows.length === 0) return undefined;
    const [name, withoutRowid] = found.rows[0] as string[];
    const { rows } = await this.run(
      `select name, type, "notnull", dflt_value is not null, pk, hidden from pragma_table_xinfo(?) where hidden <> 1`,
      [name],
    );
    const key: string[] = [];
    for (const [column, , , , place] of rows) if (place !== "0") key[Number(place) - 1] = column!;
    const columns = (rows as string[][]).map(([name, type, required, defaulted, place, hidden]): Column => {
      const rowid = place === "1" && key.length === 1 && withoutRowid === "0" && /^integer$/i.test(type);
      const generated = hidden !== "0" ? "computed" : rowid ? "identity" : undefined;
      const nullable = required === "0" && place === "0";
      return { name, type, kind: kindOf(type), nullable, defaulted: defaulted === "1" || !!generated, generated };
    });
    return { name, sql: doubleQuoted(name), columns, key };
  }

  async tables(): Promise<string[]> {
    const sql = "select name from sqlite_schema where type in ('table', 'view') and name not like 'sqlite%' order by 1";
    return (await this.run(sql)).rows.map(([name]) => name!);
  }

  call(): Promise<never> {
    return Promise.reject(new SqlError("statement", "SQLite has no stored procedures"));
  }

  async insert(table: Table, slots: Required<Slot>[], lines: Buffer[]): Promise<void> {
    await this.runEach(insertOf(table, slots, grammar), lines.flatMap(rowsIn), slots);
  }

  async insertReturning(table: Table, slots: Required<Slot>[], lines: Buffer[], columns: Column[]): Promise<Cell[][]> {
    const returned: Value[][] = [];
    const sql = `${insertOf(table, slots, grammar)} returning ${columns.map(({ name }) => grammar.quote(name)).join(", ")}`;
    const counts = await this.runEach(sql, lines.flatMap(rowsIn), slots, returned);
    if (counts.includes(0)) throw notInserted(counts.indexOf(0));
    return rowsOf(
      returned.flat(),
      columns.map(({ name, kind }) => [name, kind === "any" ? "text" : kind]),
    );
  }

  async upsert(table: Table, slots: Required<Slot>[], lines: Buffer[], key: string[]): Promise<void> {
    await this.runEach(
      `${insertOf(table, slots, grammar)} ${onConflict(key, slots, grammar)}`,
      lines.flatMap(rowsIn),
      slots,
    );
  }

  rest(resting: boolean): void {
    this.#thread.rest(resting);
  }

  close(): Promise<void> {
    return this.#thread.close();
  }
}
