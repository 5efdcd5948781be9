import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { flow, Project, stop, until } from "../support/cli.ts";
import { ORDER } from "../support/orders.ts";

const ORDERS = flow("{ file: in/*.csv, object: Order }", "{ file: out.ndjson }", ORDER);

describe("run", () => {
  test("counts this run, and what the store still holds", async () => {
    const project = new Project(ORDERS, { "in/1.csv": "id,qty\nA,1\nB,0\n" });
    const { code, stdout } = await project.cli("run");
    expect(code).toBe(2);
    expect(stdout).toMatch(/^2 received, 1 delivered, 0 filtered, 1 suspended, 0 waiting\n.*qty.*messages resume/s);
    expect(await project.run()).toEqual({ exit: 2, received: 0, delivered: 0, filtered: 0, suspended: 1, waiting: 0 });
  });

  test("runs only the flows that are named, from any folder", async () => {
    const project = new Project(undefined, {
      "hub/crossdock.yaml": flow(
        "{ file: a/* }",
        "{ file: a.ndjson }",
        "  stock: { from: { file: b/* }, to: { file: b.ndjson } }",
      ),
      "hub/a/1.json": "1",
      "hub/b/1.json": "2",
    });
    expect(await project.run("stock", "--project", "hub")).toMatchObject({ exit: 0, delivered: 1 });
    expect([project.read("hub/a.ndjson"), project.read("hub/b.ndjson")]).toEqual(["", "2\n"]);
  });

  test("that is interrupted before it has read its input does not claim to be done", async () => {
    const project = new Project(ORDERS.replace("object: Order", "settle: 1h"), { "in/1.csv": "id\nA\n" });
    const run = project.start(["run"]);
    await until(() => project.list(".crossdock").includes("hub.lock"));
    expect(await stop(run, "SIGINT")).toMatchObject({ code: 2, stderr: expect.stringContaining("interrupted") });
  });

  test("keeps what a project's code logs out of its JSON, and outlives a stray promise", async () => {
    const project = new Project(flow("{ file: in/* }", "{ file: out.ndjson }", "    steps: [{ code: log.ts }]"), {
      "in/1.json": "{}",
      "log.ts": 'export default () => (console.log("hello"), Promise.reject(new Error("stray")), {});',
    });
    const { stdout, stderr } = await project.cli("run", "--json");
    expect([JSON.parse(stdout).delivered, stderr]).toEqual([
      1,
      expect.stringMatching(/^\{.*"message":"hello"\}\n.*stray/),
    ]);
  });

  test("says that a route is answered only by serve", async () => {
    const { code, stderr } = await new Project(flow("{ http: POST /in }", "{ file: out.ndjson }")).cli("run");
    expect([code, stderr]).toEqual([0, expect.stringContaining("crossdock serve")]);
  });
});

test("check passes a sound project, and points at the line of a wrong expression", async () => {
  const project = new Project(ORDERS);
  expect(await project.cli("check")).toMatchObject({ code: 0, stdout: expect.stringContaining("1 flow") });
  project.edit("out.ndjson", "out.ndjson, where: body.qtty > 1");
  const { code, stdout, stderr } = await project.cli("check", "--json");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/crossdock\.yaml:4.*qtty/)]);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, faults: [{ file: "crossdock.yaml", line: 4 }] });
  expect(project.list(".")).toEqual(["crossdock.yaml"]);
});

test("read needs no project, and with one it types the records", async () => {
  const project = new Project(undefined, { "a.csv": "id;qty\n007;2\n" });
  expect((await project.cli("read", "a.csv")).stdout).toBe('{"id":"007","qty":"2"}\n');
  project.write("crossdock.yaml", ORDERS);
  expect((await project.cli("read", "a.csv", "--object", "Order")).stdout).toBe('{"id":"007","qty":2}\n');
});

test("looking at a hub that has never run makes no store", async () => {
  const project = new Project(ORDERS);
  expect(await project.messages("--flow", "orders")).toEqual([]);
  expect(await project.json("messages", "resume", "--all")).toMatchObject({ count: 0 });
  expect(project.list(".")).toEqual(["crossdock.yaml"]);
});

test("a store of a newer format is refused, and left as it is", async () => {
  const project = new Project(ORDERS, { "in/1.csv": "id,qty\nA,1\n" });
  await project.run();
  const db = new Database(project.path(".crossdock/store.db"));
  db.pragma("user_version = 999");
  db.close();
  const before = project.read(".crossdock/store.db");
  for (const args of [["run"], ["messages", "list"]])
    expect(await project.cli(...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(/999.*newer/) });
  expect(project.read(".crossdock/store.db") === before).toBe(true);
});

test.each<[what: string, files: Record<string, string>, args: string[], says: RegExp]>([
  ["no project", {}, ["run"], /no crossdock\.yaml.*crossdock init/s],
  [
    "a misspelt key",
    { "crossdock.yaml": ORDERS.replace("object:", "objct:") },
    ["run"],
    /crossdock\.yaml:3.*did you mean/is,
  ],
  ["an unset variable", { "crossdock.yaml": ORDERS.replace("out.ndjson", '"${NOT_SET}"') }, ["run"], /NOT_SET/],
  ["an unknown flow", { "crossdock.yaml": ORDERS }, ["run", "order"], /no flow order.*orders/s],
  [
    "code that throws as it loads",
    { "crossdock.yaml": ORDERS, "functions.ts": 'export const a = 1;\nthrow new Error("boom");' },
    ["run"],
    /boom/,
  ],
  ["a damaged store", { "crossdock.yaml": ORDERS, ".crossdock/store.db": "x".repeat(5000) }, ["run"], /store\.damaged/],
  ["a route with {id}", { "crossdock.yaml": flow('{ http: "PUT /a/{id}" }', "{ file: a.csv }") }, ["run"], /:name/],
  ["a missing file", {}, ["read", "absent.csv"], /absent\.csv/],
  ["a bad option", {}, ["run", "--wait", "soon"], /such as 500ms/],
  ["a misspelt command", {}, ["serv"], /serve/],
])("%s exits 1, in words and in JSON, with no stack trace", async (_, files, args, says) => {
  const { code, stdout, stderr } = await new Project(undefined, files).cli(...args, "--json");
  expect([code, stderr]).toEqual([1, expect.stringMatching(says)]);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(JSON.parse(stdout)).toMatchObject({ ok: false, code: expect.any(String), error: expect.any(String) });
});
