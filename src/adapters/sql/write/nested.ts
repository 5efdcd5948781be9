import type { Cell } from "../../../formats/rows/cells.ts";
import { VALUE_OF } from "../../../formats/rows/values.ts";
import { RowWriter } from "../../../formats/rows/writer.ts";
import { Sink } from "../../../formats/sink.ts";
import { HubError } from "../../../message/errors.ts";
import { isFields, setField } from "../../../message/message.ts";
import { describeValue } from "../../../objects/breach.ts";
import type { Column, Connection, Result } from "../dialect.ts";
import { equations, slotsFor, type FlatPlan } from "./flat.ts";
import { insertReturning } from "./generated.ts";
import { addRows, blame, cellsOf, EACH_MAX, writeAll, type Plan, type Row } from "./rows.ts";
import type { TableWriter } from "./table.ts";
import { withoutTwins } from "./twins.ts";

/** A list that is kept in another table, whose columns `own` refer to the columns `parents`. */
export interface Branch {
  field: string;
  writer: TableWriter;
  own: Column[];
  parents: Column[];
}

/** The cells of one parent that its children refer to. */
type Links = Map<Column, Cell>;

/** Writes rows together with their lists. */
export class NestedPlan implements Plan {
  readonly once: boolean;
  readonly most = EACH_MAX;
  readonly flat: FlatPlan;
  readonly branches: Branch[];
  readonly #linked: Column[];

  /** `wanted` are more columns for `writeLinked` to give. */
  constructor(flat: FlatPlan, branches: Branch[], wanted: Column[] = []) {
    this.once = flat.once;
    this.flat = flat;
    this.branches = branches;
    this.#linked = [...new Set([...linkedBy(branches), ...wanted])];
  }

  async write(connection: Connection, rows: Row[]): Promise<void> {
    for (const part of withoutTwins(rows, this.flat.key)) await this.writeLinked(connection, part);
  }

  /** No two of the rows have one key. */
  async writeLinked(connection: Connection, rows: Row[]): Promise<Links[]> {
    const { flat, branches } = this;
    const deletes = flat.action === "delete";
    const links = await (deletes ? this.#find(connection, rows) : this.#writeParents(connection, rows));
    if (flat.action !== "add") await clear(connection, branches, links.flat());
    if (deletes) await flat.write(connection, rows);
    else for (const [at, branch] of branches.entries()) await writeAll(connection, childRows(branch, at, rows, links));
    return links.flat();
  }

  async #writeParents(connection: Connection, rows: Row[]): Promise<Links[][]> {
    const { flat } = this;
    if (flat.action === "put" || this.#given()) {
      await flat.write(connection, rows);
      return this.#find(connection, rows);
    }
    const made = await insertReturning(connection, flat, rows, this.#linked);
    return made.map((cells) => linksIn(this.#linked, { rows: [cells] }));
  }

  /** Where among the slots each linked column is, if all are. */
  #given(): number[] | undefined {
    const { flat } = this;
    // An update leaves an identity as it is, whatever the message says.
    const kept = (one: Column) =>
      flat.action === "put" && one.generated === "identity" && !flat.key.includes(flat.placeOf(one));
    const places = this.#linked.map((one) => (kept(one) ? -1 : flat.placeOf(one)));
    return places.includes(-1) ? undefined : places;
  }

  /** For each row, the parents that it stands for: one, unless a `key` is not unique or is not there. */
  async #find(connection: Connection, rows: Row[]): Promise<Links[][]> {
    const { table, slots, key } = this.flat;
    const given = this.#given();
    const found: Links[][] = [];
    const bound = key.map((at) => slots[at]);
    const sql = select(connection, this.#linked, table.sql, equations(connection.grammar, bound));
    for (const cells of cellsOf(rows)) {
      const result = given
        ? { rows: [given.map((at) => cells[at])] }
        : await connection.run(
            sql,
            key.map((at) => cells[at]),
            bound,
          );
      found.push(linksIn(this.#linked, result));
    }
    return found;
  }
}

function linkedBy(branches: Branch[]): Column[] {
  return [...new Set(branches.flatMap(({ parents }) => parents))];
}

function linksIn(columns: Column[], { rows }: Pick<Result, "rows">): Links[] {
  return rows.map((cells) => new Map(columns.map((column, at) => [column, cells[at]])));
}

function select({ grammar }: Connection, columns: Column[], table: string, where: string): string {
  return `select ${columns.map(({ name }) => grammar.quote(name)).join(", ")} from ${table} where ${where}`;
}

/** Deletes the children of these parents, the deepest first. */
async function clear(connection: Connection, branches: Branch[], links: Links[]): Promise<void> {
  if (links.length === 0) return;
  for (const { writer, own, parents } of branches) {
    const slots = slotsFor(own);
    const where = equations(connection.grammar, slots);
    const rows = links.map((link) => parents.map((column) => link.get(column)!));
    if (writer.branches.length > 0) {
      const linked = linkedBy(writer.branches);
      const sql = select(connection, linked, writer.table.sql, where);
      const deeper: Links[][] = [];
      for (const cells of rows) deeper.push(linksIn(linked, await connection.run(sql, cells, slots)));
      await clear(connection, writer.branches, deeper.flat());
    }
    await connection.runEach(`delete from ${writer.table.sql} where ${where}`, rows, slots);
  }
}

function childRows(branch: Branch, list: number, parents: Row[], links: Links[][]): Row[] {
  const rows: (Row | HubError)[] = [];
  const lines = new RowWriter();
  const sink = new Sink();
  for (const [at, { place, lists }] of parents.entries()) {
    for (const link of links[at]) {
      for (const [index, item] of lists![list].entries()) {
        const start = sink.length;
        const fail = ({ code, message, remedy }: HubError) =>
          blame(new HubError(code, `${branch.field}[${index}]: ${message}`, { remedy }), place);
        if (!isFields(item))
          throw fail(new HubError("rows.unwritable", `${describeValue(item)} is not a record of fields`));
        lines.write(linked(item, branch, link), sink);
        addRows({ data: sink.bytes, start, end: sink.length }, branch.writer.reading(lines.head), rows);
        const row = rows[rows.length - 1];
        if (row instanceof HubError) throw fail(row);
        row.place = place;
      }
    }
  }
  return rows as Row[];
}

/** The item with its parent's values, in place of any that it has. */
function linked(item: Record<string, unknown>, { own, parents }: Branch, link: Links): Record<string, unknown> {
  const body = { ...item };
  own.forEach(({ name }, at) => {
    const cell = link.get(parents[at])!;
    const { kind } = parents[at];
    const field = Object.keys(item).find((one) => one.toLowerCase() === name.toLowerCase()) ?? name;
    if (cell === null) throw new HubError("sql.no_key", `${parents[at].name} is null, so no child can refer to it`);
    setField(body, field, kind === "any" ? cell : VALUE_OF[kind](cell));
  });
  return body;
}
