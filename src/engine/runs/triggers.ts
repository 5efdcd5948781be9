import type { StateChange } from "../../adapters/adapter.ts";
import { adapters } from "../../adapters/registry.ts";
import { exactText } from "../../formats/json/write.ts";
import { HubError } from "../../message/errors.ts";
import { describeSize } from "../../message/limits.ts";
import { isFields } from "../../message/message.ts";
import type { Change, Store } from "../../store/store.ts";
import { ScopedState } from "../context.ts";
import { newToken } from "../ids.ts";
import type { FlowPlan, SourcePlan } from "../release.ts";

export type Params = Record<string, unknown>;

/** A run that has been asked for. This is a stored format. */
export interface Trigger {
  run: string;
  at: number;
  /** Exact JSON. */
  params?: string;
  /** In a cycle of flows: how many runs led to it, weighted by how many each could start. */
  hops?: number;
}

// Every chunk of the run's input is stored with them.
const PARAMS_MAX = 64 * 1024;
const PREFIX = "trigger:";

/** A flow's pending triggers. They are in its source's state, so that one ends in the commit that accepts its input. */
export class Triggers {
  readonly #store: Store;
  readonly #state: ScopedState;

  constructor(store: Store, flow: string) {
    this.#store = store;
    this.#state = new ScopedState(store, "source", flow);
  }

  add(at: number, params?: string, hops?: number): { run: string; change: Change } {
    const run = newToken(at);
    const trigger: Trigger = { run, at, params: params === "{}" ? undefined : params, hops };
    return { run, change: this.#state.change([PREFIX + run, trigger]) };
  }

  removal(run: string): StateChange {
    return [PREFIX + run, undefined];
  }

  /** In the order of their commits, whatever the clocks said. */
  async next(): Promise<Trigger | undefined> {
    const [, value] = (await this.#store.oldestState(this.#state.scope, PREFIX)) ?? [];
    return value === undefined ? undefined : (JSON.parse(value) as Trigger);
  }

  async all(): Promise<Trigger[]> {
    return (await this.#state.list<Trigger>(PREFIX)).map(([, trigger]) => trigger);
  }
}

export function isPolled({ kind, options, system }: SourcePlan): boolean {
  return adapters[kind].source!.polled(options, system);
}

export function hasBatches({ kind, options }: SourcePlan): boolean {
  return adapters[kind].source!.batches?.(options) ?? false;
}

export function missingParams({ kind, options, system }: SourcePlan, given: Params = {}): string[] {
  const params = adapters[kind].source!.params?.(options, system) ?? [];
  return params.flatMap(({ name, required }) =>
    required && (!Object.hasOwn(given, name) || given[name] === undefined) ? name : [],
  );
}

/** Throws unless the flow can run with these. */
export function needParams({ name, source }: FlowPlan, given: Params | undefined, remedy?: string): void {
  const missing = missingParams(source, given);
  if (missing.length === 0) return;
  throw new HubError(
    "run.param_missing",
    `flow ${name} needs the param${missing[1] ? "s" : ""} ${missing.join(", ")}`,
    {
      remedy: remedy ?? `Add ${missing.map((param) => `--param ${param}=VALUE`).join(" ")}.`,
    },
  );
}

/** Likewise, for params that the project has computed. */
export function checkParams(flow: FlowPlan, params: unknown, remedy: string): void {
  if (!isFields(params)) throw new HubError("run.bad_params", "the params of a run must be names with values");
  needParams(flow, params, remedy);
  if (Buffer.byteLength(exactText(params)) > PARAMS_MAX)
    throw new HubError("run.bad_params", `the params of a run may be at most ${describeSize(PARAMS_MAX)}`);
}
