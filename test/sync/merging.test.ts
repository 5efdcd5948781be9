import { describe, expect, test } from "vitest";
import { dec, type Decimal } from "../../src/message/decimal.ts";
import { importPairs, revisit } from "../../src/sync/acts.ts";
import { appendHints } from "../../src/sync/hints.ts";
import { ANN, BOB, DONE, member, project, rig, synced } from "./rig.ts";

const THREE = member("a") + member("b") + member("c");
const A_FIRST = ["s/from/a"];
const B_FIRST = ["s/from/b"];

describe("edits", () => {
  test("a member that stamps every write gets one write, sends none back, and is still heard", async () => {
    const { a, b, run } = await synced();
    let stamp = 0;
    b.keep = (record) => ({ ...record, city: `stamp ${++stamp}` });
    a.edit(ANN, { name: "Anne" });
    await run();
    await run();
    expect([a.writes, b.writes]).toEqual([[], ["update 200 name"]]);
    b.edit({ name: "Anne" }, { name: "Annie" });
    await run();
    expect(a.all).toEqual([{ ...ANN, name: "Annie" }]);
    expect(b.writes).toHaveLength(1);
  });

  test("changes to different fields and items both win, and a member's order of items is no change", async () => {
    const [home, work] = [
      { kind: "home", number: "1", note: null },
      { kind: "work", number: "2", note: null },
    ];
    const { a, b, run, conflicts } = await synced(undefined, [{ ...ANN, phones: [home, work] }]);
    b.edit(ANN, { phones: [work, home] });
    await run();
    expect(a.writes).toEqual([]);
    const fax = { kind: "fax", number: "3", note: null };
    a.edit(ANN, { city: "Rome", phones: [{ ...home, number: "11" }] });
    b.edit(ANN, { name: "Anne", phones: [work, { ...home, note: "late" }, fax] });
    await run();
    const merged = { ...ANN, name: "Anne", city: "Rome", phones: [{ ...home, number: "11", note: "late" }, fax] };
    expect([a.all, b.all, await conflicts()]).toEqual([[merged], [merged], []]);
  });

  test("what a member upper-cases and rounds does not spread, even beside its own edit", async () => {
    const { a, b, run } = await rig();
    b.keep = (row) => ({ ...row, name: String(row.name).toUpperCase(), limit: (row.limit as Decimal).round(1) });
    a.add({ ...ANN, limit: dec("1.25") });
    await run();
    b.edit({ name: "ANN" }, { city: "Oslo" });
    await run();
    expect(a.all).toEqual([{ ...ANN, limit: dec("1.25"), city: "Oslo" }]);
    expect(b.writes).toEqual(["create 200"]);
  });

  test("a stale or repeated hint does no harm", async () => {
    const { a, b, run, act } = await synced(undefined, [ANN, BOB]);
    a.edit(ANN, { city: "Rome" });
    a.remove(BOB);
    await run();
    const hints = [
      { verb: "create", body: { id: 100, ...ANN } },
      { verb: "create", body: { id: 101, ...BOB } },
    ] as const;
    await act((hub) => appendHints(hub, "s/from/a", [...hints]));
    await run();
    await act((hub) => appendHints(hub, "s/from/a", [{ verb: "delete", body: { id: 100 } }]));
    await run();
    expect(b.all).toEqual([{ ...ANN, city: "Rome" }]);
  });

  test("an edit back to what the hub has just created is not taken for that create's echo", async () => {
    const { a, b, withHub } = await rig();
    a.add({ ...ANN, city: "Rome" });
    await withHub(async (hub) => {
      await hub.runOnce(0);
      for (const city of ["Oslo", "Rome"]) {
        b.edit(ANN, { city });
        await hub.runOnce(0);
        expect(a.all).toEqual([{ ...ANN, city }]);
      }
    });
  });

  test("a field that a member fills by itself reaches the others, and its default is not overwritten", async () => {
    const { a, b, run } = await rig(project(member("a") + member("b", "owns: [city]")));
    b.keep = (row) => ({ city: "Head office", ...row });
    a.add({ ...ANN, city: null });
    await run();
    expect(a.all).toEqual([{ ...ANN, city: "Head office" }]);
  });

  test("a change to another's field, or at an out member, is put back and recorded", async () => {
    const members = member("a", "owns: [city]") + member("b") + member("c", "direction: out");
    const { a, b, c, run, conflicts } = await synced(project(members), [
      { ...ANN, city: "Rome" },
      { ...BOB, city: null },
    ]);
    b.edit(ANN, { city: "Oslo" });
    await run();
    c.edit(ANN, { name: "Hacked" });
    c.remove(BOB);
    c.add({ name: "Local" });
    await run();
    expect([b.all, a.writes]).toEqual([a.all, []]);
    expect(c.all).toEqual(expect.arrayContaining([...a.all, { name: "Local" }]));
    expect(await conflicts("settled")).toMatchObject([
      { kind: "forbidden", field: "city", values: { a: "Rome", b: "Oslo" }, settled: { how: "put back" } },
      { kind: "forbidden", field: "name", values: { a: "Ann", c: "Hacked" } },
      { kind: "forbidden", field: null, values: { c: null } },
    ]);
  });

  test("an in member is heard and never written", async () => {
    const { a, b, run } = await synced(project(member("a", "direction: in") + member("b")));
    b.edit(ANN, { city: "Oslo" });
    b.add(BOB);
    a.edit(ANN, { name: "Anne" });
    await run();
    expect([a.writes, b.all]).toEqual([[], [{ ...ANN, name: "Anne", city: "Oslo" }, BOB]]);
  });
});

describe("conflicts", () => {
  test("a held field is written nowhere, the others go on, and taking a value settles it", async () => {
    const { a, b, c, run, conflicts, resolve } = await synced(project(THREE));
    a.edit(ANN, { city: "Rome", name: "Anne" });
    b.edit(ANN, { city: "Oslo" });
    await run("s/from/a", "s/from/b");
    await run();
    b.edit({ city: "Oslo" }, { city: "Bergen" });
    await run();
    expect([a, b, c].map(({ all: [{ name, city }] }) => [name, city])).toEqual([
      ["Anne", "Rome"],
      ["Anne", "Bergen"],
      ["Anne", undefined],
    ]);
    expect(await conflicts()).toMatchObject([{ id: "s-1", field: "city", values: { a: "Rome", b: "Bergen" } }]);
    expect(await resolve({ take: "b" })).toBeUndefined();
    await run();
    expect([a, b, c].map(({ all }) => all[0].city)).toEqual(["Bergen", "Bergen", "Bergen"]);
    expect(await conflicts("settled")).toMatchObject([{ settled: { how: "taken", member: "b", by: "eve" } }]);
  });

  test("an edit that no hint has told of yet is found before the write, and the conflict closes when they agree", async () => {
    const { a, b, run, conflicts, ledger } = await synced();
    a.edit(ANN, { city: "Rome" });
    b.edit(ANN, { city: "Oslo" });
    await run("s/from/a", "s/to/b");
    expect([b.writes, (await ledger().head()).conflicts]).toEqual([[], 1]);
    a.edit(ANN, { city: "Oslo" });
    await run();
    expect(await conflicts("settled")).toMatchObject([
      { values: { a: "Rome", b: "Oslo" }, settled: { how: "agreed" } },
    ]);
    expect([a.writes, b.writes, (await ledger().head()).conflicts]).toEqual([[], [], 0]);
  });

  test.each([[A_FIRST], [B_FIRST]])(
    "latest goes by the members' own times, whichever is heard first (%s)",
    async (first) => {
      const members = member("a", "modified: at") + member("b", "modified: at");
      const { a, b, run, conflicts } = await rig(project(members, ["conflicts: latest"]));
      b.keep = (row) => ({ at: null, ...row });
      a.add({ ...ANN, at: null });
      await run();
      a.edit(ANN, { city: "Rome", at: "2030-01-01T10:00:01Z" });
      b.edit(ANN, { city: "Oslo", at: "2030-01-01T11:00:00+01:00" });
      await run(...first);
      await run();
      expect(b.all[0].city).toBe("Rome");
      expect(await conflicts("settled")).toMatchObject([
        { values: { a: "Rome", b: "Oslo" }, settled: { member: "a" } },
      ]);
    },
  );

  describe.each([[A_FIRST], [B_FIRST]])("an update in a against a delete in b, with %s first", (first) => {
    async function crossed(policy: string) {
      const made = await synced(project(undefined, [`conflicts: ${policy}`]));
      made.a.edit(ANN, { city: "Rome" });
      made.b.remove(ANN);
      await made.run(...first);
      expect(await made.run()).toEqual(DONE);
      return made;
    }
    const edited = { ...ANN, city: "Rome" };
    const conflict = { kind: "delete", field: null, values: { a: edited, b: null } };

    test.each([
      ["a", [edited]],
      ["b", []],
    ])("prefer %s", async (winner, left) => {
      const { a, b, run, conflicts } = await crossed(`{ prefer: ${winner} }`);
      await run();
      expect([a.all, b.all]).toEqual([left, left]);
      expect(await conflicts("settled")).toMatchObject([{ ...conflict, settled: { how: "prefer", member: winner } }]);
    });

    test.each([
      ["a", [edited]],
      ["b", []],
    ])("held, and then %s is taken", async (take, left) => {
      const { a, b, run, conflicts, resolve } = await crossed("hold");
      expect([a.all, b.all, await conflicts()]).toMatchObject([[edited], [], [conflict]]);
      await resolve({ take });
      await run();
      expect([a.all, b.all, await conflicts()]).toEqual([left, left, []]);
    });
  });
});

describe("matching", () => {
  test("joins whatever the spelling, lets an empty value yield, and holds two values", async () => {
    const { a, b, run, conflicts } = await rig();
    a.add({ ...ANN, city: "Rome" }, { ...BOB, city: "Bonn" }, { name: "No mail" });
    b.add(
      { name: "ANN", email: " Ann@Example.com", city: "" },
      { ...BOB, city: "Oslo", limit: 5 },
      { name: "No mail" },
    );
    await run();
    expect([a.rows.size, b.rows.size, b.all[0].city, a.all[1].limit]).toEqual([4, 4, "Rome", dec(5)]);
    expect(a.all[0]).toEqual({ ...ANN, city: "Rome" });
    expect(await conflicts()).toMatchObject([{ field: "city", values: { a: "Bonn", b: "Oslo" } }]);
  });

  test("creates nothing at a member that has not been read, and joins what both have just been given", async () => {
    const { a, b, run } = await rig();
    a.add(ANN);
    b.add(ANN);
    await run("s/from/a", "s/to/b");
    await run();
    a.add(BOB);
    b.add(BOB);
    await run();
    expect([a.writes, b.writes]).toEqual([[], []]);
  });

  test("fills an empty member in the order of the other's records, whenever it is ready", async () => {
    const { a, b, run } = await rig();
    a.add(...Array.from({ length: 4500 }, (_, at) => ({ name: `n${at}` })));
    await run();
    expect(b.all.filter(({ name }, at) => name !== `n${at}`)).toEqual([]);
    expect(b.rows.size).toBe(4500);
  });

  test("a second record with the same match is held, until it is called new, edited or deleted", async () => {
    const { a, b, run, conflicts, resolve } = await synced();
    a.add({ ...ANN, name: "Twin" }, { ...ANN, name: "Typo" }, { ...ANN, name: "Copy" });
    await run();
    expect([b.writes, await conflicts()]).toMatchObject([[], [{ kind: "match", candidates: [1] }, {}, {}]]);
    expect(await resolve({ take: "b" })).toMatchObject({ code: "conflict.taken" });
    await resolve({ take: "a" });
    a.edit({ name: "Typo" }, { email: "typo@example.com" });
    a.remove({ name: "Copy" });
    await run();
    expect([b.all, await conflicts()]).toEqual([a.all, []]);
  });

  test("one of two candidates can be chosen", async () => {
    const { a, b, run, resolve, conflicts } = await rig();
    a.add(ANN, { ...ANN, name: "Twin" });
    await run("s/from/a");
    await resolve({ join: "new" });
    b.add({ ...ANN, name: "Twin", city: "Oslo" });
    await run("s/from/b");
    expect(await resolve({ take: "a" })).toMatchObject({ code: "conflict.ambiguous" });
    await resolve({ join: 2 });
    await run();
    expect([a.all, b.rows.size, await conflicts()]).toEqual([[ANN, { ...ANN, name: "Twin", city: "Oslo" }], 2, []]);
  });

  test("a table that is loaded again under new ids keeps its cross-references", async () => {
    const { a, b, run, ledger, conflicts } = await synced(undefined, [ANN, BOB]);
    a.rows.clear();
    a.add(BOB, { ...ANN, city: "Rome" });
    await run();
    expect([b.writes, await conflicts()]).toEqual([["update 200 city"], []]);
    expect(await ledger().recordsOf("b", [["200"]])).toMatchObject([{ holdings: { a: { id: ["103"] } } }]);
  });

  test("a new record under the id of a deleted one is another record", async () => {
    const { a, b, run, act } = await synced();
    a.remove(ANN);
    a.reuseId();
    a.add(BOB);
    await act((hub) => appendHints(hub, "s/from/a", [{ verb: "delete", body: { id: 100 } }]));
    await run();
    expect([b.all, b.writes.toSorted()]).toEqual([[BOB], ["create 201", "delete 200"]]);
  });

  test("and so is one that the hub creates there before it has heard of the delete", async () => {
    const { a, b, run, conflicts } = await synced();
    b.remove(ANN);
    b.reuseId();
    a.add(BOB);
    await run("s/from/a", "s/to/b");
    await run();
    expect([a.all, b.all, a.writes, await conflicts()]).toEqual([[BOB], [BOB], ["delete 100"], []]);
  });

  test("imported pairs are joined, and one that contradicts the ledger stops them all", async () => {
    const { a, b, run, act } = await rig(project(undefined, []));
    a.add({ name: "Ann", city: "Rome" });
    b.add({ name: "Ann", email: "e" }, BOB);
    const pair = { a: ["100"], b: ["200"] };
    expect(await act((hub) => importPairs(hub, "s", [pair]))).toEqual(["new"]);
    await run();
    expect([a.all, b.all[0]]).toEqual([[{ name: "Ann", city: "Rome", email: "e" }, BOB], a.all[0]]);
    const verdicts = await act((hub) => importPairs(hub, "s", [pair, { a: ["101"], b: ["200"] }]));
    expect(verdicts).toMatchObject(["known", { code: "xref.contradicts" }]);
  });

  test("a repair reads again what no source has told of", async () => {
    const { a, b, withHub } = await synced();
    a.edit(ANN, { city: "Rome" });
    a.add(BOB);
    await withHub(async (hub) => {
      await revisit(hub.context, "s", { keys: [1], ids: [{ member: "a", id: ["101"] }] });
      await hub.settle(0);
    });
    expect(b.all).toEqual([{ ...ANN, city: "Rome" }, BOB]);
  });
});

describe("where", () => {
  const ROMANS = project(member("a") + member("b", `where: 'body.city === "Rome"'`));
  const ROMAN = { ...ANN, city: "Rome" };

  test("a record that another's edit takes out is deleted there alone, and comes back", async () => {
    const { a, b, run } = await synced(ROMANS, [ROMAN, BOB]);
    expect(b.all).toEqual([ROMAN]);
    a.edit(ANN, { city: "Oslo" });
    await run();
    await run();
    expect([a.rows.size, b.all]).toEqual([2, []]);
    a.edit(ANN, { city: "Rome" });
    await run();
    expect(b.all).toEqual([ROMAN]);
  });

  test("one that its own edit takes out stays, unheard and unwritten, and is merged when it returns", async () => {
    const { a, b, run } = await synced(ROMANS, [ROMAN]);
    b.edit(ANN, { city: "Oslo" });
    b.add({ ...BOB, city: "Oslo" });
    await run();
    a.edit(ANN, { limit: 3 });
    b.edit(ANN, { name: "Anne" });
    await run();
    expect([a.all, b.writes]).toEqual([[{ ...ANN, city: "Oslo", limit: 3 }], []]);
    a.edit(ANN, { city: "Rome" });
    b.edit(BOB, { city: "Rome" });
    await run();
    expect(b.all).toEqual([
      { ...ROMAN, name: "Anne", limit: dec(3) },
      { ...BOB, city: "Rome" },
    ]);
    expect(a.all.map(({ name }) => name)).toEqual(["Anne", "Bob"]);
  });
});
