import { chmodSync, existsSync, statSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { Project, until } from "../support/cli.ts";
import { post } from "../support/http.ts";
import { withToken } from "../support/login.ts";

const YAML = `\ufeffinclude: [more/*.yaml]
systems: { erp: { url: "postgres://app:canary@db.invalid/erp", connections: 2 } }
maps:
  tag: { from: N, fields: { n: body.n, tag: { value: first } } }
objects: { N: { fields: { n: decimal } } }
flows:
  f: { from: { http: POST /in }, steps: [{ map: tag }], to: { file: out.ndjson } }
`;

async function start() {
  const project = new Project(YAML, { ".env": "TOKEN=canary-env\n", "in/data.csv": "a\n1\n", "keys/hub.json": "{}" });
  const hub = await project.serve();
  const api = await withToken(project, hub);
  const folder = (await api.get("/project")).body;
  const [{ path, version, text }] = folder.files;
  const edited = (from: string, to: string) => ({ path, base: version, text: text.replace(from, to) });
  return { project, hub, api, folder, edited };
}

test("a draft is checked, tried and deployed, and one that is refused changes nothing", async () => {
  const { project, hub, api, folder, edited } = await start();
  expect(folder).toMatchObject({ files: [{ path: "crossdock.yaml" }], release: 1, differences: [], writable: true });
  expect(JSON.stringify(folder)).not.toContain("canary");

  const wrong = edited("connections: 2", "connections: many");
  const [checked, tried] = await Promise.all([
    api.post("/project/check", { changes: [wrong] }),
    api.post("/project/try", { changes: [edited("first", "007")], map: "tag", body: '{"n":1.10}' }),
  ]);
  // The column is that of the masked text.
  expect(checked.body.faults).toMatchObject([{ line: 2, column: wrong.text.split("\n")[1].indexOf("many") + 1 }]);
  expect(tried.body.body.replace(/\s/g, "")).toBe('{"n":1.10,"tag":"007"}');

  const mistyped = await api.post("/project/deploy", { changes: [edited("body.n", "nobody.n")] });
  expect(mistyped).toMatchObject({ status: 422, body: { faults: [{ line: 4 }] } });
  expect(project.read("crossdock.yaml")).toBe(YAML);

  chmodSync(project.path("crossdock.yaml"), 0o640);
  const changes = [edited("first", "second"), { path: "more/a.yaml", base: null, text: "retention: 1d\n" }];
  expect((await api.post("/project/deploy", { changes, folder: folder.version })).body).toMatchObject({ release: 2 });
  expect(project.read("crossdock.yaml")).toBe(YAML.replace("first", "second"));
  expect(statSync(project.path("crossdock.yaml")).mode & 0o777).toBe(0o640);
  await post(`${hub.url}/in`, { n: 1 });
  expect(await until(() => project.records("out.ndjson")[0])).toEqual({ n: 1, tag: "second" });

  const late = await api.post("/project/deploy", { changes: [edited("first", "third")] });
  expect(late).toMatchObject({ status: 409, body: { code: "project.conflict" } });
  expect(project.read("crossdock.yaml")).toContain("second");
  const { text } = await api.get("/audit");
  for (const action of ["read", "try", "save", "refused"]) expect(text).toContain(`project.${action}`);
});

test("nothing but the project's own files can be written", async () => {
  const { project, api } = await start();
  const elsewhere = new Project();
  symlinkSync(elsewhere.path(""), project.path("more"));
  const refusal = async (path: string) =>
    (await api.post("/project/check", { changes: [{ path, base: null, text: "{}" }] })).body;
  for (const path of [".env", ".crossdock/a.yaml", "../a.yaml", "more/a.yaml", "in/data.csv", "keys/hub.json"])
    expect(await refusal(path), path).toMatchObject({ code: "project.not_editable" });
  const unused = await api.post("/project/deploy", { changes: [{ path: "in/new.csv", base: null, text: "a\n" }] });
  expect(unused.body.faults).toMatchObject([{ code: "project.unused" }]);
  expect(existsSync(project.path("in/new.csv"))).toBe(false);
});
