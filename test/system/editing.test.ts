import { chmodSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Project, until, upTo } from "../support/cli.ts";
import { post } from "../support/http.ts";
import { withToken } from "../support/login.ts";

const YAML = `maps:
  tag: { fields: { n: body.n } }
flows:
  f: { from: { http: POST /in }, steps: [{ map: tag }], to: { file: out/all.ndjson, where: body.n > 0 } }
`;

async function start(project: Project) {
  const hub = await project.serve();
  const api = await withToken(project, hub);
  const [{ path, version }] = (await api.get("/project")).body.files;
  return { hub, api, edited: (from: string, to: string) => ({ path, base: version, text: YAML.replace(from, to) }) };
}

test("code that never ends is stopped, while the hub serves on", async () => {
  const project = new Project(YAML);
  const { hub, api, edited } = await start(project);
  const loop = { path: "functions.ts", base: null, text: "for (;;);\nexport const one = 1;\n" };
  let settled = false;
  const asked = Promise.all([
    api.post("/project/try", { changes: [edited("body.n", '"(() => { for (;;); })()"')], map: "tag", body: "{}" }),
    api.post("/project/deploy", { changes: [loop] }),
  ]).finally(() => (settled = true));
  await post(`${hub.url}/in`, { n: 1 });
  await until(() => project.records("out/all.ndjson")[0]);
  expect(settled).toBe(false);
  expect((await asked).map(({ body }) => body.code)).toEqual(["project.timeout", "project.timeout"]);
  expect(project.list("")).not.toContain("functions.ts");
});

test("a draft that the hub refuses after it was written is taken back", async () => {
  const project = new Project(YAML);
  const { hub, api, edited } = await start(project);
  await post(`${hub.url}/in`, { n: 0 });
  await until(async () => (await project.messages("--state", "suspended"))[0]);
  const refused = await api.post("/project/deploy", { changes: [edited("  f:", "  g:")] });
  expect(refused.body.code).toMatch(/^release\./);
  expect(project.read("crossdock.yaml")).toBe(YAML);
});

test("a read-only folder gets a clear error", async () => {
  const project = new Project(YAML, { "out/.keep": "" });
  // Root may write anywhere, unless it gives that up.
  if (process.getuid?.() === 0) project.wrapper = ["setpriv", "--bounding-set=-dac_override"];
  const { api, edited } = await start(project);
  chmodSync(project.path(""), 0o555);
  onTestFinished(() => chmodSync(project.path(""), 0o755));
  expect((await api.get("/project")).body.writable).toBe(false);
  const { body } = await api.post("/project/deploy", { changes: [edited("body.n", "body.m")] });
  expect(body).toMatchObject({ code: "project.read_only", detail: expect.stringContaining("crossdock.yaml") });
  expect(project.read("crossdock.yaml")).toBe(YAML);
});

test("checks run one at a time, and those that were given up are not run", async () => {
  const project = new Project(YAML);
  const { hub, api, edited } = await start(project);
  const { pid } = hub.child;
  const seen = new Set<string>();
  let most = 0;
  const watch = setInterval(() => {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    for (const child of children) seen.add(child);
    most = Math.max(most, children.length);
  }, 5);
  onTestFinished(() => clearInterval(watch));
  const giveUp = new AbortController();
  const request = { method: "POST", headers: api.headers, signal: giveUp.signal };
  const many = upTo(20).map(() => fetch(`${hub.admin}/api/project/check`, request));
  await until(() => most);
  giveUp.abort();
  await Promise.allSettled(many);
  const { body } = await api.post("/project/check", { changes: [edited("body.n", "nobody")] });
  expect(body.faults).toHaveLength(1);
  expect(most).toBe(1);
  expect(seen.size).toBeLessThan(5);
});
