import { deepStrictEqual, equal } from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { FIRST_ID, orders, writeCsv } from "../lib/inputs.js";
import { flush, freePorts } from "../lib/processes.js";
import { Project } from "../lib/project.js";
import { count, measure } from "../lib/report.js";

/** A project with a file of orders for a port on which nothing listens yet. */
async function prepare(folder, input) {
  const [port] = await freePorts(1);
  const project = new Project(folder, "orders", { http: `POST http://127.0.0.1:${port}/sales` });
  project.give(input);
  await flush(folder);
  return { project, port };
}

/** Runs the hub against a bare server, at which each order must arrive once. */
async function deliver({ project, port }, messages, received) {
  const arrivals = new Uint8Array(messages);
  const server = createServer((request, response) => {
    let body = "";
    request.on("data", (bytes) => (body += bytes));
    request.on("end", () => {
      arrivals[JSON.parse(body).id - FIRST_ID]++;
      response.end();
    });
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const result = await project.run({ received, delivered: messages }).finally(() => server.close());
  equal(arrivals.filter((times) => times === 1).length, messages, "some orders did not arrive exactly once");
  project.remove();
  return { ...result, messages };
}

export async function httpOut({ folder, runs, scaled }) {
  const messages = scaled(100_000);
  const input = writeCsv(join(folder, "orders.csv"), orders, messages);
  await measure(`http-out: ${count(messages)} messages, a POST each, to a bare node:http server`, runs, async () => ({
    crossdock: await deliver(await prepare(folder, input), messages, messages),
  }));
}

export async function backlog({ folder, runs, scaled }) {
  const messages = scaled(1_000_000);
  const input = writeCsv(join(folder, "orders.csv"), orders, messages);
  await measure(`backlog: ${count(messages)} messages behind an HTTP destination that is down`, runs, async () => {
    const { project, port } = await prepare(folder, input);
    const accept = await project.run({ received: messages, waiting: messages }, "--wait", "0s");
    const { hub, seconds } = await project.serve();
    const summary = await project.start("messages", "summary").finish();
    const groups = JSON.parse(summary.stdout);
    deepStrictEqual(new Set(groups.map(({ state }) => state)), new Set(["waiting"]));
    equal(
      groups.reduce((sum, group) => sum + group.count, 0),
      messages,
    );
    const megabytes = hub.megabytes();
    await hub.stop();
    return {
      accept: { ...accept, messages },
      "serve, until /readyz": { seconds, megabytes },
      "messages summary": summary,
      drain: await deliver({ project, port }, messages, 0),
    };
  });
}
