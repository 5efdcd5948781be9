import { expect, test } from "vitest";
import type { ProjectError } from "../../src/project/faults.ts";
import { readCases } from "../../src/testing/cases.ts";
import { runCase } from "../../src/testing/run.ts";
import { filesOf } from "../support/pages.ts";
import { brief, load } from "./support.ts";

const MANUAL = { "crossdock.yaml": "include: blocks/*.yaml", ...filesOf("docs/processes.md") };
const ORDER = "{ body: { id: A1, sku: BOLT, qty: 3 } }";

/** What `crossdock test` says of each test in a file of the manual's project. */
async function failuresOf(file: string, more: Record<string, string> = {}): Promise<string[][]> {
  const { release } = await load({ ...MANUAL, ...more }, { standIns: true });
  const failures = [];
  for (const one of readCases(release, file))
    failures.push((await runCase(release, one)).failures.map(({ message }) => message));
  return failures;
}

const fileOf = (tests: string[]) => ({
  "t.yaml": `tests:\n${tests.map((one) => `  - { name: t, ${one} }\n`).join("")}`,
});

test("the manual's tests pass", async () => {
  expect(await failuresOf("tests/processes.test.yaml")).toEqual([[], [], [], [], []]);
});

test("says how an instance differs from what is expected", async () => {
  const of = (given: string, answers: string, expected: string) =>
    `process: fulfil, given: [${ORDER}, ${given}], answers: { ${answers} }, expect: { ${expected} }`;
  const [stubs, late] = ["reserve: {}, release: {}", "{ wait: 3d }"];
  const cases: [string, string | undefined][] = [
    [of("", stubs, ""), "fulfil: expected completed, but it is waiting, for payments"],
    [of("", "reserve: down", ""), "for reserve: flow reserve: the test says that it is down"],
    [of("", "reserve: 409", "instances: { code: http.409, undos: [] }"), undefined],
    [of("", "reserve: [500, timeout, {}]", "instances: { waitsFor: payments }, called: { reserve: 3 }"), undefined],
    [
      of("", "reserve: { fault: { code: stock.none } }", "instances: { code: other }"),
      'expected "other", got "stock.none"',
    ],
    [of("", "reserve: { request: { id: B } }", ""), "reserve: none of its answers fits"],
    [of("", "", ""), "reserve/erp: no answer for the call of"],
    [of(late, stubs, "instances: { code: process.timeout, undos: [] }"), "undos: expected none, got release"],
    [
      of(late, stubs, "instances: { undos: { flow: release, includes: { qty: 4 } } }"),
      "undo release: body, qty: expected 4, got 3",
    ],
    [of(late, stubs, "instances: []"), "instances: expected 0, got 1"],
    [of(late, "reserve: {}, release: 422", "instances: { state: suspended, error: '422' }"), undefined],
    [
      of(
        "{ topic: payments, body: { order: B, amount: 1 } }, { wait: 2h }",
        stubs,
        "instances: { waitsFor: payments }",
      ),
      "[process.unclaimed]",
    ],
  ];
  expect(await failuresOf("t.yaml", fileOf(cases.map(([one]) => one)))).toEqual(
    cases.map(([, failure]) => (failure ? [expect.stringContaining(failure)] : [])),
  );
});

test("shows what a process logs", async () => {
  const code = 'export default async ({ user }) => console.log("hello", user);';
  const tests = fileOf(["process: visit, given: { body: { user: ann } }, expect: {}"]);
  const { release } = await load({ ...MANUAL, ...tests, "processes/visit.ts": code }, { standIns: true });
  expect(await runCase(release, readCases(release, "t.yaml")[0])).toMatchObject({ ok: true, output: ["hello ann"] });
});

test("names the line of each mistake in a test of a process", async () => {
  const tests = fileOf([
    `process: fulfill, given: ${ORDER}, expect: {}`,
    `flow: fulfil, given: ${ORDER}, expect: {}`,
    "process: fulfil, given: { topic: payment, body: {} }, expect: {}",
    `process: fulfil, given: ${ORDER}, answers: { reserv: 200 }, expect: {}`,
    `flow: shipped, given: ${ORDER}, expect: { instances: [] }`,
  ]);
  const error: unknown = await failuresOf("t.yaml", tests).catch((thrown: unknown) => thrown);
  expect(brief((error as ProjectError).faults)).toEqual([
    '2: unknown process "fulfill"; did you mean "fulfil"?',
    "3: fulfil is a process",
    '4: unknown topic "payment"; did you mean "payments"?',
    '5: unknown endpoint "reserv"; did you mean "reserve"?',
    "6: instances does not apply here: the flow shipped leads to no process",
  ]);
});
