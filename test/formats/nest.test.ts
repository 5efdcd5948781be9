import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { FormatChoice } from "../../src/formats/format.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { failure, format, texts } from "./fixed.ts";
import { chunksOf, readAll, writeAll } from "./flat.ts";

const kinds = {
  order: { when: { kind: ["H"] } },
  lines: { when: { kind: ["L"] } },
  notes: { when: { kind: ["N"] }, in: "lines" },
  end: { when: { kind: ["T"] }, occurs: "one" },
  remark: { when: { kind: ["#"] }, skip: true },
};
const each = (more: object) =>
  Object.fromEntries(Object.entries(kinds).map(([name, kind]) => [name, { ...kind, ...more }]));
const LAYOUTS: [string, FormatChoice][] = [
  ["csv", { type: "csv", layouts: each({ columns: ["kind", "text"] }) }],
  ["fixed", format({ layouts: each({ fields: { kind: 1, comma: { width: 1, type: "filler" }, text: "rest" } }) })],
];
const group = { by: ["id"], into: "lines" };
const GROUPS: [string, FormatChoice][] = [
  ["csv", { type: "csv", group }],
  ["fixed", format({ fields: { id: 6, text: "rest" }, group })],
];

/** Short ones, and some so long that a few fill a chunk. */
const text = fc.oneof(fc.constantFrom("a", 'b,"é"'), fc.constant("x".repeat(90_000)));
const cuts = fc.array(fc.integer({ min: 20_000, max: 700_000 }), { minLength: 1 });

async function roundTrip(records: unknown[], choice: FormatChoice, cuts: number[]): Promise<boolean> {
  const file = await writeAll(records, choice);
  const read = await texts(file, choice, { cuts });
  expect(read.join() === records.map((record) => JSON.stringify(record)).join()).toBe(true);
  return (await chunksOf(file, choice, { cuts })).length > 1;
}

describe.each(LAYOUTS)("layouts of %s", (_, choice) => {
  test("make nested records, which know their first line", async () => {
    const { records, lines } = await readAll("#,x\nH,1\nL,a\nN,n\n#,x\nL,b\nT,2\nH,2\nT,0\n", choice);
    expect(lines).toEqual([2, 8]);
    expect(records).toMatchObject([
      {
        text: "1",
        lines: [
          { text: "a", notes: [{ text: "n" }] },
          { text: "b", notes: [] },
        ],
        end: { text: "2" },
      },
      { text: "2", lines: [] },
    ]);
  });

  test("a missing or second row suspends its record whole", async () => {
    expect(await texts("H,1\nT,0\nT,0\nH,2\nL,a\n", choice)).toEqual([
      "1: layouts.repeated: order has a second row of end (line 3)",
      "4: layouts.missing: order has no row of end",
    ]);
  });

  test("a row with no place refuses the file", async () => {
    expect(await failure(() => texts("H,1\nL,a\nH,2\nN,n\n", choice))).toMatch("4: layouts.orphan");
    expect(await failure(() => texts("H,1\nX,a\n", choice))).toMatch("2: layouts.unknown_row");
    const limits = { ...defaultLimits, record: 100 };
    expect(await failure(() => texts(`H,1\nT,0\nH,2\n${"L,a\n".repeat(30)}`, choice, { limits }))).toMatch("3: limit");
  });

  test("writing fills in the kinds, and says where a body is wrong", async () => {
    const write = (body: object) => writeAll([body], choice);
    expect(String(await write({ text: "1", lines: [{ text: "a" }], end: { text: "1" } }))).toMatch(/^H.1\nL.a\nT.1\n$/);
    expect(await failure(() => write({ text: "1", lines: [{ kind: "H" }] }))).toMatch("lines[0].kind must be L");
    expect(await failure(() => write({ text: "1" }))).toMatch("end must be one row");
    expect(await failure(() => write({ text: "1", items: [{ text: "a" }], end: {} }))).toMatch('"items"');
  });

  test("what is written is read back, across the ends of chunks", async () => {
    const row = (kind: string) => text.map((one) => ({ kind, text: one }));
    const line = fc.tuple(row("L"), fc.array(row("N"), { maxLength: 4 })).map(([own, notes]) => ({ ...own, notes }));
    const order = fc
      .tuple(row("H"), fc.array(line, { maxLength: 5 }), row("T"))
      .map(([own, lines, end]) => ({ ...own, lines, end }));
    let several = 0;
    const property = fc.asyncProperty(fc.array(order, { maxLength: 4 }), cuts, async (orders, sizes) => {
      several += Number(await roundTrip(orders, choice, sizes));
    });
    await fc.assert(property, { seed: 8, numRuns: Number(process.env.RUNS ?? 6) });
    expect(several).toBeGreaterThan(0);
  });
});

test.each(GROUPS)("groups of %s are read back, across the ends of chunks", async (_, choice) => {
  let several = 0;
  const lists = fc.array(fc.array(fc.record({ text }), { minLength: 1, maxLength: 12 }), { maxLength: 5 });
  const property = fc.asyncProperty(lists, cuts, async (all, sizes) => {
    const records = all.map((lines, at) => ({ id: `${at}`, lines }));
    several += Number(await roundTrip(records, choice, sizes));
  });
  await fc.assert(property, { seed: 8, numRuns: Number(process.env.RUNS ?? 6) });
  expect(several).toBeGreaterThan(0);
});

describe("group", () => {
  const choice = { type: "csv", group: { ...group, shared: ["buyer"] } };

  test("shared fields may be left empty, and must not differ", async () => {
    expect(await texts("id,buyer,sku\n1,Ann,a\n1,,b\n2,Bob,a\n2,Cy,b\n3,Di,\n", choice)).toEqual([
      '{"id":"1","buyer":"Ann","lines":[{"sku":"a"},{"sku":"b"}]}',
      "4: group.differs: buyer differs between the rows of one group (line 5)",
      '{"id":"3","buyer":"Di","lines":[]}',
    ]);
  });

  test("rows that are scattered, or have no value, refuse the file", async () => {
    const scattered = "id,sku\n1,a\n2,b\n1,c\n";
    expect(await failure(() => texts(scattered, choice))).toMatch("4: group.scattered");
    expect(await texts(scattered, { type: "csv", group: { ...group, repeats: true } })).toHaveLength(3);
    expect(await failure(() => texts("id,sku\n1,a\n,b\n", choice))).toMatch("3: group.no_value");
    expect(await failure(() => texts("ID,sku\n1,a\n", choice))).toMatch('did you mean "ID"');
  });

  test("a record with an empty list is one row", async () => {
    const records = [
      { id: "1", lines: [{ sku: "a" }] },
      { id: "2", lines: [] },
    ];
    expect(String(await writeAll(records, choice))).toBe("id,sku\n1,a\n2,\n");
  });
});
