import { deepStrictEqual } from "node:assert";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { install } from "../../scripts/shared.js";
import { startPostgres } from "../../test/support/database-servers.js";
import { linesOf } from "../lib/agree.js";
import { writeCsv } from "../lib/inputs.js";
import { flush, Process } from "../lib/processes.js";
import { Project } from "../lib/project.js";
import { count, measure, ratio } from "../lib/report.js";
import { BENCH } from "../lib/tools.js";
import { orderOf, paymentOf, shipmentOf } from "../peer/fulfil.js";

function newProject(folder, name = "process") {
  const project = new Project(folder, name);
  copyFileSync(join(BENCH, "projects", `${name}.ts`), project.path(`${name}.ts`));
  return project;
}

function inputOf(folder, name, recordOf, rows) {
  const layout = { header: Object.keys(recordOf(0)).join(), row: (n) => Object.values(recordOf(n)).join() };
  return writeCsv(join(folder, `${name}-${rows}.csv`), layout, rows);
}

/** A `run` of one more input, which exits 2 if it leaves instances waiting. */
async function feed(project, input, status) {
  project.give(input);
  await flush(project.root);
  return project.start("run").finish(status);
}

async function checkShipments(path, orders) {
  const missing = new Map(Array.from({ length: orders }, (_, n) => [orderOf(n).id, n]));
  for await (const line of linesOf(path)) {
    const shipment = JSON.parse(line);
    if (!missing.has(shipment.id)) throw new Error(`this order is doubled, or was never sent: ${line}`);
    deepStrictEqual(shipment, shipmentOf(missing.get(shipment.id)));
    missing.delete(shipment.id);
  }
  if (missing.size > 0) throw new Error(`${missing.size} orders were not shipped`);
}

/** With `restart` the payments come in a second run, so that every instance is replayed. Each start of the hub counts. */
async function throughHub(folder, [orders, payments], messages, restart) {
  const project = newProject(folder);
  const runs = [];
  if (restart) runs.push(await feed(project, orders, 2));
  else project.give(orders);
  runs.push(await feed(project, payments, 0));
  await checkShipments(project.path("out.ndjson"), messages);
  project.remove();
  const megabytes = Math.max(...runs.map((run) => run.megabytes));
  return { seconds: runs.reduce((sum, { seconds }) => sum + seconds, 0), megabytes, messages };
}

async function throughPeer(folder, messages) {
  const server = await startPostgres({ durable: true });
  try {
    await flush(folder);
    const output = join(folder, "peer.ndjson");
    const url = `postgres://postgres@localhost:${server.port}/postgres?host=${server.folder}`;
    // Its own variables are what would make it call a server of its makers.
    const env = Object.fromEntries(Object.keys(process.env).flatMap((name) => (/^DBOS/.test(name) ? [[name]] : [])));
    const peer = new Process(process.execPath, [join(BENCH, "peer/dbos.js"), url, `${messages}`, output], { env });
    const { stdout, megabytes } = await peer.finish();
    await checkShipments(output, messages);
    return { seconds: Number(stdout), megabytes, messages };
  } finally {
    await server.remove();
  }
}

export async function processes({ folder, runs, scaled }) {
  install(BENCH);
  const { version } = JSON.parse(readFileSync(join(BENCH, "node_modules/@dbos-inc/dbos-sdk/package.json"), "utf8"));
  const orders = scaled(50_000);
  const inputs = [inputOf(folder, "orders", orderOf, orders), inputOf(folder, "payments", paymentOf, orders)];
  const title = `process: ${count(orders)} instances of three calls and one wait`;
  const [ours, replayed, theirs] = await measure(title, runs, async () => ({
    crossdock: await throughHub(folder, inputs, orders, false),
    "crossdock, restarted while all wait": await throughHub(folder, inputs, orders, true),
    [`DBOS Transact ${version}, MB without PostgreSQL`]: await throughPeer(folder, orders),
  }));
  ratio(
    theirs / ours,
    `the peer's rate, and ${(theirs / replayed).toFixed(2)}x with the restart; each order is shipped once`,
  );
}

async function start(project) {
  const { hub, seconds } = await project.serve();
  const megabytes = hub.megabytes();
  await hub.stop();
  return { seconds, megabytes };
}

export async function waiting({ folder, runs, scaled }) {
  const [orders, paid] = [scaled(1_000_000), scaled(10_000)];
  const [full, empty] = [newProject(folder), newProject(folder)];
  await empty.start("run").finish();
  await measure(`process-waiting: ${count(orders)} instances that wait`, 1, async () => ({
    "starting them": { messages: orders, ...(await feed(full, inputOf(folder, "orders", orderOf, orders), 2)) },
    [`paying ${count(paid)} of them`]: {
      messages: paid,
      ...(await feed(full, inputOf(folder, "payments", paymentOf, paid), 2)),
    },
  }));
  await checkShipments(full.path("out.ndjson"), paid);
  const [busy, idle] = await measure("process-waiting: serve, until /readyz", 3 * runs, async () => ({
    "with them": await start(full),
    "with none": await start(empty),
  }));
  ratio(busy / idle, "the time to start");
}

export async function history({ folder, runs, scaled }) {
  const sizes = [1000, 10_000].map(scaled);
  const payment = inputOf(folder, "payments", paymentOf, 1);
  const inputs = sizes.map((qty) => inputOf(folder, `orders-${qty}`, (n) => ({ ...orderOf(n), qty }), 1));
  const title = "process-history: one instance that makes its calls one after another, and then waits";
  const [short, shortReplay, long, longReplay] = await measure(title, runs, async () => {
    const results = {};
    for (const [at, steps] of sizes.entries()) {
      const project = newProject(folder, "history");
      results[`${count(steps)} steps`] = { messages: steps, ...(await feed(project, inputs[at], 2)) };
      results[`${count(steps)} steps, replayed by the next run`] = await feed(project, payment, 0);
      deepStrictEqual(JSON.parse(readFileSync(project.path("out.ndjson"), "utf8")), { sum: (steps * (steps + 1)) / 2 });
      project.remove();
    }
    return results;
  });
  ratio(
    long / short,
    `the time, for ten times the steps, and ${(longReplay / shortReplay).toFixed(2)}x for the replay`,
  );
}
