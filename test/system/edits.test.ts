import { renameSync, utimesSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { flow, ndjson, Project, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const OUT = "{ file: out.ndjson }";
const resumeAll = (project: Project) => project.json("messages", "resume", "--all");

describe("a project that is edited while messages are unfinished", () => {
  test("settles an ambiguous value by the format's option, as the remedy says", async () => {
    const project = new Project(
      flow("{ file: in/*.csv, object: Sale }", OUT, "objects: { Sale: { fields: { sum: decimal, day: date } } }"),
      { "in/a.csv": "sum;day\n1,234;03/04/2027\n" },
    );
    expect(await project.run()).toMatchObject({ suspended: 1 });
    project.edit("object: Sale", 'object: Sale, format: { decimal: ",", dates: DD/MM/YYYY }');
    await resumeAll(project);
    await project.run();
    expect(project.read("out.ndjson")).toBe('{"sum":1.234,"day":"2027-04-03"}\n');
  });

  test("uses a column that a field was given since", async () => {
    const project = new Project(
      flow(
        "{ file: in/*.csv, object: Firm }",
        OUT,
        "objects: { Firm: { key: id, fields: { id: string, name: string } } }",
      ),
      { "in/a.csv": "id,Kunde\n1,Example Tools\n" },
    );
    expect(await project.run()).toMatchObject({ suspended: 1 });
    project.edit("name: string", "name: { type: string, column: Kunde }");
    await resumeAll(project);
    await project.run();
    expect(project.records("out.ndjson")).toEqual([{ id: "1", name: "Example Tools" }]);
  });

  test("sends the same body under one Idempotency-Key when the destination gains a header", async () => {
    const service = await Service.start(() => 504);
    const project = new Project(
      flow("{ file: in/*.json }", `{ http: POST ${service.url}/ }`, "    steps: [{ set: { luck: Math.random() } }]"),
      { "in/a.json": '{"n":1}' },
    );
    await project.run("--wait", "0");
    project.edit(`${service.url}/`, `${service.url}/, headers: { X-N: "{{ body.n }}" }`);
    service.reply = () => 200;
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 1 });
    expect(service.calls.at(-1)!.headers["x-n"]).toBe("1");
    expect(
      new Set(service.calls.map(({ headers, text }) => `${String(headers["idempotency-key"])} ${text}`)).size,
    ).toBe(1);
  });

  test("does not resume a message to a destination whose where it no longer matches", async () => {
    const service = await Service.start(() => 422);
    const project = new Project(flow("{ file: in/*.json }", `{ http: POST ${service.url}/, where: body.n > 0 }`), {
      "in/a.json": '{"n":1}',
    });
    await project.run();
    project.edit("body.n > 0", "body.n > 5");
    await resumeAll(project);
    await project.run();
    expect(await project.messages()).toMatchObject([{ state: "suspended", code: "route.changed" }]);
    expect(service.calls).toHaveLength(1);
  });

  test.for([
    ["true", "false"],
    ["false", "true"],
  ])("is refused if ordered goes from %s to %s while a key is held", async ([before, after]) => {
    const project = new Project(
      flow(`{ file: in/*, key: body.k, ordered: ${before} }`, OUT, "    steps: [{ set: { n: body.n * 1 } }]"),
      { "in/a.ndjson": ndjson([{ k: "a" }, { k: "a", n: 2 }]) },
    );
    expect(await project.run()).toMatchObject({ suspended: 1, waiting: 1 });
    project.edit(`ordered: ${before}`, `ordered: ${after}`);
    expect(await project.json("run")).toMatchObject({ code: "release.reorders" });
  });
});

describe("a repair", () => {
  const SALE = 'objects: { Sale: { key: id, fields: { id: { type: string, pattern: "^A-" }, sum: decimal } } }';

  test.for(["resume", "resubmit"])(
    "by %s is read as its file was, and names its file by the mended key",
    async (action) => {
      const project = new Project(
        flow('{ file: in/*.csv, object: Sale, format: { decimal: "," } }', '{ file: "out/{{ key }}.json" }', SALE),
        { "in/a.csv": "id;sum\nA17;1.234\n" },
      );
      await project.run();
      const [{ id }] = await project.messages();
      project.write("body.json", (await project.cli("messages", "show", id, "--body")).stdout.replace("A17", "A-17"));
      await project.json("messages", action, id, "--body", "body.json");
      await project.run();
      expect(JSON.parse(project.read("out/A-17.json"))).toEqual({ id: "A-17", sum: 1234 });
    },
  );
});

describe("nothing goes wrong in silence:", () => {
  test("a kept file is not taken again when it is touched, or was away", async () => {
    const project = new Project(flow("{ file: in/*.csv, done: keep }", OUT), { "in/a.csv": "n\n1\n" });
    await project.run();
    renameSync(project.path("in"), project.path("away"));
    await project.run();
    renameSync(project.path("away"), project.path("in"));
    utimesSync(project.path("in/a.csv"), 1e9, 1e9);
    expect(await project.run()).toMatchObject({ received: 0 });
    project.write("in/a.csv", "n\n2\n");
    expect(await project.run()).toMatchObject({ received: 1 });
  });

  test("a source that names a folder takes its files", async () => {
    const project = new Project(flow("{ file: in, verb: create }", OUT), { "in/a.csv": "n\n1\n" });
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 1 });
  });

  test("a folder's marker that vouched for no file does not vouch for the next", async () => {
    const project = new Project(flow("{ file: in/*.csv, ready: READY }", OUT), { "in/READY": "" });
    await project.run();
    project.write("in/a.csv", "n\n1\n");
    expect(await project.run()).toMatchObject({ received: 0 });
  });

  test.for([
    ["csv.above_header", "A1,x\nid,n\nA3,z\n"],
    ["csv.second_header", "id,n\nA1,x\n\ufeffid,n\nA2,y\n"],
  ])("%s", async ([code, content]) => {
    const objects = "objects: { Row: { fields: { id: string, n: string } } }";
    const project = new Project(flow("{ file: in/*.csv, object: Row }", OUT, objects), { "in/a.csv": content });
    expect(await project.run()).toMatchObject({ delivered: 0 });
    expect(await project.messages()).toMatchObject([{ code }]);
  });

  test.for([
    ["{ file: in/*.csv, key: id }", ""],
    ["{ file: in/*.csv }", '    steps: [{ filter: body.d = "a" }]'],
  ])("check refuses %s %s", async ([from, steps]) => {
    expect(await new Project(flow(from, OUT, steps)).cli("check")).toMatchObject({ code: 1 });
  });

  test("a request's own charset wins, and two long ids that are the same are equal", async () => {
    const from = "{ http: POST /in, format: { type: json, encoding: windows-1252 } }";
    const project = new Project(flow(from, OUT, "    steps: [{ filter: body.a === body.b }]"));
    const { url } = await project.serve();
    const body = '{"a":9007199254740993,"b":9007199254740993,"name":"Zoë"}';
    await post(`${url}/in`, body, { "content-type": "application/json; charset=utf-8" });
    await project.untilMessages(1, "--state", "delivered");
    expect(project.read("out.ndjson")).toBe(`${body}\n`);
  });

  test("a big input's bytes leave the disk with its last message", async () => {
    const rows = upTo(30_000).map((n) => `${n},${n === 7 ? "x" : 1},${"pad".repeat(20)}`);
    const objects = "objects: { Row: { fields: { qty: integer } } }\nretention: 1ms";
    const project = new Project(flow("{ file: in/*.csv, object: Row }", OUT, objects), {
      "in/a.csv": `n,qty,pad\n${rows.join("\n")}\n`,
    });
    await project.run();
    await project.run();
    expect(project.list(".crossdock/uploads")).toEqual([]);
    const [{ id }, ...others] = await project.messages();
    expect(others).toEqual([]);
    expect(await project.json("messages", "show", id)).toMatchObject({ body: { n: "7" }, headers: { line: 8 } });
  });
});
