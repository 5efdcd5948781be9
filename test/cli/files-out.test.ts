import { readFileSync, renameSync, rmSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { flow, ndjson, Project, until, upTo } from "../support/cli.ts";
import { post } from "../support/http.ts";

const to = (destination: string, files: Record<string, string> = {}) =>
  new Project(flow("{ file: in/*, key: body.id }", destination), files);
const unpacked = (project: Project, name: string) => gunzipSync(readFileSync(project.path(name))).toString();

describe("record files", () => {
  test("are appended to, with the header once, also when compressed", async () => {
    const project = to("[{ file: out/a.csv }, { file: out/a.csv.gz }, { file: out/a.ndjson }]", {
      "in/1.csv": "id,qty\nA,1\n",
      "out/a.ndjson": '{"id":"earlier"}\n',
    });
    await project.run();
    project.write("in/2.csv", "qty,id\n2,B\n");
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 3 });
    expect(project.read("out/a.csv")).toBe("id,qty\nA,1\nB,2\n");
    expect(unpacked(project, "out/a.csv.gz")).toBe("id,qty\nA,1\nB,2\n");
    expect(project.records("out/a.ndjson").map(({ id }) => id)).toEqual(["earlier", "A", "B"]);
  });

  test("follow the columns of a CSV file that is there, and finish its last line", async () => {
    const project = to("{ file: out/a.csv }", { "in/1.csv": "id,qty\nA,1\n", "out/a.csv": "qty,note,id\n9,x,Z" });
    await project.run();
    expect(project.read("out/a.csv")).toBe("qty,note,id\n9,x,Z\n1,,A\n");
  });

  test("do not drop a field for which the file has no column", async () => {
    const project = to("{ file: out/a.csv }", {
      "in/1.ndjson": ndjson([{ id: "A" }, { id: "B", extra: 1 }, { id: "C" }]),
    });
    expect(await project.run()).toMatchObject({ delivered: 2, suspended: 1 });
    expect((await project.messages("--key", "B"))[0].error).toContain("extra");
    expect(project.read("out/a.csv")).toBe("id\nA\nC\n");
  });

  test("begin afresh when a consumer takes the file away", async () => {
    const project = new Project(flow("{ http: POST /orders }", "{ file: out/a.csv }"));
    const { url } = await project.serve();
    const takeAway = [
      () => renameSync(project.path("out/a.csv"), project.path("taken.csv")),
      () => rmSync(project.path("out"), { recursive: true }),
      () => project.write("out/a.csv", ""),
      () => {},
    ];
    for (const [id, take] of takeAway.entries()) {
      await post(`${url}/orders`, { id });
      await project.untilMessages(id + 1, "--state", "delivered");
      expect(project.read("out/a.csv")).toBe(`id\n${id}\n`);
      take();
    }
    expect(project.read("taken.csv")).toBe("id\n0\n");
  });

  test("can be shared by two flows", async () => {
    const rows = (name: string) => upTo(30_000).map((n) => `${name},${n}`);
    const project = new Project(
      `flows:
  a: { from: { file: a/*.csv }, to: { file: out/all.csv } }
  b: { from: { file: b/*.csv }, to: { file: ./out/all.csv } }`,
      { "a/1.csv": `flow,n\n${rows("a").join("\n")}`, "b/1.csv": `flow,n\n${rows("b").join("\n")}` },
    );
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 60_000 });
    const lines = project.read("out/all.csv").trimEnd().split("\n");
    expect([lines[0], lines.length]).toEqual(["flow,n", 60_001]);
    for (const name of ["a", "b"]) expect(lines.filter((line) => line.startsWith(name))).toEqual(rows(name));
  });
});

describe("documents", () => {
  test("are one file for each message, and a name that is taken suspends", async () => {
    const project = to('{ file: "out/{{ key }}.json" }', { "in/1.csv": "id\nA\nB\nC\n", "out/B.json": "theirs" });
    expect(await project.run()).toMatchObject({ exit: 2, delivered: 2, suspended: 1 });
    expect(project.list("out")).toEqual(["A.json", "B.json", "C.json"]);
    expect(project.read("out/B.json")).toBe("theirs");
    expect(await project.messages("--code", "file.name_taken")).toMatchObject([{ key: "B" }]);
    rmSync(project.path("out/B.json"));
    await project.cli("messages", "resume", "--all");
    await project.run();
    expect(JSON.parse(project.read("out/B.json"))).toEqual({ id: "B" });
  });

  test("overwrite leaves the last of a key", async () => {
    const project = to('{ file: "out/{{ key }}.json.gz", overwrite: true }', { "in/1.csv": "id,n\nA,1\nA,2\nA,3\n" });
    expect(await project.run()).toMatchObject({ exit: 0, delivered: 3 });
    expect(project.list("out")).toEqual(["A.json.gz"]);
    expect(JSON.parse(unpacked(project, "out/A.json.gz"))).toEqual({ id: "A", n: "3" });
  });

  test("a value stays one part of the path", async () => {
    const keys = ["../x", "..", "/abs", "a/b", "a\\b", ".hidden", "a%2Fb"];
    const project = to('{ file: "out/{{ key }}/doc.json" }', {
      "in/1.ndjson": ndjson([...keys, ""].map((id) => ({ id }))),
    });
    expect(await project.run()).toMatchObject({ delivered: keys.length, suspended: 1 });
    expect(project.list(".")).toEqual([".crossdock", "crossdock.yaml", "in", "out"]);
    const written = project.list("out").map((name): string => JSON.parse(project.read(`out/${name}/doc.json`)).id);
    expect(written.toSorted()).toEqual(keys.toSorted());
  });
});

test("per: batch writes one whole file for each input", async () => {
  const destinations = ["csv", "json", "xml", "json.gz"].map(
    (type) => `{ file: "out/{{ headers.stem }}.${type}", per: batch }`,
  );
  const project = to(`[${destinations.join(", ")}]`, {
    "in/a.csv": "id\nA\nB\n",
    "in/b.csv": `id\n${upTo(50_000)
      .map((n) => `n${n}`)
      .join("\n")}`,
  });
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 4 * 50_002 });
  expect(project.list("out")).toEqual(
    ["a", "b"].flatMap((stem) => ["csv", "json", "json.gz", "xml"].map((type) => `${stem}.${type}`)),
  );
  expect(project.read("out/a.csv")).toBe("id\nA\nB\n");
  expect(JSON.parse(project.read("out/a.json"))).toEqual([{ id: "A" }, { id: "B" }]);
  expect(JSON.parse(unpacked(project, "out/b.json.gz"))).toHaveLength(50_000);
  const { stdout } = await project.cli("read", "out/a.xml", "--records", "/records/*");
  expect(stdout).toBe(ndjson([{ id: "A" }, { id: "B" }]));
});

test("messages wait while their folder cannot be written, and then go on by themselves", async () => {
  const project = to('[{ file: out/a.ndjson }, { file: "out/{{ key }}.json" }, { file: out/b.json, per: batch }]', {
    "in/1.csv": "id\nA\nB\n",
    out: "a file where the folder should be",
  });
  expect(await project.run("--wait", "100ms")).toMatchObject({ exit: 2, delivered: 0, suspended: 0, waiting: 2 });
  expect((await project.messages())[0]).toMatchObject({ state: "waiting", code: "file.unwritable" });
  await project.serve();
  rmSync(project.path("out"));
  await project.untilMessages(2, "--state", "delivered");
  await until(() => project.list("out").join() === "A.json,B.json,a.ndjson,b.json");
  expect(project.records("out/a.ndjson")).toEqual([{ id: "A" }, { id: "B" }]);
});
