import { Project, until, type Serving } from "../../support/cli.ts";
import { post, Service, type Call, type Reply } from "../../support/http.ts";
import type { Client } from "../../support/login.ts";

export const IBAN = "DE89-CANARY-0532";

const YAML = `
systems:
  erp: \${ERP}
  carrier: \${CARRIER}
objects:
  Order:
    key: id
    fields: { id: string, price: decimal, iban: { type: string, sensitive: true }, plot: string? }
alerts:
  - { on: [suspended, down], after: 0s, to: { name: pager, file: alerts.ndjson } }
processes:
  fulfil: { code: fulfil.ts, object: Order }
  parcel: parcel.ts
flows:
  orders:
    from: { http: POST /orders, object: Order }
    to: { process: fulfil }
  payments:
    from: { http: POST /payments, key: body.order }
    to: { topic: payments }
  reserve: { steps: [{ invoke: { system: erp, http: POST /reserve } }] }
  release: { steps: [{ invoke: { system: erp, http: POST /release } }] }
  ship: { steps: [{ invoke: { system: carrier, http: POST /ship } }] }
  shipped:
    from: { topic: shipped }
    to: { file: shipped.ndjson }
`;

export const FULFIL = `import { defineProcess } from "crossdock";

export default defineProcess<Order>(async (order, hub) => {
  const { twin } = await hub.call("reserve", { id: order.id, account: order.iban }, { undo: "release" });
  if (order.plot === "long") for (let round = 0; round < 60; round++) await hub.sleep("1ms");
  if (order.plot === "fails") throw new Error("the sparrow has no credit at " + order.iban);
  const payment = await hub.waitFor("payments", { timeout: "3d" });
  await hub.child("parcel", { id: order.id, payee: twin?.iban }, { key: order.id });
  await hub.publish("shipped", { id: order.id, paid: payment.amount });
});
`;

const PARCEL = `import { defineProcess } from "crossdock";

export default defineProcess(async (parcel, hub) => hub.call("ship", parcel));
`;

export const echo = ({ text }: Call): Reply => ({
  status: 200,
  body: text,
  headers: { "content-type": "application/json" },
});

/** A project that fulfils orders. Its ERP refuses to release until `mend`. */
export class Shop {
  readonly project = new Project(YAML, { "fulfil.ts": FULFIL, "parcel.ts": PARCEL });
  erp!: Service;
  carrier!: Service;
  hub!: Serving;

  static async open(): Promise<Shop> {
    const shop = new Shop();
    shop.erp = await Service.start((call) =>
      call.url === "/release" ? { status: 422, body: `no sparrow for ${call.text}` } : echo(call),
    );
    shop.carrier = await Service.start(echo);
    shop.project.env = { ERP: shop.erp.url, CARRIER: shop.carrier.url };
    shop.hub = await shop.project.serve();
    return shop;
  }

  mend(): void {
    this.erp.reply = echo;
  }

  /** Resolves to the id of its message. */
  async order(id: string, plot?: string): Promise<string> {
    const order = JSON.stringify({ id, iban: IBAN, plot }).replace("{", '{"price":12345678901234567.80,');
    return (await post(`${this.hub.url}/orders`, order)).body.id;
  }

  async pay(order: string): Promise<string> {
    return (await post(`${this.hub.url}/payments`, { order, amount: 5 })).body.id;
  }
}

/** Waits until the instance of `fulfil` with this key is in this state, and passes a test. */
export function untilInstance(
  client: Client,
  key: string,
  state: string,
  test: (row: any) => unknown = Boolean,
): Promise<any> {
  const path = `/processes?process=fulfil&key=${encodeURIComponent(key)}&state=${state}`;
  return until(async () => (await client.get(path)).body.instances.find(test));
}

export const waitsForPayment = ({ waits }: any) => waits[0]?.kind === "signal";
