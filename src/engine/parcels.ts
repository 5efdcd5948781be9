import type { Problem } from "../message/errors.ts";
import { membership, membersOf } from "../store/members.ts";
import { HISTORY_MAX } from "../store/store.ts";
import type { Batch, Change, Happening, NewParcel, Parcel, ParcelDetail, Store } from "../store/store.ts";
import type { Job, Rerun } from "./job.ts";

/** What a parcel says of its messages, apart from which they are. */
export type Standing = Omit<NewParcel, "flow" | "stage" | "batch" | "first" | "count" | "members" | "at">;
export type Place = Pick<NewParcel, "flow" | "stage" | "batch">;

export function addParcel(
  { flow, stage, batch }: Place,
  indexes: ArrayLike<number>,
  at: number,
  standing: Standing,
): Change {
  return { op: "addParcel", parcel: { ...standing, flow, stage, batch, at, ...membership(indexes) } };
}

/** Leaves only these messages in the parcel. */
export function keepOnly({ id }: Parcel, indexes: ArrayLike<number>): Change {
  return indexes.length === 0 ? { op: "dropParcel", id } : { op: "shrinkParcel", id, ...membership(indexes) };
}

/** Takes these members out of the parcel, in a time that does not depend on how many stay. */
export function takeOut({ id, first, count, members: before }: Parcel, indexes: number[]): Change {
  if (indexes.length === count) return { op: "dropParcel", id };
  const members = Uint8Array.from(before);
  for (const index of indexes) members[(index - first) >> 3] &= ~(1 << ((index - first) & 7));
  const kept = members[0] & 1 ? { first, members } : membership(membersOf({ first, members }));
  return { op: "shrinkParcel", id, ...kept, count: count - indexes.length };
}

export function withHappening(detail: ParcelDetail | undefined, happening: Happening): Happening[] {
  return [...(detail?.history ?? []), happening].slice(-HISTORY_MAX);
}

export function suspension(
  from: Pick<Parcel, "detail" | "repair"> | undefined,
  { code, error, remedy, answer }: Problem & { answer?: string },
  at: number,
  attempts?: number,
): Standing {
  const history = withHappening(from?.detail, { at, event: "suspended", code, error });
  return { state: "suspended", code, detail: { error, remedy, answer, attempts, history }, repair: from?.repair };
}

/** Whether the parcel has a story that must go on with its messages. */
export function hasStory({ detail, repair }: Parcel): boolean {
  return detail !== undefined || repair !== undefined;
}

/** The job that takes the messages of these parcels, all of one batch and stage, through the flow again. */
export async function rerunJob(store: Store, batch: Batch, parcels: Parcel[], destination?: string): Promise<Job> {
  const { flow, first, count } = batch;
  const [segments, repaired] = await Promise.all([
    store.segments(flow, first, first + count, Infinity),
    store.repairs(flow, first),
  ]);
  const repairs = new Map(repaired.map((parcel) => [parcel.first, parcel.repair]));
  const reruns = parcels.flatMap((parcel) =>
    membersOf(parcel).map((index): Rerun => ({
      index,
      repair: repairs.get(index),
      output: destination === undefined ? undefined : parcel.repair,
      resumed: parcel.detail?.history !== undefined,
    })),
  );
  return { flow, segments, reruns: reruns.sort((a, b) => a.index - b.index), destination };
}
