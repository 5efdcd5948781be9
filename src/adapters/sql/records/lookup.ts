import type { Cell } from "../../../formats/rows/cells.ts";
import { declaredFor } from "../../../formats/rows/names.ts";
import { keyPart } from "../../../formats/rows/values.ts";
import type { Fields } from "../../../message/message.ts";
import { Breach } from "../../../objects/breach.ts";
import { engineOf, type Column, type Connection } from "../dialect.ts";
import { arrayOf } from "../dialects/postgres-types.ts";
import { bodiesOf, type Rows } from "../read/bodies.ts";
import { withLists, type Family } from "../read/children.ts";
import { allOf } from "../read/tables.ts";
import { fitOf } from "../write/fit.ts";
import { equations, slotsFor, type Slots } from "../write/flat.ts";
import { lock } from "./locks.ts";

/** The values of some columns of a row, each spelled as a message's key is. */
export type Key = string[];

const LIST_MAX = 512;
/** Each is one more level of an expression. */
const ALTERNATIVES_MAX = 128;
const ARRAY_MAX = 8192;
const UUID = /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i;

export function keyText(key: Key): string {
  return key.length === 1 ? key[0] : JSON.stringify(key);
}

/** What a record of the family calls each of these columns. */
export function fieldNames({ table, expectation }: Family, columns: Column[]): string[] {
  const declared = declaredFor(
    table.columns.map(({ name }) => name),
    expectation,
  );
  return columns.map((column) => declared[table.columns.indexOf(column)]?.name ?? column.name);
}

/** The cells that a column may hold for a part of a key: none if it cannot hold it, as MySQL would find 1 for "1x". */
function spellingsFor(column: Column, connection: Connection): (part: string) => string[] {
  const { kind, type } = column;
  if (kind === "bytes") return (part) => [`\\x${part}`];
  if (kind === "text") return (part) => (/^(uuid|uniqueidentifier)/i.test(type) && !UUID.test(part) ? [] : [part]);
  // SQLite keeps what it is given: a number or its text, and a time with either separator.
  if (kind === "any") return (part) => [JSON.stringify(part), ...(/^-?\d{1,15}(\.\d+)?$/.test(part) ? [part] : [])];
  if (engineOf(connection) === "sqlite" && kind !== "boolean")
    return (part) => (kind === "datetime" ? [...new Set([part, part.replace("T", " ")])] : [part]);
  const fit = fitOf("text", column, connection.dialect);
  return (part) => {
    if (kind === "integer" && /^[1-9]\d{0,17}$/.test(part)) return [part];
    try {
      const cell = fit.mend(part);
      return cell === null ? [] : [cell];
    } catch (error) {
      if (error instanceof Breach) return [];
      throw error;
    }
  };
}

/** Finds a family's records by some of their columns, many at a time. */
export class Lookup {
  readonly family: Family;
  readonly columns: Column[];
  readonly names: string[];
  readonly slots: Slots;
  readonly #spellings: ((part: string) => string[])[];

  constructor(connection: Connection, family: Family, columns: Column[]) {
    this.family = family;
    this.columns = columns;
    this.names = fieldNames(family, columns);
    this.slots = slotsFor(columns).map((slot) => (slot.column.kind === "any" ? { ...slot, kind: "any" } : slot));
    this.#spellings = columns.map((column) => spellingsFor(column, connection));
  }

  keyOf(record: Fields): Key {
    return this.names.map((name) => keyPart(record[name]));
  }

  /** The values for `slots` that stand for a key. There is nearly always one row of them. */
  cellsOf(key: Key): Cell[][] {
    let rows: Cell[][] = this.#spellings[0](key[0]).map((cell) => [cell]);
    for (let at = 1; at < key.length; at++)
      rows = this.#spellings[at](key[at]).flatMap((cell) => rows.map((row) => [...row, cell]));
    return rows;
  }

  /** The rows that the database takes to have one of these keys, with their lists. `locked`: until the transaction ends. */
  async *rows(connection: Connection, keys: Key[], locked = false): AsyncGenerator<Rows> {
    const { family } = this;
    for (const { where, cells, slots } of this.#conditions(connection, keys)) {
      const run = (sql: string) => connection.run(sql, cells, slots);
      if (locked) await lock(connection, family, where, run);
      const from = `${family.table.sql} t where ${where}`;
      const found = await run(`select ${allOf(connection, family.table)} from ${from}`);
      yield family.lists.length > 0 ? await withLists(connection, family, { ...found, from, run }) : found;
    }
  }

  async records(connection: Connection, keys: Key[], locked = false): Promise<Fields[]> {
    let records: Fields[] = [];
    for await (const rows of this.rows(connection, keys, locked))
      records = records.concat(bodiesOf(rows, this.family.expectation));
    return records;
  }

  /** For each key, the records that spell it just so. To a sync, an id that has changed its letter case is another. */
  async find(connection: Connection, keys: Key[], locked = false): Promise<(Fields[] | undefined)[]> {
    const found = new Map<string, Fields[]>();
    const distinct = keys.length > 1 ? [...new Map(keys.map((key) => [keyText(key), key])).values()] : keys;
    for (const record of await this.records(connection, distinct, locked)) {
      const text = keyText(this.keyOf(record));
      const twins = found.get(text);
      if (twins) twins.push(record);
      else found.set(text, [record]);
    }
    return keys.map((key) => found.get(keyText(key)));
  }

  /** The same for keys that were just written, which the database may have padded or put in capitals. */
  async findAlike(connection: Connection, keys: Key[]): Promise<(Fields[] | undefined)[]> {
    const found = await this.find(connection, keys);
    for (const [at, key] of keys.entries()) found[at] ??= await this.records(connection, [key]);
    return found;
  }

  *#conditions(connection: Connection, keys: Key[]) {
    const { grammar, dialect } = connection;
    const { columns, slots } = this;
    const rows = keys.flatMap((key) => this.cellsOf(key));
    const name = grammar.quote(columns[0].name);
    const single = columns.length === 1;
    const asArray = single && dialect === "postgres";
    const most = asArray
      ? ARRAY_MAX
      : Math.min(single ? LIST_MAX : ALTERNATIVES_MAX, Math.floor(grammar.placeholders / columns.length));
    for (let first = 0; first < rows.length; first += most) {
      const some = rows.slice(first, first + most);
      if (asArray) {
        // A number that is too large for the column finds nothing, and is no error.
        const where = `${name} = any($1${columns[0].kind === "integer" ? "::bigint[]" : ""})`;
        yield { where, cells: [arrayOf(some.flat(), "text")], slots: [] };
        continue;
      }
      // Few lengths, so that few statements are prepared.
      while (some.length < most && !Number.isInteger(Math.log2(some.length))) some.push(some[0]);
      const where = single
        ? `${name} in (${some.map((_, at) => grammar.placeholder(at)).join(", ")})`
        : `(${some.map((_, at) => equations(grammar, slots, " and ", at * slots.length)).join(" or ")})`;
      yield { where, cells: some.flat(), slots };
    }
  }
}
