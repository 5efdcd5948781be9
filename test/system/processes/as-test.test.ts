import { expect, test } from "vitest";
import { json } from "../../support/api.ts";
import { ndjson, Project } from "../../support/cli.ts";
import { Service } from "../../support/http.ts";

const YAML = `
objects:
  Order: { key: id, fields: { id: string, card: { type: "string?", sensitive: true } } }
processes: { fulfil: fulfil.ts, parcel: parcel.ts }
flows:
  orders: { from: { file: in/*.ndjson, object: Order, settle: 0s }, to: { process: fulfil } }
  payments: { from: { file: paid/*.ndjson, key: body.id, settle: 0s }, to: { topic: payments } }
  reserve: { steps: [{ invoke: { http: "POST \${URL}/reserve" } }] }
  release: { steps: [{ invoke: { http: "POST \${URL}/release" } }] }
  ship: { steps: [{ invoke: { http: "POST \${URL}/ship/{{ key }}" } }] }
  shipped: { from: { topic: shipped }, to: { file: shipped.ndjson } }
`;

test("a message that started an instance makes a test that passes, with its answers, signals and waits", async () => {
  const erp = await Service.start(({ url }) => (url === "/ship/B" ? 422 : json('{"n":12345678901234567890.5}')));
  const project = new Project(YAML, {
    "fulfil.ts": `export default async (order, hub) => {
      const { n } = await hub.call("reserve", order, { undo: "release" });
      const { amount } = await hub.waitFor("payments", { timeout: "200ms" });
      await hub.child("parcel", {}, { key: order.id });
      await hub.publish("shipped", { id: order.id });
      return { sum: n.plus(amount), copy: order.card };
    };`,
    "parcel.ts": `export default async (_, hub) => { await hub.sleep("10ms"); await hub.call("ship", {}); };`,
    "in/a.ndjson": ndjson([{ id: "A", card: "4111111111111111" }, { id: "B" }, { id: "C" }]),
    "paid/a.ndjson": ndjson(["A", "B"].map((id) => ({ id, amount: 2 }))),
  });
  project.env.URL = erp.url;
  expect(await project.run()).toMatchObject({ exit: 0 });
  for (const { id, key } of await project.messages("--flow", "orders"))
    project.write(`tests/${key}.test.yaml`, (await project.cli("messages", "show", id, "--test")).stdout);

  expect(project.read("tests/A.test.yaml")).toContain("sum: 12345678901234567892.5");
  expect(project.read("tests/A.test.yaml")).not.toContain("4111");
  expect(project.read("tests/B.test.yaml")).toContain("code: http.422");
  expect(project.read("tests/C.test.yaml")).toContain("code: process.timeout");
  expect(await project.cli("test")).toMatchObject({ code: 0, stdout: expect.stringContaining("3 tests passed") });
});
