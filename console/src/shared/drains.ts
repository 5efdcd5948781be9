import { useSyncExternalStore } from "react";
import type { Overview } from "../../../src/admin/shapes/overview.ts";

/** Messages that were resumed or resubmitted together, and are being worked off. */
export interface Drain {
  id: number;
  verb: "Resumed" | "Resubmitted";
  count: number;
  flows: string[];
  to?: string;
  /** How many stayed suspended there. Any more have failed again. */
  suspended: number;
  /** By the hub's clock: an overview that is no newer does not know of them. */
  at: number;
}

let drains: Drain[] = [];
const listeners = new Set<() => void>();

function set(next: Drain[]): void {
  drains = next;
  for (const listener of listeners) listener();
}

export const addDrain = (drain: Drain) => set([...drains, drain]);
export const dropDrain = (drain: Drain) => set(drains.filter((other) => other !== drain));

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
