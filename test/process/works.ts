import { Inspector } from "../../src/admin/inspector.ts";
import { summary } from "../../src/admin/list.ts";
import { parseExact } from "../../src/formats/json/exact.ts";
import { act, type Act } from "../../src/process/acts.ts";
import { findInstances, readHistory } from "../../src/process/read.ts";
import type { Entry, Instance } from "../../src/process/records.ts";
import { Site } from "../alerts/site.ts";
// Loaded now, because virtual time would not wait for the disk.
import "../../src/process/fit.ts";
import "../../src/process/runner.ts";
import "../../src/process/shift.ts";

const CALLED = ["reserve", "release", "charge", "refund", "ship"];

export interface Extras {
  /** Further options of the process, flows and processes, as YAML. */
  options?: string;
  flows?: string;
  processes?: Record<string, string>;
}

export function codeOf(body: string): string {
  return `import { dec, defineProcess } from "crossdock";
export default defineProcess(async (order, hub, settings) => {
${body}
});
`;
}

/** A hub with the process `p`, which the flow `orders` starts. `payments` and `cancels` publish to topics of their names. */
export class Works {
  /** Those that have got through, each as its flow and the `id` in its body. */
  readonly calls: string[] = [];
  readonly callIds: string[] = [];
  readonly site: Site;

  static async start(body: string, { options = "", flows = "", processes = {} }: Extras = {}): Promise<Works> {
    const yaml = `
processes:
  p: { code: p.ts, ${options} }
${Object.keys(processes)
  .map((name) => `  ${name}: ${name}.ts`)
  .join("\n")}
flows:
  orders: { from: { http: POST /orders, key: body.id }, to: { process: p } }
  payments: { from: { http: POST /payments, key: body.id }, to: { topic: payments } }
  cancels: { from: { http: POST /cancels, key: body.id }, to: { topic: cancels } }
${CALLED.map((name) => `  ${name}: { steps: [{ invoke: { name: ${name}, http: "POST http://127.0.0.1/${name}" } }] }`).join("\n")}
${flows}
`;
    const files = Object.entries({ p: body, ...processes }).map(([name, text]) => [`${name}.ts`, codeOf(text)]);
    return new Works(await Site.start(yaml, undefined, Object.fromEntries(files)));
  }

  private constructor(site: Site) {
    this.site = site;
    site.answer = (name, { id, body }) => {
      this.calls.push(`${name} ${(body as { id?: string } | null)?.id}`);
      this.callIds.push(id);
      return { body: { from: name, got: body } };
    };
  }

  /** A message for each, which is its body or its id. Then a second passes. */
  async post(flow: string, ...messages: (string | object)[]): Promise<void> {
    await this.site.post(
      flow,
      messages.map((message) => (typeof message === "string" ? { id: message } : message)),
    );
    await this.site.pass(1000);
  }

  async deploy(body: string): Promise<void> {
    this.site.project.write("p.ts", codeOf(body));
    await this.site.deploy("", "");
  }

  instances(process = "p"): Promise<Instance[]> {
    return findInstances(this.site.store, { process, oldestFirst: true, limit: 100_000 });
  }

  /** Each as its key, state and code. */
  async states(process = "p"): Promise<string[]> {
    return (await this.instances(process)).map(({ key = "-", state, code }) => `${key} ${state} ${code}`.trim());
  }

  async history(at = 0): Promise<Entry[]> {
    return readHistory(this.site.store, (await this.instances())[at].id);
  }

  async result(at = 0): Promise<unknown> {
    const last = (await this.history(at)).at(-1)!;
    return last.type === "completed" ? parseExact(last.body) : last;
  }

  async act(order: Act, at = 0): Promise<string[]> {
    const { host } = this.site;
    const { id } = (await this.instances())[at];
    const done = await this.site.finish(host.inTurn(() => act(host.hub.context, order, [id])));
    await this.site.pass(1000);
    return done;
  }

  /** The messages that are not finished, each group as its count, state and code. */
  async unfinished(): Promise<string[]> {
    const { store, host } = this.site;
    const groups = await summary(new Inspector(store, async () => host.hub.context.processor), {});
    return groups.map(({ count, state, code }) => `${count} ${state} ${code}`);
  }
}
