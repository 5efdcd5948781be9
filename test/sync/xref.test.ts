import { expect, test } from "vitest";
import { typeCheck } from "../../src/project/type-check.ts";
import { readCases } from "../../src/testing/cases.ts";
import { runCase } from "../../src/testing/run.ts";
import { brief, faultsOf, load } from "../project/support.ts";
import { filesOf } from "../support/pages.ts";

const project = (step: string, flow = "from: { file: in/*.ndjson, key: body.no }\n    to: { file: out.ndjson }") => `
systems: { crm: "sqlite:crm.db", erp: "sqlite:erp.db" }
objects:
  Item: { fields: { sku: string } }
  Order: { fields: { item: string?, price: decimal } }
syncs:
  items:
    object: Item
    members: { crm: { system: crm, table: t, id: id }, erp: { system: erp, table: t, id: id } }
flows:
  f:
    steps: [{ xref: { sync: items, from: crm, to: erp, ${step} } }]
    ${flow}
`;

async function failuresOf(files: Record<string, string>, file: string): Promise<string[]> {
  const { release } = await load(files, { standIns: true });
  const failures: string[] = [];
  for (const one of readCases(release, file))
    failures.push(...(await runCase(release, one)).failures.map(({ message }) => message));
  return failures;
}

function run(yaml: string, given: unknown, expected: unknown): Promise<string[]> {
  const xrefs = { items: [{ crm: 1, erp: 71 }, { crm: 2, erp: "B" }, { crm: 3 }] };
  const tests = JSON.stringify({ tests: [{ name: "t", flow: "f", xrefs, given, expect: expected }] });
  return failuresOf({ "crossdock.yaml": yaml, "t.test.yaml": tests }, "t.test.yaml");
}
const delivered = (...records: unknown[]) => ({ delivered: { "out.ndjson": records } });

test("swaps ids through lists, keeps numbers numbers, and passes nulls", async () => {
  const body = { lines: [{ item: 1 }, { item: null }, { item: "1" }, { item: [2, 1] }] };
  const lines = [{ item: 71 }, { item: null }, { item: "71" }, { item: ["B", 71] }];
  expect(await run(project("field: lines.item"), { body }, delivered({ lines }))).toEqual([]);
});

test("into keeps the id, and optional gives null", async () => {
  const records = delivered({ item: 2, erp: "B" }, { item: 3, erp: null });
  const given = { bodies: [{ item: 2 }, { item: 3 }] };
  expect(await run(project("field: item, into: erp, optional: true"), given, records)).toEqual([]);
});

test("an unknown id holds back only its key, and is suspended in the end", async () => {
  const strangers = [4, 5, 6, 7, 8, 9].map((item) => ({ no: item, item }));
  const bodies = [...strangers, { no: 4, item: 1 }, { no: 1, item: 2 }];
  const passed = delivered({ no: 1, item: "B" });
  const [unknown, held] = [
    { code: "xref.unknown", count: 6 },
    { code: "order.held", key: "4" },
  ];
  const yaml = project("field: item, wait: 20m");
  expect(await run(yaml, { bodies }, { ...passed, suspended: unknown, waiting: held })).toEqual([]);
});

test("a field that is not there is suspended, unless the object allows that", async () => {
  const body = { price: 1.5 };
  expect(await run(project("field: item"), { body }, { suspended: { code: "xref.no_field" } })).toEqual([]);
  const typed = project(
    "field: item",
    "from: { file: in/*.ndjson, object: Order }\n    to: { file: out.ndjson, where: body.price.gt(1) }",
  );
  expect(await run(typed, { body }, delivered(body))).toEqual([]);
  expect(brief(await typeCheck(await load(typed.replace("field: item", "field: iten"))))).toEqual([
    '12: flow f, xref: Order has no field "iten"; did you mean "item"?',
  ]);
});

test("a flow that replies answers at once", async () => {
  const yaml = project("field: item", "from: { http: POST /x }\n    reply: true");
  const reply = [{ body: { item: 71 } }, { status: 502 }];
  expect(await run(yaml, { bodies: [{ item: 1 }, { item: 3 }] }, { reply })).toEqual([]);
});

test("names are checked", async () => {
  expect(
    brief(await faultsOf(project("field: a").replace("sync: items, from: crm", "sync: items, from: crn"))),
  ).toEqual(['12: unknown member "crn"; did you mean "crm"?']);
  expect(brief(await faultsOf(project("field: a").replace("sync: items", "sync: item")))).toEqual([
    '12: unknown sync "item"; did you mean "items"?',
  ]);
});

test("the tests in the manual pass, and fail if a map is wrong", async () => {
  const files: Record<string, string> = { "crossdock.yaml": "include: blocks/*.yaml", ...filesOf("docs/syncs.md") };
  expect(await failuresOf(files, "tests/customers.test.yaml")).toEqual([]);
  files["blocks/1.yaml"] = files["blocks/1.yaml"].replace("times(100)", "times(10)");
  expect(await failuresOf(files, "tests/customers.test.yaml")).toEqual([
    expect.stringMatching(/erp, limit_cent: expected 1250, got 125/),
  ]);
});
