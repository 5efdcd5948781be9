import pg from "pg";
import { type Cell, type Field } from "../../../formats/rows/cells.ts";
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
import { HubError } from "../../../message/errors.ts";
import { doubleQuoted } from "../statement.ts";
import { Loader } from "./postgres-load.ts";
import { callOf, describe, tables, typesOf, type Type } from "./postgres-catalog.ts";
import { arrayAsJson, KINDS, respelled, TEXT, zoneFault, hasTimes } from "./postgres-types.ts";
import {
  cancel,
  clientConfig,
  errorOf,
  Exchange,
  execute,
  parse,
  Outflow,
  SETTINGS,
  type Described,
  type Wire,
} from "./postgres-wire.ts";
import { Session, type Reading } from "./session.ts";

const grammar: Grammar = {
  quote: doubleQuoted,
  placeholder: (index) => `$${index + 1}`,
  placeholders: 32_767,
  limit: (select, count) => `${select} limit ${count}`,
  types: { name: "varchar(200)", integer: "bigint", text: "text" },
};

export const connect: Connect = async (system, root) => {
  const connection = new Postgres(new pg.Client(clientConfig(system, root)));
  await connection.open().catch(async (error: unknown) => {
    await connection.close();
    throw new SqlError("down", (error as SqlError).message, error as SqlError);
  });
  return connection;
};

const countOf = (tag = "") => Number(/\d*$/.exec(tag)![0]);

class Postgres extends Session implements Connection {
  readonly dialect = "postgres";
  readonly grammar = grammar;
  protected override readonly chains = true;
  closed = false;
  readonly #client: pg.Client;
  readonly #types = new Map<number, Type>([TEXT, 19, 1042, 1043].map((id) => [id, { kind: "text" }]));
  readonly #loader = new Loader(this);
  #underWay = 0;

  constructor(client: pg.Client) {
    super();
    this.#client = client.on("error", () => void this.close());
  }

  async open(): Promise<void> {
    await this.#client.connect().catch((error: unknown) => Promise.reject(errorOf(error)));
    const { rows } = await this.command(`${SETTINGS}; select has_database_privilege(current_database(), 'temp')`);
    this.#loader.mayStage = rows[0][0] === "t";
  }

  async send(exchange: Exchange, rowOf?: (error: pg.DatabaseError) => number | undefined): Promise<Exchange> {
    this.#underWay++;
    this.#client.query(exchange);
    try {
      await exchange.done;
      this.#underWay--;
      return exchange;
    } catch (cause) {
      if (cause instanceof HubError) return this.fail(cause);
      this.#underWay--;
      return this.fail(errorOf(cause, rowOf?.(cause as pg.DatabaseError)));
    }
  }

  protected async command(sql: string): Promise<Exchange> {
    const exchange = await this.send(new Exchange((wire) => wire.query(sql)));
    // After a failed statement, the server answers so, and with no error.
    if (sql === "commit" && exchange.tags[0] === "ROLLBACK")
      throw new SqlError("busy", "the transaction was rolled back");
    return exchange;
  }

  protected start(mode?: "snapshot"): Promise<unknown> {
    return this.command(mode ? "begin isolation level repeatable read" : "begin");
  }

  /** `respell` is there if a row needs it. */
  async #shape(described: Described[]): Promise<{ fields: Field[]; respell?: (row: Cell[]) => Cell[] }> {
    const unknown = described.map(({ dataTypeID }) => dataTypeID).filter((id) => !KINDS[id] && !this.#types.has(id));
    if (unknown.length > 0) for (const [id, type] of await typesOf(this.#plain, unknown)) this.#types.set(id, type);
    const types = described.map(({ dataTypeID: id }) => this.#types.get(id) ?? { kind: KINDS[id] ?? "text" });
    const fields = described.map(({ name }, index): Field => [name, types[index].kind]);
    if (!types.some(({ items }) => items)) return { fields };
    return {
      fields,
      respell: (row) => row.map((cell, at) => (cell && types[at].items ? arrayAsJson(cell, types[at].items) : cell)),
    };
  }

  /** Asks nothing about the types of its result. */
  readonly #plain = {
    run: async (sql: string, cells: Cell[] = []): Promise<Result> => {
      const { rows } = await this.send(new Exchange((wire) => execute(wire, sql, [cells])));
      return { fields: [], rows, count: rows.length };
    },
  };

  async run(sql: string, cells: Cell[] = [], slots: Slot[] = [], maxBytes = Infinity): Promise<Result> {
    if (hasTimes([cells], slots)) await this.#describe(sql, [cells]);
    const values = respelled([cells], slots);
    // Only without values may there be several statements.
    const exchange = new Exchange((wire) => (cells.length > 0 ? execute(wire, sql, values, true) : wire.query(sql)));
    exchange.maxBytes = maxBytes;
    await this.send(exchange);
    const { fields, respell } = await this.#shape(exchange.fields);
    return { fields, rows: respell ? exchange.rows.map(respell) : exchange.rows, count: countOf(exchange.tags[0]) };
  }

  async runEach(sql: string, rows: Cell[][], slots: Slot[]): Promise<number[]> {
    return (await this.pipeline(sql, rows, slots)).counts;
  }

  /** `runEach`, with the rows of all its results. */
  async pipeline(sql: string, rows: Cell[][], slots: Slot[]): Promise<{ counts: number[]; rows: Cell[][] }> {
    if (hasTimes(rows, slots)) await this.#describe(sql, rows);
    const values = respelled(rows, slots);
    const exchange = new Exchange((wire) => execute(wire, sql, values));
    const { tags } = exchange;
    await this.send(exchange, () => (tags.length < rows.length ? tags.length : undefined));
    return { counts: tags.map(countOf), rows: exchange.rows };
  }

  /** Also refuses the values if the server would drop or guess a zone. */
  async #describe(sql: string, rows: Cell[][] = []): Promise<Described[]> {
    let types: number[] = [];
    const note = ({ dataTypeIDs }: { dataTypeIDs: number[] }) => (types = dataTypeIDs);
    const wire = this.#client.connection.on("parameterDescription", note);
    const exchange = new Exchange((wire) => execute(wire, sql, [], true));
    await this.send(exchange).finally(() => wire.off("parameterDescription", note));
    const fault = zoneFault(sql, types, rows);
    if (fault) throw fault;
    return exchange.fields;
  }

  async prepare(sql: string): Promise<void> {
    await this.#describe(sql);
  }

  protected async stream(sql: string, cells: Cell[], slots: Slot[]): Promise<Reading> {
    const described = await this.#describe(sql, [cells]);
    const { fields, respell } = await this.#shape(described);
    const bare = sql.replace(/;\s*$/, "");
    const copies = cells.length === 0 && !respell && /^\s*(select|with)\b[^;]*$/i.test(bare);
    const values = respelled([cells], slots);
    const outflow = new Outflow((wire) => {
      // It is described again under the locks that the rows are read under, in case a table has changed since.
      parse(wire, sql);
      wire.describe({ type: "S" });
      execute(wire, copies ? `copy (${bare}\n) to stdout` : sql, values);
    });
    outflow.respell = respell;
    outflow.handleRowDescription = ({ fields: now }) => {
      if (JSON.stringify(now) === JSON.stringify(described)) return;
      outflow.content.destroy(new SqlError("busy", "the query's columns changed as it began"));
      void this.close();
    };
    this.send(outflow).catch(() => {});
    return { fields, content: outflow.content };
  }

  describe(name: string): Promise<Table | undefined> {
    return describe(this.#plain, name);
  }

  tables(): Promise<string[]> {
    return tables(this.#plain);
  }

  async call(
    name: string,
    names: string[],
    cells: Cell[],
    slots: Slot[],
    maxBytes?: number,
  ): Promise<Result & { out?: Result }> {
    const { sql, procedure } = await callOf(this, name, names);
    const result = await this.run(sql, cells, slots, maxBytes);
    return procedure ? { fields: [], rows: [], count: 0, out: result.rows.length > 0 ? result : undefined } : result;
  }

  insert(table: Table, slots: Required<Slot>[], lines: Buffer[]): Promise<void> {
    return this.#loader.insert(table, slots, lines);
  }

  insertReturning(table: Table, slots: Required<Slot>[], lines: Buffer[], columns: Column[]): Promise<Cell[][]> {
    return this.#loader.insertReturning(table, slots, lines, columns);
  }

  upsert(table: Table, slots: Required<Slot>[], lines: Buffer[], key: string[]): Promise<void> {
    return this.#loader.upsert(table, slots, lines, key);
  }

  rest(resting: boolean): void {
    (this.#client.connection.stream as Wire["stream"])[resting ? "unref" : "ref"]();
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    const cancelled = this.#underWay > 0 && cancel(this.#client);
    // A server that has vanished would never answer the goodbye.
    this.#client.end().catch(() => {});
    this.rest(true);
    await cancelled;
  }
}
