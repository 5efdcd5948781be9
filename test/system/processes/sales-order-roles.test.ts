import { expect, test } from "vitest";
import { readCases } from "../../../src/testing/cases.ts";
import { runCase } from "../../../src/testing/run.ts";
import { filesOf } from "../../support/pages.ts";
import { load } from "../../project/support.ts";

const SECOND = `include: blocks/*.yaml
collaborations:
  outlet:
    use: sales-order
    orders: { file: in/*.csv }
    prepare:
      - map: { fields: { number: body.no, customer: body.who, lines: "[{ item: body.sku, qty: 1, price: body.price }]" } }
    payments: { http: POST /payments }
    reserve: &step [{ set: { done: "true" } }]
    release: *step
    charge: *step
    refund: *step
    ship: *step
    cancelShipment: *step
`;

const TESTS = `tests:
  - name: the guide's project undoes each step by its own answer
    flow: sales/orders
    given: { body: { number: S1, customer: C1, lines: [{ item: A, qty: 3, price: 0.10 }] } }
    answers:
      sales/reserve/erp POST /reservations: { body: { id: R1 } }
      sales/charge/cards POST /charges: { request: { amount: 0.30 }, body: { id: C1 } }
      sales/ship: 422
      sales/refund/cards POST /charges/{{ body.charge.id }}/refund: { url: /charges/C1/refund }
      sales/release/erp DELETE /reservations/{{ body.reservation.id }}: { url: /reservations/R1 }
    expect:
      instances: { code: http.422, undos: [sales/refund, sales/release] }
  - name: a second use has its own flows and topics
    flow: outlet/orders
    given: { body: { no: S1, who: C1, sku: A, price: "5" } }
    expect:
      instances: { process: outlet, key: S1, waitsFor: [outlet/payments, sleep] }
`;

test("sales-order works with only its required roles, and twice in one project", async () => {
  const files = { ...filesOf("docs/sales-orders.md"), "crossdock.yaml": SECOND, "t.yaml": TESTS };
  const { release } = await load(files, { standIns: true });
  expect(Object.fromEntries(release.processes.map(({ name, uses }) => [name, uses.waitFor]))).toEqual({
    sales: [],
    outlet: ["outlet/payments"],
  });
  const failures = [];
  for (const one of readCases(release, "t.yaml")) failures.push((await runCase(release, one)).failures);
  expect(failures).toEqual([[], []]);
});
