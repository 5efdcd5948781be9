import type { Cell } from "../../../formats/rows/cells.ts";
import { HubError } from "../../../message/errors.ts";
import { engineOf, type Column, type Connection } from "../dialect.ts";
import { insertOf, notInserted } from "../dialects/inserts.ts";
import type { FlatPlan } from "./flat.ts";
import { blame, blaming, cellsOf, linesOf, type Row } from "./rows.ts";

/** How an insert is made to give columns. `after` asks for the identity afterwards, where that is all that can be had. */
function wayOf(
  connection: Connection,
  columns: Column[],
): { sql(insert: string, names: string): string; identity?: true; after?: string } | undefined {
  const engine = engineOf(connection);
  if (engine === "postgres" || engine === "oracle" || connection.dialect === "sqlite")
    return { sql: (insert, names) => `${insert} returning ${names}` };
  if (engine === "db2") return { sql: (insert, names) => `select ${names} from final table (${insert})` };
  // SQL Server knows it only within the same batch.
  if (engine === "mssql" && columns.some(({ generated }) => generated === "identity"))
    return { sql: (insert) => `${insert}; select scope_identity()`, identity: true };
  if (engine === "mssql") {
    // A table that has a trigger takes `output` only with `into`.
    const { quote } = connection.grammar;
    const table = columns.map(({ name, type }) => `${quote(name)} ${type}`).join(", ");
    const output = ` output ${columns.map(({ name }) => `inserted.${quote(name)}`).join(", ")} into @made`;
    const withOutput = (insert: string) => insert.replace(/ +values \([^()]*\)$/, (values) => output + values);
    return {
      sql: (insert, names) => `declare @made table (${table}); ${withOutput(insert)}; select ${names} from @made`,
    };
  }
  const last = { mysql: "last_insert_id", sqlite: "last_insert_rowid" }[engine];
  return last === undefined ? undefined : { sql: String, identity: true, after: `select ${last}()` };
}

/** Whether `insertReturning` can tell these columns' values. */
export function returns(connection: Connection, plan: FlatPlan, columns: Column[]): boolean {
  const way = wayOf(connection, columns);
  return columns.every((one) => plan.placeOf(one) >= 0 || (way && (!way.identity || one.generated === "identity")));
}

/** Inserts rows of the plan's shape, and gives these columns of each, of which the database may have made some. */
export async function insertReturning(
  connection: Connection,
  plan: FlatPlan,
  rows: Row[],
  columns: Column[],
): Promise<Cell[][]> {
  const { grammar } = connection;
  const { table, slots } = plan;
  const bulk = connection.insertReturning?.(table, slots, linesOf(rows), columns);
  const made = bulk && (await blaming(rows, bulk));
  if (made) return made;
  const places = columns.map((one) => plan.placeOf(one));
  const given = (cells: Cell[], identity: Cell = null) => places.map((at) => (at < 0 ? identity : cells[at]));
  if (!places.includes(-1)) {
    await plan.write(connection, rows);
    return cellsOf(rows).map((cells) => given(cells));
  }
  const names = columns.map(({ name }) => grammar.quote(name)).join(", ");
  if (!returns(connection, plan, columns)) {
    throw new HubError("sql.no_key", `this database does not say which ${names} it gives a new row of ${table.name}`, {
      remedy: "Give the value in a map, or name columns that identify the row with key.",
    });
  }
  const way = wayOf(connection, columns)!;
  const insert = insertOf(
    table,
    slots,
    grammar,
    1,
    engineOf(connection) === "postgres" ? "overriding system value" : "",
  );
  const all: Cell[][] = [];
  for (const [at, cells] of cellsOf(rows).entries()) {
    try {
      const result = await connection.run(way.sql(insert, names), cells, slots);
      // What is asked afterwards would be an earlier row's.
      const [row] = way.after && result.count === 0 ? [] : (way.after ? await connection.run(way.after) : result).rows;
      if (!row) throw notInserted();
      all.push(way.identity ? given(cells, row[0]) : row);
    } catch (error) {
      throw error instanceof HubError ? blame(error, rows[at].place) : error;
    }
  }
  return all;
}
