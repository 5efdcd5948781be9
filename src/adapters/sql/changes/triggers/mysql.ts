import type { Cell } from "../../../../formats/rows/cells.ts";
import type { Column, Connection } from "../../dialect.ts";
import { spellerOf } from "../mysql-values.ts";
import { EVENTS, type Site, type Triggers } from "./triggers.ts";

/** The same in every `sql_mode`. */
const literal = (text: string) => `_utf8mb4 x'${Buffer.from(text).toString("hex")}'`;

/** How a value is recorded, whatever the writer's zone and character set: a letter that says so, and an expression. */
function recordingOf({ kind, type }: Column, value: string): [letter: string, sql: string] {
  if (kind === "bytes") return ["x", `hex(${value})`];
  if (type.startsWith("timestamp")) return ["s", `coalesce(unix_timestamp(${value}), if(${value} is null, null, 0))`];
  if (kind === "number") return ["=", `${value} + 0e0`];
  return ["=", kind === "integer" || kind === "boolean" ? `${value} + 0` : value];
}

function valueOf(recorded: string): string | Buffer {
  const text = recorded.slice(1);
  if (recorded[0] !== "s") return recorded[0] === "x" ? Buffer.from(text, "hex") : text;
  const [seconds, fraction] = text.split(".");
  const time =
    +text === 0 ? "0000-00-00 00:00:00" : new Date(+seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
  return fraction ? `${time}.${fraction}` : time;
}

function imageOf({ quote }: Site, columns: Column[], row: string): string {
  const pairs = columns.map((column) => {
    const [letter, sql] = recordingOf(column, `${row}.${quote(column.name)}`);
    return `${literal(column.name)}, concat('${letter}', convert(${sql} using utf8mb4))`;
  });
  return `json_object(${pairs.join(", ")})`;
}

async function triggersOf(site: Site, connection: Connection): Promise<string[]> {
  // MariaDB replaces a trigger in one step, so that not even a kill leaves the table without it.
  const replaces = /mariadb/i.test((await connection.run("select version()")).rows[0][0]!);
  const { table, own } = site;
  const key = table.columns.filter(({ name }) => table.key.includes(name));
  return [
    `lock tables ${table.sql} write`,
    ...EVENTS.flatMap(([event, verb]) => {
      const rows = event === "update" ? ["old", "new"] : [event === "insert" ? "new" : "old"];
      const images = rows.map(
        (row) => `set ${row}_key = ${imageOf(site, key, row)};
          ${event === "update" && row === "old" ? "" : `set ${row}_image = ${imageOf(site, table.columns, row)};`}`,
      );
      return [
        ...(replaces ? [] : [`drop trigger if exists ${own(`_${event[0]}`)}`]),
        // If a column has been dropped, or the row is too long, the write goes on with only its key recorded.
        `create ${replaces ? "or replace" : ""} trigger ${own(`_${event[0]}`)} after ${event} on ${table.sql} for each row begin
          declare old_key, new_key, old_image, new_image longtext character set utf8mb4;
          begin
            declare continue handler for sqlexception, sqlwarning begin end;
            ${images.join("\n")}
          end;
          insert into ${own()} (verb, old_row, new_row)
            values ('${verb}', ${["old", "new"].map((row) => (rows.includes(row) ? `coalesce(${row}_image, ${row}_key, '{}')` : "null")).join(", ")});
        end`,
      ];
    }),
    "unlock tables",
  ];
}

/** Triggers run with the rights of the hub's user. */
export const mysql: Triggers = {
  catalog(schema) {
    const place = schema === undefined ? "database()" : literal(schema);
    return `select 'trigger', trigger_schema, trigger_name, event_object_table, null from information_schema.triggers
        where trigger_schema = ${place} and trigger_name like 'crossdock%'
      union all select 'table', table_schema, table_name, null, null from information_schema.tables
        where table_schema = ${place} and table_name like 'crossdock%'`;
  },
  impatience: "set lock_wait_timeout = 3",
  time: { column: "timestamp(3) default current_timestamp(3)", read: "unix_timestamp(at) * 1000" },
  install: async (site, connection) => [
    `create table ${site.own()} (seq bigint auto_increment primary key, verb varchar(10) not null, old_row longtext, new_row longtext${site.more})
      engine InnoDB character set utf8mb4`,
    ...(await triggersOf(site, connection)),
  ],
  renew: triggersOf,
  image(table) {
    const spellers = new Map(table.columns.map((column) => [column.name, spellerOf(column)]));
    return (text) => {
      const cells = new Map<string, Cell | undefined>();
      for (const [name, recorded] of Object.entries(JSON.parse(text) as Record<string, Cell>))
        cells.set(name, recorded && spellers.get(name)?.(valueOf(recorded)));
      return cells;
    };
  },
  erase: ({ own }, seqs) => `delete ${own()} from ${own()} force index (primary) where seq in (${seqs})`,
};
