// node dbos.js DATABASE COUNT FILE: runs the workflows, writes their results, and prints the seconds that they took.
// Its start, its migrations and a warm-up are not in that time, and its input is made in memory.
import { writeFileSync } from "node:fs";
import { DBOS } from "@dbos-inc/dbos-sdk";
import * as work from "./fulfil.js";

const AT_ONCE = Number(process.env.AT_ONCE ?? 64);
const POOL = Number(process.env.POOL ?? 20);

const [url, count, path] = process.argv.slice(2);
const [reserve, invoice, ship] = ["reserve", "invoice", "ship"].map((name) =>
  DBOS.registerStep(async (body) => work[name](body), { name }),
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
async function fulfilAll(first, end) {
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
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return results;
}

DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl: url,
  systemDatabasePoolSize: POOL,
  useListenNotify: process.env.LISTEN !== "0",
  enableOTLP: false,
  tracingEnabled: false,
  logLevel: "error",
});
await DBOS.launch();
await fulfilAll(Number(count), Number(count) + 200);
const began = performance.now();
const results = await fulfilAll(0, Number(count));
console.log((performance.now() - began) / 1000);
writeFileSync(path, results.map((result) => `${JSON.stringify(result)}\n`).join(""));
await DBOS.shutdown();
