import { membersOf } from "../../store/members.ts";
import { FLOW_STAGE, isOpen, OPEN_STATES, type Change } from "../../store/store.ts";
import type { Backlog } from "../backlog.ts";
import { batchOf, readBatch } from "../batch.ts";
import type { HubContext } from "../context.ts";
import { keyListOf } from "../keys.ts";
import { addParcel, withHappening, type Standing } from "../parcels.ts";
import { findLeg } from "../release.ts";
import { ALERTS_FLOW } from "./names.ts";

/**
 * A deploy may remove a destination that alerts are waiting for, since that is how one that is wrong gets mended.
 * These changes terminate them. `places` are the stages that they never left.
 */
export async function endStrays(
  hub: HubContext,
  backlogs: Backlog[],
): Promise<{ changes: Change[]; places: string[] }> {
  const { store, clock, release } = hub;
  const flow = findLeg(release, ALERTS_FLOW);
  const stages = flow ? [FLOW_STAGE, ...flow.destinations.map(({ name }) => name)] : [];
  const places = backlogs.flatMap(({ stage }) => (stages.includes(stage) ? [] : stage));
  const changes: Change[] = [];
  if (places.length === 0) return { changes, places };
  const at = clock.now();
  const error = "no alert rule has this destination any more";
  const ended = (from?: Standing): Standing => ({
    state: "terminated",
    code: "alert.no_rule",
    detail: { error, history: withHappening(from?.detail, { at, event: "terminated", error }) },
  });
  for (const { first } of await store.batches({ after: 0, limit: 100, flow: ALERTS_FLOW, open: [...OPEN_STATES] })) {
    for (const parcel of await store.parcels(ALERTS_FLOW, first)) {
      if (!isOpen(parcel.state) || stages.includes(parcel.stage)) continue;
      changes.push({ op: "dropParcel", id: parcel.id }, addParcel(parcel, membersOf(parcel), at, ended(parcel)));
    }
  }
  const { cursor, head } = await store.log(ALERTS_FLOW);
  if (!flow && cursor < head) {
    const segments = await readBatch(store, ALERTS_FLOW, cursor);
    const keys = segments.flatMap(({ count }) => Array<null>(count).fill(null));
    const list = keyListOf(keys);
    const batch = batchOf(ALERTS_FLOW, segments, list.keys, at);
    const place = { flow: ALERTS_FLOW, stage: FLOW_STAGE, batch: batch.first };
    changes.push({ op: "addBatch", batch, hashes: list.hashes }, addParcel(place, [...keys.keys()], at, ended()));
  }
  return { changes, places };
}
