import { lineOf, rowsIn, type Cell, type Field, type Layout } from "../../../formats/rows/cells.ts";
import { keyPart, VALUE_OF } from "../../../formats/rows/values.ts";
import type { SourceContext, StateChange } from "../../adapter.ts";
import type { Column, Connection } from "../dialect.ts";
import { linesOf } from "../read/bodies.ts";
import { familyOf, type Family } from "../read/children.ts";
import { readFamily } from "../read/pages.ts";
import { keyText, Lookup, type Key } from "../records/lookup.ts";
import { namedColumn } from "../write/columns.ts";
import { withVerb, wholeLines } from "./lines.ts";
import { CHANGED_AT, type Whole } from "./member-sources.ts";

/** Lines that begin with a verb, and what they have in common. */
export interface Changes extends Required<Pick<Layout, "fields" | "key">> {
  content: Buffer | AsyncIterable<Buffer>;
  /** To be committed with them. */
  state?: StateChange[];
}

/** The key of rows that have changed, and when they last did, if that is known. */
interface Touch {
  key: Key;
  at: Cell;
}

type Touched = Map<string, Touch>;

/** Beyond so many records, all are read again, which needs no list of them. */
const TOUCHED_MAX = 50_000;

const keysOf = (touched: Touched) => Array.from(touched.values(), ({ key }) => key);

function touch(touched: Touched, one: Touch): void {
  const name = keyText(one.key);
  if (Number(touched.get(name)?.at ?? 0) <= Number(one.at)) touched.set(name, one);
}

const fieldsOf = ({ table, lists }: Family): Field[] => [
  ...table.columns.map(({ name, kind }): Field => [name, kind]),
  ...lists.map(({ field }): Field => [field, "any"]),
];

/**
 * Tells the changes of a table as the whole records that its rows belong to, as these are now. A row's owner is named by
 * its link: the record's id, or in a child the columns that refer to its parent. A delete may tell only the primary
 * key, and an update only the new link. So where the link is not part of that key, the state holds each row's link.
 */
export class Wholes {
  readonly #whole: Whole;
  readonly #connection: Connection;
  readonly #context: SourceContext;

  constructor(whole: Whole, connection: Connection, context: SourceContext) {
    this.#whole = whole;
    this.#connection = connection;
    this.#context = context;
  }

  /** Whether its snapshot is all of the records. That of a child only shows what may have been missed before it. */
  get isOwn(): boolean {
    return this.#whole.path.length === 0;
  }

  /** `all`: any record may have changed, as at a snapshot. */
  async of(changes: Changes, all: boolean): Promise<Changes> {
    const { path, id, children = {} } = this.#whole;
    const connection = this.#connection;
    const flat = this.isOwn && Object.keys(children).length === 0;
    const inKey = (name: string) => changes.key.some((own) => own.toLowerCase() === name.toLowerCase());
    if (flat && id.length === changes.key.length && id.every(inKey)) return changes;
    const content = Buffer.isBuffer(changes.content) ? [changes.content] : changes.content;
    if (!all && Buffer.isBuffer(changes.content) && changes.content.length === 0) return changes;

    const family = await familyOf(connection, this.#whole, this.#context.expectation);
    const ids = new Lookup(
      connection,
      family,
      id.map((name) => namedColumn(family.table, name)),
    );
    const steps: { parent: Family; on: Family["lists"][number]["on"] }[] = [];
    let own = family;
    for (const name of path) {
      const { on, family: inner } = own.lists.find(({ field }) => field === name)!;
      steps.unshift({ parent: own, on });
      own = inner;
    }
    const link = steps[0]?.on.map(([column]) => column) ?? ids.columns;
    const state: StateChange[] = [];
    const touched: Touched = new Map();
    for await (const lines of wholeLines(content)) {
      if (all && link.every(({ name }) => inKey(name))) continue;
      const links = await this.#linksIn(lines, changes, link, state, all);
      if (!all) for (const one of links) touch(touched, one);
      if (touched.size > TOUCHED_MAX) all = true;
    }
    const time = all ? [] : changes.fields.filter(([name]) => name === CHANGED_AT);
    const records = all ? this.#all(family) : this.#some(ids, await this.#climb(steps, touched, ids), time);
    return {
      fields: [...fieldsOf(family), ...time],
      key: ids.columns.map(({ name }) => name),
      content: records,
      state,
    };
  }

  /** The links that these rows have, and had. What the state must learn of them is added to `state`, or stored at once. */
  async #linksIn(lines: Buffer, { fields, key }: Changes, link: Column[], state: StateChange[], early: boolean) {
    const reader = (names: string[]) => {
      const places = names.map((name) => fields.findIndex(([field]) => field === name));
      return (row: Cell[]): Key | undefined =>
        places.some((at) => typeof row[at + 1] !== "string" || at < 0)
          ? undefined
          : places.map((at) => keyPart(VALUE_OF[fields[at][1]](row[at + 1]!)));
    };
    const rows = rowsIn(lines);
    const links = rows.map(reader(link.map(({ name }) => name)));
    const time = fields.findIndex(([field]) => field === CHANGED_AT);
    const touches = (keys: (Key | undefined)[]) =>
      keys.flatMap((key, at): Touch | [] => (key ? { key, at: time < 0 ? null : rows[at][time + 1] } : []));
    if (link.every(({ name }) => key.includes(name))) return touches(links);
    const names = rows.map(reader(key)).map((parts) => `link ${keyText(parts!)}`);
    const before = early ? [] : await this.#context.state.get<Key>(names);
    const learned = rows.flatMap(([verb], at): StateChange[] => [
      [names[at], verb === "delete" ? undefined : links[at]],
    ]);
    // All records are read after them, so none depends on what these replace.
    if (early) await this.#context.state.set(learned);
    else for (const change of learned) state.push(change);
    return [...touches(before), ...touches(links)];
  }

  /** From the links of a child's rows to the ids of their records. A parent that is gone has a change of its own. */
  async #climb(steps: { parent: Family; on: [Column, Column][] }[], touched: Touched, ids: Lookup): Promise<Touched> {
    const connection = this.#connection;
    for (const [at, { parent, on }] of steps.entries()) {
      const bare = { ...parent, columns: parent.table.columns, lists: [] };
      const by = new Lookup(
        connection,
        bare,
        on.map(([, column]) => column),
      );
      const next = new Lookup(connection, bare, steps[at + 1]?.on.map(([column]) => column) ?? ids.columns);
      const above: Touched = new Map();
      for (const record of await by.records(connection, keysOf(touched)))
        touch(above, { key: next.keyOf(record), at: touched.get(keyText(by.keyOf(record)))?.at ?? null });
      touched = above;
    }
    return touched;
  }

  async *#all(family: Family): AsyncGenerator<Buffer> {
    yield* withVerb("create", (await readFamily(this.#connection, family)).content);
  }

  async *#some(ids: Lookup, touched: Touched, time: Field[]): AsyncGenerator<Buffer> {
    const { table } = ids.family;
    const places = ids.columns.map((column) => table.columns.indexOf(column));
    const gone = new Map(touched);
    for await (const { fields, rows } of ids.rows(this.#connection, keysOf(touched))) {
      const updates = rows.map((row) => {
        const name = keyText(places.map((at) => keyPart(VALUE_OF[fields[at][1]](row[at]!))));
        gone.delete(name);
        return ["update", ...row, ...time.map(() => touched.get(name)?.at ?? null)];
      });
      yield linesOf({ fields, rows: updates });
    }
    if (!this.isOwn) return;
    const fields = fieldsOf(ids.family);
    const deletes = [...gone.values()].flatMap(({ key, at }) => {
      const cells = ids.cellsOf(key).at(-1);
      const row = cells && fields.map((_, place) => cells[places.indexOf(place)]);
      return row ? lineOf(["delete", ...row, ...time.map(() => at)]) : [];
    });
    yield Buffer.from(deletes.join(""));
  }
}
