import type { Table } from "../dialect.ts";
import { catalogRows } from "../dialects/mysql-catalog-rows.ts";
import type { Recorder } from "./recorder.ts";

/** InnoDB carries out a foreign key's action itself, past both the triggers and the binlog. True if one may. */
export async function warnOfCascades({ connection, context }: Recorder<unknown>, table: Table): Promise<boolean> {
  if (connection.dialect !== "mysql") return false;
  const rows = await catalogRows(
    connection,
    `select constraint_name from information_schema.referential_constraints
    where constraint_schema = coalesce(?, database()) and table_name = ?
      and (delete_rule in ('CASCADE', 'SET NULL') or update_rule in ('CASCADE', 'SET NULL'))`,
    [table.schema ?? null, table.name],
  );
  for (const [key] of rows) {
    context.warn({
      code: "capture.cascade",
      error: `the database does not tell what foreign key ${key} deletes or changes in table ${table.name}`,
      remedy: "Give the copy the same foreign key, or make those changes by statements of their own.",
    });
  }
  return rows.length > 0;
}
