import type { Cell } from "../../../formats/rows/cells.ts";
import { declaredFor } from "../../../formats/rows/names.ts";
import { keyPart } from "../../../formats/rows/values.ts";
import { groupBy } from "../../../message/group.ts";
import type { Fields } from "../../../message/message.ts";
import { Breach } from "../../../objects/breach.ts";
import { engineOf, type Column, type Connection } from "../dialect.ts";
import { arrayOf } from "../dialects/postgres-types.ts";
import { bodiesOf, pagesOf, type Rows } from "../read/bodies.ts";
import { withLists, type Family } from "../read/children.ts";
import { allOf } from "../read/tables.ts";
import { fitOf } from "../write/fit.ts";
import { equations, slotsFor, type Slots } from "../write/flat.ts";
import { lock } from "./locks.ts";
import { unpadderOf, type Unpad } from "./padding.ts";

/** The values of some columns of a row, each spelled as a message's key is. */
export type Key = string[];

const LIST_MAX = 512;
/** Each is one more level of an expression. */
const ALTERNATIVES_MAX = 128;
const ARRAY_MAX = 8192;
const COPIED_MIN = 200;
const WHOLE = /^(?:0|[1-9]\d{0,17})$/;
const UUID = /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i;

export function keyText(key: Key): string {
  return key.length === 1 ? key[0] : JSON.stringify(key);
}

/** Whether each key has one part, which is longer than that before, or else higher. That is usual, and shows that no two are equal. */
function isRising(keys: Key[]): boolean {
  return keys.every((key, at) => {
    const before = at > 0 ? keys[at - 1][0] : "";
    return key.length === 1 && (key[0].length > before.length || (key[0].length === before.length && key[0] > before));
  });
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
    if (kind === "integer" && WHOLE.test(part)) return [part];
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
  /** It has been applied to the records that it gives. */
  readonly unpad: Unpad | undefined;
  readonly #spellings: ((part: string) => string[])[];

  constructor(connection: Connection, family: Family, columns: Column[]) {
    this.family = family;
    this.columns = columns;
    this.names = fieldNames(family, columns);
    this.slots = slotsFor(columns).map((slot) => (slot.column.kind === "any" ? { ...slot, kind: "any" } : slot));
    this.unpad = unpadderOf(connection, family);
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
    const { table, lists, expectation } = this.family;
    const where = !locked && lists.length === 0 && this.#literally(connection, keys);
    const pages: Fields[][] = [];
    if (where) {
      const { fields, content } = await connection.read(
        `select ${allOf(connection, table)} from ${table.sql} t where ${where}`,
      );
      for await (const page of pagesOf(fields, content, expectation)) pages.push(page);
    } else for await (const rows of this.rows(connection, keys, locked)) pages.push(bodiesOf(rows, expectation));
    const records = ([] as Fields[]).concat(...pages);
    if (this.unpad) records.forEach(this.unpad);
    return records;
  }

  /** For each key, the records that spell it just so. To a sync, an id that has changed its letter case is another. */
  async find(connection: Connection, keys: Key[], locked = false): Promise<(Fields[] | undefined)[]> {
    const rising = isRising(keys);
    const distinct = rising ? keys : [...new Map(keys.map((key) => [keyText(key), key])).values()];
    const records = await this.records(connection, distinct, locked);
    const [name] = this.names;
    if (rising && records.length === keys.length && records.every((one, at) => keyPart(one[name]) === keys[at][0]))
      return records.map((record) => [record]);
    const found = groupBy(records, (record) => keyText(this.keyOf(record)));
    return keys.map((key) => found.get(keyText(key)));
  }

  /** The same for keys that were just written, which the database may have padded or put in capitals. */
  async findAlike(connection: Connection, keys: Key[]): Promise<(Fields[] | undefined)[]> {
    const found = await this.find(connection, keys);
    for (let at = 0; at < keys.length; at++) found[at] ??= await this.records(connection, [keys[at]]);
    return found;
  }

  /** A condition with no placeholders, for many numbers: only then can PostgreSQL give rows by COPY, which is far quicker. */
  #literally({ dialect, grammar }: Connection, keys: Key[]): string | undefined {
    const [{ name, kind }] = this.columns;
    if (dialect !== "postgres" || kind !== "integer" || this.columns.length > 1 || keys.length < COPIED_MIN)
      return undefined;
    if (!keys.every(([part]) => WHOLE.test(part))) return undefined;
    const [first, last] = [keys[0][0], keys[keys.length - 1][0]];
    return isRising(keys) && BigInt(last) - BigInt(first) === BigInt(keys.length - 1)
      ? `${grammar.quote(name)} between ${first} and ${last}`
      : `${grammar.quote(name)} = any('{${keys.join()}}'::bigint[])`;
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
