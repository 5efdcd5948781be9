import { describe, expect, test } from "vitest";
import type { Failure } from "../../src/adapters/adapter.ts";
import { HubError } from "../../src/message/errors.ts";
import { decideDeletes } from "../../src/sync/acts.ts";
import { HEAD, restored } from "../../src/sync/ledger/head.ts";
import { ANN, BOB, CUSTOMER, DONE, member, project, rig, synced } from "./rig.ts";

const REFUSED: Failure = { outcome: "refused", code: "sql.check", error: "it is too long" };
const UNKNOWN: Failure = { outcome: "unknown", code: "http.timeout", error: "no answer" };
const THREE = member("a") + member("b") + member("c");
const many = (count: number) =>
  Array.from({ length: count }, (_, at) => ({ name: `n${at}`, email: `${at}@example.com` }));

function once<T>(work: () => T): () => T | undefined {
  let done = false;
  return () => (done ? undefined : ((done = true), work()));
}
const cutOff = () =>
  once(() => {
    throw new HubError("sql.down", "the connection was lost");
  });

describe("a member that fails", () => {
  test("holds up no other, and catches up", async () => {
    const { a, b, c, run } = await synced(project(THREE));
    b.down = true;
    a.edit(ANN, { city: "Rome" });
    a.add(BOB);
    expect(await run()).toEqual({ suspended: 0, waiting: 2 });
    expect(c.all).toEqual(a.all);
    b.down = false;
    expect([await run(), b.all]).toEqual([DONE, a.all]);
  });

  test("loses to the preferred one, although it failed before its create was recorded", async () => {
    const { a, b, c, run, conflicts } = await rig(project(THREE, ["match: [email]", "conflicts: { prefer: a }"]));
    c.afterCommit = once(() => {
      c.down = true;
      throw new HubError("sql.down", "the connection was lost");
    });
    a.add(ANN);
    await run();
    a.edit(ANN, { name: "Anne" });
    await run();
    b.edit({ name: "Anne" }, { city: "Rome" });
    await run();
    c.edit(ANN, { name: "Annie" });
    c.down = false;
    await run();
    expect(c.all).toEqual([{ ...ANN, name: "Anne", city: "Rome" }]);
    expect(await conflicts("settled")).toMatchObject([{ settled: { how: "prefer", member: "a" } }]);
  });

  test("has one suspended message for a record that it refuses, which a later edit heals", async () => {
    const { a, b, run } = await synced();
    b.refuses = (write) => (write.verb !== "delete" && String(write.body.name).length > 5 ? REFUSED : undefined);
    a.edit(ANN, { name: "Annabella" });
    a.add(BOB, { name: "Cornelius" });
    expect(await run()).toEqual({ suspended: 2, waiting: 0 });
    a.edit({ name: "Annabella" }, { name: "Annabelle" });
    expect(await run()).toEqual({ suspended: 2, waiting: 0 });
    a.edit({ name: "Annabelle" }, { name: "Anne" });
    a.remove({ name: "Cornelius" });
    expect([await run(), b.all]).toEqual([DONE, a.all]);
  });

  test("has one for a record that breaks the object's rules, however often it is listed", async () => {
    const { a, b, run, store } = await synced();
    a.edit(ANN, { limit: "much" });
    a.add({ ...BOB, name: null }, { email: "brief", name: "Brief", limit: "?" });
    await run();
    const { head } = await store.log("s/from/a");
    expect([await run(), (await store.log("s/from/a")).head]).toEqual([{ suspended: 3, waiting: 0 }, head]);
    a.remove({ name: "Brief" });
    a.edit(ANN, { limit: null });
    a.edit({ name: null }, BOB);
    expect([await run(), b.all]).toEqual([DONE, [ANN, BOB]]);
  });

  test("is given nothing while most of its own records cannot be read, since they could not be matched", async () => {
    const { a, b, run, deploy } = await rig(project(member("a") + member("b", "fields: { name: nme }")));
    a.add(ANN, { name: "Cy" });
    b.add(ANN, BOB);
    expect([await run(), b.writes]).toEqual([{ suspended: 2, waiting: 0 }, []]);
    await deploy(project());
    expect([await run(), b.all]).toEqual([DONE, [ANN, BOB, { name: "Cy" }]]);
  });

  test.each(["beforeCommit", "afterCommit"] as const)("makes no duplicate if it is cut off %s", async (moment) => {
    const { a, b, run } = await rig(project(undefined, []));
    b[moment] = cutOff();
    a.add(ANN, ANN);
    await run();
    expect([await run(), a.writes, b.all]).toEqual([DONE, [], [ANN, ANN]]);
  });

  test.each([["s/to/b"], ["s/from/b"]])("has a create of unknown outcome found by %s", async (flow) => {
    const { a, b, run, withHub, ledger } = await synced(project(undefined, []), []);
    b.atomic = false;
    b.keep = (row) => ({ ...row, name: String(row.name).toUpperCase() });
    b.after = () => ((b.down = true), { failure: UNKNOWN });
    a.add(ANN);
    await withHub((hub) => hub.runOnce(0));
    [b.down, b.after] = [false, () => {}];
    await run(flow);
    expect(await ledger().recordsOf("a", [["100"]])).toMatchObject([{ holdings: { b: { id: ["200"] } } }]);
    expect([await run(), a.writes, b.writes]).toEqual([DONE, [], ["create 200"]]);
  });

  test("does not have an update of unknown outcome taken for its edit, nor an edit beside a write for an echo", async () => {
    const { a, b, run, conflicts } = await synced();
    b.atomic = false;
    b.keep = (row) => ({ ...row, name: String(row.name).toUpperCase() });
    b.after = once(() => ({ failure: UNKNOWN }));
    a.edit(ANN, { name: "Anne" });
    await run();
    b.after = once(() => b.edit({ name: "ANNIE" }, { city: "Oslo" }));
    a.edit({ name: "Anne" }, { name: "Annie" });
    await run();
    expect([a.all, b.writes.length, await conflicts()]).toEqual([[{ ...ANN, name: "Annie", city: "Oslo" }], 2, []]);
  });
});

describe("a mass delete", () => {
  const SMALL = project(undefined, ["match: [email]", "massDelete: { count: 5 }"]);

  test.each([
    ["confirm", 0],
    ["refuse", 20],
  ] as const)("waits whole: %s", async (verdict, left) => {
    const { a, b, run, act, ledger } = await synced(SMALL, many(20));
    a.rows.clear();
    await run();
    await run();
    expect([b.writes, await ledger().confirmations()]).toMatchObject([[], [{ member: "a", deleted: 20, records: 20 }]]);
    expect(await act((hub) => decideDeletes(hub, "s", "a", verdict))).toBe(20);
    await run();
    expect([a.rows.size, b.rows.size, await ledger().confirmations()]).toEqual([left, left, []]);
    expect(await ledger().head()).toMatchObject({
      records: left,
      members: { a: { records: left, owed: 0, missing: 0 } },
    });
  });

  test("waits whole if it comes in small parts, and lapses if the records come back", async () => {
    const { a, b, run, withHub, skip, ledger } = await synced(SMALL, many(20));
    const before = new Map(a.rows);
    await withHub(async (hub) => {
      for (const id of [...a.rows.keys()].slice(0, 8)) {
        a.rows.delete(id);
        await hub.flows.get("s/from/a")!.inlet.readOnce();
        await skip(200);
      }
      await hub.settle(3000);
    });
    expect([b.writes, await ledger().confirmations()]).toMatchObject([[], [{ deleted: 8 }]]);
    a.rows = before;
    await run();
    expect([b.writes, await ledger().confirmations()]).toEqual([[], []]);
  });

  test("counts the deletes that have just passed", async () => {
    const { a, b, run, ledger } = await synced(SMALL, many(20));
    for (const part of [0, 1]) {
      for (const { email } of many(20).slice(4 * part, 4 * part + 4)) a.remove({ email });
      await run();
    }
    expect([b.rows.size, await ledger().confirmations()]).toMatchObject([16, [{ deleted: 4 }]]);
  });

  test("is also a where that many records leave", async () => {
    const { b, run, deploy, ledger } = await synced(SMALL, many(20));
    await deploy(SMALL.replace("table: b,", `table: b, where: 'body.name === "n0"',`));
    await run();
    expect([b.writes, await ledger().confirmations()]).toMatchObject([[], [{ member: "b", leaving: 19 }]]);
  });
});

describe("refs", () => {
  const objects = `
  Customer: { fields: { name: string, boss: { type: ref?, to: Customer } } }
  Order: { fields: { name: string, customer: { type: ref, to: Customer } } }`;
  const yaml = `${project(undefined, [], objects)}  orders:
    object: Order
    members:${member("a", "", "ordersA")}${member("b", "", "ordersB")}`;
  const bosses = ({ rows }: { rows: Map<string, Record<string, unknown>> }) =>
    Array.from(rows.values(), ({ name, boss }) => `${String(name)}>${String(rows.get(String(boss))?.name)}`).sort();

  test("are translated within a sync in any order, and round a cycle", async () => {
    const { a, b, run } = await rig(yaml);
    const chain = [101, 102, null, 104, 103, 105].map((boss, at) => ({ name: `n${at}`, boss }));
    a.add(...chain);
    expect([await run(), bosses(b), a.writes]).toEqual([DONE, bosses(a), []]);
  });

  test("that were plain text are not read as hub keys", async () => {
    const { a, b, run, deploy } = await rig(yaml.replace("{ type: ref?, to: Customer }", "string?"));
    a.add({ name: "Ann", boss: 101 }, { name: "Bob" });
    await run("s/from/a");
    await deploy(yaml);
    expect([await run(), bosses(b), a.writes]).toEqual([DONE, ["Ann>Bob", "Bob>undefined"], []]);
  });

  test("wait for their parent, visibly, and are suspended in the end", async () => {
    const { a, b, fake, run, withHub, store, skip } = await rig(yaml);
    fake("ordersA").add({ name: "early", customer: 100 }, { name: "orphan", customer: 999 });
    expect([await run(), fake("ordersB").all]).toEqual([{ suspended: 0, waiting: 2 }, []]);
    a.add({ name: "Ann" });
    await withHub((hub) => hub.runOnce(20_000));
    expect(fake("ordersB").all).toEqual([{ name: "early", customer: b.id({ name: "Ann" }) }]);
    await skip(3600_000);
    await run();
    expect(await store.unfinished()).toEqual({ suspended: 1, waiting: 0 });
  });
});

describe("a deploy", () => {
  test("fills a member that is added, or that comes back", async () => {
    const { a, c, run, deploy } = await synced(undefined, [ANN, BOB]);
    c.add({ ...BOB, city: "Oslo" });
    await deploy(project(THREE));
    await run();
    expect([a.all[1].city, c.writes]).toEqual(["Oslo", ["create 301"]]);
    await deploy(project());
    a.remove(BOB);
    a.edit(ANN, { city: "Rome" });
    await run();
    await deploy(project(THREE));
    await run();
    expect(c.all).toEqual(a.all);
  });

  test("merges a field that is added as it would a join, and drops the conflicts of one that goes", async () => {
    const { a, b, run, deploy, conflicts } = await synced(undefined, [
      { ...ANN, tier: "gold" },
      { ...BOB, tier: "tin" },
    ]);
    b.edit(BOB, { tier: "iron" });
    await deploy(project(undefined, undefined, CUSTOMER.replace("name: string,", "tier: string?, name: string,")));
    await run();
    expect([b.all[0].tier, a.writes, await conflicts()]).toMatchObject(["gold", [], [{ field: "tier" }]]);
    await deploy(project());
    await run();
    expect([b.all[1].tier, await conflicts()]).toEqual(["iron", []]);
  });

  test("gives a member a field that it did not have, and does not take its lack for an edit", async () => {
    const without = project(member("a") + member("b", "fields: { city: null }"));
    const { a, b, run, deploy } = await synced(without, [{ ...ANN, city: "Rome" }]);
    await deploy(project());
    await run();
    expect([b.all, a.writes]).toEqual([a.all, []]);
  });

  test("applies a new match to the records that it has", async () => {
    const { c, run, deploy } = await synced(project(undefined, []));
    c.add({ name: "Ann" });
    await deploy(project(THREE, ["match: [name]"]));
    await run();
    expect(c.all).toEqual([ANN]);
  });

  test("is refused if ids would be lost or misread", async () => {
    const { deploy } = await synced();
    await expect(deploy(project(member("a") + member("x", "", "b")))).rejects.toMatchObject({
      code: "release.renames",
    });
    await expect(deploy(project().replace("  s:", "  t:"))).rejects.toMatchObject({ code: "release.renames" });
    await expect(deploy(project(member("a") + member("b", "", "c")))).rejects.toMatchObject({
      code: "release.misdirects",
    });
  });
});

test.each([[["match: [email]"]], [[]]])(
  "a store from a backup finds what its hub has done since (%j)",
  async (options) => {
    const { a, b, run, backUp, ledger, conflicts, quiet } = await synced(project(undefined, options));
    a.add(BOB);
    await run("s/from/a");
    const restore = backUp();
    a.edit(ANN, { city: "Rome" });
    b.add({ name: "Cy", email: "cy@example.com" });
    await run();
    await restore();
    await ledger()
      .state()
      .set([[HEAD, restored(await ledger().head())]]);
    quiet();
    expect([await run(), a.writes, b.writes, await conflicts()]).toEqual([DONE, [], [], []]);
    expect((await ledger().head()).records).toBe(3);
  },
);
