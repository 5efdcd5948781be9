import type { HubContext } from "../engine/context.ts";

/** How far some flows' logs reached at one moment. */
export class Backlog {
  readonly #hub: HubContext;
  readonly #marks: Map<string, number>;

  static async of(hub: HubContext, flows: string[]): Promise<Backlog> {
    const logs = await Promise.all(flows.map((flow) => hub.store.log(flow)));
    return new Backlog(hub, new Map(flows.map((flow, at) => [flow, logs[at].head])));
  }

  constructor(hub: HubContext, marks: Map<string, number>) {
    this.#hub = hub;
    this.#marks = marks;
  }

  /** Whether each message up to there has been tried. `stuck`: some have not, and none of their flows is moving. */
  async state(): Promise<"done" | "moving" | "stuck"> {
    const { store, release } = this.#hub;
    for (const [flow, mark] of this.#marks) {
      const [{ name }] = release.flows.find((plan) => plan.name === flow)!.destinations;
      // In this order, because a message leaves the log for a parcel.
      if ((await store.log(flow)).cursor < mark) continue;
      if (!(await store.ready(flow, name, 0, 1)).some(({ batch }) => batch < mark)) this.#marks.delete(flow);
    }
    if (this.#marks.size === 0) return "done";
    return [...this.#marks.keys()].some((flow) => this.#moves(flow)) ? "moving" : "stuck";
  }

  #moves(name: string): boolean {
    const { estate, paused } = this.#hub;
    const flow = estate.hub.flows.get(name);
    if (!flow || paused.has(name) || flow.outlets[0].circuit.open) return false;
    return flow.stages.every(({ shift, heldUp }) => shift && !heldUp);
  }
}

export const LOOK_MS = 10;

export function nap({ clock }: HubContext): Promise<void> {
  return new Promise((resolve) => clock.after(LOOK_MS, resolve));
}
