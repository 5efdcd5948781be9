import type { Cell } from "../../../formats/rows/cells.ts";
import { keyPart, VALUE_OF } from "../../../formats/rows/values.ts";
import { groupBy } from "../../../message/group.ts";
import { list, setField, type Fields } from "../../../message/message.ts";
import type { Children } from "../children.ts";
import { SqlError, type Column, type Connection } from "../dialect.ts";
import type { Family } from "../read/children.ts";
import { keyColumns } from "../read/tables.ts";
import { namedColumn } from "../write/columns.ts";
import { equations, type FlatPlan, type Slots } from "../write/flat.ts";
import { insertReturning, returns } from "../write/generated.ts";
import { NestedPlan } from "../write/nested.ts";
import { blame, blamed, blaming, rowsFor, writeAll, type Row } from "../write/rows.ts";
import { TableWriter } from "../write/table.ts";
import { edited, fieldOf, linked, type Added, type Changed, type Holder, type Removed } from "./edits.ts";
import { fieldNames, keyText, Lookup, type Key } from "./lookup.ts";
import { pair, type Item } from "./pairing.ts";

interface List extends Holder {
  editor: Editor;
  /** Finds a parent's rows. */
  link: Lookup;
  /** The columns that tell its items apart, where an item has them. */
  key: Column[];
}

/** Adds, changes and removes a family's records, and touches only the rows and columns that differ. */
export class Editor {
  readonly writer: TableWriter;
  /** By the primary key, if there is one. */
  readonly primary: Lookup | undefined;
  readonly #lists: List[];

  /** `optional` are the paths of fields that are left out if they have no column. */
  constructor(connection: Connection, family: Family, children: Children = {}, optional: string[][] = []) {
    const { table, expectation } = family;
    this.#lists = family.lists.map(({ field, on, family: inner }) => {
      const below = optional.flatMap(([first, ...rest]) => (first === field ? [rest] : []));
      const own = on.map(([column]) => column);
      const parents = on.map(([, column]) => column);
      const key = list(children[field].key ?? inner.table.key).map((name) => namedColumn(inner.table, name));
      return {
        field,
        editor: new Editor(connection, inner, children[field].children, below),
        own: fieldNames(inner, own),
        parents: fieldNames(family, parents),
        link: new Lookup(connection, inner, own),
        key: key.filter((column) => !own.includes(column)),
      };
    });
    const branches = this.#lists.map(({ field, editor, link }, at) => ({
      field,
      writer: editor.writer,
      own: link.columns,
      parents: family.lists[at].on.map(([, column]) => column),
    }));
    const lenient = { optional: optional.flatMap((path) => (path.length === 1 ? path : [])) };
    this.writer = new TableWriter(connection, table, expectation, { branches, lenient });
    this.primary = table.key.length > 0 ? new Lookup(connection, family, keyColumns(table)) : undefined;
  }

  /** Gives each as it is read back. `ids` finds those whose primary key the database does not tell. */
  async create(connection: Connection, added: Added[], ids: Lookup): Promise<(Fields[] | undefined)[]> {
    const rows = this.#rowsFor(added);
    const found: (Fields[] | undefined)[] = rows.map(() => undefined);
    for (const [plan, places] of groupBy(rows.keys(), (at) => rows[at].plan)) {
      const some = places.map((at) => rows[at]);
      const flat = plan instanceof NestedPlan ? plan.flat : (plan as FlatPlan);
      const by = this.primary && returns(connection, flat, this.primary.columns) ? this.primary : ids;
      const { columns } = by;
      const made =
        plan instanceof NestedPlan
          ? (await new NestedPlan(flat, plan.branches, columns).writeLinked(connection, some)).map((links) =>
              columns.map((column) => links.get(column)!),
            )
          : await insertReturning(connection, flat, some, columns);
      const keys = made.map((cells) => cells.map((cell, at) => partOf(cell, columns[at])));
      (await by.findAlike(connection, keys)).forEach((records, at) => (found[places[at]] = records));
    }
    return found;
  }

  /** `by` finds each one's row. */
  async change(connection: Connection, changes: Changed[], by: Lookup): Promise<void> {
    const { grammar } = connection;
    const updates = changes.map(({ place, held, body, changed }) => ({
      place,
      held,
      sets: changed.flatMap((name) =>
        this.#lists.some(({ field }) => field === name) ? [] : (this.#set(name, fieldOf(body, name), place) ?? []),
      ),
    }));
    const shapes = groupBy(updates, ({ sets }) =>
      sets.map(({ slot }) => `${slot.kind} ${slot.column.name}`).join("\n"),
    );
    shapes.delete("");
    for (const some of shapes.values()) {
      const slots = some[0].sets.map(({ slot }) => slot);
      const start = `update ${this.writer.table.sql} set ${equations(grammar, slots, ", ")}`;
      const values = some.map(({ sets }) => sets.map(({ cell }) => cell));
      await this.#each(connection, start, by, some, slots, values);
    }
    for (const one of this.#lists) {
      const touched = changes.filter(({ changed }) => changed.includes(one.field));
      if (touched.length > 0) await one.editor.#match(connection, one, touched);
    }
  }

  async remove(connection: Connection, removed: Removed[], by: Lookup): Promise<void> {
    if (removed.length === 0) return;
    for (const one of this.#lists) {
      const rows = removed.flatMap(({ place, held }) =>
        linked(held, held, one, place).map((row) => ({ place, held: row })),
      );
      await one.editor.remove(connection, rows, one.editor.primary ?? one.link);
    }
    await this.#each(connection, `delete from ${this.writer.table.sql}`, by, removed);
  }

  /**
   * A record that was read back, without the rows that it has beyond those that were `meant`. Where no foreign key
   * makes them wait, others can add children to a locked parent, and that must be noticed as their edit.
   */
  withoutStrangers(record: Fields, meant: Fields, place: number): Fields {
    for (const one of this.#lists) {
      if (!Object.hasOwn(meant, one.field)) continue;
      const [items, rows] = [list(meant[one.field]), list(record[one.field])] as Fields[][];
      if (rows.length <= items.length && one.editor.#lists.length === 0) continue;
      const { paired } = one.editor.#pair(one, items, rows, place);
      const itemOf = new Map(paired.map((row, at) => [row, items[at]]));
      const strangers = [...rows.keys()]
        .filter((at) => !itemOf.has(at))
        .slice(0, Math.max(0, rows.length - items.length));
      const kept = rows.flatMap((row, at) =>
        strangers.includes(at) ? [] : one.editor.withoutStrangers(row, itemOf.get(at) ?? {}, place),
      );
      setField(record, one.field, kept);
    }
    return record;
  }

  /** Makes this table's rows of each parent agree with that parent's list. */
  async #match(connection: Connection, one: List, parents: Changed[]): Promise<void> {
    const [removed, changes, added]: [Removed[], Changed[], Added[]] = [[], [], []];
    for (const { place, held, body, changed } of parents) {
      const parent = edited(held, body, changed);
      const [rows, items] = [linked(held, parent, one, place), linked(body, parent, one, place)];
      const { has, wants, paired } = this.#pair(one, items, rows, place);
      const differing = items.map((item, at) => {
        const row = paired[at];
        return row === undefined ? undefined : this.#differences(item, wants[at], has[row]);
      });
      const kept = new Set(paired);
      // Without a primary key, one row cannot be told from another.
      const anew = !this.primary && (rows.length !== items.length || differing.some((names) => names?.length !== 0));
      for (const [at, row] of rows.entries()) if (anew || !kept.has(at)) removed.push({ place, held: row });
      items.forEach((item, at) => {
        const names = differing[at];
        if (anew || !names) added.push({ place, body: item });
        else if (names.length > 0) changes.push({ place, held: rows[paired[at]!], body: item, changed: names });
      });
    }
    await this.remove(connection, removed, this.primary ?? one.link);
    await this.change(connection, changes, this.primary!);
    await writeAll(connection, this.#rowsFor(added));
  }

  #pair(one: List, items: Fields[], rows: Fields[], place: number) {
    const [has, wants] = [rows, items].map((records) => records.map((record) => this.#item(record, one, place)));
    const key = one.key.map((column) => this.writer.table.columns.indexOf(column));
    return { has, wants, paired: pair(wants, has, key) };
  }

  #item(record: Fields, { own }: List, place: number): Item {
    const { columns } = this.writer.table;
    const item: Item = columns.map(() => undefined);
    for (const [name, value] of Object.entries(record)) {
      if (own.includes(name) || this.#lists.some(({ field }) => field === name)) continue;
      const set = blamed(place, () => this.writer.comparable(name, value));
      if (set) item[columns.indexOf(set.column)] = set.cell;
    }
    return item;
  }

  /** A list is always among them, and is then compared row by row. */
  #differences(record: Fields, item: Item, row: Item): string[] {
    return Object.keys(record).filter((name) => {
      if (this.#lists.some(({ field }) => field === name)) return true;
      const at = this.writer.table.columns.indexOf(this.writer.columnOf(name)!);
      return item[at] !== undefined && item[at] !== row[at];
    });
  }

  #set(name: string, value: unknown, place: number) {
    return blamed(place, () => this.writer.assignment(name, value));
  }

  #rowsFor(added: Added[]): Row[] {
    return rowsFor(added, (head) => this.writer.reading(head));
  }

  /** Runs an update or a delete, which `start` begins, for each of the records. */
  async #each(
    connection: Connection,
    start: string,
    by: Lookup,
    records: Removed[],
    slots: Slots = [],
    values: Cell[][] = [],
  ): Promise<void> {
    const keys = records.map(({ held }) => by.keyOf(held));
    const runs = records.flatMap(({ place }, at) =>
      by.cellsOf(keys[at]).map((cells) => ({ place, key: keys[at], cells: [...(values[at] ?? []), ...cells] })),
    );
    const sql = `${start} where ${equations(connection.grammar, by.slots, " and ", slots.length)}`;
    const rows = runs.map(({ cells }) => cells);
    const counts = await blaming(runs, connection.runEach(sql, rows, [...slots, ...by.slots]));
    // A view's triggers count no rows.
    if (!this.primary) return;
    const hit = new Set(runs.flatMap(({ key }, at) => (counts[at] > 0 ? keyText(key) : [])));
    const missed = [...keys.keys()].filter((at) => !hit.has(keyText(keys[at])));
    // One that is gone was taken along by another's delete.
    const there = await by.find(
      connection,
      missed.map((at) => keys[at]),
    );
    const spared = missed.find((_, at) => there[at]);
    if (spared === undefined) return;
    const remedy = "Look for a trigger, a rule or a policy that keeps the row as it is. Then resume the message.";
    throw blame(
      new SqlError("refused", "the row is there, but the statement passed over it", { remedy }),
      records[spared].place,
    );
  }
}

function partOf(cell: Cell, { kind }: Column): Key[number] {
  return cell === null ? "" : kind === "any" ? cell : keyPart(VALUE_OF[kind](cell));
}
