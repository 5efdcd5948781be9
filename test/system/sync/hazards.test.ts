import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { Project, until } from "../../support/cli.ts";
import { describeEngines, mariadb, postgres, sqlite, type Database, type Engine } from "../../support/databases.ts";
import { Service } from "../../support/http.ts";
import { counter } from "../../support/link-suite.ts";

// What real tables do, and the simulation's members do not. `a` is a SQLite file, and `b` is on the engine.

const COLUMNS = "name varchar(20), email varchar(20) unique, city varchar(20)";
const PEOPLE = "insert into t (name, email, city) values ('Ann', 'ann@x', 'Rome'), ('Bob', 'bob@x', 'Oslo')";

const yamlOf = (a: string, b: string, sync: string, [inA, inB]: string[], city = "string?") => `
systems: ${JSON.stringify({ a, b })}
objects:
  Person: { fields: { name: string, email: string?, city: ${city}, tags: "Tag[]?" } }
  Tag: { key: kind, fields: { kind: string, word: string } }
syncs:
  s:
    object: Person
    match: [email]
    ${sync}
    members:
      a: { system: a, id: id, ${inA} }
      b: { system: b, id: id, ${inB} }
`;

const FLAT = "table: t, fields: { tags: null }";
const NESTED = "table: t, children: { tags: { table: tag, on: { person: id } } }";

async function pair(engine: Engine, { sync = "", how = "trigger", shape = FLAT, columns = COLUMNS, city = "string?" }) {
  const [a, b] = await Promise.all([sqlite.database(), engine.database()]);
  const tables = (id: string, rest: string) => `create table t (id ${id}, ${rest});
    create table tag (id ${id}, person integer, kind char(8), word char(8))`;
  await a.sql(
    `${tables(counter(sqlite), COLUMNS)}; ${PEOPLE}; insert into tag values (1, 1, 'k', 'w'), (2, 2, 'k', 'w')`,
  );
  await b.sql(tables(counter(engine), columns));
  const members = ["trigger", how].map((changes) => (how ? `${shape}, changes: ${changes}` : shape));
  const project = new Project(yamlOf(a.url, b.url, sync, members, city));
  const settle = async () => expect(await project.run()).toMatchObject({ exit: 0 });
  await settle();
  return { a, b, project, settle };
}

const column = async (db: Database, name: string, table = "t") =>
  (await db.sql(`select ${name} from ${table} order by id`)).flat();

const WAYS: [Engine, [how: string, shape: string][]][] = [
  [sqlite, [["trigger", FLAT]]],
  [
    postgres,
    [
      ["log", FLAT],
      ["trigger", NESTED],
    ],
  ],
  [
    mariadb,
    [
      ["log", NESTED],
      ["trigger", FLAT],
    ],
  ],
];

for (const [only, ways] of WAYS) {
  describeEngines([only], "conflicts: latest", (engine) => {
    test.each(ways)("goes by when changes were made, not read, by %s with %s", async (how, shape) => {
      const { a, b, settle } = await pair(engine, { sync: "conflicts: latest", how, shape });
      const [table, field, id] = shape === FLAT ? ["t", "city", "id"] : ["tag", "word", "person"];
      const set = (db: Database, value: string, which: number) =>
        db.sql(`update ${table} set ${field} = '${value}' where ${id} = ${which}`);
      await Promise.all([set(a, "early", 1), set(b, "early", 2)]);
      // A binlog counts in seconds.
      const later = Date.now() + 1100;
      await until(() => Date.now() > later);
      await Promise.all([set(b, "late", 1), set(a, "late", 2)]);
      await settle();
      for (const db of [a, b]) expect(await column(db, `rtrim(${field})`, table)).toEqual(["late", "late"]);
    });
  });
}

describeEngines([sqlite, postgres, mariadb], "a unique column", (engine) => {
  test("lets records swap their values, and take that of one that is deleted", async () => {
    const columns = COLUMNS.replace("unique", engine === mariadb ? "not null unique" : "unique");
    const { a, b, settle } = await pair(engine, { columns });
    await a.sql(`update t set email = null where id = 1; update t set email = 'ann@x' where id = 2;
      update t set email = 'bob@x' where id = 1`);
    await settle();
    expect(await column(b, "email")).toEqual(["bob@x", "ann@x"]);
    await a.sql("delete from t where id = 1; update t set email = 'bob@x' where id = 2");
    await settle();
    expect(await b.sql("select name, email from t")).toEqual([["Bob", "bob@x"]]);
  });
});

describeEngines([postgres], "a member", (engine) => {
  test("keeps the padding of CHAR columns to itself", async () => {
    const columns = COLUMNS.replaceAll("varchar", "char");
    const { a, b, project, settle } = await pair(engine, { how: "log", shape: NESTED, columns });
    await b.sql(`update t set city = 'Bonn' where id = 1; update tag set word = 'new' where person = 1;
      insert into t (name, email, city) values ('Cy', 'cy@x', 'Ulm')`);
    await settle();
    expect(await column(a, "city")).toEqual(["Bonn", "Oslo", "Ulm"]);
    expect(await column(a, "word", "tag")).toEqual(["new", "w"]);
    expect(await project.cli("reconcile", "s")).toMatchObject({ code: 0 });
  });

  test("does not show a sensitive value by refusing it", async () => {
    const { a, project } = await pair(engine, {
      columns: `${COLUMNS} unique`,
      city: "{ type: string, sensitive: true }",
    });
    await a.sql("update t set city = 'Rome' where id = 2");
    expect(await project.run()).toMatchObject({ suspended: 1 });
    const [{ id }] = await project.messages("--state", "suspended");
    expect((await project.cli("messages", "show", id, "--reveal")).stdout).toContain("Rome");
    for (const words of [["show", id], ["summary"]]) {
      const { stdout } = await project.cli("messages", ...words);
      expect(stdout).toContain("sql.duplicate");
      expect(stdout).not.toContain("Rome");
    }
  });
});

test.each(["", "trigger"])("a wrong URL that shows an empty table loses nothing, with changes: %j", async (how) => {
  const { a, b, project, settle } = await pair(sqlite, { how });
  const wrong = await sqlite.database();
  await wrong.sql(`create table t (id integer primary key, ${COLUMNS})`);
  project.edit(a.url, wrong.url);
  await b.sql("insert into t (name, email) values ('Cy', 'cy@x')");
  expect(await project.run()).toMatchObject({ exit: 2, confirmations: how ? 0 : 1 });
  expect(await column(wrong, "name")).toEqual([]);
  project.edit(wrong.url, a.url);
  await settle();
  for (const db of [a, b])
    expect(await db.sql("select id, name from t")).toEqual([
      ["1", "Ann"],
      ["2", "Bob"],
      ["3", "Cy"],
    ]);
});

test("a new database is filled once its deletes are refused", async () => {
  const { b, project, settle } = await pair(sqlite, { how: "" });
  const fresh = await sqlite.database();
  await fresh.sql(`create table t (id integer primary key, ${COLUMNS})`);
  project.edit(b.url, fresh.url);
  await project.run();
  await project.json("syncs", "refuse", "s", "b");
  await settle();
  expect(await column(fresh, "name")).toEqual(["Ann", "Bob"]);
});

test("a restored hub goes on by itself", async () => {
  const { a, b, project, settle } = await pair(sqlite, {});
  await project.json("backup", "saved");
  await a.sql("insert into t (name, email) values ('Cy', 'cy@x'); delete from t where id = 2");
  await settle();
  await b.sql("update t set city = 'Bonn' where id = 1");
  rmSync(project.path(".crossdock"), { recursive: true });
  await project.json("restore", "saved");
  await settle();
  for (const db of [a, b])
    expect(await db.sql("select name, city from t")).toEqual([
      ["Ann", "Bonn"],
      ["Cy", null],
    ]);
});

test("a table that goes without a field is named, once", async () => {
  const [a, b] = await Promise.all([sqlite.database(), sqlite.database()]);
  await a.sql(`create table t (id integer primary key, ${COLUMNS}); ${PEOPLE}`);
  await b.sql("create table t (id integer primary key, name text, email text, town text)");
  const project = new Project(yamlOf(a.url, b.url, "", [FLAT, FLAT]));
  expect((await project.cli("run")).stderr.match(/\w+ has no column for \w+/g)).toEqual(["b has no column for city"]);
  expect((await project.cli("run")).stderr).toBe("");
});

test("check --connect reads an API member", async () => {
  const ann = { id: 1, name: "Ann" };
  const answers: Record<string, unknown> = { "/people": [ann], "/people/1": ann };
  const service = await Service.start(({ url }) =>
    answers[url]
      ? { status: 200, body: JSON.stringify(answers[url]), headers: { "content-type": "application/json" } }
      : 404,
  );
  const a = await sqlite.database();
  await a.sql(`create table t (id integer primary key, ${COLUMNS})`);
  const api = "list: GET /people, get: GET /people/:id, create: POST /people, update: PUT /people/:id";
  const project = new Project(yamlOf(a.url, service.url, "", [FLAT, api]));
  expect((await project.cli("check", "--connect")).stdout).toContain("Reached: a, b.");
  project.edit("GET /people/:id", "GET /person/:id");
  const { code, stdout, stderr } = await project.cli("check", "--connect");
  expect([code, stdout + stderr]).toEqual([
    1,
    expect.stringContaining("get does not find the records that list gives"),
  ]);
  expect(service.calls.map(({ method }) => method)).toEqual(service.calls.map(() => "GET"));
});

test("a slip in a map doubles nothing, even at a member of one record", async () => {
  const [a, b] = await Promise.all([sqlite.database(), sqlite.database()]);
  await a.sql(`create table t (id integer primary key, ${COLUMNS}); ${PEOPLE}`);
  await b.sql("create table t (id integer primary key, name, email); insert into t values (1, 'Ann', 'ann@x')");
  const map = (name: string) => `{ fields: { name: body.${name}, email: body.email } }`;
  const project = new Project(yamlOf(a.url, b.url, "", [FLAT, `table: t, in: ${map("nme")}, out: ${map("name")}`]));
  expect((await project.cli("run")).stderr).toContain("[sync.unreadable]");
  project.edit("body.nme", "body.name");
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(await column(b, "name")).toEqual(["Ann", "Bob"]);
});
