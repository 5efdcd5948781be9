import { rowsIn, type Cell } from "../../../formats/rows/cells.ts";
import { SqlError, type Column, type Connection, type Grammar, type Slot, type Table } from "../dialect.ts";
import { binder } from "./binding.ts";
import { beside, insertOf, notInserted } from "./inserts.ts";
import { quote, type MysqlTable } from "./mysql-catalog.ts";
import { bindFor, type Value } from "./mysql-types.ts";
import { sizeOf } from "./session.ts";

export interface Loading extends Connection {
  execute(sql: string, values: (Value | null)[]): Promise<unknown>;
}

const ROWS = 1024;
/** Well within the smallest `max_allowed_packet` that is a default. */
const CHARACTERS = 1024 * 1024;

const mostRows = ({ placeholders }: Grammar, slots: Slot[]) => Math.min(ROWS, Math.floor(placeholders / slots.length));
const atRow = ({ fault, message }: SqlError, row: number | undefined) => new SqlError(fault, message, { row });

/** Each is a power of two of rows, so that few statements are prepared. */
function* slices(rows: Cell[][], most: number): Iterable<[first: number, rows: Cell[][]]> {
  for (let first = 0; first < rows.length;) {
    let count = 0;
    for (let size = 0; count < most && first + count < rows.length; count++) {
      if ((size += sizeOf(rows[first + count])) > CHARACTERS) break;
    }
    count = 2 ** Math.floor(Math.log2(count || 1));
    yield [first, rows.slice(first, (first += count))];
  }
}

/** `on duplicate key` fires on any unique index. This overflows where that found another key's row. */
function guarded(key: string[]): string {
  const same = key.map(quote).map((name) => `${name} <=> values(${name})`);
  return `${quote(key[0])} = if(~0 + (not (${same.join(" and ")})), ${quote(key[0])}, null)`;
}

async function upsertEach(
  connection: Connection,
  table: Table,
  slots: Required<Slot>[],
  rows: Cell[][],
  key: string[],
  first: number,
) {
  const places = [...slots.keys(), ...key.map((name) => slots.findIndex(({ column }) => column.name === name))];
  const sets = slots.map(({ column }) => `${quote(column.name)} = ?`).join(", ");
  const update = `update ${table.sql} set ${sets} where ${key.map((name) => `${quote(name)} = ?`).join(" and ")}`;
  for (const [index, row] of rows.entries()) {
    try {
      const { count } = await connection.run(
        update,
        places.map((at) => row[at]),
        places.map((at) => slots[at]),
      );
      if (count === 0) await connection.run(insertOf(table, slots, connection.grammar), row, slots);
    } catch (error) {
      throw atRow(error as SqlError, first + index);
    }
  }
}

/** Inserts, and gives the value of each row's counter. MariaDB sends each row of `returning` as it has inserted it. */
export async function loadCounted(
  connection: Connection,
  table: Table,
  slots: Required<Slot>[],
  lines: Buffer[],
  counter: Column,
): Promise<Cell[][]> {
  const { grammar } = connection;
  const made: Cell[][] = [];
  for (const [, rows] of slices(lines.flatMap(rowsIn), mostRows(grammar, slots))) {
    const sql = `${insertOf(table, slots, grammar, rows.length)} returning ${quote(counter.name)}`;
    const result = await connection
      .run(sql, rows.flat(), slots)
      .catch((error: SqlError) => Promise.reject(atRow(error, undefined)));
    if (result.rows.length !== rows.length) throw notInserted();
    made.push(...result.rows);
  }
  return made;
}

/** Inserts, or with a `key` upserts. LOAD DATA LOCAL would be quicker, but it turns every error into a warning. */
export async function load(
  connection: Loading,
  table: Table,
  slots: Required<Slot>[],
  lines: Buffer[],
  key?: string[],
): Promise<void> {
  const { grammar } = connection;
  const all = lines.flatMap(rowsIn);
  let ending = "";
  if (key) {
    const { uniques } = table as MysqlTable;
    const own = uniques.filter((index) => index.length === key.length && key.every((name) => index.includes(name)));
    if (own.length === 0) return upsertEach(connection, table, slots, all, key, 0);
    const sets = beside(key, slots, grammar).map((name) => `${name} = values(${name})`);
    if (own.length < uniques.length || sets.length === 0) sets.unshift(guarded(key));
    ending = ` on duplicate key update ${sets.join(", ")}`;
  }
  const bind = binder(slots, bindFor);
  const write = (first: number, rows: Cell[][], values = bind(rows, first)): Promise<unknown> =>
    connection.execute(insertOf(table, slots, grammar, rows.length) + ending, values).catch(async (error: SqlError) => {
      if (key && error.message.includes("BIGINT UNSIGNED"))
        return upsertEach(connection, table, slots, rows, key, first);
      const place = rows.length === 1 ? "1" : / at row (\d+)$/.exec(error.message)?.[1];
      if (place || error.fault !== "refused") throw atRow(error, place ? first + Number(place) - 1 : undefined);
      // A statement that fails is undone alone, so the row is found by halves, with no savepoint.
      const half = rows.length / 2;
      await write(first, rows.slice(0, half));
      return write(first + half, rows.slice(half));
    });
  let writing: Promise<unknown> | undefined;
  for (const [first, rows] of slices(all, mostRows(grammar, slots))) {
    // The server writes one slice while the next is made ready.
    let values: (Value | null)[];
    try {
      values = bind(rows, first);
    } finally {
      await writing;
    }
    writing = write(first, rows, values);
  }
  await writing;
}
