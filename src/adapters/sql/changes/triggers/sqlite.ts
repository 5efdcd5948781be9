import { cellFrom } from "../../dialects/sqlite-types.ts";
import { EVENTS, type Site, type Triggers } from "./triggers.ts";

/** Of a wider table only the key is recorded, since an expression may be only so deep. */
const COLUMNS_MAX = 400;
const QUOTED = /X?(?:'[^']*')+|[^,]+/g;

const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;

/** Names and values by turns, as SQL's literals. `quote()` would cut a text short at a zero byte. */
function imageOf({ quote }: Site, names: string[], row = ""): string {
  const pairs = names.map((name) => {
    const value = row + quote(name);
    return `${literal(`,${literal(name)},`)} ||
      case when typeof(${value}) = 'text' and instr(${value}, char(0)) then 'T' || hex(${value}) else quote(${value}) end`;
  });
  return pairs.join(" || ");
}

function valueOf(text: string): string | number | bigint | Buffer | null {
  if (text[0] === "'") return text.slice(1, -1).replaceAll("''", "'");
  if (text[0] === "X") return Buffer.from(text.slice(2, -1), "hex");
  if (text[0] === "T") return Buffer.from(text.slice(1), "hex").toString();
  if (text === "NULL") return null;
  return /^-?\d+$/.test(text) ? BigInt(text) : Number(text.replace("Inf", "Infinity"));
}

function triggersOf(site: Site): string[] {
  const { table, name, own, quote } = site;
  const names = table.columns.length > COLUMNS_MAX ? table.key : table.columns.map((column) => column.name);
  const match = table.key.map((key) => `${quote(key)} is new.${quote(key)}`).join(" and ");
  // SQLite refuses to drop a column that a trigger needs. Here the name of one that is gone finds the outer null.
  const after = `(select ${imageOf(site, names)} from ${quote(table.name)} where ${match})`;
  const outer = `from (select ${names.map((column) => `null as ${quote(column)}`).join(", ")})`;
  return EVENTS.flatMap(([event, verb]) => [
    `drop trigger if exists ${own(`_${event[0]}`)}`,
    `create trigger ${own(`_${event[0]}`)} after ${event} on ${quote(table.name)} begin
      insert into ${name} (verb, old_row, new_row) select '${verb}',
        ${event === "insert" ? "null" : imageOf(site, table.key, "old.")}, ${event === "delete" ? "null" : `${after} ${outer}`};
    end`,
  ]);
}

export const sqlite: Triggers = {
  catalog: () =>
    "select type, null, name, tbl_name, null from sqlite_master where type in ('table', 'trigger') and name like 'crossdock%'",
  time: { column: "real default (julianday('now'))", read: "(at - 2440587.5) * 86400000" },
  install: (site) => [
    `create table ${site.own()} (seq integer primary key autoincrement, verb text not null, old_row text, new_row text${site.more})`,
    ...triggersOf(site),
  ],
  renew: triggersOf,
  image(table) {
    const columns = new Map(table.columns.map((column) => [literal(column.name), column]));
    return (text) => {
      const literals = text.match(QUOTED)!;
      const cells = new Map();
      for (let at = 0; at < literals.length; at += 2) {
        const column = columns.get(literals[at]);
        if (column) cells.set(column.name, cellFrom(valueOf(literals[at + 1]), column.kind));
      }
      return cells;
    };
  },
};
