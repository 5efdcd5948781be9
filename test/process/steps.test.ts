import { expect, test } from "vitest";
import { Decimal } from "../../src/message/decimal.ts";
import { awaited, instanceLedTo, outagesOf, readHistory } from "../../src/process/read.ts";
import { DOWN, HOUR, MINUTE, REFUSED } from "../alerts/site.ts";
import { Works } from "./works.ts";

const FULFIL = `
  await hub.call("reserve", order, { undo: "release" });
  const payment = await hub.waitFor("payments", { timeout: "3d" });
  await hub.call("charge", order, { undo: { flow: "refund", body: (answer) => ({ id: answer.from }) } });
  await hub.sleep("1h");
  await hub.call("ship", order);
  return payment.amount;`;
const BROKEN = { outcome: "failed", code: "http.500", error: "it answered 500" } as const;

test("an instance goes on through restarts, and repeats no call", async () => {
  const works = await Works.start(FULFIL);
  const { site } = works;
  await works.post("orders", "A");
  await site.restart(HOUR);
  const [instance] = await works.instances();
  expect(await awaited(site.store, instance)).toMatchObject([{ type: "wait", name: "payments", key: "A" }]);
  await works.post("payments", { id: "A", amount: 7 });
  await site.restart();
  await site.pass(59 * MINUTE);
  expect(await works.states()).toEqual(["A waiting"]);
  await site.pass(MINUTE);
  expect(works.calls).toEqual(["reserve A", "charge A", "ship A"]);
  expect(await works.result()).toBe(7);
  expect(await works.unfinished()).toEqual([]);
  expect(await site.store.instanceCounts()).toMatchObject([{ process: "p", state: "completed", count: 1 }]);

  const history = await works.history();
  expect(history.map(({ type }) => type).join(" ")).toBe(
    "started call answered wait received call answered undoable sleep woke call answered completed",
  );
  expect(await readHistory(site.store, instance.id, 3, 4)).toEqual(history.slice(3, 7));
  for (const entry of history)
    if ("message" in entry) expect((await instanceLedTo(site.host.hub.context, entry.message))?.id).toBe(instance.id);
});

test("a timeout or a refusal throws, and the undos run in reverse", async () => {
  const works = await Works.start(FULFIL);
  works.site.weather.ship = REFUSED;
  await works.post("orders", "A", "B");
  await works.post("payments", "B");
  await works.site.pass(2 * HOUR);
  await works.site.restart(72 * HOUR);
  await works.site.pass(1000);
  expect(works.calls).toEqual(["reserve A", "reserve B", "charge B", "refund charge", "release B", "release A"]);
  expect(await works.states()).toEqual(["A undone process.timeout", "B undone http.422"]);
});

test("calls that are under way when it throws are waited out, and undone in reverse order of their answers", async () => {
  const works = await Works.start(`await Promise.all([
    hub.call("reserve", order, { undo: "release" }), hub.call("charge", order, { undo: "refund" }), hub.call("ship", order)]);`);
  Object.assign(works.site.weather, { reserve: 5000, charge: 3000, ship: REFUSED });
  await works.post("orders", "A");
  await works.site.pass(MINUTE);
  expect(works.calls).toEqual(["charge A", "reserve A", "release A", "refund A"]);
});

test("a failed undo suspends, holds the undos before it, and can be retried", async () => {
  const works = await Works.start(`
    await hub.call("reserve", order, { undo: "release" });
    await hub.call("charge", order, { undo: "refund" });
    throw new Error("no stock");`);
  works.site.weather.refund = REFUSED;
  await works.post("orders", "A");
  expect(await works.instances()).toMatchObject([
    { state: "suspended", code: "process.undo_failed", failure: { code: "process.threw", error: "no stock (p.ts:6)" } },
  ]);
  await works.site.restart();
  works.site.weather.refund = undefined;
  await works.act({ action: "retry" });
  expect(works.calls).toEqual(["reserve A", "charge A", "refund A", "release A"]);
  expect(await works.states()).toEqual(["A undone process.threw"]);
});

test("while a system is down its calls wait visibly, one probes it, and they go on by themselves", async () => {
  const works = await Works.start(`await hub.call("ship", order);`);
  const { site, calls } = works;
  const answer = site.answer;
  const probes: string[] = [];
  site.answer = (_, { id }) => (probes.push(id), { failure: DOWN });
  await works.post("orders", ...Array.from({ length: 200 }, (_, at) => `K${at}`));
  await site.pass(10 * MINUTE);
  expect(probes.length).toBeLessThan(100);
  expect(await outagesOf(site.store, "p")).toMatchObject([{ flow: "ship", code: DOWN.code }]);
  expect(await awaited(site.store, (await works.instances())[199])).toMatchObject([{ trouble: { code: DOWN.code } }]);
  site.answer = answer;
  await site.pass(MINUTE);
  expect(new Set(calls).size).toBe(200);
  expect(calls).toHaveLength(200);
  expect(works.callIds).toEqual(expect.arrayContaining(probes));
  expect(await outagesOf(site.store, "p")).toEqual([]);
});

test("a call that keeps failing while others pass suspends its instance alone", async () => {
  const works = await Works.start(`await hub.call("ship", order);`);
  const answer = works.site.answer;
  works.site.answer = (name, call) =>
    (call.body as { id: string }).id === "A" ? { failure: BROKEN } : answer(name, call);
  await works.post("orders", "A", "B");
  await works.site.pass(5 * MINUTE);
  expect(await works.states()).toEqual(["A suspended http.500", "B completed"]);
  works.site.answer = answer;
  await works.act({ action: "retry" });
  expect(await works.states()).toEqual(["A completed", "B completed"]);
});

test("a call with once and an unknown outcome is in doubt, and is not repeated", async () => {
  const flows = `  pay: { steps: [{ invoke: { name: pay, http: "POST http://127.0.0.1/pay", once: true } }] }`;
  const works = await Works.start(`await hub.call("pay", order);`, { flows });
  works.site.weather.pay = { outcome: "unknown", code: "http.timeout", error: "no answer" };
  await works.post("orders", "A");
  works.site.weather.pay = undefined;
  await works.post("orders", "B");
  await works.site.pass(MINUTE);
  expect(await works.states()).toEqual(["A suspended delivery.in_doubt", "B completed"]);
  await works.act({ action: "retry" });
  expect(works.calls).toEqual(["pay B", "pay A"]);
});

test("time, randomness and the order of results are the same in a replay", async () => {
  const works = await Works.start(`
    const first = await Promise.race(["reserve", "charge"].map((flow) => hub.call(flow === "charge" ? "charge" : "reserve", order)));
    const any = await Promise.any([hub.call("ship", order), hub.sleep("10s").then(() => "slept")]);
    const all = await Promise.allSettled([hub.call("ship", order), hub.sleep("1s")]);
    const seen = [first.from, any, all.map(({ status }) => status), Date.now(), new Date().toISOString(), Math.random(), crypto.randomUUID()];
    await hub.call("release", seen);
    await hub.waitFor("payments");
    return seen;`);
  Object.assign(works.site.weather, { reserve: 2000, charge: 1000, ship: REFUSED });
  await works.post("orders", "A", "B");
  await works.site.pass(MINUTE);
  await works.site.restart(HOUR);
  await works.post("payments", "A", "B");
  const [a, b] = (await Promise.all([works.result(0), works.result(1)])) as unknown[][];
  const sent = (await works.history()).find((entry) => entry.type === "call" && entry.flow === "release");
  expect(sent).toMatchObject({ body: JSON.stringify(a) });
  expect(a.slice(0, 3)).toEqual(["charge", "slept", ["rejected", "fulfilled"]]);
  expect(a[4]).toMatch(/^2027-03-01T00:00:12/);
  expect(a[6]).toMatch(/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
  expect([a[5] === b[5], a[6] === b[6]]).toEqual([false, false]);
});

test("values arrive as they were, and a module's variables are each instance's own", async () => {
  const works = await Works.start("");
  works.site.project.write(
    "p.ts",
    `import { dec } from "crossdock";
    let count = 0;
    export default async (order, { call }) => {
      const { got } = await call("ship", { total: dec("12345678901234567890.10"), list: [null, "é\\t"], ...JSON.parse('{"__proto__":1}') });
      return [++count, got.total.plus(1), got.list instanceof Array && got.list, Object.keys(got)];
    };`,
  );
  await works.site.deploy("", "");
  await works.post("orders", "A", "B");
  expect(await works.result(1)).toEqual([
    1,
    new Decimal("12345678901234567891.10"),
    [null, "é\t"],
    ["total", "list", "__proto__"],
  ]);
});

test("publish and start happen once, and what nobody subscribes to is a suspended message", async () => {
  const flows = `  log: { from: { topic: shipped }, steps: [{ invoke: { name: log, http: "POST http://127.0.0.1/log" } }], to: { file: log.ndjson } }
  load: { from: { file: in/*.csv }, to: { file: out.csv } }`;
  const works = await Works.start(
    `await hub.publish("shipped", order);
    await hub.publish("billed", order);
    await hub.publish("nowhere", order, { unmatched: "filter" });
    await hub.start("load", { id: hub.id });
    await hub.waitFor("payments");`,
    { flows },
  );
  await works.post("orders", "A");
  await works.site.restart();
  await works.post("payments", "A");
  expect([works.calls, await works.states()]).toEqual([["log A"], ["A completed"]]);
  expect(await works.site.store.stateWithPrefix('["source","load"]', "trigger:")).toHaveLength(1);
  expect(await works.unfinished()).toEqual(["1 suspended route.none"]);
  await works.site.deploy("topic: shipped", "topic: billed");
  await works.site.give({ action: "resume", filter: { states: ["suspended"] } });
  await works.site.pass(1000);
  expect([works.calls, await works.unfinished()]).toEqual([["log A", "log A"], []]);
});

test("a child gives its result, throws if it was undone, and is undone with its parent", async () => {
  const line = `await hub.call("reserve", order, { undo: "release" });
    if (order.id === "bad") throw Object.assign(new Error("no stock"), { code: "stock.none" });
    if (order.id === "slow") await hub.sleep("9d");
    return order.id;`;
  const works = await Works.start(`return Promise.all(order.lines.map((id) => hub.child("line", { id })));`, {
    processes: { line },
  });
  await works.post("orders", { id: "A", lines: ["x", "y"] });
  expect(await works.result()).toEqual(["x", "y"]);
  await works.post("orders", { id: "B", lines: ["slow", "bad"] });
  expect(works.calls.slice(2)).toEqual(["reserve slow", "reserve bad", "release bad", "release slow"]);
  expect(await works.states()).toEqual(["A completed", "B undone stock.none"]);
  expect((await works.states("line")).slice(2)).toEqual(["- undone process.terminated", "- undone stock.none"]);
  expect(await works.unfinished()).toEqual([]);
});

test("terminate ends an instance, with its undos if asked, and its key goes to the next message", async () => {
  const works = await Works.start(FULFIL);
  await works.post("orders", "A", "B", "A");
  await works.act({ action: "terminate" });
  await works.act({ action: "terminate", undo: true }, 1);
  expect(await works.act({ action: "terminate" })).toEqual([]);
  expect(await works.act({ action: "retry" }, 2)).toEqual([]);
  expect(await works.states()).toEqual(["A terminated process.terminated", "B undone process.terminated", "A waiting"]);
  expect(works.calls).toEqual(["reserve A", "reserve B", "reserve A", "release B"]);
});

test("a paused process makes no call and lets no timer fire", async () => {
  const works = await Works.start(`await hub.sleep("1m"); await hub.call("ship", order);`);
  await works.post("orders", "A");
  await works.site.give({ action: "pause", flow: "process/p" });
  await works.post("orders", "B");
  await works.site.pass(5 * MINUTE);
  expect(await works.states()).toEqual(["A waiting"]);
  await works.site.give({ action: "unpause", flow: "process/p" });
  await works.site.pass(2 * MINUTE);
  expect(works.calls).toEqual(["ship A", "ship B"]);
});

test("a stop waits for a call that is under way, and records it", async () => {
  const works = await Works.start(`await hub.call("ship", order); await hub.call("charge", order);`);
  works.site.weather.ship = 2500;
  await works.post("orders", "A");
  await works.site.restart();
  await works.site.pass(MINUTE);
  expect(works.calls).toEqual(["ship A", "charge A"]);
});

test("a flow that fails when its system has answered suspends an instance that could not undo that", async () => {
  const flows = `  book: { steps: [{ invoke: { name: book, http: "POST http://127.0.0.1/book" } }, { set: { n: body.no.such } }] }`;
  const works = await Works.start(
    `await hub.call("book", order, { undo: order.id === "A" ? "release" : undefined });`,
    { flows },
  );
  await works.post("orders", "A", "B");
  expect(await works.states()).toMatchObject([
    expect.stringMatching(/^A suspended/),
    expect.stringMatching(/^B undone/),
  ]);
  await works.site.deploy("body.no.such", "'1'");
  await works.act({ action: "retry" });
  expect((await works.states())[0]).toBe("A completed");
  expect(works.callIds[2]).toBe(works.callIds[0]);
});

test("a child that waits for its key does not run once its parent is terminated, and holds up no undo", async () => {
  const line = `await hub.call("ship", order); await hub.waitFor("payments");`;
  const works = await Works.start(
    `await hub.call("reserve", order, { undo: "release" }); await hub.child("line", order, { key: "X" });`,
    { processes: { line } },
  );
  for (const id of ["A", "B", "C", "D"]) await works.post("orders", id);
  await works.act({ action: "terminate", undo: true }, 1);
  await works.act({ action: "terminate" }, 2);
  expect(works.calls.at(-1)).toBe("release B");
  await works.site.restart();
  await works.post("payments", "X");
  expect(works.calls.filter((call) => call.startsWith("ship"))).toEqual(["ship A", "ship D"]);
  const ended = "X terminated process.terminated";
  expect(await works.states("line")).toEqual(["X completed", ended, ended, "X waiting"]);
  expect(await works.unfinished()).toEqual([]);
});

test("a call may take as long as its flow's own steps allow", async () => {
  const works = await Works.start(`await hub.call("ship", order);`);
  works.site.weather.ship = MINUTE;
  await works.post("orders", "A");
  await works.site.pass(2 * MINUTE);
  expect([await works.states(), works.calls]).toEqual([["A completed"], ["ship A"]]);
});

test("structuredClone keeps decimals, dates, collections and cycles", async () => {
  const works = await Works.start(`
    const value = { prices: [dec("1.10")], at: new Date(5), by: new Map([["a", new Set([dec(2)])]]), ...JSON.parse('{"__proto__":1}') };
    value.self = value;
    const { prices, at, by, self } = structuredClone(value);
    prices.push(...by.get("a"));
    return [prices[0].plus(prices[1]).toFixed(2), value.prices.length, at.getTime(), self.self === self, Object.keys(self)];`);
  await works.post("orders", "A");
  expect(await works.result()).toEqual(["3.10", 1, 5, true, ["prices", "at", "by", "__proto__", "self"]]);
});

test("what is to be published once it is undone waits for the last undo, and is dropped if it completes", async () => {
  const flows = `  told: { from: { topic: told }, steps: [{ invoke: { name: told, http: "POST http://127.0.0.1/told" } }], to: { file: told.ndjson } }`;
  const works = await Works.start(
    `await hub.publish("told", order, { when: "undone" });
    await hub.call("reserve", order, { undo: "release" });
    if (order.id === "B") throw new Error("no");`,
    { flows },
  );
  works.site.weather.release = DOWN;
  await works.post("orders", "A", "B");
  expect(works.calls).toEqual(["reserve A", "reserve B"]);
  works.site.weather.release = undefined;
  await works.site.restart();
  await works.site.pass(MINUTE);
  expect(works.calls.slice(2)).toEqual(["release B", "told B"]);
});
