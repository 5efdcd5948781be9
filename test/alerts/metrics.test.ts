import { expect, test } from "vitest";
import { metricsOf } from "../../src/admin/metrics.ts";
import { OutletMeter } from "../../src/engine/meter.ts";
import { addParcel } from "../../src/engine/parcels.ts";
import { MINUTE, SECOND, Site } from "./site.ts";

test("counters go on through a deploy, and what it removes is gone", async () => {
  const site = await Site.start(`
flows:
  orders: { from: { http: POST /orders }, to: { name: 'o"ut', http: POST http://crm/in } }
  quotes: { from: { http: POST /quotes }, reply: true, steps: [{ invoke: { name: price, http: GET http://crm/p } }] }
`);
  const registry = await metricsOf(site.host);
  Object.assign(site.weather, { 'o"ut': 2 * SECOND, price: 200 });
  await site.post("orders", 3);
  await site.post("quotes");
  await site.pass(MINUTE);
  expect((await registry.metrics()).split("\n")).toEqual(
    expect.arrayContaining([
      'crossdock_reply_seconds_bucket{flow="quotes",outcome="answered",le="0.1"} 0',
      'crossdock_reply_seconds_bucket{flow="quotes",outcome="answered",le="0.25"} 1',
    ]),
  );
  await site.deploy(/ {2}quotes.*/, "");
  await site.post("orders");
  await site.pass(MINUTE);
  const text = await registry.metrics();
  expect(text).not.toContain("quotes");
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'crossdock_messages_total{flow="orders",event="delivered"} 4',
      'crossdock_delivery_seconds_bucket{flow="orders",to="o\\"ut",le="1"} 0',
      'crossdock_delivery_seconds_bucket{flow="orders",to="o\\"ut",le="5"} 4',
    ]),
  );
});

test("a parcel's latency is that of the segments which its messages came in", () => {
  const segments = [0, 1, 2].map((at) => ({ first: 100 + 10 * at, count: 10, token: "", at: at * MINUTE }));
  const batch = { flow: "orders", first: 100, count: 30, at: 0, segments, keys: new Uint8Array() };
  const meter = new OutletMeter();
  const indexes = Array.from({ length: 14 }, (_, at) => 13 + at);
  meter.recorded(batch, [
    addParcel({ flow: "orders", stage: "out", batch: 100 }, indexes, 2 * MINUTE, { state: "delivered" }),
  ]);
  expect(meter.latency.sum).toBe(7 * 60);
  expect(meter.latency.counts.filter(Boolean)).toEqual([7, 7]);
});
