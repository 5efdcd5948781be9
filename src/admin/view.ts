import { batchOf, readBatch } from "../engine/batch.ts";
import { idIn, segmentOf } from "../engine/ids.ts";
import { keyListOf } from "../engine/keys.ts";
import { UNREAD_KIND } from "../store/findings.ts";
import { membership } from "../store/members.ts";
import type { Batch, Parcel } from "../store/store.ts";
import type { Inspector } from "./inspector.ts";

/** The id of the parcel that stands for messages which their flow has not read yet. */
export const UNREAD = -1;

/** Some messages of a batch, or of the unread segments that will be one. */
export interface Selection {
  batch: Batch;
  /** Rising. */
  indexes: number[];
  unread: boolean;
}

/** Some messages of a batch, with the parcels that hold them. */
export interface View extends Selection {
  parcels: Parcel[];
}

/** Sorts rising positions of a log into their batches. Any that retention has removed a moment ago is left out. */
export async function selectionsAt(inspector: Inspector, log: string, positions: number[]): Promise<Selection[]> {
  const { store } = inspector;
  const selections: Selection[] = [];
  for (let at = 0; at < positions.length;) {
    const stored = await inspector.batchAt(log, positions[at]);
    const segments = stored ? [] : await readBatch(store, log, positions[at], positions.at(-1)! + 1);
    if (!stored && !(segments[0]?.first <= positions[at])) {
      while (at < positions.length && positions[at] < (segments[0]?.first ?? Infinity)) at++;
      continue;
    }
    const batch =
      stored ?? batchOf(log, segments, keyListOf(await inspector.keysOf(log, segments)).keys, segments[0].at);
    const indexes: number[] = [];
    while (positions[at] < batch.first + batch.count) indexes.push(positions[at++] - batch.first);
    selections.push({ batch, indexes, unread: !stored });
  }
  return selections;
}

export async function viewOf({ store }: Inspector, selection: Selection): Promise<View> {
  const { batch, indexes, unread } = selection;
  const { flow, first, at } = batch;
  const parcels = unread
    ? [{ id: UNREAD, flow, batch: first, at, ...UNREAD_KIND, ...membership(indexes) }]
    : await store.parcelsOf(flow, first, indexes);
  return { ...selection, parcels };
}

/** Of one message. It reads no parcel of the others in its batch. */
export async function viewAt(inspector: Inspector, log: string, position: number): Promise<View | undefined> {
  const [selection] = await selectionsAt(inspector, log, [position]);
  return selection && viewOf(inspector, selection);
}

/**
 * The ids of the messages at these rising indexes. One that has passed a step keeps the id that it had before, which
 * is unknown if retention has just removed it.
 */
export async function idsIn(inspector: Inspector, batch: Batch, indexes: number[]): Promise<(string | undefined)[]> {
  if (!indexes.some((index) => segmentOf(batch, index).continued)) return indexes.map((index) => idIn(batch, index));
  const messages = await inspector.messages(batch, indexes);
  return indexes.map((index) => messages.get(index)?.[1].id);
}
