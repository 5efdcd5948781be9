import type { Expectation } from "../../../formats/format.ts";
import { parseExact } from "../../../formats/json/exact.ts";
import { exactText } from "../../../formats/json/write.ts";
import type { Cell, Field, Head } from "../../../formats/rows/cells.ts";
import { declaredFor } from "../../../formats/rows/names.ts";
import { cellOf } from "../../../formats/rows/writer.ts";
import { HubError } from "../../../message/errors.ts";
import { isFields, list } from "../../../message/message.ts";
import { Breach } from "../../../objects/breach.ts";
import type { FieldType } from "../../../objects/object.ts";
import type { Children } from "../children.ts";
import type { Column, Connection, DialectName, Table } from "../dialect.ts";
import { columnFor } from "../statement.ts";
import { describeTable, namedColumn, noColumn } from "./columns.ts";
import { fitOf, type Fit } from "./fit.ts";
import { FlatPlan, mannerOf, type Action, type Manner, type Slots } from "./flat.ts";
import { NestedPlan, type Branch } from "./nested.ts";
import { roundingFitOf } from "./rounding.ts";
import type { Plan, Reading } from "./rows.ts";

const KNOWN_MAX = 512;

export interface TableChoice {
  table: string;
  key?: string | string[];
  children?: Children;
}

/** For a sync: values are rounded to fit, and a new row takes the default of a column that cannot be null. */
interface Lenient {
  /** Fields that are left out if they have no column. */
  optional: string[];
}

/** A field that is written: its place in the line, and its way into a column. */
interface Given {
  at: number;
  name: string;
  slot: Slots[number];
  fit: Fit;
}

/** Knows what to do with rows of any head, for a table as it was described. */
export class TableWriter {
  readonly table: Table;
  /** None if rows are only added. */
  readonly key: Column[];
  readonly branches: Branch[];
  /** Changes when the table does, or one of its children. */
  readonly version: string;
  readonly #name: string;
  /** The column of each of the object's fields, as a source would read them. */
  readonly #declared: Map<string, Column>;
  readonly #dialect: DialectName;
  readonly #readings = new Map<string, Reading | HubError>();
  readonly #manner: Manner;
  readonly #lenient: Lenient | undefined;
  readonly #given = new Map<string, Given | undefined>();
  readonly #plans = new Map<string, Plan>();

  static async describe(
    connection: Connection,
    { table: name, key, children = {} }: TableChoice,
    expectation: Expectation,
  ): Promise<TableWriter> {
    const table = await describeTable(connection, name);
    const branches: Branch[] = [];
    for (const [field, child] of Object.entries(children)) {
      const object = objectOf(declaredFor([field], expectation)[0]?.type);
      const writer = await TableWriter.describe(connection, { ...child, key: [] }, { ...expectation, object });
      const own = Object.keys(child.on).map((column) => namedColumn(writer.table, column));
      branches.push({
        field,
        writer,
        own,
        parents: Object.values(child.on).map((column) => namedColumn(table, column)),
      });
    }
    const columns = list(key ?? table.key).map((column) => namedColumn(table, column));
    return new TableWriter(connection, table, expectation, { key: columns, branches });
  }

  /** `name` is what errors call the table. */
  constructor(
    connection: Connection,
    table: Table,
    expectation: Expectation,
    { key = [] as Column[], branches = [] as Branch[], name = table.name, lenient = undefined as Lenient | undefined },
  ) {
    const declared = declaredFor(
      table.columns.map((column) => column.name),
      expectation,
    );
    this.#declared = new Map(declared.flatMap((field, at) => (field ? [[field.name, table.columns[at]]] : [])));
    this.#name = name;
    this.#lenient = lenient;
    this.table = table;
    this.key = key;
    this.branches = branches;
    this.version = JSON.stringify(table) + branches.map(({ writer }) => writer.version).join();
    this.#dialect = connection.dialect;
    this.#manner = mannerOf(connection);
  }

  /** An error refuses every row of that head. */
  reading(head: string): Reading | HubError {
    let reading = this.#readings.get(head);
    if (reading) return reading;
    try {
      reading = this.#read(JSON.parse(head) as Head);
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      reading = error;
    }
    if (this.#readings.size === KNOWN_MAX) this.#readings.clear();
    this.#readings.set(head, reading);
    return reading;
  }

  columnOf(field: string): Column | undefined {
    return this.#declared.get(field) ?? columnFor(field, this.table.columns);
  }

  /** What an update sets for a field, unless that is not written. Throws a `HubError`. */
  assignment(name: string, value: unknown): { slot: Slots[number]; cell: Cell } | undefined {
    const [cell, kind] = isFields(value) || Array.isArray(value) ? [exactText(value), "any" as const] : cellOf(value);
    const id = `${kind} ${name}`;
    if (!this.#given.has(id)) this.#given.set(id, this.#match([[name, kind]], [], false)[0]);
    const given = this.#given.get(id);
    return given && { slot: given.slot, cell: mend(given, cell) };
  }

  /** The same, to be compared: a value that does not fit stays as it is, since a row of SQLite may hold it. */
  comparable(name: string, value: unknown): { column: Column; cell: Cell } | undefined {
    const column = this.columnOf(name);
    try {
      const set = value === undefined ? undefined : this.assignment(name, value);
      return set && { column: column!, cell: set.cell };
    } catch (error) {
      if (!column || !(error instanceof HubError)) throw error;
      return { column, cell: cellOf(value)[0] };
    }
  }

  #read({ fields, verb }: Head): Reading {
    const { key } = this;
    if (verb === "retrieve") {
      const remedy = "Read with invoke, or keep such messages away with where.";
      throw new HubError("sql.retrieve", "a destination cannot answer a retrieve", { remedy });
    }
    if (verb === "delete" && key.length === 0) {
      const remedy = "Name the columns that identify a row with key, or keep deletes away with where.";
      throw new HubError("sql.no_key", `rows are only added to ${this.#name}, so none can be deleted`, { remedy });
    }
    const branches =
      verb === "delete" ? [] : this.branches.filter(({ field }) => fields.some(([name]) => name === field));
    const lists = branches.map(({ field }) => fields.findIndex(([name]) => name === field));
    const given = this.#match(fields, lists, verb === "delete");
    const counted = ({ slot: { column } }: Given) =>
      column.generated === "identity" ||
      key.includes(column) ||
      (!!this.#lenient && column.defaulted && !column.nullable);
    const planOf = (some: Given[]) => this.#plan(verb, some, branches);
    const plan = planOf(given);
    const cells = given.map((one) => `${counted(one) ? String.raw`(?!\\N[\t\n])` : ""}(?:${one.fit.pattern})`);
    const untouched = given.length === fields.length;
    return {
      plan,
      clean: untouched ? new RegExp(`${cells.join("\t")}\n`, "y") : undefined,
      mend(line) {
        const mended = given.map((one) => mend(one, line[one.at]));
        // A null in place of a generated value asks for one.
        const kept = (_: unknown, at: number) => mended[at] !== null || !counted(given[at]);
        return {
          plan: mended.every(kept) ? plan : planOf(given.filter(kept)),
          cells: mended.filter(kept),
          lists: lists.map((at) => itemsOf(fields[at], line[at])),
        };
      },
    };
  }

  #match(fields: Field[], lists: number[], keyOnly: boolean): Given[] {
    const { table, key } = this;
    const given: Given[] = [];
    for (const [at, [name, kind]] of fields.entries()) {
      if (lists.includes(at)) continue;
      const column = this.columnOf(name);
      if (keyOnly && !key.includes(column!)) continue;
      if (!column && this.#lenient?.optional.includes(name)) continue;
      if (!column) throw noColumn({ ...table, name: this.#name }, name);
      const other = given.find(({ slot }) => slot.column === column);
      if (other) {
        const error = `the fields "${other.name}" and "${name}" are both for one column of ${this.#name}`;
        throw new HubError("sql.duplicate_field", error, { remedy: "Leave one out with a map." });
      }
      if (!keyOnly && column.generated === "computed") continue;
      const slot = { column, kind: column.kind !== "any" ? column.kind : kind === "any" ? "json" : kind };
      given.push({ at, name, slot, fit: (this.#lenient ? roundingFitOf : fitOf)(kind, column, this.#dialect) });
    }
    return given;
  }

  #plan(verb: Head["verb"], given: Given[], branches: Branch[]): Plan {
    const { table, key } = this;
    const slots = given.map(({ slot }) => slot);
    const lacking = key.filter((one) => !slots.some(({ column }) => column === one));
    const needed = lacking.find(({ defaulted }) => !defaulted || verb === "update" || verb === "delete");
    if (needed) {
      throw new HubError("sql.no_key", `${needed.name} is missing or null, and is the key of ${this.#name}`, {
        remedy: "Give it in a map, or name other columns with key.",
      });
    }
    if (slots.length === 0) throw new HubError("sql.no_column", `the body has no field for a column of ${this.#name}`);
    const action: Action = verb === "delete" ? "delete" : key.length === 0 || lacking.length > 0 ? "add" : "put";
    if (action === "add" && table.transient) {
      const remedy = `Run alter table ${this.#name} engine = InnoDB, and resume the message.`;
      throw new HubError("sql.no_transactions", `${this.#name} has no transactions, so a row could be added twice`, {
        remedy,
      });
    }
    // Heads that differ only in a verb or in kinds share a plan, and so a statement.
    const id = JSON.stringify([
      action,
      slots.map(({ kind, column }) => [kind, column.name]),
      branches.map(({ field }) => field),
    ]);
    let plan = this.#plans.get(id);
    if (plan) return plan;
    const flat = new FlatPlan(action, table, slots, key, this.#manner);
    const touched = action === "delete" ? this.branches : branches;
    plan = touched.length > 0 ? new NestedPlan(flat, touched) : flat;
    if (this.#plans.size === KNOWN_MAX) this.#plans.clear();
    this.#plans.set(id, plan);
    return plan;
  }
}

function mend({ name, fit }: Given, cell: Cell): Cell {
  try {
    return cell === null ? null : fit.mend(cell);
  } catch (error) {
    throw error instanceof Breach ? (Breach.within(error, name) as Breach).toError() : error;
  }
}

export function objectOf(type: FieldType | undefined): string | undefined {
  return type && ("list" in type ? objectOf(type.list) : "object" in type ? type.object : undefined);
}

function itemsOf([, kind]: Field, cell: Cell): unknown[] {
  return cell === null || cell === "" ? [] : list(kind === "any" ? parseExact(cell) : cell);
}
