import { expect, test } from "vitest";
import {
  brief,
  captureSuite,
  changes,
  columnSuite,
  COPY,
  following,
  ITEM,
  rowsFrom,
  stoppedWith,
  untilEqual,
} from "../support/capture-suite.ts";
import { Project, stop, until } from "../support/cli.ts";
import { describeEngines, sqlite } from "../support/databases.ts";

describeEngines([sqlite], "changes by trigger", (engine) => captureSuite(engine, "trigger"));
describeEngines([sqlite], "changes by column", columnSuite);

test("a value is the same from a trigger as from the snapshot", async () => {
  const db = await sqlite.database();
  const values = `9007199254740993, 0.1 + 0.2, 9e999, 'it''s, "é"' || char(0, 10) || '😀', '', x'00ff', 1, '{"a":1.10}', 1.5, '007', null`;
  await db.sql(`create table item (id integer primary key, big int, r real, inf real, "t'," text, e text, b blob, f boolean, j json, d decimal, loose, n text);
    insert into item values (1, ${values})`);
  const project = following(db, "trigger");
  await changes(project);
  await db.sql(`delete from item; insert into item values (1, ${values}); delete from item`);
  await changes(project);
  const lines = project.read("out.ndjson").split("\n");
  expect(lines[0]).toContain("9007199254740993");
  expect(lines[2]).toBe(lines[0]);
});

test("triggers that go missing stop the flow until it is restarted, and the copy loses what was deleted meanwhile", async () => {
  const db = await sqlite.database();
  await db.sql(`${ITEM}; ${ITEM.replace("item", "copy")}; ${rowsFrom(1, 3)}`);
  const project = following(db, "trigger", COPY);
  const hub = await project.serve();
  await untilEqual(db);
  const [{ name, ...listed }] = await project.json("capture", "list");
  expect(listed).toMatchObject({ flow: "follow", system: "db", table: "item", state: "following", pendingChanges: 0 });
  expect(await project.json("capture", "remove", "follow")).toMatchObject({ code: "capture.in_use" });
  await db.sql(`drop trigger ${name}_d; delete from item where id = 2`);
  await until(() => hub.output.stderr.includes("crossdock capture restart follow"));
  expect((await project.cli("capture", "list")).stdout).toMatch(/stopped[^]*were dropped/);
  expect(await project.json("capture", "restart", "follow", "--empty")).toMatchObject({ emptied: [{ rows: 3 }] });
  await untilEqual(db);
  await stop(hub);

  project.write("crossdock.yaml", `systems:\n  db: ${db.url}\nflows: {}\n`);
  expect(await project.json("capture", "list")).toMatchObject([{ flow: null, name, table: "item", state: "unused" }]);
  expect((await project.json("capture", "remove", name, "--dry-run")).removed).toHaveLength(4);
  expect((await project.json("capture", "remove", "follow")).removed).toHaveLength(4);
  expect(await project.json("audit", "--action", "capture")).toMatchObject([
    { action: "capture.remove", subject: "follow" },
    { action: "capture.restart", subject: "follow" },
  ]);
  expect(
    await db.sql(
      "select name from sqlite_master where name like '%' || 'crossdock_' || '%' and name not like '%ledger%'",
    ),
  ).toEqual([]);
});

test("a position is not used for another table or database", async () => {
  const [db, other] = [await sqlite.database(), await sqlite.database()];
  for (const one of [db, other])
    await one.sql(`${ITEM}; ${ITEM.replace("item", "part")}; insert into part values (7, 'p', 1); ${rowsFrom(1, 1)}`);
  const project = following(db, "{ column: id }");
  await changes(project);
  project.edit(db.url, other.url);
  await stoppedWith(project, "capture.moved", "crossdock capture confirm follow");
  expect(await project.json("capture", "confirm", "follow")).toMatchObject({ confirmed: "address" });
  project.edit("table: item", "table: part");
  await stoppedWith(project, "capture.changed", "item by column id, and not in part");
  await project.cli("capture", "restart", "follow");
  expect(brief(await changes(project))).toEqual(["create 7"]);
});

test("a renamed flow does not begin afresh until the old one is removed", async () => {
  const db = await sqlite.database();
  await db.sql(`${ITEM}; ${rowsFrom(1, 3)}`);
  const project = following(db, "trigger");
  await project.run();
  project.edit("follow:", "renamed:");
  expect(await project.json("run")).toMatchObject({ code: "release.renames" });
  expect((await project.json("capture", "remove", "follow")).removed).not.toEqual([]);
  expect(await project.run()).toMatchObject({ exit: 0, received: 3 });
});

test("what a replace has staged is not taken for a capture", async () => {
  const db = await sqlite.database();
  await db.sql("create table t (id int primary key check (id > 0))");
  const yaml = `systems: { db: "${db.url}" }
flows:
  load: { from: { file: in/*.csv, settle: 0s }, to: { system: db, table: t, replace: true } }`;
  const project = new Project(yaml, { "in/a.csv": "id\n1\n-1\n" });
  expect(await project.run()).toMatchObject({ delivered: 1, suspended: 1 });
  expect(await project.json("capture", "list")).toEqual([]);
});
