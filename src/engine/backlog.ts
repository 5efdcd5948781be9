import type { Backlog as Stored } from "../store/findings.ts";
import { flowOf } from "../store/names.ts";
import type { Store } from "../store/store.ts";

/** Unfinished messages that stand alike at one stage. `flow` is the flow that `log` is one of. */
export type Backlog = Stored & { log: string };

export async function backlogsOf(store: Store): Promise<Backlog[]> {
  return (await store.backlog()).map((backlog) => ({ ...backlog, flow: flowOf(backlog.flow), log: backlog.flow }));
}

/** Whether they should be on their way: they are neither suspended nor in a group that is still open. */
export function isWaiting({ state }: Backlog): boolean {
  return state !== "suspended" && state !== "grouped";
}

export function totalOf(backlogs: Backlog[]): number {
  return backlogs.reduce((sum, { count }) => sum + count, 0);
}

/** When the first of them was accepted. */
export function oldestOf(backlogs: Backlog[]): number {
  return Math.min(...backlogs.map(({ oldest }) => oldest));
}
