import type { Failure } from "../adapters/adapter.ts";
import type { Store } from "../store/store.ts";
import { ScopedState, type HubContext } from "./context.ts";

// One request that fails may be the night's last, and nothing would probe the endpoint again.
const STREAK = 3;

/** This is a stored format. */
export interface CallTrouble {
  code: string;
  remedy?: string;
  since: number;
}

/** By `callKey`: the calls that fail. */
export function callTroublesOf(store: Store): ScopedState {
  return new ScopedState(store, "callTroubles");
}

export function callKey(flow: string, name: string): string {
  return JSON.stringify([flow, name]);
}

/** Stores when one endpoint of a call begins to fail, and when it ends. A call that waits in no line has no other record. */
export class CallHealth {
  readonly #hub: HubContext;
  readonly #key: string;
  #streak = 0;
  /** Whether the store has it as down. Unknown at first. */
  #down?: boolean;
  #storing: Promise<void> = Promise.resolve();

  constructor(hub: HubContext, flow: string, name: string) {
    this.#hub = hub;
    this.#key = callKey(flow, name);
  }

  note(failure: Failure | undefined): void {
    const failed = failure !== undefined && failure.outcome !== "refused";
    this.#streak = failed ? this.#streak + 1 : 0;
    if (this.#down === failed || (failed && this.#streak < STREAK)) return;
    this.#down = failed;
    const { clock, redactor } = this.#hub;
    const trouble = failed
      ? { code: failure.code, remedy: redactor.problem(failure).remedy, since: clock.now() }
      : undefined;
    this.#storing = this.#storing.then(() => this.#store(trouble)).catch(() => (this.#down = undefined));
  }

  async #store(trouble: CallTrouble | undefined): Promise<void> {
    const troubles = callTroublesOf(this.#hub.store);
    const [stored] = await troubles.get([this.#key]);
    if (Boolean(stored) !== Boolean(trouble)) await troubles.set([[this.#key, trouble]]);
  }
}
