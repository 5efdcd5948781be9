import { batchOf } from "../engine/batch.ts";
import { idIn, parseId, segmentOf } from "../engine/ids.ts";
import { hashKeys, keyIn, packKeys } from "../engine/keys.ts";
import { CHUNK_BYTES, CHUNK_RECORDS } from "../formats/format.ts";
import { HubError, quote } from "../message/errors.ts";
import { membership, membersOf } from "../store/members.ts";
import { FLOW_STAGE, isOpen, type Batch, type LogState, type Parcel, type ParcelState } from "../store/store.ts";
import type { Cause, Inspector } from "./inspector.ts";
import { searchBatch } from "./search.ts";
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
  search?: string;
}

export interface Standing {
  parcel: Parcel;
  state: State;
  cause: Cause;
}

export interface Found {
  id: string;
  batch: Batch;
  index: number;
  /** Where it stands at each stage, the one that most needs attention first. */
  standings: Standing[];
}

/** The id of the parcel that stands for messages which their flow has not read yet. */
export const UNREAD = -1;

const URGENCY: State[] = ["suspended", "waiting", "terminated", "delivered", "filtered"];

function stateOf(state: ParcelState): State {
  if (state === "suspended" || !isOpen(state)) return state as State;
  return "waiting";
}

/** The messages that match, oldest first, a batch at a time. */
export async function* select(inspector: Inspector, filter: Filter): AsyncGenerator<Found[]> {
  for await (const view of filter.ids ? viewsById(inspector, filter.ids) : views(inspector, filter)) {
    const found = await match(inspector, view, filter);
    if (found.length > 0) yield found;
  }
}

/** A batch as it stands, or the unread segments that will be one. */
interface View {
  batch: Batch;
  parcels: Parcel[];
  wanted?: (index: number) => boolean;
}

async function viewAt(inspector: Inspector, flow: string, position: number): Promise<View | undefined> {
  const { store } = inspector;
  const stored = await store.batch(flow, position);
  if (stored) return { batch: stored, parcels: await store.parcels(flow, stored.first) };
  const segments = await store.segments(flow, position, position + CHUNK_RECORDS, CHUNK_BYTES);
  // Retention may have removed it a moment ago.
  if (!(segments[0]?.first <= position)) return undefined;
  const batch = batchOf(flow, segments, packKeys(await inspector.keysOf(flow, segments)), segments[0].at);
  const all = membership(Array.from({ length: batch.count }, (_, index) => index));
  return {
    batch,
    parcels: [{ id: UNREAD, flow, stage: FLOW_STAGE, batch: batch.first, state: "ready", at: batch.at, ...all }],
  };
}

async function* views(inspector: Inspector, { flow, key, since, states }: Filter): AsyncGenerator<View> {
  const { store } = inspector;
  // Fixed now, so that what arrives or is resubmitted meanwhile is not selected too.
  const logs = new Map<string, LogState>((await store.logs()).map((log) => [log.log, log]));
  const keyHash = key === undefined ? undefined : hashKeys([key]);
  const unfinished = states?.every((state) => state === "waiting" || state === "suspended");
  const open = (["ready", "held", "due", "suspended"] as const).filter((state) => states?.includes(stateOf(state)));
  for (let after = 0; ;) {
    const refs = await store.batches({ after, limit: 1000, flow, since, keyHash, open: unfinished ? open : undefined });
    for (const ref of refs) {
      const view = ref.first < (logs.get(ref.flow)?.cursor ?? 0) && (await viewAt(inspector, ref.flow, ref.first));
      if (view) yield view;
    }
    if (refs.length < 1000) break;
    after = refs.at(-1)!.id;
  }
  for (const { log, cursor, head } of logs.values()) {
    for (let from = cursor; from < head && (flow ?? log) === log;) {
      const view = await viewAt(inspector, log, from);
      if (!view) break;
      const { first, count } = view.batch;
      const lowest = from - first;
      yield { ...view, wanted: (index) => index >= lowest && first + index < head };
      from = first + count;
    }
  }
}

async function* viewsById(inspector: Inspector, ids: string[]): AsyncGenerator<View> {
  const chosen = new Map<string, View & { indexes: Set<number> }>();
  for (const id of ids) {
    const parsed = parseId(id);
    const segment = parsed && (await inspector.store.locate(parsed.token));
    const view = segment && parsed.place < segment.count && (await viewAt(inspector, segment.log, segment.first));
    const index = view ? segment.first + parsed.place - view.batch.first : -1;
    if (!view || !view.parcels.some((parcel) => membersOf(parcel).includes(index))) {
      throw new HubError("message.unknown", `there is no message ${quote(id)}`, {
        remedy: "Find ids with crossdock messages list. Finished messages stay only as long as retention says.",
      });
    }
    const name = `${view.batch.first}:${view.batch.flow}`;
    const indexes = chosen.get(name)?.indexes ?? new Set();
    chosen.set(name, { ...view, indexes: indexes.add(index), wanted: (index) => indexes.has(index) });
  }
  yield* chosen.values();
}

async function match(inspector: Inspector, { batch, parcels, wanted }: View, filter: Filter): Promise<Found[]> {
  const { states, flow, key, code, to, since, search } = filter;
  if (flow !== undefined && flow !== batch.flow) return [];
  const chosen = (index: number) =>
    (wanted?.(index) ?? true) &&
    (key === undefined || keyIn(batch, index) === key) &&
    (since === undefined || segmentOf(batch, index).at >= since);
  const byIndex: Standing[][] = [];
  for (const parcel of parcels) {
    if (parcel.state === "passed" || (to !== undefined && parcel.stage !== to && !parcel.stage.startsWith(`${to} `)))
      continue;
    const members = membersOf(parcel).filter(chosen);
    if (members.length === 0) continue;
    const standing = { parcel, state: stateOf(parcel.state), cause: await inspector.cause(parcel) };
    for (const index of members) (byIndex[index] ??= []).push(standing);
  }
  const found: Found[] = [];
  byIndex.forEach((standings, index) => {
    standings.sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
    if (states && !states.includes(standings[0].state)) return;
    if (code !== undefined && !standings.some(({ cause }) => cause.code === code)) return;
    found.push({ id: idIn(batch, index), batch, index, standings });
  });
  if (search === undefined || found.length === 0) return found;
  const inContent = await searchBatch(inspector, batch, search);
  const needle = search.toLowerCase();
  return found.filter(
    ({ id, index, standings }) =>
      inContent.has(index) ||
      [id, keyIn(batch, index), ...standings.map(({ cause }) => cause.error)].some((text) =>
        text?.toLowerCase().includes(needle),
      ),
  );
}
