import { expect, test } from "vitest";
import { typeCheck } from "../../src/project/type-check.ts";
import { faultsOf, load } from "../project/support.ts";
import { flow } from "../support/cli.ts";

const project = (alerts: string, from = "") =>
  flow(`{ http: POST /in, ${from} }`, "{ file: out.ndjson }", `alerts: ${alerts}`);

test.for([
  [project("[{ on: [suspnded], to: { file: a.ndjson } }]"), /suspended/],
  [project("[{ flows: [ordres], to: { file: a.ndjson } }]"), /unknown flow "ordres".*orders/],
  [project("[{ on: down }]"), /needs "to"/],
  [project("[{ after: soon, to: { file: a.ndjson } }]"), /duration/],
  [project("[{ to: { file: a.ndjson, otherwise: true } }]"), /otherwise does not apply/],
  [project("{ to: { file: a.ndjson } }"), /list/],
  [project("[]", 'expect: "0 25 * * *"'), /is not a schedule/],
  [project("[]", "expect: every 1h, timezone: Europe/Nowhere"), /Nowhere/],
] as const)("refuses %j", async ([yaml, message]) => {
  expect(await faultsOf(yaml)).toMatchObject([{ message: expect.stringMatching(message) }]);
});

test("check knows an alert's fields", async () => {
  const rule = "[{ to: { file: a.ndjson, where: body.count > 1, map: { fields: { text: body.txet } } } }]";
  const faults = await typeCheck(await load({ "crossdock.yaml": project(rule) }));
  expect(faults).toMatchObject([{ message: expect.stringContaining("txet") }]);
});
