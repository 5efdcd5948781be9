import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { flow, ndjson, Project, upTo } from "../support/cli.ts";
import { Service } from "../support/http.ts";

const numbered = (count: number, pad = "") => ndjson(upTo(count).map((n) => ({ n, pad })));

function query(path: string, sql: string): unknown[] {
  const db = new Database(path);
  try {
    return db.prepare(sql).pluck().all();
  } finally {
    db.close();
  }
}

function change(path: string, sql: string): void {
  new Database(path).exec(sql).close();
}

test("what is not a whole backup is refused, and neither command destroys anything", async () => {
  const project = new Project(flow("{ file: in/* }", "{ file: out.ndjson }"), { "in/1.ndjson": numbered(3) });
  const codeOf = async (...args: string[]) => (await project.json(...args)).code;
  expect(await codeOf("backup", "b")).toBe("backup.no_store");
  await project.run();
  await project.json("backup", "b");
  const good = readFileSync(project.path("b"));
  const end = good.lastIndexOf("\ncrossdock backup") - 8;
  const start = end - good.readUInt32BE(end);
  const newer = Buffer.from(good);
  newer.write('{"format":9', start);
  newer.writeUInt32BE(crc32(newer.subarray(start, end)), end + 4);
  const flipped = (at: number) => Buffer.from(good).fill(good[at] ^ 1, at, at + 1);
  const bad: [Buffer, string][] = [
    [good.subarray(0, -1), "backup.cut_off"],
    [flipped(10_000), "backup.damaged"],
    [flipped(end - 5), "backup.damaged"],
    [newer, "backup.newer"],
    [Buffer.from("id,name\n"), "backup.invalid"],
  ];
  bad.forEach(([bytes], at) => writeFileSync(project.path(`bad-${at}`), bytes));
  expect(await Promise.all(bad.map((_, at) => codeOf("restore", `bad-${at}`, "--dry-run")))).toEqual(
    bad.map(([, code]) => code),
  );
  expect(await codeOf("restore", "bad-1", "--replace")).toBe("backup.damaged");
  expect(await codeOf("restore", "b")).toBe("store.exists");
  expect(
    await Promise.all(["crossdock.yaml", ".crossdock/b", "nowhere/b"].map((file) => codeOf("backup", file))),
  ).toEqual(["backup.exists", "backup.inside", "backup.failed"]);

  project.write("in/2.ndjson", numbered(2));
  await project.run();
  const { replaced } = await project.json("restore", "b", "--replace");
  expect(await project.messages()).toHaveLength(3);
  expect(query(`${replaced}/store.db`, "select sum(count) from segments")).toEqual([5]);
  expect(query(`${replaced}/store.db`, `select value from state where scope = '["audit"]'`).join()).toContain(
    "store.backup",
  );
  expect(project.list(".").filter((name) => name.endsWith(".part"))).toEqual([]);
});

test("a restored store obeys no old note or order, and pauses a flow that must not repeat", async () => {
  const service = await Service.start(() => 429);
  const project = new Project(
    `
flows:
  orders: { from: { file: in/* }, to: { name: out, file: out.ndjson } }
  pay: { from: { file: pay/* }, to: { name: bank, http: "POST ${service.url}/", once: true } }
`,
    { "in/1.ndjson": numbered(2), "pay/1.ndjson": numbered(1) },
  );
  await project.run("--wait", "0");
  // As if the backup had met an append that was about to begin, where the file's last line now is.
  const { ino } = statSync(project.path("out.ndjson"), { bigint: true });
  const file = {
    path: project.path("out.ndjson"),
    identity: String(ino),
    start: 0,
    trace: Buffer.alloc(64, 1).toString("base64"),
    lead: false,
    own: true,
    count: 1,
  };
  const slip = {
    order: { action: "pause", flow: "orders" },
    by: { name: "operator", kind: "command" },
    until: Date.now() + 60_000,
  };
  change(
    project.path(".crossdock/store.db"),
    `insert into state (scope, key, value) values
      ('["stage","orders","out"]', 'intent:1', '${JSON.stringify({ messages: [[0, 0, "AQ=="]], note: { files: [file] } })}'),
      ('["orders"]', 'slip', '${JSON.stringify(slip)}'),
      ('["sessions"]', 'one', '{}')`,
  );
  await project.json("backup", "b");
  const delivered = project.read("out.ndjson");
  const { paused } = await project.json("restore", "b", "--replace");
  expect(paused).toEqual([{ flow: "pay", why: expect.stringContaining("bank has once") }]);
  const left = `select key from state where scope in ('["orders"]', '["sessions"]') or key like 'intent:%'`;
  expect(query(project.path(".crossdock/store.db"), left)).toEqual([]);
  service.reply = () => 200;
  expect(await project.run("--wait", "0")).toMatchObject({ waiting: 1 });
  expect([project.read("out.ndjson"), service.taken]).toEqual([delivered, []]);
});

test("a batch that was half gathered comes out whole, in the same folder or another", async () => {
  let open = false;
  const service = await Service.start(({ body }) =>
    open || body.n < 3 ? { status: 200, body: JSON.stringify(body) } : 429,
  );
  const steps = `    steps: [{ invoke: { http: "POST ${service.url}/", concurrency: 1 } }]`;
  const yaml = flow("{ file: in/* }", '{ file: "out/{{ headers.stem }}.ndjson", per: batch }', steps);
  const [project, other] = [new Project(yaml, { "in/day.ndjson": numbered(5) }), new Project(yaml)];
  await project.run("--wait", "200ms");
  expect(project.list("out")).toEqual([expect.stringMatching(/\.part$/)]);
  expect(await project.json("backup", "b")).toMatchObject({ files: 1 });
  open = true;
  await project.run();
  renameSync(project.path("out/day.ndjson"), project.path("taken.ndjson"));
  for (const each of [project, other]) {
    await each.json("restore", project.path("b"), "--replace");
    expect(await each.run()).toMatchObject({ exit: 0 });
    expect([
      each.list("out"),
      each
        .records("out/day.ndjson")
        .map(({ n }) => n)
        .sort((a, b) => a - b),
    ]).toEqual([["day.ndjson"], upTo(5)]);
  }
});

test("after a restore, capture by trigger stops until a new snapshot, and a table is still replaced", async () => {
  const project = new Project(
    `
systems: { db: "sqlite:shop.db" }
flows:
  copy: { from: { system: db, table: items, changes: trigger }, to: { file: out.ndjson } }
  load: { from: { file: in/* }, to: { system: db, table: prices, replace: true } }
`,
    { "in/.keep": "" },
  );
  const shop = project.path("shop.db");
  change(shop, "create table items (id integer primary key); create table prices (n integer)");
  await project.run();
  await project.json("backup", "b");
  change(shop, "insert into items values (1)");
  project.write("in/1.json", '{ "n": 1 }');
  await project.run();

  expect(await project.json("restore", "b", "--replace")).toMatchObject({ captures: ["copy"] });
  project.write("in/2.json", '{ "n": 2 }');
  const { code, stderr } = await project.cli("run");
  expect([code, stderr]).toEqual([2, expect.stringContaining("crossdock capture restart copy")]);
  expect(query(shop, "select n from prices")).toEqual([2]);
  await project.cli("capture", "restart", "copy");
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 1 });
});
