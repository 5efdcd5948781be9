import { expect, test } from "vitest";
import { DOWN, HOUR, MINUTE } from "../alerts/site.ts";
import { Works } from "./works.ts";

const PAID = `return (await hub.waitFor("payments", { timeout: "1m" })).n;`;

test("a signal that is early waits, and one that comes twice or for no instance is suspended", async () => {
  const works = await Works.start(PAID);
  await works.post("payments", { id: "A", n: 1 }, { id: "A", n: 2 }, { id: "Z", n: 3 });
  expect(await works.unfinished()).toEqual(["3 waiting process.early"]);
  await works.site.restart();
  await works.post("orders", "A");
  expect(await works.result()).toBe(1);
  await works.site.pass(HOUR);
  expect(await works.unfinished()).toEqual(["2 suspended process.unclaimed"]);

  await works.post("orders", "Z");
  expect(await works.result(1)).toBe(3);
  await works.site.give({ action: "resume", filter: { states: ["suspended"] } });
  await works.site.pass(1000);
  expect(await works.unfinished()).toEqual(["1 waiting process.early"]);
  await works.site.give({ action: "terminate", filter: { states: ["waiting"] } });
  await works.post("orders", "A");
  await works.site.pass(MINUTE);
  expect(await works.states()).toEqual(["A completed", "Z completed", "A undone process.timeout"]);
  expect(await works.unfinished()).toEqual([]);
});

test("a signal waits for as long as an instance has its key", async () => {
  const works = await Works.start(`await hub.sleep("10m"); ${PAID}`, {
    options: "unclaimedAfter: 1m, unclaimed: filter",
  });
  await works.post("orders", "A");
  await works.post("payments", { id: "A", n: 1 }, "Z");
  await works.site.pass(5 * MINUTE);
  expect(await works.unfinished()).toEqual(["1 waiting process.early"]);
  await works.site.pass(5 * MINUTE);
  expect(await works.result()).toBe(1);
});

test("a signal that another process takes is not unclaimed", async () => {
  const flows = "  others: { from: { http: POST /others, key: body.id }, to: { process: q } }";
  const works = await Works.start(PAID, { flows, processes: { q: PAID }, options: "unclaimedAfter: 1m" });
  await works.post("others", "A");
  await works.post("payments", "A");
  await works.site.pass(2 * MINUTE);
  expect([await works.states("q"), await works.unfinished()]).toEqual([["A completed"], []]);
});

test("each signal goes to one wait, the oldest", async () => {
  const works = await Works.start(`return (await hub.waitFor("payments", { key: "all" })).n;`);
  for (const id of ["A", "B", "C"]) await works.post("orders", id);
  await works.site.restart();
  await works.post("payments", { id: "all", n: 1 }, { id: "all", n: 2 });
  expect(await works.states()).toEqual(["A completed", "B completed", "C waiting"]);
  expect([await works.result(0), await works.result(1)]).toEqual([1, 2]);
});

test("a signal that was accepted in time beats the timeout, however long it is on its way", async () => {
  const flows = `  slow:
    from: { http: POST /slow, key: body.id }
    steps: [{ invoke: { name: bank, http: "POST http://127.0.0.1/bank", into: bank } }]
    to: { topic: payments }`;
  const works = await Works.start(PAID, { flows });
  works.site.weather.bank = DOWN;
  await works.post("orders", "A", "B");
  await works.post("slow", { id: "A", n: 1 });
  await works.site.restart(HOUR);
  await works.site.pass(2 * MINUTE);
  expect(await works.states()).toEqual(["A waiting", "B waiting"]);
  expect(works.site.log.at(-1)!.message).toContain("holds its timeouts back until flow slow");
  works.site.weather.bank = undefined;
  await works.site.pass(MINUTE);
  expect(await works.states()).toEqual(["A completed", "B undone process.timeout"]);
});

test("what came after a deadline does not hold it back", async () => {
  const works = await Works.start(PAID);
  await works.post("orders", "A");
  await works.site.give({ action: "pause", flow: "payments" });
  await works.site.give({ action: "pause", flow: "process/p" });
  await works.site.pass(2 * MINUTE);
  await works.post("payments", "Z");
  await works.site.give({ action: "unpause", flow: "process/p" });
  await works.site.pass(1000);
  expect(await works.states()).toEqual(["A undone process.timeout"]);
});

test.for([
  'hub.waitFor("payments")',
  'hub.waitFor("payments").then((payment) => payment).catch(() => 0).finally(() => {})',
  'Promise.all([hub.waitFor("payments")])',
  '(async () => await hub.waitFor("payments"))()',
])("the loser of a race takes no signal: %s", async (loser) => {
  const works = await Works.start(
    `await Promise.race([${loser}, hub.sleep("1s")]); await hub.waitFor("cancels"); ${PAID}`,
  );
  await works.post("orders", "A");
  await works.site.pass(1000);
  // Where it cannot be seen that nothing waits, the newer wait comes first.
  const flows = loser.startsWith("(async") ? ["cancels", "payments"] : ["payments", "cancels"];
  for (const flow of flows) await works.post(flow, { id: "A", n: 1 });
  expect(await works.result()).toBe(1);
});

test("of two early signals a race takes only the older, and its loser can be awaited again", async () => {
  const works = await Works.start(`
    const paid = hub.waitFor("payments");
    const first = await Promise.race([paid, hub.waitFor("cancels")]);
    await hub.sleep("1m");
    return [first.n, (await paid).n];`);
  await works.post("cancels", { id: "A", n: 1 });
  await works.post("payments", { id: "A", n: 2 });
  await works.post("orders", "A");
  expect(await works.unfinished()).toEqual(["1 waiting process.early"]);
  await works.site.restart(MINUTE);
  await works.site.pass(1000);
  expect(await works.result()).toEqual([1, 2]);
});

test("the messages of a key join its instance in order, and those left over start the next", async () => {
  const works = await Works.start(`
    const seen = [order.n];
    try { while (seen.length < 300) seen.push((await hub.next({ timeout: "1m" })).n); } catch {}
    return seen;`);
  const numbers = Array.from({ length: 700 }, (_, n) => n);
  await works.post("orders", ...numbers.slice(0, 650).map((n) => ({ id: "A", n })));
  await works.site.restart();
  await works.post("orders", ...numbers.slice(650).map((n) => ({ id: "A", n })));
  await works.site.pass(MINUTE);
  expect([await works.result(0), await works.result(1), await works.result(2)].flat()).toEqual(numbers);
  expect(await works.unfinished()).toEqual([]);
});

test("without next, the instances of a key run one after another", async () => {
  const works = await Works.start(`await hub.call("ship", { id: order.n }); await hub.sleep("10s");`);
  await works.post("orders", ...[1, 2, 3].map((n) => ({ id: "A", n })));
  expect([works.calls, await works.unfinished()]).toEqual([["ship 1"], ["2 waiting process.queued"]]);
  await works.site.pass(MINUTE);
  expect(works.calls).toEqual(["ship 1", "ship 2", "ship 3"]);
});

test("a message of a topic that no flow or process takes has no route, and holds its key", async () => {
  const works = await Works.start(PAID);
  await works.post("cancels", "A", "A", "B");
  expect(await works.unfinished()).toEqual(["2 suspended route.none", "1 waiting order.held"]);
});

test("instances whose histories are too large for one turn get their signals in the next", async () => {
  const works = await Works.start(`await hub.publish("big", "x".repeat(9e6), { unmatched: "filter" }); ${PAID}`);
  await works.post("orders", "A", "B", "C");
  await works.site.restart();
  await works.post("payments", "A", "B", "C");
  expect(await works.states()).toEqual(["A completed", "B completed", "C completed"]);
  expect(await works.site.store.agenda("p")).toEqual({ lanes: [] });
});

test("a signal that is resubmitted is a signal still, and starts no instance", async () => {
  const works = await Works.start(PAID);
  await works.post("payments", "Z");
  await works.site.pass(HOUR);
  await works.site.give({ action: "resubmit", filter: { states: ["suspended"] } });
  await works.site.pass(1000);
  expect(await works.states()).toEqual([]);
  expect(await works.unfinished()).toContain("1 waiting process.early");
});
