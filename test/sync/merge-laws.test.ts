import fc from "fast-check";
import { expect, test } from "vitest";
import { dec } from "../../src/message/decimal.ts";
import type { Fields } from "../../src/message/message.ts";
import type { Objects } from "../../src/objects/object.ts";
import { emptyHead } from "../../src/sync/ledger/head.ts";
import { Page, slotsOf } from "../../src/sync/ledger/pages.ts";
import { couldBecome } from "../../src/sync/likeness.ts";
import { takeValue } from "../../src/sync/merge/disputes.ts";
import { observe } from "../../src/sync/merge/observe.ts";
import { review } from "../../src/sync/merge/review.ts";
import type { Scene } from "../../src/sync/merge/scene.ts";
import { takeResult } from "../../src/sync/merge/written.ts";
import { needOf, owedPaths } from "../../src/sync/need.ts";
import { holdingOf, type HubRecord } from "../../src/sync/record.ts";
import { Shape } from "../../src/sync/shape.ts";
import { Sync } from "../../src/sync/sync.ts";
import { differences, same, textOf, valueAt, withPaths, withValue, type Values } from "../../src/sync/values.ts";
import type { SyncPlan } from "../../src/engine/sync-plan.ts";

const SEEDED = { seed: 6, numRuns: 200 };
const NAMES = ["a", "b", "c"];
const field = (name: string, type: unknown = { scalar: "string" }) => ({ name, type, optional: true });
const OBJECTS = {
  Customer: {
    key: [],
    fields: [
      field("name"),
      field("__proto__"),
      field("home", { object: "Place" }),
      field("places", { list: { object: "Place" } }),
    ],
  },
  Place: { key: ["kind"], fields: [field("kind"), field("city"), field("zip")] },
} as unknown as Objects;
const PLACES = [
  [".name"],
  [".__proto__"],
  [".home", ".city"],
  [".home", ".zip"],
  [".places", "[x]", ".city"],
  [".places", "[x]", ".zip"],
  [".places", "[y]", ".city"],
];

function syncOf(conflicts: SyncPlan["conflicts"]): Sync {
  const fields = OBJECTS.Customer.fields.map(({ name }) => name);
  const members = NAMES.map((name) => ({ name, direction: "both", reads: fields, writes: fields, owns: [] }));
  const plan = { name: "s", object: "Customer", match: [], conflicts, members } as unknown as SyncPlan;
  return new Sync({ syncs: [plan], objects: OBJECTS }, { syncs: { s: { a: {}, b: {}, c: {} } } } as never, "s");
}

const upper = (values: Values) =>
  JSON.parse(JSON.stringify(values).replace(/"(v\d+)"/g, (text) => text.toUpperCase())) as Values;

/** One record, whose members edit it and are read and written in any order. The member `c` upper-cases what it is given. */
class Story {
  readonly sync: Sync;
  readonly held: Record<string, Values> = { a: {}, b: {}, c: {} };
  /** Values that were heard, and that no member has overwritten knowingly. */
  readonly edits = new Set<string>();
  recorded = "";
  record: HubRecord;
  readonly #slots;
  readonly #scene: Scene & { now: number };
  #serial = 0;

  constructor(conflicts: SyncPlan["conflicts"]) {
    const sync = (this.sync = syncOf(conflicts));
    const holdings = Object.fromEntries(NAMES.map((name) => [name, holdingOf([name], "present")]));
    this.record = { key: 1, values: {}, holdings, edits: [{ by: "a", at: 0, path: [] }], disputes: [], counted: [] };
    this.#slots = slotsOf({ ...emptyHead(), slots: { fields: sync.fields, members: NAMES } });
    const note: Scene["note"] = (_, { values }) => void (this.recorded += JSON.stringify(values));
    this.#scene = { sync, now: 0, nextConflict: () => ++this.#serial, note, has: () => true, isTold: () => true };
  }

  edit(name: string, path: string[], clears: boolean): void {
    const item = path.length === 3 ? path.slice(0, 2) : undefined;
    const place = clears ? (item ?? path) : path;
    for (const [old] of textOf(valueAt(this.held[name], place)).matchAll(/v\d+/gi))
      this.edits.delete(old.toLowerCase());
    const value = clears ? undefined : `v${++this.#serial}`;
    this.held[name] = withValue(this.held[name], place, value);
    if (value && item) this.held[name] = withValue(this.held[name], [...item, ".kind"], item[1][1]);
    if (value) this.edits.add(value);
  }

  hear(name: string): void {
    observe(this.#scene, this.record, this.sync.member(name), { values: this.held[name], at: ++this.#scene.now });
    this.#commit();
  }

  /** False if the member is owed nothing. `meanwhile` happens between the write and its recording. */
  visit(name: string, meanwhile?: () => void): boolean {
    const member = this.sync.member(name);
    this.hear(name);
    if (!needOf(this.record, member)) return false;
    const { values, holdings } = this.record;
    const paths = owedPaths(this.record, member, holdings[name]!);
    const given = withPaths(holdings[name]!.base, paths, values);
    const held = (this.held[name] = withPaths(this.held[name], paths, name === "c" ? upper(values) : values));
    meanwhile?.();
    takeResult(this.#scene, this.record, member, { key: 1, verb: "update", id: [name], given, held }, true);
    this.#commit();
    return true;
  }

  /** Gives the number of rounds in which something was written. */
  settle(): number {
    for (const name of NAMES) this.hear(name);
    let rounds = 0;
    while (rounds < 9 && NAMES.filter((name) => this.visit(name)).length > 0) rounds++;
    return rounds;
  }

  resolveAll(): void {
    for (let dispute; (dispute = this.record.disputes.at(0));)
      takeValue(this.#scene, this.record, dispute, { how: "taken", member: dispute.parties[0] });
    this.#commit();
  }

  /** It goes through its stored form. */
  #commit(): void {
    review(this.#scene, this.record);
    const page = new Page(undefined);
    page.store(this.record, this.#slots);
    this.record = new Page(page.text).get(1, this.#slots)!;
  }
}

const name = fc.constantFrom(...NAMES);
const steps = fc.array(
  fc.record({
    act: fc.constantFrom("edit", "edit", "clear", "hear", "visit", "race"),
    name,
    other: name,
    place: fc.constantFrom(...PLACES),
  }),
  { maxLength: 40, size: "max" },
);

test.each(["hold", "latest", { prefer: "b" }] as const)(
  "under %j the members agree, no edit is lost, and the writing stops",
  (policy) => {
    const holds = fc.property(steps, (all) => {
      const story = new Story(policy);
      for (const { act, name, other, place } of all) {
        if (act === "edit" || act === "clear") story.edit(name, place, act === "clear");
        else if (act === "hear") story.hear(name);
        else story.visit(name, act === "race" && other !== name ? () => story.hear(other) : undefined);
      }
      expect(story.settle()).toBeLessThanOrEqual(1);
      if (policy !== "hold") expect(story.record.disputes).toEqual([]);
      story.resolveAll();
      expect(story.settle()).toBeLessThanOrEqual(1);
      const { a, b, c } = story.held;
      expect([differences(a, b), differences(upper(a), upper(c))]).toEqual([[], []]);
      expect(JSON.stringify(a)).not.toMatch(/V\d/);
      for (const edit of story.edits) expect(JSON.stringify(a) + story.recorded).toContain(`"${edit}"`);
    });
    fc.assert(holds, SEEDED);
  },
);

test("members that each change fields of their own have no conflict", () => {
  const holds = fc.property(steps, (all) => {
    const story = new Story("hold");
    for (const { act, name, place } of all) {
      if (act === "edit") story.edit(NAMES[PLACES.indexOf(place) % 3], place, false);
      else if (act === "hear") story.hear(name);
      else story.visit(name);
    }
    story.settle();
    expect(story.recorded).toBe("");
    for (const edit of story.edits) expect(JSON.stringify(story.held.a)).toContain(`"${edit}"`);
  });
  fc.assert(holds, SEEDED);
});

test("a body comes back from the ledger's form as it was, and differences lead from one to another", () => {
  const shape = new Shape(OBJECTS, "Customer");
  const text = fc.option(fc.oneof(fc.string({ unit: "binary", maxLength: 4 }), fc.constant("\0d1")));
  const place = fc.record(
    { kind: fc.constantFrom("x", "X", "y", "]"), city: text, zip: text },
    { noNullPrototype: true },
  );
  const body = fc.tuple(text, text, fc.option(place), fc.array(place, { maxLength: 4 }));
  const bodyOf = (parts: unknown[]): Fields =>
    Object.fromEntries(OBJECTS.Customer.fields.map(({ name }, at) => [name, parts[at]]));
  const sorted = (fields: Fields) =>
    JSON.stringify({ ...fields, places: (fields.places as []).map((one) => JSON.stringify(one)).sort() });
  const holds = fc.property(body, body, (one, other) => {
    const [before, after] = [one, other].map((parts) => shape.valuesOf(bodyOf(parts)));
    expect(sorted(shape.bodyOf(JSON.parse(JSON.stringify(before)) as Values))).toBe(sorted(bodyOf(one)));
    expect(same(withPaths(before, differences(before, after), after), after)).toBe(true);
    expect(differences(before, shape.valuesOf(bodyOf([...one.slice(0, 3), one[3].toReversed()])))).toEqual([]);
  });
  fc.assert(holds, SEEDED);
});

test("numbers and moments are the same however they are spelled, and text is not", () => {
  const shape = new Shape(OBJECTS, "Customer");
  const value = (name: unknown) => shape.valuesOf({ name })[".name"];
  const alike = [
    [dec("1.50"), 1.5],
    [dec("100"), dec("100.00")],
    ["2030-01-01T11:00:00+01:00", "2030-01-01T10:00:00.000Z"],
    [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ],
  ];
  const unlike = [
    [dec("100"), dec("1")],
    ["1", 1],
    ["007", "7"],
    [dec("9007199254740993"), dec("9007199254740992")],
    ["2030-01-01T10:00:00.0001Z", "2030-01-01T10:00:00Z"],
  ];
  expect(alike.filter(([a, b]) => !same(value(a), value(b)))).toEqual([]);
  expect(unlike.filter(([a, b]) => same(value(a), value(b)))).toEqual([]);
  const made = [
    [" Straße", "STRASSE"],
    ["Annabella", "anna"],
    [dec("1.255"), dec("1.26")],
    [dec("1.5"), 2],
    ["", null],
  ];
  const other = [
    ["Ann", "Anne"],
    ["Ann", null],
    [dec("1.25"), dec("1.4")],
    ["Ann", ""],
  ];
  expect([...made, ...other].filter(([a, b]) => couldBecome(value(a), value(b)))).toEqual(made);
});
