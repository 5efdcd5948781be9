import { deepStrictEqual } from "node:assert";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startMariadb, startPostgres } from "../../test/support/database-servers.js";
import { flush, Process } from "../lib/processes.js";
import { Project } from "../lib/project.js";
import { count, measure, ratio } from "../lib/report.js";

const COLUMNS = `order_id bigint primary key, customer text, email text, country text, date date, sku text, qty int,
  unit_price numeric(10,2), currency text, note text`;
const PER_TRANSACTION = 1000;

export async function served(start, name) {
  const server = await start({ durable: true });
  await server.sql(`create database ${name}`);
  const { sql, close } = await server.session(name);
  return { url: server.url(name), sql, remove: () => close().then(() => server.remove()) };
}

async function sqlite(folder, name) {
  const path = join(folder, `${name}.db`);
  const sql = async (text) => {
    const { stdout } = await new Process("sqlite3", ["-cmd", ".timeout 10000", path, text], { watch: false }).finish();
    return stdout.match(/.+/g)?.map((line) => line.split("|")) ?? [];
  };
  await sql("pragma journal_mode = wal");
  return { url: `sqlite:${path}`, sql, remove() {} };
}

/** A source whose table `staged` has the rows, and a target. */
export async function pair(open, rows, work) {
  const [source, target] = await Promise.all([open("source"), open("target")]);
  try {
    await source.sql(`create table staged (${COLUMNS})`);
    const row = (n) =>
      `(${n}, 'Example Tools', 'purchasing${n % 997}@example.com', 'de', '2026-03-${10 + (n % 19)}', 'SKU-${n % 99_991}', ${1 + (n % 20)}, ${n % 200}.25, 'EUR', 'Bâtiment B, côté cour')`;
    for (let first = 0; first < rows; first += 500) {
      const values = Array.from({ length: Math.min(500, rows - first) }, (_, at) => row(first + at));
      await source.sql(`insert into staged values ${values.join()}`);
    }
    await work(source, target);
  } finally {
    await Promise.all([source.remove(), target.remove()]);
  }
}

export async function renew(table, ...databases) {
  for (const { sql } of databases) await sql(`drop table if exists ${table}; create table ${table} (${COLUMNS})`);
}

/** From the first insert until the target has the last row. */
async function follow(source, target, table, rows, folder) {
  const has = async (id) => (await target.sql(`select 1 from ${table} where order_id = ${id}`)).length > 0;
  const until = async (id) => {
    for (const end = Date.now() + 120_000; !(await has(id)); await sleep(10))
      if (Date.now() > end) throw new Error(`row ${id} did not arrive`);
  };
  // A first row shows that it is following.
  await source.sql(`insert into ${table} (order_id) values (-1)`);
  await until(-1);
  await flush(folder);
  const transactions = Array.from({ length: Math.ceil(rows / PER_TRANSACTION) }, (_, n) => {
    const range = `order_id between ${n * PER_TRANSACTION} and ${(n + 1) * PER_TRANSACTION - 1}`;
    return `begin; insert into ${table} select * from staged where ${range}; commit`;
  });
  const began = performance.now();
  for (let at = 0; at < transactions.length; at += 200) await source.sql(transactions.slice(at, at + 200).join(";"));
  const inserted = (performance.now() - began) / 1000;
  await until(rows - 1);
  const seconds = (performance.now() - began) / 1000;
  const sums = `select count(*), sum(qty), sum(unit_price), sum(length(note)), max(date) from ${table}`;
  deepStrictEqual(await target.sql(sums), await source.sql(sums));
  return { seconds, inserted, messages: rows, megabytes: 0 };
}

export function between(source, target, folder, name, from) {
  const project = new Project(folder, name, from);
  appendFileSync(
    project.path("crossdock.yaml"),
    `systems: ${JSON.stringify({ source: source.url, target: target.url })}\n`,
  );
  return project;
}

async function withHub(source, target, way, rows, folder) {
  await renew("ours", source, target);
  const project = between(source, target, folder, "changes", { system: "source", table: "ours", changes: way });
  await project.run({});
  const { hub } = await project.serve();
  const result = { ...(await follow(source, target, "ours", rows, folder)), megabytes: hub.megabytes() };
  await hub.stop();
  await project.start("capture", "remove", "orders").ended;
  project.remove();
  return { crossdock: result, "of which the inserts": { seconds: result.inserted, megabytes: 0 } };
}

async function natively(source, target, rows, folder) {
  await renew("theirs", source, target);
  await source.sql("create publication theirs for table theirs");
  await target.sql(`create subscription theirs connection '${source.url}' publication theirs with (copy_data = false)`);
  const result = await follow(source, target, "theirs", rows, folder);
  await target.sql("drop subscription theirs");
  await source.sql("drop publication theirs");
  return result;
}

const title = (rows, what) => `changes: ${count(rows)} inserts, ${count(PER_TRANSACTION)} to a transaction, ${what}`;

export async function changes({ folder, runs, scaled }) {
  const rows = scaled(200_000);
  await pair(
    (name) => served(startPostgres, name),
    rows,
    async (source, target) => {
      const [ours, , theirs] = await measure(title(rows, "PostgreSQL to PostgreSQL, by log"), runs, async () => ({
        ...(await withHub(source, target, "log", rows, folder)),
        "logical replication": await natively(source, target, rows, folder),
      }));
      ratio(theirs / ours, "the rate of PostgreSQL's own logical replication; the tables agree");
    },
  );
}

export async function changesMore({ folder, runs, scaled }) {
  const rows = scaled(200_000);
  for (const { engine, open, ways } of [
    { engine: "PostgreSQL", open: (name) => served(startPostgres, name), ways: ["trigger"] },
    { engine: "MariaDB", open: (name) => served(startMariadb, name), ways: ["log", "trigger"] },
    { engine: "SQLite", open: (name) => sqlite(folder, name), ways: ["trigger"] },
  ]) {
    await pair(open, rows, async (source, target) => {
      for (const way of ways)
        await measure(title(rows, `${engine} to ${engine}, by ${way}`), runs, () =>
          withHub(source, target, way, rows, folder),
        );
    });
  }
}
