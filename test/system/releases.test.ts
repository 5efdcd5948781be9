import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { flow, Project, stop, until } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";

const tagged = (tag: number) =>
  flow("{ http: POST /in }", "{ file: out.ndjson }", `    steps: [{ set: { tag: ${tag} } }]`);

test("after kill -9 at any moment of a deploy or a rollback, the hub runs the release that is listed", async () => {
  const project = new Project(tagged(0));
  let hub = await project.serve();
  const accepted: number[] = [];
  let next = 0;
  const send = async (n = next++) => {
    if ((await post(`${hub.url}/in`, { n })).status === 202) accepted.push(n);
  };
  const timed = async (command: string) => {
    const start = performance.now();
    await project.json(command);
    return performance.now() - start;
  };
  project.write("crossdock.yaml", tagged(100));
  const takes = { deploy: await timed("deploy"), rollback: await timed("rollback") };

  const ROUNDS = 16;
  for (let round = 1; round <= ROUNDS; round++) {
    const command = round % 2 ? "deploy" : "rollback";
    if (command === "deploy") project.write("crossdock.yaml", tagged(round));
    const order = project.start([command, "--json"]);
    const sending = (async () => {
      for (;;) await send();
    })().catch(() => {});
    await sleep(takes[command] * (0.4 + round / ROUNDS));
    await stop(hub, "SIGKILL");
    await sending;
    const answer = JSON.parse((await order.ended).stdout);
    const listed = await project.json("releases");
    if (answer.ok) expect(listed[0].release).toBe(answer.release);
    else expect(answer.code).toBe("order.unanswered");

    hub = await project.serve();
    const releases = await project.json("releases");
    expect(releases.map(({ release }: any) => release)).toEqual(
      releases.map((_: any, at: number) => releases.length - at),
    );
    if (command === "rollback") expect(releases).toEqual(listed);
    const { files } = await project.json("releases", String(releases[0].release));
    await send();
    const { tag } = await until(() => project.records("out.ndjson").find(({ n }) => n === next - 1));
    expect(files[0].text).toBe(tagged(tag));
    if (command === "deploy") expect(tag).toBe(round);
  }
  const delivered = project.records("out.ndjson").map(({ n }) => n);
  expect(new Set(delivered).size).toBe(delivered.length);
  expect(delivered.filter((n) => accepted.includes(n))).toEqual(accepted);
}, 180_000);

test("a change that would strand messages is refused by a serving hub, a stopped one and a start", async () => {
  const service = await Service.start(() => 422);
  const project = new Project(flow("{ http: POST /in }", `{ name: crm, http: POST ${service.url}/ }`));
  let hub = await project.serve();
  await post(`${hub.url}/in`, {});
  await project.untilMessages(1, "--state", "suspended");
  project.edit("name: crm", "name: erp");
  const refusal = { code: "release.strands", error: expect.stringMatching(/^crossdock.yaml:2:3: flow orders .*"crm"/) };
  expect(await project.json("deploy")).toMatchObject(refusal);
  await stop(hub);
  expect(await project.json("deploy")).toMatchObject(refusal);
  expect(await project.json("run")).toMatchObject(refusal);

  hub = await project.serve();
  expect(hub.output.stderr).toMatch(/release 1 runs.*release\.strands/);
  expect((await post(`${hub.url}/in`, {})).status).toBe(202);
  await project.untilMessages(2, "--state", "suspended", "--to", "crm");
  await project.json("messages", "terminate", "--all");
  expect(await project.json("deploy")).toMatchObject({ release: 2 });
});

test("a rollback brings back a WSDL that is gone from the folder", async () => {
  const generated = new Project(flow("{ soap: /orders, operation: Place, oneWay: true }", "{ file: out.ndjson }"));
  const wsdl = await (await fetch(`${(await generated.serve()).url}/orders?wsdl`)).text();
  const yaml = flow("{ soap: /orders, operation: Place, wsdl: orders.wsdl }", "{ file: out.ndjson }");
  const project = new Project(yaml, { "orders.wsdl": wsdl.replaceAll("urn:crossdock:orders", "urn:first") });
  await project.json("deploy");
  rmSync(project.path("orders.wsdl"));
  project.edit(", wsdl: orders.wsdl", "");
  await project.json("deploy");
  await project.json("rollback");
  expect(await (await fetch(`${(await project.serve()).url}/orders?wsdl`)).text()).toContain("urn:first");
});

test("an edit that only a serving hub can find fault with is no release, by deploy or at a start", async () => {
  const project = new Project(flow("{ soap: /orders, operation: Place, oneWay: true }", "{ file: out.ndjson }"));
  await stop(await project.serve());
  project.edit("oneWay: true", "wsdl: absent.wsdl");
  const hub = await project.serve();
  expect(hub.output.stderr).toMatch(/release 1 runs.*absent\.wsdl/);
  expect((await fetch(`${hub.url}/orders?wsdl`)).status).toBe(200);
  expect(await project.json("deploy")).toMatchObject({ faults: [{ line: 3, code: "wsdl.missing" }] });
  expect(await project.json("releases")).toHaveLength(1);
});

test("a rollback takes a secret that the folder has lost from the running hub, and says what a restart needs", async () => {
  const service = await Service.start();
  const project = new Project(
    flow("{ http: POST /in }", `{ name: crm, http: POST ${service.url}/, auth: { bearer: typed-1 } }`),
  );
  const hub = await project.serve();
  project.edit("POST /in", "POST /other");
  await project.json("deploy");
  project.edit(", auth: { bearer: typed-1 }", "");
  const { warnings } = await project.json("rollback");
  expect(warnings).toEqual([expect.stringContaining("SECRET_FLOWS_ORDERS_TO_CRM_AUTH_BEARER")]);
  await post(`${hub.url}/in`, {});
  expect((await until(() => service.calls[0])).headers.authorization).toBe("Bearer typed-1");
});

test("a deploy waits for the end of a run", async () => {
  let answer: (status: number) => void;
  const service = await Service.start(() => new Promise((resolve) => (answer = resolve)));
  const project = new Project(flow("{ file: in/*.json }", `{ http: POST ${service.url}/ }`), { "in/a.json": "{}" });
  const run = project.run();
  await until(() => service.calls[0]);
  project.edit("in/*", "inbox/*");
  const deploy = project.json("deploy");
  expect(await project.json("deploy", "--dry-run")).toMatchObject({ made: true, refusal: null });
  expect(await project.json("releases")).toHaveLength(1);
  answer!(200);
  expect(await run).toMatchObject({ exit: 0, delivered: 1 });
  expect(await deploy).toMatchObject({ release: 2, serving: false });
});
