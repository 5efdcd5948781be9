import { expect, test } from "vitest";
import { ndjson, Project, stop, until, upTo } from "../../support/cli.ts";
import { Service } from "../../support/http.ts";

const YAML = `
processes:
  p: { code: p.ts, computeTime: "\${TIME}" }
flows:
  orders: { from: { file: in/*.ndjson, key: body.id, settle: 0s }, to: { process: p } }
  echo: { steps: [{ invoke: { name: echo, http: "POST \${URL}/echo" } }] }
  done: { from: { topic: done }, to: { file: done.ndjson } }
`;

function projectOf(code: string, service: Service, ids: unknown[], time = "60s"): Project {
  const project = new Project(YAML, {
    "p.ts": `export default async ({ id }, hub) => { ${code}; await hub.publish("done", { id }); };`,
    "in/orders.ndjson": ndjson(ids.map((id) => ({ id }))),
  });
  project.env = { URL: service.url, TIME: time };
  return project;
}

test.for([
  ["process.memory", "for (const all = []; ; ) all.push(new Array(1e7).fill(0.5));", "60s"],
  ...(process.platform === "linux"
    ? [["process.memory", "for (const all = []; ; ) if (all.length < 12) all.push(Buffer.alloc(1e8, 1));", "60s"]]
    : []),
  ["process.endless", "for (;;) await null;", "2s"],
])("code that runs wild stops its instance alone: %s", async ([code, wild, time]) => {
  const service = await Service.start();
  const project = projectOf(
    `await hub.call("echo", { id }); if (id === "wild") ${wild}`,
    service,
    ["A", "wild", "B"],
    time,
  );
  expect(await project.run()).toMatchObject({ exit: 2 });
  expect(await project.json("processes", "list", "--state", "suspended")).toMatchObject([{ key: "wild", code }]);
  expect(
    project
      .records("done.ndjson")
      .map(({ id }) => id)
      .sort((a, b) => a.localeCompare(b)),
  ).toEqual(["A", "B"]);
  expect(service.calls).toHaveLength(3);
});

test("after kill -9 a call is repeated only with its key and body, and each instance ends once", async () => {
  const service = await Service.start();
  const code = `for (const step of [1, 2, 3]) await hub.call("echo", { id, step, luck: Math.random() })`;
  const project = projectOf(code, service, upTo(1000));
  for (const calls of [300, 1200, 2100]) {
    const started = project.start(["run"]);
    await until(() => service.calls.length >= calls);
    await stop(started, "SIGKILL");
  }
  expect(await project.run()).toMatchObject({ exit: 0 });
  expect(
    project
      .records("done.ndjson")
      .map(({ id }) => id)
      .sort((a, b) => a - b),
  ).toEqual(upTo(1000));
  expect(new Set(service.calls.map(({ headers }) => headers["idempotency-key"])).size).toBe(3000);
  expect(new Set(service.calls.map(({ text }) => text)).size).toBe(3000);
});
