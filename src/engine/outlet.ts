import type { Destination } from "../adapters/adapter.ts";
import { adapters } from "../adapters/registry.ts";
import { formats, loadCodec } from "../formats/registry.ts";
import type { Batch } from "../store/store.ts";
import { Circuit, type Health } from "./circuit.ts";
import { endpointContext, ScopedState, type HubContext } from "./context.ts";
import type { DestinationPlan, FlowPlan } from "./release.ts";
import type { Rendered } from "./rendered.ts";
import { expectationOf, gathers } from "./renderer.ts";
import { Stage, type Shift } from "./stage.ts";

const HANDED_BYTES = 6 * 2 ** 20;
export const HEALTH = "health";

export function outletState(store: HubContext["store"], flow: string, destination: string): ScopedState {
  return new ScopedState(store, "stage", flow, destination);
}

/** One destination of one flow, in a running hub. */
export class Outlet {
  readonly flow: FlowPlan;
  readonly plan: DestinationPlan;
  readonly circuit: Circuit;
  readonly state: ScopedState;
  readonly stage: Stage;
  readonly exactlyOnce: boolean;
  /**
   * What it is to be sent is not stored, but handed over in memory, or else computed again. That is safe where
   * nothing is ever sent twice, and no other destination has seen the first result.
   */
  readonly recomputes: boolean;
  readonly #hub: HubContext;
  readonly #handed = new Map<string, { batch: Batch; rendered: Rendered }>();
  #handedBytes = 0;
  #destination?: Destination;

  constructor(
    hub: HubContext,
    flow: FlowPlan,
    plan: DestinationPlan,
    begin: (outlet: Outlet, wake: () => void) => Shift,
  ) {
    this.#hub = hub;
    this.flow = flow;
    this.plan = plan;
    this.circuit = new Circuit(plan.retry);
    this.state = outletState(hub.store, flow.name, plan.name);
    this.stage = new Stage(hub, { flow: flow.name, to: plan.name }, (wake) => begin(this, wake));
    this.exactlyOnce = adapters[plan.kind].destination!.exactlyOnce;
    this.recomputes = this.exactlyOnce && flow.destinations.length === 1;
  }

  /** Whether the flow should wait for it, rather than compute what would have to be computed again. */
  get full(): boolean {
    return this.#handedBytes >= HANDED_BYTES && this.#keepsUp;
  }

  get #keepsUp(): boolean {
    return this.stage.shift !== undefined && !this.circuit.open;
  }

  /** `first` is the lowest index in the parcel that this is for. */
  hand(batch: Batch, first: number, rendered: Rendered): void {
    this.take(batch.first, first);
    if (!this.#keepsUp || this.#handedBytes >= 2 * HANDED_BYTES) return;
    this.#handed.set(`${batch.first}:${first}`, { batch, rendered });
    this.#handedBytes += rendered.data.length;
  }

  take(batch: number, first: number): { batch: Batch; rendered: Rendered } | undefined {
    const handed = this.#handed.get(`${batch}:${first}`);
    this.#handed.delete(`${batch}:${first}`);
    this.#handedBytes -= handed?.rendered.data.length ?? 0;
    return handed;
  }

  forgetHanded(): void {
    this.#handed.clear();
    this.#handedBytes = 0;
  }

  async destination(): Promise<Destination> {
    if (this.#destination) return this.#destination;
    const hub = this.#hub;
    const { flow, plan } = this;
    const [[health], codec] = await Promise.all([this.state.get<Health>([HEALTH]), loadCodec(plan.format.type)]);
    this.circuit.restore(health);
    const context = {
      ...endpointContext(hub, plan, new ScopedState(hub.store, "destination", flow.name, plan.name)),
      frame: codec.frame(plan.format, expectationOf(hub.release, plan), gathers(plan)),
      appends: formats[plan.format.type].appends,
      timeoutMs: plan.timeoutMs,
      concurrency: plan.concurrency,
    };
    return (this.#destination =
      (await hub.standIn?.(flow.name, plan, context)) ??
      (await adapters[plan.kind].destination!.open(plan.options, context)));
  }

  /** Also cuts off the sends that are under way. */
  async close(): Promise<void> {
    await this.#destination?.close?.();
  }
}
