import { compileFunction } from "node:vm";
import { expect, test } from "vitest";
import { loadProgram } from "../../src/engine/program.ts";
import * as crossdock from "../../src/index.ts";
import { loadProject } from "../../src/project/load.ts";
import { brief, faultsOf, load, order, ORDERS } from "./support.ts";

const FLOWS = `${ORDERS}flows:
  orders: { from: { http: POST /orders }, to: { process: fulfil } }
  payments: { from: { http: POST /payments, key: body.order }, to: { topic: payments } }
  nightly: { from: { file: in/*.csv }, to: { file: out/all.ndjson } }
  reserve: { to: { file: out/reserved.ndjson } }
  release: { to: { file: out/released.ndjson } }
  ship-dhl: { to: { file: out/dhl.ndjson } }
  unused: { to: { file: out/unused.ndjson } }
`;

const project = (code: string, process = "fulfil.ts", more = {}) => ({
  "crossdock.yaml": `processes:\n  fulfil: ${process}\n${FLOWS}`,
  "fulfil.ts": `import { defineProcess } from "crossdock";\n${code}`,
  ...more,
});
const body = (lines: string) => `export default defineProcess(async (order, hub) => {\n${lines}\n});`;

test("finds what the code uses, also where a name is passed around or put together", async () => {
  const { release } = await load(
    project(
      `import { wait } from "./steps.ts";
export default defineProcess(async (order, h) => {
  await h.call("reserve", order, { undo: { flow: "release", body: (answer) => answer } });
  await h.call(\`ship-\${order.carrier}\`, order);
  await wait(h, "payments");
  await h.publish(order.big ? "big" : "small", { note: "unused" });
  await h.start("nightly");
  await h.child("fulfil");
  order.timer.start("lap");
});`,
      undefined,
      { "steps.ts": "export const wait = (to, topic) => to.waitFor(topic);" },
    ),
  );
  expect(release.processes[0].uses).toEqual({
    call: ["release", "reserve", "ship-dhl"],
    waitFor: ["payments"],
    publish: ["big", "small"],
    start: ["nightly"],
    child: ["fulfil"],
  });
  expect(release.flows.at(-1)).toMatchObject({
    name: "process/fulfil",
    cyclic: true,
    source: { kind: "process", options: { topics: ["payments"] } },
  });
});

test("follows constants, and is not guessed to wait for what it publishes", async () => {
  const usesOf = async (lines: string) => (await load(project(lines))).release.processes[0].uses;
  const named = `const PAID = "payments", TOPICS = { done: "done" }, OPTIONS = { undo: "release" };
${body('await hub.call("reserve", "unused", OPTIONS); await hub.waitFor(PAID); await hub.publish(TOPICS.done, PAID);')}`;
  expect(await usesOf(named)).toMatchObject({ call: ["release", "reserve"], waitFor: ["payments"], publish: ["done"] });
  const changed = body(
    'let topic = "done"; await hub.publish("done", 1); topic = "payments"; await hub.waitFor(topic);',
  );
  expect((await usesOf(changed)).waitFor).toEqual(["payments"]);
});

test("a name in the settings is known exactly, so other text is not taken for one", async () => {
  const code = `export default defineProcess(async (order, hub, { flows, topic }) => {
  await hub.call(flows.first, "unused", { undo: flows.absent });
  await hub.waitFor(topic);
});`;
  const settings = "{ flows: { first: reserve, other: release }, topic: payments }";
  const { release } = await load(project(code, `{ code: fulfil.ts, settings: ${settings} }`));
  expect(release.processes[0].uses).toMatchObject({ call: ["reserve"], waitFor: ["payments"] });
});

test("bundles its packages and settings, and compiles again from the snapshot alone", async () => {
  const { release, snapshot } = await load(
    project(
      `import twice from "twice";\nexport default defineProcess(async (n, hub, { more }) => twice(n) + more);`,
      "{ code: fulfil.ts, settings: { more: 1 } }",
      {
        "node_modules/twice/index.js": 'module.exports = require("./twice.js");',
        "node_modules/twice/twice.js": "module.exports = (n) => n * 2;",
      },
    ),
  );
  expect([...snapshot.keys()]).toEqual(["crossdock.yaml", "fulfil.ts"]);
  const edits = new Map([["fulfil.ts", Buffer.from("export default async () => 0;")]]);
  const other = await loadProject(release.root, { snapshot, edits });
  const results = [release, other.release].map(async ({ processes: [{ code, settings }] }) => {
    const module = { exports: { default: (...given: unknown[]) => given } };
    compileFunction(code, ["module", "require"])(module, () => crossdock);
    return module.exports.default(20, {}, JSON.parse(settings));
  });
  expect(await Promise.all(results)).toEqual([41, 0]);
});

test("the inbox types and keys what starts an instance", async () => {
  const { release } = await load(project(body(""), "{ code: fulfil.ts, object: Order, key: body.customer }"));
  const inbox = loadProgram(release).flows["process/fulfil"];
  const start = { id: "m", headers: {}, key: "sender's", body: order() };
  inbox.admit(start);
  expect([start.key, start.body.qty]).toEqual(["Ann", 3]);
});

test.each([
  [project(body('await hub.call("reserv");')), '3: unknown flow "reserv"; did you mean "reserve"?'],
  [
    project(body('await hub.call("reserve", 1, { undo: "relase" });')),
    '3: unknown flow "relase"; did you mean "release"?',
  ],
  [project(body('await hub.child("fulfill");')), '3: unknown process "fulfill"; did you mean "fulfil"?'],
  [
    project(body('await hub.start("reserve");')),
    "3: flow reserve has no source that the hub reads, so it has no runs to trigger",
  ],
  [project(`import "node:fs";\n${body("")}`), `2: a process cannot use Node's module "node:fs"`],
  [project(body('await hub.call("fulfil");')), "3: fulfil is a process, and no flow"],
  [project(body('await hub.child("reserve");')), "3: reserve is a flow, and no process"],
  [project(body('await hub.call("process/fulfil");')), expect.stringContaining('3: unknown flow "process/fulfil"')],
  [project("export const fulfil = 1;"), "2: fulfil.ts has no default export that can be used"],
  [project("", "fullfil.ts"), "2: there is no file fullfil.ts"],
  [project(body(""), "{ code: fulfil.ts, objekt: Order }"), '2: unknown key "objekt"; did you mean "object"?'],
])("reports a fault in its place: %#", async (files, fault) => {
  expect(brief(await faultsOf(files))).toEqual([fault]);
});

test("what is sensitive before a process is so in it, and in the flows that it calls", async () => {
  const files = project(body('await hub.call("reserve", order);'));
  files["crossdock.yaml"] = files["crossdock.yaml"].replace(
    "customer: string",
    "customer: { type: string, sensitive: true }",
  );
  const { flows } = (await load(files)).release;
  for (const name of ["process/fulfil", "reserve"])
    expect(flows.find((flow) => flow.name === name)!.sensitive?.names).toEqual(["customer"]);
});
