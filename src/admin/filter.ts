import { isFlowNamed } from "../engine/sync-flows.ts";
import { URGENCY, type Heap, type Kind, type Sieve } from "../store/findings.ts";
import { flowOf } from "../store/names.ts";
import { isOpen, type ParcelState } from "../store/store.ts";
import type { Inspector } from "./inspector.ts";
import type { State } from "./states.ts";

export interface Filter {
  ids?: string[];
  states?: State[];
  flow?: string;
  key?: string;
  code?: string;
  /** A destination's name, or that of its system. A message is then seen as it stands there. */
  to?: string;
  since?: number;
  /** Received before this time. */
  until?: number;
  search?: string;
  /** What `key` and `search` may look at, so that they give away nothing that is masked. Without it, all. */
  seeing?: { bodies?: boolean; sensitive?: boolean };
}

/** With `standing`, a message must be in one of those states at some stage, and that is where it must have the code. */
export type Criteria = Filter & { standing?: State[] };

/** A sync's name stands for all its flows. */
export function wantsLog({ flow }: Filter, log: string): boolean {
  return flow === undefined || isFlowNamed(flow, flowOf(log));
}

export function stateOf(state: ParcelState): State {
  if (state === "suspended" || !isOpen(state)) return state as State;
  return "waiting";
}

export function parcelStates(states: State[]): ParcelState[] {
  return URGENCY.filter((state) => states.includes(stateOf(state)));
}

/** As much of the criteria as the store can apply, for the log that has these heaps. */
export async function sieveOf(inspector: Inspector, criteria: Criteria, heaps: Heap[]): Promise<Sieve> {
  const { states, to, code, standing } = criteria;
  const sieve: Sieve = { to, states: states && parcelStates(states) };
  if (code === undefined && !standing) return sieve;
  // What waits with no code of its own has that of its stage.
  const alike: Kind[] = [];
  for (const { flow, stage, state: now } of code === undefined ? [] : heaps) {
    for (const state of isOpen(now) ? parcelStates(["waiting"]) : [])
      if ((await inspector.cause({ flow, stage, state })).code === code) alike.push({ stage, state });
  }
  return { ...sieve, having: { states: standing && parcelStates(standing), code, alike } };
}
