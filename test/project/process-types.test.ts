import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeEditorTypes } from "../../src/project/editor-types.ts";
import { typeCheck } from "../../src/project/type-check.ts";
import { load } from "./support.ts";

const YAML = `processes:
  fulfil: fulfil.ts
  other: { code: other.ts, settings: { days: "3" } }
  count: count.ts
objects:
  Order: { key: id, fields: { id: string, qty: integer, price: decimal } }
  Payment: { key: order, fields: { order: string, amount: decimal } }
  Hold: { fields: { hold: string } }
  Shipped: { fields: { id: string, paid: decimal } }
systems: { db: "sqlite:x.db" }
flows:
  orders: { from: { http: POST /orders }, to: { process: fulfil } }
  payments: { from: { http: POST /payments, object: Payment }, to: [{ topic: payments }, { process: other }] }
  notes: { from: { http: POST /notes }, to: { topic: notes } }
  reserve: { steps: [{ validate: Order }, { invoke: { http: "POST http://erp.example/r" } }, { validate: Hold }] }
  release: { to: { file: out/released.ndjson } }
  unhold: { steps: [{ validate: Hold }], to: { file: out/unheld.ndjson } }
  find: { steps: [{ filter: body.known }, { map: { fields: { name: '"Ann"' } } }] }
  shipped: { from: { topic: shipped, object: Shipped }, to: { file: out/shipped.ndjson } }
  load: { from: { system: db, query: "select * from t where d = :day" }, to: { file: out/l.ndjson } }
`;

const FILES = {
  "crossdock.yaml": YAML,
  "fulfil.ts": `import { defineProcess } from "crossdock";

export default defineProcess<Order>(async (order, hub) => {
  await hub.call("reserve", order, { undo: "release" });
  const payment = await hub.waitFor("payments", { key: order.id, timeout: "3d" });
  await hub.sleep("1h");
  await hub.publish("shipped", { id: order.id, paid: payment.amount });
});`,
  "count.ts": `import { defineProcess } from "crossdock";
export default defineProcess(async ({ n }: { n: number }, hub) => {
  if (n > 0) await hub.child("count", { n: n - 1 });
  return { done: true };
});`,
};

const other = (lines: string[]) => `import { defineProcess } from "crossdock";
export default defineProcess(async (order: Order, hub, settings: { days: number }) => {
${lines.join("\n")}
});`;

/** Each line of a process, and a part of what is said of it. */
const LINES = Object.entries({
  'await hub.call("reserve", { id: order.id });': "the value lacks qty, price",
  'await hub.call("reserve", { ...order, qty: "three" });': "'string' is not assignable",
  'await hub.call("reserve", order, { undo: "unhold" });': "flow unhold needs another body",
  'await hub.call("reserve", order, { undo: { flow: "unhold", body: (a) => a.hodl } });': 'Hold has no field "hodl"',
  'await hub.call("reserve", order, { undo: { flow: "unhold", body: () => ({}) } });': "the value lacks hold",
  'for (const name of ["reserv"] as const) await hub.call(name, order);': '"reserv"',
  '(await hub.call("find", order)).name;': "may be absent",
  'hub.call("reserve", order).hold;': 'a promise has no "hold"',
  '(await hub.waitFor("payments")).amout;': 'Payment has no field "amout"',
  'await hub.waitFor("paymnts");': 'nothing publishes to the topic "paymnts"; did you mean "payments"?',
  'await hub.waitFor("notes", { key: order.id });': "flow notes publishes to notes without one",
  'await hub.next({ timeout: "3 days" });': '"3 days" is not a duration',
  "await hub.sleep(1000);": "needs its unit",
  'hub.sleep("1h");': "nothing waits for this sleep",
  'await hub.publish("shipped", { id: 1 });': "the value lacks paid",
  'await hub.start("load", { dya: 1 });': "the value lacks day",
  '(await hub.child("count", { n: 1 })).don;': 'there is no field "don"',
  "setTimeout(() => {}, 1);": "a process cannot use setTimeout",
  'await fetch("https://example.com");': "a process cannot use fetch",
  '[1].forEach(async () => await hub.sleep("1h"));': "nothing waits for this forEach",
  'await hub.wait("notes");': 'hub has no "wait"',
  "process.env.MODE;": "a process cannot use process",
  "{ const fetch = () => 1; fetch(); }": "",
  'await hub.call("release"); await hub.call(`re${order.id}`, 1, { undo: order.id });': "",
  'await hub.call("reserve", order, { undo: { flow: "unhold", body: (hold) => hold } });': "",
  'await Promise.race([hub.waitFor("notes"), hub.sleep(new Date())]).catch((error) => error.code);': "",
});

test("check proves a process against the flows, topics and processes that it names", async () => {
  const project = await load({ ...FILES, "other.ts": other(LINES.map(([line]) => line)) });
  expect(project.release.processes.map(({ object }) => object)).toEqual(["Order", "Order", undefined]);
  const faults = await typeCheck(project);
  const said = (name: string, at?: number) =>
    faults.filter(({ file, line }) => file === name && line === (at ?? line)).map(({ message }) => message);
  for (const [at, [line, fault]] of LINES.entries())
    expect(said("other.ts", at + 3), line).toEqual(fault ? [expect.stringContaining(fault)] : []);
  expect(said("crossdock.yaml")).toEqual([
    expect.stringContaining("process other, settings: "),
    "flow payments, to process other: the value lacks id, qty, price, but the process takes Order",
  ]);
  expect([...said("fulfil.ts"), ...said("count.ts")]).toEqual([]);
});

test("an editor gets the same types", async () => {
  const project = await load({ ...FILES, "other.ts": other(['(await hub.waitFor("payments")).amout;']) });
  await writeEditorTypes(project);
  const tsc = [join(import.meta.dirname, "../../node_modules/typescript/bin/tsc"), "--pretty", "false"];
  let output = "";
  try {
    execFileSync(process.execPath, tsc, { cwd: project.release.root });
  } catch (error) {
    output = String((error as { stdout: Buffer }).stdout);
  }
  expect(output).toMatch(/^other\.ts\(3,\d+\): [^\n]*'amout'[^\n]*\n$/);
});
