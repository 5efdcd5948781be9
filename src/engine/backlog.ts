import { flowOf } from "../store/names.ts";
import { FLOW_STAGE, type ParcelState, type Store } from "../store/store.ts";

/** Unfinished messages that stand alike at one stage. Those that a flow has yet to read are `ready` there. */
export interface Backlog {
  flow: string;
  log: string;
  stage: string;
  state: ParcelState;
  code?: string;
  remedy?: string;
  count: number;
  /** When the first of them came to stand so. */
  oldest: number;
}

/** Its cost does not grow with their number. */
export async function backlogsOf(store: Store): Promise<Backlog[]> {
  const [load, logs] = await Promise.all([store.load(), store.logs()]);
  const unread = logs
    .filter(({ head, cursor }) => head > cursor)
    .map(async ({ log, head, cursor }): Promise<Backlog[]> => {
      const [first] = await store.heads(log, cursor, 1);
      const place = { flow: flowOf(log), log, stage: FLOW_STAGE };
      return first ? [{ ...place, state: "ready", count: head - cursor, oldest: first.at }] : [];
    });
  const open: Backlog[] = [];
  for (const { flow: log, stage, state, count } of load) {
    const [batch] = await store.batches({ after: 0, limit: 1, flow: log, open: [state] });
    const p = batch && (await store.parcels(log, batch.first)).find((p) => p.state === state);
    open.push({
      flow: flowOf(log),
      log,
      stage,
      state,
      count,
      code: p?.code,
      remedy: p?.detail?.remedy,
      oldest: p?.at ?? Date.now(),
    });
  }
  return [...open, ...(await Promise.all(unread)).flat()];
}

/** Whether they should be on their way: they are neither suspended nor in a group that is still open. */
export function isWaiting({ state }: Backlog): boolean {
  return state !== "suspended" && state !== "grouped";
}

export function totalOf(backlogs: Backlog[]): number {
  return backlogs.reduce((sum, { count }) => sum + count, 0);
}

export function oldestOf(backlogs: Backlog[]): number {
  return Math.min(...backlogs.map(({ oldest }) => oldest));
}
