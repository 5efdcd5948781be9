import { describe, expect, test } from "vitest";
import type { Fields } from "../../src/message/message.ts";
import { ANN, DONE, member, project, synced } from "./rig.ts";

// Each of these was found by the simulation, or by its story on real systems.

describe("a create of unknown outcome", () => {
  /** With no `match`. Somebody edits the new record before the hub can search for it. */
  async function edited(changes: Fields, meanwhile: Fields = {}) {
    const made = await synced(project(undefined, []), []);
    const { a, b, run, withHub } = made;
    b.atomic = false;
    b.after = () => ((b.down = true), { failure: { outcome: "unknown", code: "http.timeout", error: "no answer" } });
    a.add({ ...ANN, city: "Rome" });
    await withHub((hub) => hub.runOnce(0));
    a.edit(ANN, meanwhile);
    await run("s/from/a");
    [b.down, b.after] = [false, () => {}];
    b.edit(ANN, changes);
    expect(await run()).toEqual(DONE);
    return made;
  }

  test.each([
    ["a", 1],
    ["b", 2],
  ])("waits for a person if a record may be its own: taking %s leaves %i", async (take, count) => {
    const { a, b, run, conflicts, resolve } = await edited({ name: "Anne" });
    expect([await conflicts(), a.writes, b.writes]).toMatchObject([[{ kind: "match" }], [], ["create 200"]]);
    expect(await resolve({ take })).toBeUndefined();
    await run();
    expect([a.all.length, b.all.length]).toEqual([count, count]);
  });

  test("does not let an edit on top of it undo another's in silence", async () => {
    const { conflicts, resolve } = await edited({ city: "Oslo" }, { city: null });
    await resolve({ take: "a" });
    expect(await conflicts()).toMatchObject([{ field: "city", values: { a: null, b: "Oslo" } }]);
  });

  test("does not write over a field that was emptied", async () => {
    const { b, conflicts } = await edited({ city: null });
    expect([b.all, await conflicts()]).toMatchObject([[ANN], [{ field: "city" }]]);
    expect(b.writes).toEqual(["create 200"]);
  });
});

test("an item that two members have added differently goes to no third, and taking that one removes it", async () => {
  const { a, b, c, run, resolve } = await synced(project(member("a") + member("b") + member("c")));
  a.edit(ANN, { phones: [{ kind: "work", number: "1" }] });
  b.edit(ANN, { phones: [{ kind: "work", number: "2" }] });
  await run("s/from/a", "s/from/b");
  await run();
  expect(c.writes).toEqual([]);
  await resolve({ take: "c" });
  expect(await run()).toEqual(DONE);
  expect([a, b, c].flatMap(({ all }) => all[0].phones ?? [])).toEqual([]);
});

test("a record that is deleted while its create is in doubt comes back whole if it is edited there", async () => {
  const { a, b, run, withHub, resolve } = await synced(undefined, []);
  b.afterCommit = () => {
    b.down = true;
    throw new Error("the connection is lost");
  };
  a.add(ANN);
  await withHub((hub) => hub.runOnce(0));
  a.remove(ANN);
  await run("s/from/a");
  [b.down, b.afterCommit] = [false, () => {}];
  b.edit(ANN, { city: "Rome" });
  await run();
  await resolve({ take: "b" });
  await run();
  expect([a.all, b.all]).toEqual([[{ ...ANN, city: "Rome" }], [{ ...ANN, city: "Rome" }]]);
});

test.each(["hold", "{ prefer: b }"])(
  "an edit against a delete joins the record that has taken the deleted one's place, with conflicts: %s",
  async (policy) => {
    const members = member("a") + member("b") + member("c");
    const { a, b, c, run, conflicts } = await synced(project(members, ["match: [email]", `conflicts: ${policy}`]));
    a.remove(ANN);
    await run("s/from/a", "s/to/c");
    c.add({ ...ANN, limit: 5 });
    await run("s/from/c");
    b.edit(ANN, { city: "Rome" });
    expect(await run()).toEqual(DONE);
    for (const { all } of [a, b, c]) expect(all).toMatchObject([{ ...ANN, city: "Rome" }]);
    expect([await conflicts(), await conflicts("settled")]).toMatchObject([[], [{ kind: "delete" }]]);
    expect(b.writes).toEqual(["update 200 limit"]);
  },
);
