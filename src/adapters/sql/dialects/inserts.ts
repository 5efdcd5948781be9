import { SqlError, type Grammar, type Slot, type Table } from "../dialect.ts";

export function columnList(slots: Required<Slot>[], { quote }: Grammar): string {
  return slots.map(({ column }) => quote(column.name)).join(", ");
}

/** The quoted names of the columns that an upsert updates. */
export function beside(key: string[], slots: Required<Slot>[], { quote }: Grammar): string[] {
  return slots.flatMap(({ column }) => (key.includes(column.name) ? [] : quote(column.name)));
}

export function insertOf(table: Table, slots: Required<Slot>[], grammar: Grammar, rows = 1, override = ""): string {
  const row = `(${slots.map((_, index) => grammar.placeholder(index)).join(", ")})`;
  return `insert into ${table.sql} (${columnList(slots, grammar)}) ${override} values ${Array(rows).fill(row).join(",")}`;
}

export function notInserted(row?: number): SqlError {
  return new SqlError("refused", "the insert added no row", {
    row,
    remedy: "Look for a trigger or a rule that drops it.",
  });
}

/** PostgreSQL's ending of an upsert, which is SQLite's too. */
export function onConflict(key: string[], slots: Required<Slot>[], grammar: Grammar): string {
  const sets = beside(key, slots, grammar).map((name) => `${name} = excluded.${name}`);
  return `on conflict (${key.map(grammar.quote).join(", ")}) do ${sets.length > 0 ? `update set ${sets.join(", ")}` : "nothing"}`;
}
