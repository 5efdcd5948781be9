import { batchOf, readBatch } from "../engine/batch.ts";
import { INTENT, intended, type Intent } from "../engine/intents.ts";
import { keyListOf, ONE_KEY } from "../engine/keys.ts";
import { outletState } from "../engine/outlet.ts";
import { addParcel } from "../engine/parcels.ts";
import { findLeg } from "../engine/release.ts";
import { groupBy } from "../message/group.ts";
import { FLOW_STAGE, type Change, type Parcel, type Store } from "../store/store.ts";
import type { Inspector } from "./inspector.ts";
import type { Found } from "./select.ts";

/** Puts a flow's unread messages, up to a position, in parcels, without running them. They run when the hub next does. */
export async function parkUnread(inspector: Inspector, flow: string, until: number, at: number): Promise<void> {
  const { store } = inspector;
  const release = (await inspector.processor())?.release;
  const ordered = release && findLeg(release, flow)?.ordered;
  for (let { cursor } = await store.log(flow); cursor < until;) {
    const segments = await readBatch(store, flow, cursor);
    const keys = await inspector.keysOf(flow, segments);
    const list = keyListOf(keys);
    const batch = batchOf(flow, segments, list.keys, at);
    const place = { flow, stage: FLOW_STAGE, batch: batch.first };
    const changes: Change[] = [{ op: "addBatch", batch, hashes: list.hashes }];
    for (const [key, indexes] of groupBy(keys.keys(), (index) => (ordered ? ONE_KEY : keys[index]))) {
      changes.push(addParcel(place, indexes, at, key === null ? { state: "due", due: 0 } : { state: "held", key }));
    }
    await store.commit(changes);
    cursor += batch.count;
  }
}

/** Tells which of these messages were being sent when a hub was killed. Only the next start can say if they arrived. */
export async function sending(store: Store, found: Found[]): Promise<(parcel: Parcel, index: number) => boolean> {
  const { flow, first } = found[0].batch;
  const inFlight = new Map<string, Set<number>>();
  for (const stage of new Set(found.flatMap(({ standings }) => standings.map(({ parcel }) => parcel.stage)))) {
    const messages = (await outletState(store, flow, stage).list<Intent>(INTENT)).flatMap(([, intent]) =>
      intended(intent),
    );
    inFlight.set(stage, new Set(messages.flatMap(({ batch, index }) => (batch === first ? index : []))));
  }
  return (parcel, index) => inFlight.get(parcel.stage)!.has(index);
}
