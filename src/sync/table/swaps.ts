import { randomUUID } from "node:crypto";
import type { Table } from "../../adapters/sql/dialect.ts";
import { fieldOf } from "../../adapters/sql/records/edits.ts";
import { columnFor } from "../../adapters/sql/statement.ts";
import { keyPart } from "../../formats/rows/values.ts";
import { folded } from "../likeness.ts";
import type { Task } from "./member.ts";

export type Update = Task & { verb: "update" };

export interface Swap {
  changes: Update[];
  /** Takes the values that they trade out of the way, until `changes` follow in the same transaction. */
  aside: Update[];
}

/** The groups of updates that want each other's values. */
export function swapsIn(updates: Update[], table: Table): Swap[] {
  const columnsOf = ({ changed }: Update) => changed.flatMap((name) => columnFor(name, table.columns) ?? []);
  const mark = (name: string, value: unknown) => `${name}\n${folded(keyPart(value))}`;
  const holders = new Map(
    updates.flatMap((one) => columnsOf(one).map(({ name }) => [mark(name, one.held[name]), one])),
  );
  const groups = new Map(updates.map((one): [Update, Swap] => [one, { changes: [one], aside: [] }]));
  for (const one of updates) {
    for (const name of one.changed) {
      const [column, value] = [columnFor(name, table.columns), fieldOf(one.body, name) ?? null];
      const holder = column && value !== null ? holders.get(mark(column.name, value)) : undefined;
      if (!column || !holder || holder === one || !(column.nullable || column.kind === "text")) continue;
      const [own, other] = [groups.get(one)!, groups.get(holder)!];
      const meanwhile = column.nullable ? null : randomUUID().slice(0, column.length);
      other.aside.push({ ...holder, body: { [name]: meanwhile }, changed: [name] });
      if (own === other) continue;
      for (const joined of own.changes) groups.set(joined, other);
      other.changes.push(...own.changes);
      other.aside.push(...own.aside);
    }
  }
  return [...new Set(groups.values())].filter(({ aside }) => aside.length > 0);
}
