import { expect, test } from "vitest";
import { versionsOf } from "../../src/process/versions.ts";
import { HOUR, REFUSED } from "../alerts/site.ts";
import { Works } from "./works.ts";

const FAULTS = {
  "process.endless": "for (;;);",
  "process.endless ": "for (;;) await null;",
  "process.unhandled":
    'void (async () => { await hub.sleep("1ms"); throw new Error("stray"); })(); await hub.sleep("1h");',
  "process.unhandled ": 'void hub.call("ship", order); return;',
  "process.stuck": "await new Promise(() => {});",
  "process.forbidden": "try { setTimeout(() => {}, 1); } catch {}",
  "process.bad_step": 'await hub.sleep("soon");',
  "value.nan": 'await hub.call("charge", { total: NaN });',
  "process.unknown_flow": "await hub.call(order.id);",
  "process.unknown_topic": "await hub.waitFor(order.id);",
  "process.too_wide": 'await Promise.all(Array.from({ length: 10001 }, () => hub.call("charge")));',
};

test("code that goes wrong stops its instance alone, and undoes nothing", async () => {
  const cases = Object.values(FAULTS).map((code, at) => `if (order.id === "${at}") { ${code} }`);
  const works = await Works.start(`await hub.call("reserve", order, { undo: "release" });\n${cases.join("\n")}`, {
    options: "computeTime: 700ms",
  });
  works.site.weather.ship = REFUSED;
  await works.post("orders", "A", ...cases.map((_, at) => `${at}`), "Z");
  expect(await works.states()).toEqual([
    "A completed",
    ...Object.keys(FAULTS).map((code, at) => `${at} suspended ${code.trim()}`),
    "Z completed",
  ]);
  expect((await works.instances())[6].problem!.error).toBe(
    "a process cannot use setTimeout, which a replay could not repeat (p.ts:9)",
  );
  expect(works.calls.filter((call) => !call.startsWith("reserve"))).toEqual([]);
});

test("a step's failure may be looked at later", async () => {
  const works = await Works.start(`
    const shipped = (async () => await hub.call("ship", order))();
    await hub.sleep("100ms");
    return shipped.catch((error) => [error instanceof Error, error.code]);`);
  works.site.weather.ship = REFUSED;
  await works.post("orders", "A");
  expect(await works.result()).toEqual([true, "http.422"]);
});

test("a replay that diverges is suspended, and names both steps", async () => {
  const works = await Works.start(`
    globalThis.starts = (globalThis.starts ?? 0) + 1;
    await (globalThis.starts === 1 ? hub.call("reserve", order) : hub.call("charge", order));
    await hub.waitFor("payments");`);
  await works.post("orders", "A", "B");
  await works.site.restart();
  await works.post("payments", "B");
  expect((await works.instances())[1].problem).toMatchObject({
    code: "process.diverged",
    error: 'the replay diverges at step 1: the history has call "charge", but the code now has call "reserve" (p.ts:5)',
  });
  expect(works.calls).toEqual(["reserve A", "charge B"]);
});

test("an instance stays on its code, with the topics of that, which is kept until none needs it", async () => {
  const works = await Works.start(`await hub.waitFor("payments"); return "old";`);
  const { site } = works;
  await works.post("orders", "A");
  await works.deploy(`await hub.waitFor("cancels"); return "new";`);
  await site.restart();
  await works.post("orders", "B");
  expect(await versionsOf(site.store)).toHaveLength(2);
  await works.post("payments", "A");
  await works.post("cancels", "B");
  expect([await works.result(0), await works.result(1)]).toEqual(["old", "new"]);
  await works.post("payments", "A");
  expect(await works.unfinished()).toEqual(["1 suspended route.none"]);

  await works.post("orders", "C");
  await site.restart(8 * 24 * HOUR);
  await site.finish(site.host.hub.runOnce(0));
  expect(await versionsOf(site.store)).toMatchObject([{ current: true }]);
  expect(await works.states()).toEqual(["C waiting"]);
  expect(await site.store.instanceCounts()).toMatchObject([{ state: "waiting", count: 1 }]);
});

test("a retry moves an instance to code that fits its history, and to no other", async () => {
  const works = await Works.start(`await hub.call("reserve", order); await hub.sleep("never");`);
  await works.post("orders", "A");
  await works.deploy(`return "too soon";`);
  await works.act({ action: "retry", current: true });
  expect((await works.instances())[0].problem!.error).toContain(
    'has call "reserve", but the code now returns before that',
  );
  await works.deploy(`await hub.call("reserve", order); await hub.call("ship", order);`);
  await works.act({ action: "retry" });
  expect(await works.states()).toEqual(["A suspended process.bad_step"]);
  await works.act({ action: "retry", current: true });
  expect([await works.states(), works.calls]).toEqual([["A completed"], ["reserve A", "ship A"]]);
});

test.for([
  [/ {2}release:.*/, "the project no longer has the flow release, which 1 unfinished instance of process p may need"],
  [/ {2}payments:.*/, "nothing publishes to the topic payments any longer"],
  [/processes:\n.*\n|^ {2}orders:.*/gm, "the project no longer has the process p, which has 1 unfinished instance"],
] as const)("a deploy that would strand an instance is refused: %s", async ([removed, message]) => {
  const works = await Works.start(
    `await hub.call("reserve", order, { undo: "release" }); await hub.waitFor("payments");`,
  );
  await works.post("orders", "A");
  await works.deploy("");
  await expect(works.site.deploy(removed, "")).rejects.toThrow(message);
  await works.post("payments", "A");
  expect(await works.states()).toEqual(["A completed"]);
});

test("the stored code holds no secret, and an instance gets the one that is in its place now", async () => {
  const [typed, given] = ["tok3n-typed-in-code", "s3cret-of-the-settings"];
  const flows = `  x: { steps: [{ invoke: { http: "POST http://127.0.0.1/", headers: { authorization: ${typed}, x-token: ${given} } } }] }`;
  const works = await Works.start(
    `await hub.waitFor("payments"); return ["${typed}".length, settings.token.length, settings.n];`,
    {
      flows,
      options: `settings: { token: ${given}, n: 1 }`,
    },
  );
  await works.post("orders", "A");
  expect(JSON.stringify(await works.site.store.stateWithPrefix('["processCodes"]', ""))).not.toMatch(/tok3n|s3cret/);
  await works.site.deploy(new RegExp(given, "g"), "n3w-secret");
  await works.site.deploy("n: 1", "n: 2");
  await works.post("payments", "A");
  expect(await works.result()).toEqual([typed.length, "n3w-secret".length, 1]);
});

test.for([
  `await Promise.all([hub.child("p", {}), hub.child("p", {})]);`,
  `await hub.publish("again", {}, { key: hub.id + "a" }); await hub.publish("again", {}, { key: hub.id + "b" });`,
])("a cycle that fans out is stopped early: %s", async (code) => {
  const works = await Works.start(code, {
    flows: "  back: { from: { topic: again }, to: { process: p } }\nlimits: { hops: 20 }",
  });
  await works.post("orders", "A");
  const states = await works.states();
  expect(states.length).toBeLessThan(1000);
  expect([...states, ...(await works.unfinished())].join()).toContain("suspended flow.cycle");
  expect(states.join()).not.toContain("running");
});

test("an instance whose code fails right after a call can be terminated with that call's undo", async () => {
  const works = await Works.start(`
    await hub.call("reserve", order, { undo: { flow: "release", body: ({ from }) => ({ id: from }) } });
    await hub.sleep(5);`);
  await works.post("orders", "A");
  expect(await works.states()).toEqual(["A suspended process.bad_step"]);
  await works.act({ action: "terminate", undo: true });
  expect(await works.states()).toEqual(["A undone process.terminated"]);
  expect(works.calls).toEqual(["reserve A", "release reserve"]);
});
