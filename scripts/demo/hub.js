import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import Database from "better-sqlite3";
import { root } from "../shared.js";

const CLI = join(root, "dist/cli.cjs");
const CUSTOMERS = ["Harbour Tools", "Northgate Cycles", "Linden Office", "Blue Door Books", "Summit Outdoor"];
const HOUR_MS = 3_600_000;

/** A web service on loopback. `judge` gives a body's status and answer. */
async function service(judge = () => [200, {}]) {
  async function answer(request, response) {
    const [status, body] = judge(JSON.parse(Buffer.concat(await request.toArray())));
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  }
  const server = createServer((request, response) => void answer(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, server };
}

/** A hub on the demo project, in a folder of its own, with the systems that it talks to. */
export class Demo {
  folder = mkdtempSync(join(tmpdir(), "crossdock-demo-"));
  outage = false;
  #services;
  #hub;
  #next = 100_000;

  async prepare() {
    const refusal = { error: "credit_limit", detail: "Pier 9 Marine is over its credit limit of 25,000 EUR" };
    this.#services = {
      ERP: await service(({ buyer }) => (buyer === "Pier 9 Marine" ? [422, refusal] : [201, {}])),
      WAREHOUSE: await service(() => (this.outage ? [503, { status: "maintenance", until: "04:00" }] : [200, {}])),
      CRM: await service(),
      PAGER: await service(),
    };
    const urls = Object.entries(this.#services).map(([name, { url }]) => `${name}_URL=${url}\n`);
    writeFileSync(join(this.folder, ".env"), `${urls.join("")}ERP_TOKEN=${crypto.randomUUID()}\n`);
    copyFileSync(join(import.meta.dirname, "crossdock.yaml"), join(this.folder, "crossdock.yaml"));
    mkdirSync(join(this.folder, "in/partners"), { recursive: true });
    new Database(join(this.folder, "analytics.db"))
      .exec("create table invoices (number text primary key, buyer text, total numeric, vat numeric)")
      .close();
  }

  /** Runs a command. With `agoMs`, its clock is set back. */
  async cli(args, { input = "", agoMs } = {}) {
    const past = `data:text/javascript,const {now} = Date; Date.now = () => now() - ${agoMs}`;
    const node = agoMs ? ["--import", past] : [];
    const running = promisify(execFile)(process.execPath, [...node, CLI, ...args], { cwd: this.folder });
    running.child.stdin.end(input);
    return (await running).stdout;
  }

  orders(count, fields = {}) {
    return Array.from({ length: count }, () => {
      const id = this.#next++;
      const country = ["DE", "FR", "US"][id % 3];
      return {
        id: `${id}`,
        customer: CUSTOMERS[id % 5],
        country,
        qty: 1 + (id % 7),
        price: `${9 + (id % 80)}.90`,
        ...fields,
      };
    });
  }

  /** A partner's file arrives. */
  drop(orders) {
    const path = join(this.folder, `in/partners/orders-${orders[0].id}.csv`);
    writeFileSync(path, [Object.keys(orders[0]), ...orders.map(Object.values)].join("\n"));
    utimesSync(path, 1, 1);
  }

  /** A day of work, so that reports and runs have a past. */
  async yesterday() {
    for (let hours = 22; hours > 0; hours--) {
      this.drop(this.orders(Math.round(900 + 700 * Math.sin(hours / 3.5) + 90 * (hours % 3))));
      await this.cli(["run"], { agoMs: hours * HOUR_MS });
    }
  }

  async serve() {
    const args = [CLI, "serve", "--port", "0", "--admin-port", "0", "--json"];
    this.#hub = spawn(process.execPath, args, { cwd: this.folder, stdio: ["ignore", "pipe", "ignore"] });
    const [line] = await once(createInterface(this.#hub.stdout), "line", { signal: AbortSignal.timeout(30_000) });
    const { admin, routes } = JSON.parse(line);
    Object.assign(this, { admin, url: routes[0].split(" ")[1] });
    this.traffic = this.#send();
  }

  /** A country that the map does not know, a customer whom the ERP refuses, and a warehouse that is down. */
  breakDown() {
    this.outage = true;
    this.drop([...this.orders(1284, { country: "AT" }), ...this.orders(37, { customer: "Pier 9 Marine" })]);
  }

  async stop() {
    const hub = this.#hub;
    this.#hub = undefined;
    await this.traffic;
    if (hub?.kill("SIGKILL")) await once(hub, "close");
    for (const { server } of Object.values(this.#services ?? {})) server.close().closeAllConnections();
    rmSync(this.folder, { recursive: true, force: true });
  }

  async #send() {
    while (this.#hub) {
      const body = JSON.stringify(this.orders(Math.round(9 + 3 * Math.sin(Date.now() / 9000) + 3 * Math.random())));
      await (await fetch(this.url, { method: "POST", headers: { "content-type": "application/json" }, body })).text();
      await sleep(250);
    }
  }
}
