import { engineOf, type Connection } from "../dialect.ts";
import type { Family } from "../read/children.ts";

/** What follows the table, and the statement, that locks rows. SQLite's writers have the whole file. */
const LOCKS: Partial<Record<string, { hint?: string; ending?: string }>> = {
  postgres: { ending: " for update" },
  mysql: { ending: " for update" },
  oracle: { ending: " for update" },
  mssql: { hint: " with (updlock, rowlock)" },
  db2: { ending: " with rs use and keep update locks" },
};

/** Begins a transaction in which a read sees all that was committed before it, and so the rows as they were locked. */
export async function beginEditing(connection: Connection): Promise<void> {
  if (engineOf(connection) === "mysql") await connection.run("set transaction isolation level read committed");
  await connection.begin();
}

/** Locks the rows that `where` finds, and their children. `run` has the values of its placeholders. */
export async function lock(
  connection: Connection,
  family: Family,
  where: string,
  run: (sql: string) => Promise<unknown>,
  depth = 0,
): Promise<void> {
  const way = LOCKS[engineOf(connection)];
  if (!way) return;
  const { quote } = connection.grammar;
  const table = `${family.table.sql} t${depth}`;
  await run(`select 1 as held from ${table}${way.hint ?? ""} where ${where}${way.ending ?? ""}`);
  for (const { on, family: inner } of family.lists) {
    const links = on.map(([own, parent]) => `t${depth + 1}.${quote(own.name)} = t${depth}.${quote(parent.name)}`);
    const below = `exists (select 1 from ${table} where ${where} and ${links.join(" and ")})`;
    await lock(connection, inner, below, run, depth + 1);
  }
}
