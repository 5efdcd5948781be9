import { useSyncExternalStore } from "react";
import type { Outcome } from "../../../src/admin/shapes/common.ts";
import type { Overview } from "../../../src/admin/shapes/overview.ts";

/** Messages that were resumed or resubmitted together, and are being worked off. */
export interface Drain {
  id: number;
  action: "resume" | "resubmit";
  count: number;
  flows: string[];
  to?: string;
  /** How many stayed suspended there. Any more have failed again. */
  suspended: number;
  /** This and `given` are by the hub's clock. */
  began: number;
  /** When the order had reached the last of them. */
  given?: number;
}

let drains: Drain[] = [];
const listeners = new Set<() => void>();

function set(next: Drain[]): void {
  drains = next;
  for (const listener of listeners) listener();
}

export function dropDrain(id: number): void {
  set(drains.filter((drain) => drain.id !== id));
}

/** Has the shell show how an order gets on. `count` is the preview's. */
export async function follow(
  action: Drain["action"],
  { flow, to }: { flow?: string; to?: string },
  count: number,
  before: Overview,
  order: Promise<Outcome>,
): Promise<Outcome> {
  const id = performance.now();
  const resumes = action === "resume";
  const concerned = before.flows.filter(({ suspended }) => !resumes || suspended > 0);
  const place = { flows: flow ? [flow] : concerned.map(({ flow }) => flow), to: resumes ? to : undefined };
  const suspended = Math.max(0, standing(before, place).suspended - (resumes ? count : 0));
  const began = Date.parse(before.at);
  set([...drains, { ...place, id, action, count, suspended, began }]);
  const outcome = await order.catch((error: unknown) => {
    dropDrain(id);
    throw error;
  });
  const given = began + performance.now() - id;
  set(drains.map((drain) => (drain.id === id ? { ...drain, count: outcome.count, given } : drain)));
  return outcome;
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useDrains(): Drain[] {
  return useSyncExternalStore(subscribe, () => drains);
}

/** How those flows stand, at that destination or system if there is one. */
export function standing(overview: Overview, { flows: names, to }: Pick<Drain, "flows" | "to">) {
  const flows = overview.flows.filter(({ flow, stops }) =>
    [flow, ...stops.map((stop) => stop.flow)].some((name) => names.includes(name)),
  );
  const stops = flows
    .flatMap((flow) => flow.stops)
    .filter((stop) => to === undefined || stop.to === to || stop.to.startsWith(`${to} `));
  const places = to === undefined ? flows : stops;
  return {
    waiting: places.reduce((sum, { waiting }) => sum + waiting, 0),
    suspended: places.reduce((sum, { suspended }) => sum + suspended, 0),
    arriving: flows.reduce((sum, { rates }) => sum + rates.received, 0),
    paused: flows.find(({ state }) => state === "paused")?.flow,
    down: stops.find(({ trouble }) => trouble)?.to,
  };
}
