import { membership, membersOf } from "../store/members.ts";
import { isOpen, type Batch, type Change, type Parcel, type Segment, type Store } from "../store/store.ts";
import { ScopedState, type HubContext } from "./context.ts";
import { copyOut, joinParts, type PartWithData } from "./copy.ts";
import { keyIn, keyListOf } from "./keys.ts";
import { findLeg } from "./release.ts";
import { expectationOf } from "./renderer.ts";
import { RequestLog } from "./request-log.ts";
import { pick, runsOf, type Part } from "./segment.ts";

// Every other commit waits for a sweep's, so each does only so much.
const BATCHES_AT_ONCE = 256;
const PARCELS_AT_ONCE = 8192;
const MESSAGES_AT_ONCE = 2 ** 18;
const REWRITTEN_BYTES = 8 * 2 ** 20;
const SLACK_BYTES = 2 ** 20;
const ORIGINS_MAX = 4 * 2 ** 20;

/** Retention has removed nothing that came at this time or later, however it has been set. */
export async function removedBefore(store: Store): Promise<number> {
  return (await new ScopedState(store, "retention").get<number>(["before"]))[0] ?? 0;
}

/**
 * Removes some of the messages that finished longer ago than the retention says, and gives their space back. False once
 * there is no more to do.
 */
export async function sweep(hub: HubContext): Promise<boolean> {
  const { store, clock, release } = hub;
  const now = clock.now();
  const cutoff = now - release.retentionMs;
  const old = await store.batchesUntouchedSince(cutoff, BATCHES_AT_ONCE);
  const changes: Change[] = [{ op: "expireState", now }];
  const unended = old.length > 0 ? await RequestLog.unended(store) : [];
  if (old.length > 0 && cutoff > (await removedBefore(store)))
    changes.push(new ScopedState(store, "retention").change(["before", cutoff]));
  let work = 0;
  for (const { flow, first } of old) {
    const [batch, parcels] = await Promise.all([store.batch(flow, first), store.parcels(flow, first)]);
    // A request that is still being answered is in no parcel, and would look finished.
    const more: Change[] = unended.some((one) => one.flow === flow && one.first === first)
      ? [{ op: "touchBatch", flow, first, at: now }]
      : await trim(hub, batch!, parcels, cutoff);
    for (const change of more) {
      changes.push(change);
      if (change.op === "rewriteSegment") work += change.data.length / REWRITTEN_BYTES;
    }
    work += parcels.length / PARCELS_AT_ONCE + batch!.count / MESSAGES_AT_ONCE;
    if (work >= 1) break;
  }
  const needs = await Promise.all(Array.from(hub.residents.values(), async (each) => each.needs?.() ?? []));
  await store.commit([...changes, { op: "trimTopics", before: cutoff, needs: needs.flat() }, { op: "reclaim" }]);
  const more = await Promise.all(Array.from(hub.residents.values(), async (each) => each.sweep?.(cutoff)));
  return more.includes(true) || work >= 1 || old.length === BATCHES_AT_ONCE || (await store.slack()) > SLACK_BYTES;
}

/** Touches only finished parcels, which no stage changes, so it can run beside them. */
async function trim(hub: HubContext, batch: Batch, parcels: Parcel[], cutoff: number): Promise<Change[]> {
  const { flow, first, count } = batch;
  const live = parcels.filter(({ state, at }) => isOpen(state) || at >= cutoff);
  const kept = new Set(live.flatMap(membersOf));
  const changes: Change[] = [];
  for (const parcel of parcels) {
    const left = membersOf(parcel).filter((index) => kept.has(index));
    if (left.length === 0) changes.push({ op: "dropParcel", id: parcel.id });
    else if (left.length < parcel.count)
      changes.push({ op: "shrinkParcel", id: parcel.id, ...membership(left), forget: true });
  }
  if (kept.size === 0) return [...changes, { op: "dropBatch", flow, first, count }];
  const shrinks = changes.length > 0;
  const spooled = await spooledIn(hub, batch);
  for (const segment of shrinks || spooled.size > 0
    ? await hub.store.segments(flow, first, first + count, Infinity)
    : []) {
    const { token, parts, data } = segment;
    const positions = Array.from({ length: segment.count }, (_, place) => segment.first + place);
    const left = positions.filter((position) => kept.has(position - first));
    if (left.length < segment.count) changes.push(...(await keepOnly(hub, flow, segment, left)));
    else if (spooled.has(token)) changes.push({ op: "rewriteSegment", token, parts, data });
  }
  if (shrinks) {
    const keys = Array.from({ length: count }, (_, index) => (kept.has(index) ? keyIn(batch, index) : null));
    changes.push({
      op: "trimBatch",
      flow,
      first,
      keys: keyListOf(keys).keys,
      hashes: keyListOf(keys.filter((key) => key !== null)).hashes,
    });
  }
  const touched = live.reduce((time, { state, at }) => (isOpen(state) ? time : Math.min(time, at)), hub.clock.now());
  return [...changes, { op: "touchBatch", flow, first, at: touched }];
}

/** The tokens of the segments whose data is a part of a big input's file. Any one would keep all of that on the disk. */
async function spooledIn({ store }: HubContext, { flow, first, segments }: Batch): Promise<Set<string>> {
  const heads = await store.heads(flow, first, segments.length);
  const spooled = heads.filter(
    (head) => head.upload !== null && !(JSON.parse(head.parts) as Part[]).some(({ pieces }) => pieces),
  );
  return new Set(spooled.map(({ token }) => token));
}

/** Copies the kept messages out of the records that came with them. Their positions, and so their ids, stay. */
async function keepOnly(hub: HubContext, flow: string, segment: Segment, positions: number[]): Promise<Change[]> {
  const { release } = hub;
  const source = findLeg(release, flow)?.source ?? {};
  const runs = await runsOf([segment], expectationOf(release, source));
  // Each copy of a split's item would hold its parent again.
  if (
    runs.some(({ part: { context } }) => typeof context === "string" && context.length * positions.length > ORIGINS_MAX)
  )
    return [];
  const parts: PartWithData[] = [];
  let next = segment.first;
  const gapUntil = (position: number) => {
    if (position > next)
      parts.push({ part: { count: position - next, length: 0, gone: true }, data: new Uint8Array() });
    next = position + 1;
  };
  let at = 0;
  for (const [run, message] of pick(runs, positions)) {
    gapUntil(positions[at++]);
    parts.push(copyOut(run, message));
  }
  gapUntil(segment.first + segment.count);
  return [{ op: "rewriteSegment", token: segment.token, ...joinParts(parts) }];
}
