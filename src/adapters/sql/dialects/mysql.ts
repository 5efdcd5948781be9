import type { Socket } from "node:net";
import { Readable } from "node:stream";
import mysql, { type ConnectionOptions, type FieldPacket, type ResultSetHeader } from "mysql2";
import { lineOf, type Cell, type Field } from "../../../formats/rows/cells.ts";
import { quote as shown } from "../../../message/errors.ts";
import { SqlError, type Column, type Connect, type Grammar, type Result, type Slot, type Table } from "../dialect.ts";
import { lost } from "./address.ts";
import { binder, ZONED } from "./binding.ts";
import { call, describe, quote, tables } from "./mysql-catalog.ts";
import { load, loadCounted, type Loading } from "./mysql-load.ts";
import { bindFor, readerOf, type Value } from "./mysql-types.ts";
import { clientConfig, errorOf, SETTINGS } from "./mysql-wire.ts";
import { Session, sizeOf, tooLarge, type Reading } from "./session.ts";

const grammar: Grammar = {
  quote,
  placeholder: () => "?",
  placeholders: 65_535,
  limit: (select, count) => `${select} limit ${count}`,
  types: {
    name: "varchar(200) character set utf8mb4 collate utf8mb4_bin",
    integer: "bigint",
    text: "longtext character set utf8mb4",
  },
};

const CHUNK = 256 * 1024;

export const connect: Connect = async (system, root) => {
  const connection = new Mysql(clientConfig(system, root));
  await connection.open();
  return connection;
};

/** Takes a statement's first result. */
interface Taker {
  fields(fields: Field[]): void;
  row(cells: Cell[]): void;
}

class Mysql extends Session implements Loading {
  readonly dialect = "mysql";
  readonly grammar = grammar;
  closed = false;
  readonly #config: ConnectionOptions;
  readonly #client: mysql.Connection;
  readonly #socket: Socket;
  /** Ends the statement that is under way, which the driver does not tell of a lost connection. */
  #cut?: (error: unknown) => void;
  #mariadb = false;
  /** An insert can have `returning`, as from MariaDB 10.5 on. */
  #returns = false;
  #packetMax = Infinity;

  constructor(config: ConnectionOptions) {
    super();
    this.#config = config;
    this.#socket = config.stream() as Socket;
    this.#client = mysql.createConnection({ ...config, stream: this.#socket });
    this.#client.on("error", (error) => this.#drop(error));
    // While a result is paused, the driver does not read as far as the end.
    this.#socket.on("close", () => this.#drop(new Error("the server closed the connection")));
  }

  async open(): Promise<void> {
    try {
      await new Promise((resolve, reject) => this.#client.connect((error) => (error ? reject(error) : resolve(null))));
      await this.command(SETTINGS);
      const [[version, packetMax]] = (await this.run("select version(), @@max_allowed_packet")).rows;
      [this.#mariadb, this.#packetMax] = [/mariadb/i.test(version!), Number(packetMax)];
      this.#returns = this.#mariadb && !/^(?:5|10\.[0-4])\./.test(version!);
    } catch (error) {
      await this.fail(lost(error));
    }
  }

  /** Gives the count. Without `values` the statement is not prepared. */
  async execute(sql: string, values?: (Value | null)[], taker?: Taker): Promise<number> {
    if (this.closed) throw new SqlError("down", "the connection is closed");
    // The server would hang up, and the row be sent again for ever.
    const size = values?.reduce<number>((sum, value) => sum + 12 + ((value as string | null)?.length ?? 0), 0) ?? 0;
    if (
      size * 3 > this.#packetMax &&
      values!.reduce<number>((sum, value) => sum + 12 + bytesIn(value), 0) > this.#packetMax
    ) {
      throw new SqlError(
        "refused",
        `the values are larger than the server's max_allowed_packet, ${this.#packetMax} bytes`,
      );
    }
    let [count, results] = [0, 0];
    let spells: ((value: never) => Cell)[] = [];
    await new Promise((resolve, reject) => {
      this.#cut = reject;
      (values ? this.#client.execute(sql, values) : this.#client.query(sql))
        .on("fields", (fields?: FieldPacket[]) => {
          if (!fields || ++results > 1) return;
          const readers = fields.map(readerOf);
          spells = readers.map(([, spell]) => spell);
          taker?.fields(fields.map(({ name }, index) => [name, readers[index][0]]));
        })
        .on("result", (row: unknown) => {
          if (!Array.isArray(row)) count = results > 0 ? count : (row as ResultSetHeader).affectedRows;
          else if (results === 1 && !this.closed) {
            count++;
            taker?.row(row.map((value, index) => (value === null ? null : spells[index](value as never))));
          }
        })
        .on("error", reject)
        .on("end", resolve);
    })
      .finally(() => (this.#cut = undefined))
      .catch((error: unknown) => this.fail(errorOf(error)));
    return count;
  }

  async #query(sql: string, cells: Cell[], slots: Slot[], taker?: Taker): Promise<number> {
    // A prepared statement's result has every digit of a FLOAT, but not every statement can be prepared.
    const prepared = cells.length > 0 || /^\s*(select|with|call)\b/i.test(sql);
    const values = prepared ? binder(slots, bindFor)([cells]) : undefined;
    const count = await this.execute(sql, values, taker);
    // MariaDB compares a time without its zone, and only warns.
    const zoned = values?.find(
      (value, at) => typeof value === "string" && !slots[at % slots.length]?.column && ZONED.test(value),
    );
    if (
      typeof zoned === "string" &&
      (await this.run("show warnings")).rows.some(([, , words]) => words!.includes(zoned))
    ) {
      const remedy = "Declare the field as a datetime, or give the time in UTC without a zone.";
      throw new SqlError("refused", `the database ignored the zone of ${shown(zoned)}`, { remedy });
    }
    return count;
  }

  protected command(sql: string): Promise<unknown> {
    return this.execute(sql);
  }

  protected async start(mode?: "snapshot"): Promise<void> {
    if (mode) await this.command("set transaction isolation level repeatable read");
    await this.command(mode ? "start transaction with consistent snapshot" : "start transaction");
  }

  async run(sql: string, cells: Cell[] = [], slots: Slot[] = [], maxBytes = Infinity): Promise<Result> {
    const result: Result = { fields: [], rows: [], count: 0 };
    let size = 0;
    result.count = await this.#query(sql, cells, slots, {
      fields: (fields) => (result.fields = fields),
      row: (row) => ((size += sizeOf(row)) > maxBytes ? void this.close() : result.rows.push(row)),
    }).catch((error: unknown) => Promise.reject(size > maxBytes ? tooLarge(maxBytes) : error));
    return result;
  }

  async runEach(sql: string, rows: Cell[][], slots: Slot[]): Promise<number[]> {
    const counts: number[] = [];
    const bind = binder(slots, bindFor);
    try {
      for (const row of rows)
        counts.push(
          await (slots.every(({ column }) => column) ? this.execute(sql, bind([row])) : this.#query(sql, row, slots)),
        );
    } catch (error) {
      const { fault, message, remedy } = error as SqlError;
      throw new SqlError(fault, message, { row: counts.length, remedy });
    }
    return counts;
  }

  protected stream(sql: string, cells: Cell[], slots: Slot[]): Promise<Reading> {
    const content = new Readable({ objectMode: true, highWaterMark: 4, read: () => this.#client.resume() });
    content.on("error", () => {});
    let text = "";
    return new Promise((resolve, reject) => {
      const row = (row: Cell[]) => {
        if ((text += lineOf(row)).length < CHUNK) return;
        const full = Buffer.from(text);
        text = "";
        if (!content.push(full)) this.#client.pause();
      };
      this.#query(sql, cells, slots, { fields: (fields) => resolve({ fields, content }), row }).then(
        () => {
          if (text) content.push(Buffer.from(text));
          content.push(null);
          resolve({ fields: [], content });
        },
        (error: Error) => reject(content.destroy(error).errored),
      );
    });
  }

  async prepare(sql: string): Promise<void> {
    await this.#client
      .promise()
      .prepare(sql)
      .catch((error: unknown) => this.fail(errorOf(error)));
  }

  describe(name: string): Promise<Table | undefined> {
    return describe(this, name, this.#mariadb);
  }

  tables(): Promise<string[]> {
    return tables(this);
  }

  call(...given: Parameters<Loading["call"]>): Promise<Result & { out?: Result }> {
    return call(this, ...given);
  }

  insert(table: Table, slots: Required<Slot>[], lines: Buffer[]): Promise<void> {
    return this.whole(() => load(this, table, slots, lines));
  }

  /** MySQL has no `returning`, and does not promise that one statement's ids follow each other. */
  async insertReturning(table: Table, slots: Required<Slot>[], lines: Buffer[], columns: Column[]) {
    const [counter] = columns;
    const counted =
      columns.length === 1 && counter.generated === "identity" && !slots.some(({ column }) => column === counter);
    return this.#returns && counted ? loadCounted(this, table, slots, lines, counter) : undefined;
  }

  upsert(table: Table, slots: Required<Slot>[], lines: Buffer[], key: string[]): Promise<void> {
    return this.whole(() => load(this, table, slots, lines, key));
  }

  rest(resting: boolean): void {
    this.#socket[resting ? "unref" : "ref"]();
  }

  #drop(error: unknown): void {
    this.closed = true;
    this.#cut?.(error);
    this.#socket.destroy();
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    this.rest(true);
    if (!this.#cut) return this.#client.end(() => {});
    this.#drop(new Error("the connection was closed"));
    // The server would go on with the statement, and commit it.
    const other = new Mysql({ ...this.#config, connectTimeout: 1000 });
    await other.#client
      .promise()
      .query(`kill ${this.#client.threadId}`)
      .catch(() => {});
    await other.close();
  }
}

function bytesIn(value: Value | null): number {
  return typeof value === "string" || Buffer.isBuffer(value) ? Buffer.byteLength(value) : 0;
}
