import type { Cell, Kind } from "../../../formats/rows/cells.ts";
import type { Column, Connection, Table } from "../dialect.ts";
import { doubleQuoted, named, splitName } from "../statement.ts";
import { KINDS, traitsOf, type PostgresColumn } from "./postgres-types.ts";

export interface PostgresTable extends Table {
  /** COPY does what an insert would: it is no view, and has no rules and no security policies. */
  copyable: boolean;
}

export interface Type {
  kind: Kind;
  items?: Kind;
}

type Runs = Pick<Connection, "run">;

const RELATIONS = `from pg_class c join pg_namespace n on n.oid = c.relnamespace where c.relkind in ('r', 'p', 'v', 'm', 'f')`;

/** Follows each `start` through domains and into an array, down to a plain type. `last` has the end of each way. */
const unwrapped = (start: string) => `with recursive way(id, type, modifier, list, required, defaulted, depth) as (
    select *, false, false, false, 0 from (${start}) start
    union all
    select id, case t.typtype when 'd' then t.typbasetype else t.typelem end, greatest(modifier, t.typtypmod),
      list or t.typtype <> 'd', required or (t.typnotnull and not list), defaulted or (t.typdefault is not null and not list),
      depth + 1
    from way join pg_type t on t.oid = way.type where t.typtype = 'd' or (t.typinput = 'array_in'::regproc and t.typdelim = ',')
  ), last as (select distinct on (id) * from way order by id, depth desc)`;

function typeOf(type: number, list: boolean): Type {
  const kind = KINDS[type] ?? "text";
  return list ? { kind: "json", items: kind } : { kind };
}

export async function typesOf(connection: Runs, ids: number[]): Promise<[number, Type][]> {
  const sql = `${unwrapped("select id, id, -1 from unnest($1::oid[]) id")} select id, type, list from last`;
  const { rows } = await connection.run(sql, [`{${ids.join()}}`]);
  return rows.map(([id, type, list]) => [Number(id), typeOf(Number(type), list === "t")]);
}

export async function tables(connection: Runs): Promise<string[]> {
  const sql = `select c.relname ${RELATIONS} and pg_table_is_visible(c.oid) and n.nspname !~ '^pg_' order by 1`;
  return (await connection.run(sql)).rows.map(([name]) => name!);
}

export async function describe(connection: Runs, text: string): Promise<PostgresTable | undefined> {
  const wanted = splitName(text);
  const find = (match: string) =>
    connection.run(
      `select n.nspname, c.relname, c.oid, c.relkind in ('r', 'p') and not c.relhasrules and not row_security_active(c.oid)
    ${RELATIONS} and ${match}
      and coalesce(lower(n.nspname::text) = lower($2), pg_table_is_visible(c.oid))`,
      [wanted.name, wanted.schema ?? null],
    );
  // Only the first has an index.
  let found = await find("c.relname = $1::name");
  if (found.rows.length === 0) found = await find("lower(c.relname::text) = lower($1::name::text)");
  const inSchema = found.rows.filter(([schema]) => schema === wanted.schema);
  const row = named(wanted.name, inSchema.length > 0 ? inSchema : found.rows, ([, name]) => name!);
  if (!row) return undefined;
  const [schema, name, id, copyable] = row as string[];
  const { rows } = await connection.run(
    `${unwrapped("select attnum, atttypid, atttypmod from pg_attribute where attrelid = $1 and attnum > 0 and not attisdropped")}
    select attname, format_type(atttypid, atttypmod), type, modifier, list, attnotnull or required, atthasdef or defaulted,
      case when attgenerated <> '' then 'computed' when attidentity <> '' or pg_get_expr(adbin, adrelid) like 'nextval(%' then 'identity' end,
      (select array_position(conkey, attnum) from pg_constraint where conrelid = attrelid and contype = 'p')
    from last join pg_attribute on attrelid = $1 and attnum = id left join pg_attrdef on adrelid = attrelid and adnum = attnum
    order by attnum`,
    [id],
  );
  const key: string[] = [];
  const columns = rows.map(
    ([name, type, base, modifier, list, required, defaulted, generated, place]): PostgresColumn => {
      if (place) key[Number(place) - 1] = name!;
      return {
        name: name!,
        type: type!,
        nullable: required === "f",
        defaulted: defaulted === "t" || generated !== null,
        generated: (generated ?? undefined) as PostgresColumn["generated"],
        ...typeOf(Number(base), list === "t"),
        ...(list === "f" && traitsOf(Number(base), Number(modifier))),
      };
    },
  );
  return {
    schema,
    name,
    sql: `${doubleQuoted(schema)}.${doubleQuoted(name)}`,
    columns,
    key,
    copyable: copyable === "t",
  };
}

/**
 * The expressions by which an insert would fill these columns. Undefined unless the account may evaluate them, and
 * what it then inserts is sure to be stored: no trigger runs before it, as one of a partition might.
 */
export async function defaultsOf(connection: Runs, table: Table, columns: Column[]): Promise<string[] | undefined> {
  const { rows } = await connection.run(
    `select attname, case when attgenerated <> '' then null when attidentity = '' then pg_get_expr(adbin, adrelid)
      when has_sequence_privilege(pg_get_serial_sequence($1, attname), 'usage')
        then format('nextval(%L)', pg_get_serial_sequence($1, attname)) end
    from pg_attribute join pg_class c on c.oid = attrelid left join pg_attrdef on adrelid = attrelid and adnum = attnum
    where attrelid = $1::text::regclass and attnum > 0 and not attisdropped and relkind = 'r'
      and not exists (select from pg_trigger where tgrelid = attrelid and tgtype & 7 = 7)`,
    [table.sql],
  );
  const known = new Map(rows as [string, Cell][]);
  if (known.size === 0 || columns.some(({ name }) => !known.get(name))) return undefined;
  return columns.map(({ name, type }) => `(${known.get(name)})::${type}`);
}

/** The statement that calls a procedure or a function with these arguments. */
export async function callOf(
  connection: Runs,
  text: string,
  names: string[],
): Promise<{ sql: string; procedure: boolean }> {
  const wanted = splitName(text);
  const { rows } = await connection.run(
    `select n.nspname, p.proname, p.prokind, coalesce(p.proargnames, '{}'), coalesce(p.proargmodes::text[], '{}')
    from pg_proc p join pg_namespace n on n.oid = p.pronamespace
    where lower(p.proname::text) = lower($1) and coalesce(lower(n.nspname::text) = lower($2), pg_function_is_visible(p.oid))
    order by p.proname::text = $1 desc, p.pronargs`,
    [wanted.name, wanted.schema ?? null],
  );
  const routines = rows.map(([schema, name, kind, all, modes]) => ({
    path: [schema!, name!],
    procedure: kind === "p",
    all: JSON.parse(all!) as string[],
    modes: JSON.parse(modes!) as string[],
  }));
  const spelling = (name: string, all: string[]) => named(name, all, String);
  // Where none fits, the database says why.
  const { path, procedure, all, modes } = routines.find(({ all }) => names.every((name) => spelling(name, all))) ??
    routines[0] ?? { path: wanted.schema ? [wanted.schema, wanted.name] : [wanted.name], all: [], modes: [] };
  const given = names.map((name) => spelling(name, all) ?? name);
  const outputs = all.filter((name, index) => procedure && modes[index] === "o" && !given.includes(name));
  const list = [
    ...given.map((name, index) => `${doubleQuoted(name)} => $${index + 1}`),
    ...outputs.map((name) => `${doubleQuoted(name)} => null`),
  ];
  return {
    sql: `${procedure ? "call" : "select * from"} ${path.map(doubleQuoted).join(".")}(${list.join(", ")})`,
    procedure,
  };
}
