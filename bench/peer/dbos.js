// node dbos.js DATABASE COUNT FILE: runs the workflows, writes their results, and prints the seconds that they took.
// Its start, its migrations and a warm-up are not in that time, and its input is made in memory.
import { writeFileSync } from "node:fs";
import { DBOS } from "@dbos-inc/dbos-sdk";
import * as work from "./fulfil.js";

const [url, count, path] = process.argv.slice(2);
const [reserve, invoice, ship] = [work.reserve, work.invoice, work.ship].map((step) =>
  DBOS.registerStep(async (body) => step(body), { name: step.name }),
);
const fulfil = DBOS.registerWorkflow(
  async (order) => {
    const { reservation, due } = await reserve(order);
    const payment = await DBOS.recv("payments", { timeoutSeconds: 3 * 86_400 });
    const billed = await invoice({ reservation, due, paid: payment.cents });
    return ship({ id: order.id, sku: order.sku, ...billed });
  },
  { name: "fulfil" },
);

/** Each payment is sent as soon as its workflow exists, so none waits, polls or is replayed. */
async function fulfilAll(first, end, atOnce) {
  const results = [];
  let next = first;
  const lane = async () => {
    while (next < end) {
      const n = next++;
      const order = work.orderOf(n);
      const handle = await DBOS.startWorkflow(fulfil, { workflowID: order.id })(order);
      await DBOS.send(order.id, work.paymentOf(n), "payments");
      results.push(await handle.getResult());
    }
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  return results;
}

DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl: url,
  systemDatabasePoolSize: 20,
  enableOTLP: false,
  tracingEnabled: false,
  logLevel: "error",
});
await DBOS.launch();

let spare = Number(count);
const trials = [];
// The first only warms it up. It then gets as many at once as has suited it best.
for (const atOnce of [16, 8, 16, 32, 64, 128]) {
  const began = performance.now();
  await fulfilAll(spare, (spare += Math.ceil(Number(count) / 50)), atOnce);
  trials.push({ atOnce, ms: performance.now() - began });
}
const [best] = trials.slice(1).sort((a, b) => a.ms - b.ms);
const began = performance.now();
const results = await fulfilAll(0, Number(count), best.atOnce);
console.log((performance.now() - began) / 1000);
writeFileSync(path, results.map((result) => `${JSON.stringify(result)}\n`).join(""));
await DBOS.shutdown();
