import type { Cell } from "../../../formats/rows/cells.ts";
import { SqlError, type Column, type Connection, type Result, type Slot, type Table } from "../dialect.ts";
import { named, splitName } from "../statement.ts";
import { catalogRows } from "./mysql-catalog-rows.ts";
import { kindOf } from "./mysql-types.ts";

export interface MysqlTable extends Table {
  /** The columns of each unique index. */
  uniques: string[][];
}

export function quote(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}

/** Its schema, its name and its type. */
async function find(connection: Connection, what: "table" | "routine", text: string): Promise<string[] | undefined> {
  const { schema = null, name } = splitName(text);
  // Only the first is a lookup. The second opens every table of the schema.
  for (const match of [`${what}_name = ?`, `lower(${what}_name) = lower(?)`]) {
    const rows = await catalogRows(
      connection,
      `select ${what}_schema, ${what}_name, ${what}_type from information_schema.${what}s
      where ${what}_schema = coalesce(?, database()) and ${match}`,
      [schema, name],
    );
    if (rows.length > 0) return named(name, rows as string[][], ([, found]) => found);
  }
  return undefined;
}

export async function tables(connection: Connection): Promise<string[]> {
  const sql = "select table_name from information_schema.tables where table_schema = database() order by 1";
  return (await connection.run(sql)).rows.map(([name]) => name!);
}

/** MariaDB's JSON is text with a check. MySQL has a type for it, and no such list. */
async function documentsOf(connection: Connection, place: string[]): Promise<Cell[]> {
  const sql =
    "select check_clause from information_schema.check_constraints where constraint_schema = ? and table_name = ?";
  return (await catalogRows(connection, sql, place)).flat();
}

export async function describe(
  connection: Connection,
  text: string,
  mariadb: boolean,
): Promise<MysqlTable | undefined> {
  const place = (await find(connection, "table", text))?.slice(0, 2);
  if (!place) return undefined;
  const select = async (what: string, rest: string) =>
    (await catalogRows(
      connection,
      `select ${what} where table_schema = ? and table_name = ? ${rest}`,
      place,
    )) as string[][];
  const described = await select(
    `column_name, cast(column_type as char), is_nullable, cast(column_default as char), extra, character_maximum_length,
      coalesce(numeric_scale, datetime_precision) from information_schema.columns`,
    "order by ordinal_position",
  );
  const checks = mariadb ? await documentsOf(connection, place) : [];
  const columns = described.map(([name, type, nullable, fallback, extra, length, scale]): Column => {
    const json = checks.some((check) => check?.replaceAll('"', "`") === `json_valid(${quote(name)})`);
    const kind = json ? "json" : kindOf(type);
    const computed = /(virtual|stored) generated|persistent/i.test(extra);
    const generated = computed ? "computed" : /auto_increment/i.test(extra) ? "identity" : undefined;
    return {
      name,
      type: json ? "json" : type,
      kind,
      nullable: nullable === "YES",
      defaulted: !!generated || (fallback !== null && fallback !== "NULL"),
      generated,
      ...(/^(var)?char/.test(type) && { length: Number(length) }),
      ...(scale !== null &&
        (/decimal|number|datetime/.test(kind) || /^time\b/i.test(type!)) && { scale: Number(scale) }),
      ...(kind === "datetime" && { zoned: type.startsWith("timestamp") }),
    };
  });
  const indexes = new Map<string, string[]>();
  const parts = await select(
    "index_name, column_name from information_schema.statistics",
    "and non_unique = 0 order by seq_in_index",
  );
  for (const [index, column] of parts) indexes.set(index, [...(indexes.get(index) ?? []), column]);
  const [schema, name] = place;
  const [[undoes] = []] = await select(
    "transactions from information_schema.tables join information_schema.engines using (engine)",
    "",
  );
  return {
    schema,
    name,
    sql: place.map(quote).join("."),
    columns,
    key: indexes.get("PRIMARY") ?? [],
    transient: undoes === "NO",
    uniques: [...indexes.values()],
  };
}

/** Arguments go by their place here, and come back through the session's variables. */
export async function call(
  connection: Connection,
  text: string,
  names: string[],
  cells: Cell[],
  slots: Slot[],
  maxBytes?: number,
): Promise<Result & { out?: Result }> {
  const found = await find(connection, "routine", text);
  if (!found) throw new SqlError("statement", `there is no procedure or function ${text}`);
  const { rows } = await connection.run(
    `select parameter_name, parameter_mode, cast(dtd_identifier as char) from information_schema.parameters
    where specific_schema = ? and specific_name = ? and routine_type = ? and ordinal_position > 0 order by ordinal_position`,
    found,
  );
  const parameters = rows as string[][];
  const stray = names.find((name) => !named(name, parameters, ([own]) => own));
  if (stray !== undefined) throw new SqlError("statement", `${text} has no parameter ${stray}`);
  const [list, outputs, values, places]: [string[], string[], Cell[], Slot[]] = [[], [], [], []];
  for (const [index, [name, mode, type]] of parameters.entries()) {
    const at = names.findIndex((given) => given.toLowerCase() === name.toLowerCase());
    if (at < 0 && mode === "IN") throw new SqlError("statement", `${text} needs the parameter ${name}`);
    const column: Column = {
      name,
      type,
      kind: kindOf(type),
      nullable: true,
      defaulted: false,
      zoned: type.startsWith("timestamp"),
    };
    const [cell, slot] = [cells[at] ?? null, { kind: slots[at]?.kind ?? "text", column }];
    if (mode === "IN") {
      list.push("?");
      values.push(cell);
      places.push(slot);
    } else {
      list.push(`@crossdock_${index}`);
      outputs.push(`@crossdock_${index} as ${quote(name)}`);
      await connection.run(`set @crossdock_${index} = ?`, [cell], [slot]);
    }
  }
  const routine = `${quote(found[0])}.${quote(found[1])}(${list.join(", ")})`;
  const result = await connection.run(
    found[2] === "FUNCTION" ? `select ${routine} as ${quote(found[1])}` : `call ${routine}`,
    values,
    places,
    maxBytes,
  );
  return outputs.length > 0 ? { ...result, out: await connection.run(`select ${outputs.join(", ")}`) } : result;
}
