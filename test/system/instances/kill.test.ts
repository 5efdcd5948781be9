import { expect, test } from "vitest";
import { groupBy } from "../../../src/message/group.ts";
import { json } from "../../support/api.ts";
import { Project, stop, until, upTo } from "../../support/cli.ts";
import { post, Service } from "../../support/http.ts";

const COUNT = 300;
const KILLS = 8;
// Three for each order, and three undos for every other one.
const CALLS = 4.5 * COUNT;
const BETWEEN_KILLS = CALLS / (KILLS + 1);

const YAML = `
processes: { fulfil: fulfil.ts }
flows:
  orders: { from: { http: POST /orders, key: body.id }, to: { process: fulfil } }
  payments: { from: { http: POST /payments, key: body.id }, to: { topic: payments } }
  act: { steps: [{ invoke: { http: "POST \${ERP}/do", concurrency: 8 } }] }
  undo: { steps: [{ invoke: { http: "POST \${ERP}/undo", concurrency: 8 } }] }
  shipped: { from: { topic: shipped }, to: { file: shipped.ndjson } }
`;

// Each call names the answers that it has had, so the service can tell which of them were recorded.
const FULFIL = `import { defineProcess } from "crossdock";

export default defineProcess(async ({ id }, hub) => {
  const answers: number[] = [];
  for (const step of ["reserve", "charge", "ship"]) {
    answers.push(await hub.call("act", { id, step, answers, chance: Math.random() }, { undo: "undo" }));
    if (step === "reserve") await hub.waitFor("payments");
  }
  if (id % 2 === 1) throw new Error("it was lost on the way");
  await hub.publish("shipped", { id });
});
`;

test("across kill -9, no recorded call is repeated, and every undo runs, in reverse order", async () => {
  // Later calls hang, so that each kill comes in the middle of some.
  let answering = BETWEEN_KILLS;
  const erp: Service = await Service.start(() => (erp.calls.length > answering ? "hang" : json(erp.calls.length - 1)));
  const project = new Project(YAML, { "fulfil.ts": FULFIL });
  project.env = { ERP: erp.url };
  let hub = await project.serve();
  const all = upTo(COUNT).map((id) => ({ id }));
  // Half of the payments come before their orders.
  for (const [path, body] of [
    ["payments", all.slice(COUNT / 2)],
    ["orders", all],
    ["payments", all.slice(0, COUNT / 2)],
  ] as const)
    expect((await post(`${hub.url}/${path}`, body)).status).toBe(202);

  for (const kill of upTo(KILLS)) {
    await until(() => erp.calls.length > answering);
    await stop(hub, "SIGKILL");
    answering = kill < KILLS ? answering + BETWEEN_KILLS : Infinity;
    if (kill < KILLS) hub = await project.serve();
  }
  expect(await project.run()).toMatchObject({ exit: 0 });

  expect(erp.calls.length).toBeGreaterThan(CALLS);
  const byOrder = groupBy(
    erp.calls.map((call, place) => ({ ...call, place })),
    ({ body }) => body.id,
  );
  for (const { id } of all) {
    const calls = byOrder.get(id)!;
    const steps = calls.map(({ url, body }) => `${url} ${body.step}`).filter((step, at, all) => step !== all[at - 1]);
    const undos = id % 2 === 1 ? ["/undo ship", "/undo charge", "/undo reserve"] : [];
    expect(steps).toEqual(["/do reserve", "/do charge", "/do ship", ...undos]);
    const attempts = [...groupBy(calls, ({ url, body }) => `${url} ${body.step}`).values()];
    for (const same of attempts)
      expect(new Set(same.map(({ headers, text }) => `${String(headers["idempotency-key"])} ${text}`)).size).toBe(1);
    expect(attempts[2][0].body.answers).toEqual(attempts.slice(0, 2).map((same) => same.at(-1)!.place));
  }
  const shipped = project.records("shipped.ndjson").sort((a, b) => a.id - b.id);
  expect(shipped).toEqual(all.filter(({ id }) => id % 2 === 0));
  const states = groupBy<any, string>(await project.json("processes", "list"), ({ state }) => state);
  expect(Array.from(states, ([state, { length }]) => `${length} ${state}`).sort()).toEqual([
    "150 completed",
    "150 undone",
  ]);
});
