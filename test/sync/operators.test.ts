import { expect, test } from "vitest";
import { PairColumns } from "../../src/admin/syncs/pair-columns.ts";
import { idFrom } from "../../src/admin/syncs/records.ts";
import { Veil } from "../../src/admin/syncs/veil.ts";
import { loadProgram } from "../../src/engine/program.ts";
import { flowsNamed } from "../../src/engine/sync-flows.ts";
import { Sorter } from "../../src/store/sqlite/sorter.ts";
import { Sync } from "../../src/sync/sync.ts";
import { load } from "../project/support.ts";

const MASK = "••••";

const YAML = `
systems: { db: "sqlite:db.db" }
objects:
  Person: { fields: { ssn: { type: string, sensitive: true }, note: string?, cards: "Card[]?" } }
  Card: { key: pan, fields: { pan: { type: string, sensitive: true }, holder: string? } }
syncs:
  people:
    object: Person
    match: [ssn]
    members:
      hr: { system: db, table: staff, id: social, fields: { ssn: social, cards: null } }
      erp: { system: db, table: kunden, id: [mandant, id], fields: { cards: null } }
      shop: { system: db, table: users, id: id, children: { cards: { table: cards, on: { user: id } } } }
flows:
  peoples: { from: { file: in/*.csv }, to: { file: out.csv } }
`;

async function people() {
  const { release } = await load(YAML);
  return { release, sync: new Sync(release, loadProgram(release), "people") };
}

test("a sync's name stands for its flows, and for no other", async () => {
  const { release, sync } = await people();
  expect(flowsNamed(release, "people")).toEqual(sync.plan.members.flatMap(({ flows }) => flows));
  expect(flowsNamed(release, "peoples")).toEqual(["peoples"]);
});

test("a sensitive value is masked as a field, a copy, a member's id and an item's key", async () => {
  const { release, sync } = await people();
  const veil = new Veil(release, sync, { bodies: true });
  const body = { ssn: "078-05-1120", note: "see 078-05-1120", cards: [{ pan: "4111", holder: "Ann" }] };
  const show = veil.of([body]);
  expect(show(null, body)).toEqual({ ssn: MASK, note: `see ${MASK}`, cards: [{ pan: MASK, holder: "Ann" }] });
  expect([show("ssn", "other"), show("cards[4111].pan", 1), show("cards[4111].holder", "Ann")]).toEqual([
    MASK,
    MASK,
    "Ann",
  ]);
  expect(veil.field("cards[4111].holder")).toBe(`cards[${MASK}].holder`);
  expect(veil.ids({ hr: ["078-05-1120"], erp: ["1", "2"] })).toEqual({ hr: MASK, erp: ["1", "2"] });
  expect(veil.hidesMatch).toBe(true);

  const all = new Veil(release, sync, { bodies: true, sensitive: true });
  expect([all.of([body])(null, body), all.hidesId("hr"), all.hidesMatch]).toEqual([body, false, false]);
  expect(new Veil(release, sync, {}).of([])("note", "plain")).toBe(MASK);
});

test("an id of several parts may be typed as one", async () => {
  const { sync } = await people();
  const typed = ["1,a", "1|a", "1/a", '["1","a"]', "[1, a]"].map((text) => idFrom(sync.member("erp"), [text]));
  expect(new Set(typed.map(String))).toEqual(new Set(["1,a"]));
  expect(idFrom(sync.member("erp"), ['["1,\\"5","a/b"]'])).toEqual(['1,"5', "a/b"]);
  expect([idFrom(sync.member("erp"), ["1"]), idFrom(sync.member("shop"), ["1,a"])]).toEqual([undefined, ["1,a"]]);
});

test("a column is known by its member or its id field, unless two members could claim it", async () => {
  const { sync } = await people();
  const columns = new PairColumns(sync);
  const row = { Social: " 007 ", Mandant: "1", "ERP id": "", "erp.id": "9", id: "5", Remark: "x" };
  expect(columns.pairOf(row, 2)).toEqual({ line: 2, ids: { hr: ["007"], erp: ["1", "9"] } });
  expect(columns.pairOf({ hr: "1", social: "2" }, 3).fault?.error).toBe("it has two ids of hr");
  expect(columns.pairOf({ mandant: "1", shop: "2" }, 3).fault?.error).toBe("the id of erp lacks its id");
  expect(() => columns.need(["hr", "id"])).toThrow(/two members/);
});

test("the sorter groups by key, in the order added, and cuts a large group", () => {
  const sorter = new Sorter<number>();
  [10, 9, 10, 10, 2].forEach((key, at) => sorter.add(key, at));
  expect([...sorter.groups(2)].join(" ")).toBe("2,4 9,1 10,0,2 10,3");
  expect([...sorter.pages(3)].join(" ")).toBe("4,1,0 2,3");
  sorter.close();
});
