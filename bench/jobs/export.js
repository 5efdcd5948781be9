import { equal } from "node:assert/strict";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findProgram, PASSWORD, startMariadb, startPostgres } from "../../test/support/database-servers.js";
import { FIRST_ID, orders, writeCsv } from "../lib/inputs.js";
import { flush, Process } from "../lib/processes.js";
import { Project } from "../lib/project.js";
import { count, measure, ratio } from "../lib/report.js";
import { needWrk } from "../lib/tools.js";

const table = (price) => `create table orders (order_id integer primary key, customer text, email text, country char(2),
  date date, sku text, qty integer, unit_price ${price}, currency char(3), note text)`;

/** Each loads `input`, and gives its URL and the command with which its own client writes the table out. */
const DATABASES = {
  async PostgreSQL(input) {
    const server = await startPostgres();
    const url = server.url("postgres");
    const psql = (command) => [findProgram("psql"), [url, "-c", command]];
    await server.sql(table("numeric(8, 2)"));
    await new Process(...psql(`\\copy orders from '${input}' csv header`)).finish();
    // So that both give the rows in one order.
    await server.sql("cluster orders using orders_pkey");
    await server.sql("alter database postgres set synchronize_seqscans = off");
    await server.sql("vacuum freeze analyze orders");
    await server.sql("checkpoint");
    return { server, url, client: "psql \\copy", dump: psql("\\copy orders to pstdout csv header"), csv: true };
  },
  async MariaDB(input) {
    const server = await startMariadb();
    await server.sql(`create database bench character set utf8mb4; use bench; ${table("numeric(8, 2)")}`);
    const url = server.url("bench");
    const login = ["--no-defaults", "-h127.0.0.1", `-P${server.port}`, `-u${new URL(url).username}`, `-p${PASSWORD}`];
    const client = (...args) => ["mariadb", [...login, "--default-character-set=utf8mb4", "bench", ...args]];
    const load = `load data local infile '${input}' into table orders fields terminated by ',' enclosed by '"' ignore 1 lines`;
    await new Process(...client("--local-infile", "-e", load)).finish();
    return { server, url, client: "mariadb --quick", dump: client("--quick", "-e", "select * from orders") };
  },
  async SQLite(input) {
    const path = `${input}.db`;
    // It has no exact numbers, and would drop the last zero of a price.
    await new Process("sqlite3", [path, table("text"), `.import --csv --skip 1 '${input}' orders`]).finish();
    return { url: `sqlite:${path}`, client: "sqlite3 -csv", dump: ["sqlite3", ["-csv", path, "select * from orders"]] };
  },
};

async function onEach(folder, rowsOf, work) {
  for (const [name, load] of Object.entries(DATABASES)) {
    const rows = rowsOf(name);
    const input = writeCsv(join(folder, `${name}.csv`), orders, rows);
    const database = await load(input);
    const project = (yaml) => {
      const made = new Project(folder, yaml);
      writeFileSync(made.path(".env"), `DB_URL=${database.url}\n`);
      return made;
    };
    await work({ ...database, name, rows, input, project }).finally(() => database.server?.remove());
    rmSync(input);
  }
}

export function exportTable({ folder, runs, scaled }) {
  const rowsOf = (name) => scaled(name === "PostgreSQL" ? 10_000_000 : 1_000_000);
  return onEach(folder, rowsOf, async ({ name, rows, input, project, client, dump, csv }) => {
    const [ours, theirs] = await measure(
      `export: ${count(rows)} rows from a table in ${name} to CSV`,
      runs,
      async () => {
        const hub = project("export");
        await flush(folder);
        const result = await hub.run({ received: rows, delivered: rows });
        await flush(folder);
        const path = join(folder, "peer.csv");
        const output = openSync(path, "w");
        const peer = await new Process(...dump, { output }).finish();
        closeSync(output);
        for (const other of csv ? [input, path] : [input])
          await new Process("cmp", [hub.path("out.csv"), other]).finish();
        hub.remove();
        rmSync(path);
        return { crossdock: { ...result, messages: rows }, [client]: { ...peer, messages: rows } };
      },
    );
    ratio(ours / theirs, `the time of ${client}; the output is what was loaded, byte for byte`);
  });
}

export function lookup({ folder, runs, scaled }) {
  needWrk();
  const seconds = scaled(5);
  return onEach(
    folder,
    () => 10_000,
    ({ name, project }) =>
      measure(`lookup: GET, invoke on ${name}, reply, on 16 connections`, runs, async () => {
        const results = {};
        for (const kind of ["query", "table"]) {
          const { hub, port } = await project("lookup").serve();
          const url = `http://127.0.0.1:${port}/${kind}/${FIRST_ID + 7}`;
          equal((await (await fetch(url)).json()).order_id, FIRST_ID + 7);
          const { stdout } = await new Process("wrk", ["-t1", "-c16", `-d${seconds}s`, url]).finish();
          if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`not every request was answered:\n${stdout}`);
          results[kind] = {
            seconds,
            messages: Number(/(\d+) requests in/.exec(stdout)[1]),
            megabytes: hub.megabytes(),
          };
          await hub.stop();
        }
        return results;
      }),
  );
}
