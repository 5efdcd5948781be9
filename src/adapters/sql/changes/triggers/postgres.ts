import type { Cell } from "../../../../formats/rows/cells.ts";
import { arrayAsJson, type PostgresColumn } from "../../dialects/postgres-types.ts";
import { familyOf } from "../postgres-family.ts";
import type { Triggers } from "./triggers.ts";

/** The values of a row that was cast to text. */
function recordCells(record: string): Cell[] {
  return Array.from(record.matchAll(/[(,](?:((?:"[^"]*")+)|([^,)]*))/g), ([, quoted, bare]) =>
    quoted ? quoted.slice(1, -1).replace(/(["\\])\1/g, "$1") : bare || null,
  );
}

const literal = (text: string) => `E'${text.replace(/['\\]/g, "$&$&")}'`;

/** One function for the table and its partitions. It names no column, and spells values as the hub's sessions do. */
export const postgres: Triggers = {
  catalog:
    () => `select 'slot', null, slot_name::text, null, null from pg_replication_slots where database = current_database()
    union all select 'publication', null, pubname::text, null, null from pg_publication
    union all select 'trigger', null, tgname::text, relname::text, t.xmin::text || tgenabled::text
      from pg_trigger t join pg_class c on c.oid = tgrelid where tgname like '0_crossdock%'
    union all select 'function', nspname::text, proname::text, null, null
      from pg_proc join pg_namespace n on n.oid = pronamespace where proname like 'crossdock%'
    union all select 'table', nspname::text, relname::text, null, null
      from pg_class join pg_namespace n on n.oid = relnamespace where relname like 'crossdock%' and relkind = 'r'`,
  impatience: "set lock_timeout = '3s'",
  time: { column: "timestamptz default clock_timestamp()", read: "extract(epoch from at) * 1000" },

  async install({ table, name, own, more }, connection) {
    const body = `declare names text; newest boolean := true;
      begin
        if tg_op = 'TRUNCATE' then
          insert into ${own()} (verb) values (tg_argv[0]);
          return null;
        end if;
        select json_agg(attname order by attnum) into names from pg_attribute
          where attrelid = tg_relid and attnum > 0 and not attisdropped;
        -- Another trigger may have changed the row again, and that change has been recorded before this one.
        if tg_op <> 'DELETE' and current_setting('${name}.nested', true) = 'on' then
          execute format('select exists (select from only %s where ctid = $1)', tg_relid::regclass) into newest using new.ctid;
        end if;
        if pg_trigger_depth() > 1 then perform set_config('${name}.nested', 'on', true); end if;
        insert into ${own()} (verb, old_row, new_row) values (
          case when not newest then 'overtaken' when tg_op = 'INSERT' then 'create' when tg_op = 'UPDATE' then 'update' else 'delete' end,
          case when tg_op <> 'INSERT' then names || chr(10) || old::text end,
          case when tg_op <> 'DELETE' then names || chr(10) || new::text end);
        return null;
      end`;
    // Triggers fire in the order of their names, and these should come first.
    const trigger = (on: string, ending: string, event: string, each: string, argument = "") => [
      `create trigger "0_${name}${ending}" after ${event} on ${on} for each ${each} execute function ${own()}(${argument})`,
      `alter table ${on} enable always trigger "0_${name}${ending}"`,
    ];
    return [
      `create table ${own()} (seq bigint generated always as identity primary key, verb text not null, old_row text, new_row text${more})`,
      `create function ${own()}() returns trigger language plpgsql security definer set search_path = pg_catalog, pg_temp
        set datestyle = 'ISO, YMD' set intervalstyle = 'iso_8601' set timezone = 'UTC' set bytea_output = 'hex'
        set extra_float_digits = 3 as ${literal(body)}`,
      ...(await familyOf(connection, table)).flatMap(({ sql, partition }, at) => [
        ...(at > 0 && partition ? [] : trigger(sql, "", "insert or update or delete", "row")),
        ...trigger(sql, "_t", "truncate", "statement", at === 0 ? "'truncate'" : "'partition'"),
      ]),
    ];
  },

  image(table) {
    const items = new Map(table.columns.map((column: PostgresColumn) => [column.name, column.items]));
    return (text) => {
      const cut = text.indexOf("\n");
      const cells = recordCells(text.slice(cut + 1));
      const recorded = JSON.parse(text.slice(0, cut)) as string[];
      // A transaction that began before a column was dropped still sees it in the catalog.
      const names = recorded.length > cells.length ? [...items.keys()] : recorded;
      return new Map(
        names.map((name, at) => [
          name,
          cells[at] && items.get(name) ? arrayAsJson(cells[at], items.get(name)!) : cells[at],
        ]),
      );
    };
  },
};
