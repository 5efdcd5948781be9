import { setMaxListeners } from "node:events";
import type { EndpointContext } from "../../adapters/adapter.ts";
import { endpointContext, ScopedState, type HubContext } from "../../engine/context.ts";
import { Pace } from "../../engine/pace.ts";
import type { EndpointPlan } from "../../engine/release.ts";
import type { ApiProgram, HttpLinkPlan, MemberPlan } from "../../engine/sync-plan.ts";
import type { Expectation } from "../../formats/format.ts";
import { Shape } from "./shape.ts";

// An API holds no lock, so a record that was read longer ago is read again just before it is written.
export const FRESH_MS = 250;

/** What all requests to one member share. */
export class Line {
  readonly hub: HubContext;
  readonly sync: string;
  readonly member: MemberPlan;
  readonly plan: HttpLinkPlan;
  readonly program: ApiProgram;
  readonly shape: Shape;
  readonly #pace: Pace;
  readonly #atOnce: number;
  readonly #abort = new AbortController();

  constructor(hub: HubContext, sync: string, member: MemberPlan) {
    this.hub = hub;
    this.sync = sync;
    this.member = member;
    this.plan = member.link as HttpLinkPlan;
    this.program = hub.processor.program.syncs[sync][member.name].api!;
    this.shape = new Shape(member.id, this.plan.wrap);
    this.#pace = new Pace(this.plan);
    const { rate, concurrency } = this.plan;
    // More would only queue for the rate, between a record's read and its write.
    this.#atOnce = Math.min(concurrency, rate ? Math.ceil((FRESH_MS * rate.count) / rate.perMs) : Infinity);
    setMaxListeners(0, this.signal);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  context(plan: EndpointPlan): EndpointContext & { expectation: Expectation } {
    const { objects, limits } = this.hub.release;
    const state = new ScopedState(this.hub.store, "call", this.sync, this.member.name);
    return { ...endpointContext(this.hub, plan, state), expectation: { objects, limits } };
  }

  /** Waits until the rate allows one more request. */
  turn(): Promise<void> {
    const at = this.#pace.notBefore(this.hub.clock.now());
    this.#pace.spend(1, at);
    return this.until(at);
  }

  /** It resolves at once when the line is closed. */
  async until(time: number): Promise<void> {
    const { hub, signal } = this;
    if (time <= hub.clock.now() || signal.aborted) return;
    await new Promise<void>((resolve) => {
      const end = () => (cancel(), signal.removeEventListener("abort", end), resolve());
      const cancel = hub.clock.after(time - hub.clock.now(), end);
      signal.addEventListener("abort", end);
    });
  }

  /** Works on as many at once as the member allows. */
  async each<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
    const results: R[] = [];
    let next = 0;
    const worker = async () => {
      for (let at; (at = next++) < items.length;) results[at] = await work(items[at]);
    };
    await Promise.all(Array.from({ length: Math.min(items.length, this.#atOnce) }, worker));
    return results;
  }

  close(): void {
    this.#abort.abort();
  }
}
