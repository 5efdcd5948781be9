import { type Fields, setField } from "../../message/message.ts";
import type { Cursor } from "./cursor.ts";
import {
  filler,
  type Group,
  type Item,
  type Leaf,
  membersOf,
  type Table,
  varies,
  type Views,
  widthOf,
} from "./plan.ts";

export type Build<T = unknown> = (cursor: Cursor) => T;

/** Leaves that all have the same keys, whatever the store left out, keep the cursor's code fast. */
function uniform(leaf: Leaf): Leaf {
  const { kind, name, width, digits, scale, sign, separate, point, picture, bare, little, hex, right, pad } = leaf;
  const { blankZero, asText } = leaf;
  return {
    kind,
    name,
    width,
    digits,
    scale,
    sign,
    separate,
    point,
    picture,
    bare,
    little,
    hex,
    right,
    pad,
    blankZero,
    asText,
  };
}

function below(path: string, name: string): string {
  return path && name ? `${path}.${name}` : path || name;
}

/** A function with an object literal for the group: several times as fast as adding fields one by one. */
export function compileGroup(group: Group, path = ""): Build<Fields> {
  const given: unknown[] = [];
  const give = (value: unknown) => `given${given.push(value) - 1}`;
  const steps: string[] = [];
  const properties: string[] = [];
  const add = (item: Item): void => {
    const value = `value${steps.length}`;
    if (item.kind === "views") {
      steps.push(`const ${value} = ${give(compileViews(item, path))}(cursor);`);
      properties.push(`...${value}`);
    } else if (item.name !== "") {
      const here = below(path, item.name);
      const read =
        item.kind === "group" || item.kind === "table"
          ? `${give(compile(item, here))}(cursor)`
          : `cursor[${JSON.stringify(item.kind)}](${give(uniform(item))}, ${JSON.stringify(here)})`;
      steps.push(`const ${value} = ${read};`);
      // A plain "__proto__" in a literal would set the prototype.
      properties.push(`${item.name === "__proto__" ? '["__proto__"]' : JSON.stringify(item.name)}: ${value}`);
    } else if (item.kind === "group") item.items.forEach(add);
    else if (item.kind === "table") steps.push(`${give(compileTable(item, below(path, "FILLER")))}(cursor);`);
    else steps.push(`cursor.at += ${widthOf(item)};`);
  };
  group.items.forEach(add);
  const code = `return (cursor) => { ${steps.join(" ")} return { ${properties.join(", ")} }; };`;
  // oxlint-disable-next-line typescript/no-implied-eval -- a name is only ever a string literal, quoted as JSON
  const make = new Function(...given.map((_, at) => `given${at}`), code) as (...values: unknown[]) => Build<Fields>;
  return make(...given);
}

function compile(item: Leaf | Group | Table, path: string): Build {
  if (item.kind === "group") return compileGroup(item, path);
  if (item.kind === "table") return compileTable(item, path);
  if (item.name === "") return (cursor) => void (cursor.at += item.width);
  const leaf = uniform(item);
  return (cursor) => cursor[leaf.kind](leaf, path);
}

function compileTable(table: Table, path: string): Build<unknown[]> {
  const build = compile(table.item, `${path}[]`);
  return (cursor) => {
    const { at, indexes } = cursor;
    const count = cursor.count(table, path);
    const items: unknown[] = [];
    const depth = indexes.push(0) - 1;
    for (; indexes[depth] < count; indexes[depth]++) items.push(build(cursor));
    indexes.pop();
    if (table.reserved) cursor.at = at + widthOf(table);
    return items;
  };
}

function compileViews({ views, width }: Views, path: string): Build<Fields> {
  const builds = views.map(({ item }) => compileGroup({ kind: "group", name: "", items: [item] }, path));
  const names = views.map(({ item }) => membersOf(item).map(({ name }) => name));
  const chosen: Build<Fields> = (cursor) => {
    for (let at = 0; at < views.length; at++) if (cursor.holds(views[at].when!)) return builds[at](cursor);
    const by = views.flatMap(({ when }) => when!.map(({ leaf }) => leaf.name));
    const problem = `selects none of ${names.flat().join(", ")}`;
    cursor.blame("fixed.no_view", by[0], problem, "Add its value under redefines, or make one item otherwise.");
    return {};
  };
  // With no way to choose, only the first must be readable.
  const all: Build<Fields> = (cursor) => {
    const { at } = cursor;
    const fields = builds[0](cursor);
    const { fault } = cursor;
    for (let view = 1; view < views.length; view++) {
      cursor.at = at;
      cursor.fault = undefined;
      const more = builds[view](cursor);
      for (const name of names[view]) setField(fields, name, cursor.fault ? null : more[name]);
    }
    cursor.fault = fault;
    return fields;
  };
  const build = views[0].when ? chosen : all;
  return (cursor) => {
    const end = cursor.at + width;
    const fields = build(cursor);
    cursor.at = end;
    return fields;
  };
}

/** An item that takes the same room, but of which only the counts of its tables are read. */
export function outline<T extends Item>(item: T): T | Leaf {
  if (item.kind === "views" || !varies(item)) return filler(widthOf(item));
  if (item.kind === "group") return { ...item, items: item.items.map(outline) };
  return item.kind === "table" ? { ...item, item: outline(item.item) } : item;
}
