import type { Connection, Table } from "../../dialect.ts";
import { catalogRows } from "../../dialects/mysql-catalog-rows.ts";
import { connect } from "../../system.ts";
import type { Recorder } from "../recorder.ts";
import { unsupported } from "../state.ts";
import type { Known } from "./binlog-rows.ts";

export type Place = [file: string, offset: number];

export function isBefore([file, offset]: Place, [other, otherOffset]: Place): boolean {
  return file === other
    ? offset < otherOffset
    : file.length === other.length
      ? file < other
      : file.length < other.length;
}

/** Throws unless the binlog holds whole rows. Resolves to what identifies the server. */
export async function checkServer(connection: Connection): Promise<string> {
  const names =
    "'log_bin', 'binlog_format', 'binlog_row_image', 'binlog_row_value_options', 'binlog_transaction_compression', 'server_id', 'server_uuid'";
  const { rows } = await connection.run(`show global variables where variable_name in (${names})`);
  const settings = Object.fromEntries(rows) as Record<string, string>;
  const needed = {
    log_bin: "ON",
    binlog_format: "ROW",
    binlog_row_image: "FULL",
    binlog_row_value_options: "",
    binlog_transaction_compression: "OFF",
  };
  for (const [name, value] of Object.entries(needed)) {
    if ((settings[name] ?? value) === value) continue;
    throw unsupported(
      `the server's ${name} is ${settings[name]}`,
      `Set ${name} to ${value || "nothing"} in the server's configuration, or use \`changes: trigger\`.`,
    );
  }
  return settings.server_uuid ?? settings.server_id;
}

/** Where the binlog ends now. */
export async function endOf(connection: Connection, schema?: string): Promise<Place> {
  const [[version]] = (await connection.run("select version()")).rows;
  const renamed = !/mariadb/i.test(version!) && !/^(5\.|8\.[01]\.)/.test(version!);
  const [[file, offset, only, never]] = (await connection.run(`show ${renamed ? "binary log" : "master"} status`)).rows;
  if (schema && ((only && !only.split(",").includes(schema)) || never?.split(",").includes(schema)))
    throw unsupported(
      `the binlog leaves out database ${schema}`,
      "Change binlog_do_db or binlog_ignore_db, or use `changes: trigger`.",
    );
  return [file!, Number(offset)];
}

/** How much of the binlog follows a place. Undefined if that is no longer in it. */
export async function bytesAfter(connection: Connection, [file, offset]: Place): Promise<number | undefined> {
  const { rows } = await connection.run("show binary logs");
  const at = rows.findIndex(([name]) => name === file);
  return at < 0 || Number(rows[at][1]) < offset
    ? undefined
    : rows.slice(at).reduce((sum, [, size]) => sum + Number(size), -offset);
}

export async function columnsOf(connection: Connection, { schema, name, columns }: Table): Promise<Known[]> {
  const where = "where table_schema = ? and table_name = ?";
  const [[form]] = await catalogRows(connection, `select table_type from information_schema.tables ${where}`, [
    schema!,
    name,
  ]);
  if (form !== "BASE TABLE") throw unsupported(`${name} is a ${form!.toLowerCase()} table`, "Use `changes: trigger`.");
  const rows = await catalogRows(
    connection,
    `select column_name, character_set_name from information_schema.columns ${where}`,
    [schema!, name],
  );
  return columns.map(({ name, type, kind }) => ({
    name,
    type,
    kind,
    charset: rows.find((row) => row[0] === name)?.[1] ?? null,
  }));
}

/** Begins a transaction that sees all that is before the place that it resolves to, and nothing after. */
export async function beginSnapshot({ connection, context }: Recorder<unknown>, table: Table): Promise<Place> {
  const begin = async () => {
    await connection.begin("snapshot");
    return Object.fromEntries((await connection.run("show status like 'binlog_snapshot%'")).rows) as Record<
      string,
      string
    >;
  };
  const status = await begin();
  if (status.Binlog_snapshot_file) return [status.Binlog_snapshot_file, Number(status.Binlog_snapshot_position)];
  // MySQL does not tell a snapshot's place, so the table's writers must pause while one is begun.
  await connection.rollback();
  const guard = await connect(context.system!, context.root);
  try {
    await guard.run("set lock_wait_timeout = 3");
    await guard.run(`lock tables ${table.sql} read`);
    await begin();
    const place = await endOf(guard);
    await guard.run("unlock tables");
    return place;
  } finally {
    await guard.close();
  }
}
