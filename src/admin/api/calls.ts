import { refuseWith } from "../../adapters/http/refusal.ts";
import { Replier } from "../../adapters/http/replier.ts";
import { refuse, type Exchange } from "../../adapters/http/server.ts";
import { endpointContext, ScopedState } from "../../engine/context.ts";
import type { Hub } from "../../engine/hub.ts";
import type { FlowPlan } from "../../engine/release.ts";
import { HubError, quote, type Problem } from "../../message/errors.ts";
import { mayCall, type Login } from "../access/rights.ts";
import { isCallable } from "../callable.ts";
import type { Host } from "../host.ts";

/** Answers the callers of flows that have no `from`. They are told less of a failure than an operator is. */
export class Calls {
  readonly #host: Host;
  readonly #repliers = new WeakMap<FlowPlan, Replier>();
  #warned?: string;

  constructor(host: Host) {
    this.#host = host;
  }

  async handle(exchange: Exchange, login: Login): Promise<void> {
    try {
      await this.#call(this.#host.hub, exchange, login, exchange.params.flow!);
    } catch (error) {
      refuseWith(exchange, error, 'Bearer realm="crossdock"', (problem) => this.#warn(problem));
      const { flows, context } = this.#host.hub;
      const { flow = "" } = exchange.params;
      if (flows.has(flow)) context.estate.of(flow).meter.refused(exchange.response.statusCode);
    }
  }

  #call(hub: Hub, exchange: Exchange, login: Login, name: string): Promise<void> | void {
    if (!mayCall(login.rights, name)) {
      return refuse(exchange, 403, { code: "auth.forbidden", error: `this token may not call ${quote(name)}` });
    }
    const plan = hub.flows.get(name)?.plan;
    if (!plan) return refuse(exchange, 404, { code: "flow.unknown", error: `there is no flow ${quote(name)}` });
    if (!isCallable(plan)) {
      const error = `flow ${name} has a source, and takes messages only from there`;
      return refuse(exchange, 404, { code: "flow.not_callable", error });
    }
    if (!this.#host.ready) {
      const problem = { code: "hub.not_ready", error: "the hub is starting or stopping, and has done nothing" };
      return refuse(exchange, 503, problem, ["retry-after", "1"]);
    }
    const maps = { in: mapOf(hub, exchange, "in"), out: mapOf(hub, exchange, "out") };
    return this.#replierOf(hub, plan).reply(exchange, login, maps);
  }

  #replierOf(hub: Hub, plan: FlowPlan): Replier {
    let replier = this.#repliers.get(plan);
    if (replier) return replier;
    const { name, reply, source } = plan;
    const { objects, limits } = hub.context.release;
    replier = new Replier({
      ...endpointContext(hub.context, source, new ScopedState(hub.context.store, "source", name)),
      flow: name,
      reply,
      expectation: { objects, limits },
      intake: { ask: (input, asking) => hub.ask(name, input, asking) },
    });
    this.#repliers.set(plan, replier);
    return replier;
  }

  #warn(problem: Problem): void {
    if (this.#warned !== problem.error) this.#host.hub.context.log({ level: "warn", message: "/api", ...problem });
    this.#warned = problem.error;
  }
}

function mapOf({ context }: Hub, { query }: Exchange, side: "in" | "out"): string | undefined {
  const name = query[side]?.toString();
  if (name === undefined || Object.hasOwn(context.release.maps, name)) return name;
  throw new HubError("map.unknown", `${side}: there is no map ${quote(name)}`, {
    remedy: "GET /api/openapi.json lists the maps.",
  });
}
