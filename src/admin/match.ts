import { segmentOf, timeOf } from "../engine/ids.ts";
import { keyIn } from "../engine/keys.ts";
import { isAt } from "../store/findings.ts";
import { hasMember, membersOf } from "../store/members.ts";
import { flowOf } from "../store/names.ts";
import type { Batch, Parcel } from "../store/store.ts";
import { stateOf, wantsLog, type Criteria } from "./filter.ts";
import type { Cause, Inspector } from "./inspector.ts";
import { searchAmong } from "./search.ts";
import type { State } from "./states.ts";
import { idsIn, selectionsAt, viewOf, type Selection, type View } from "./view.ts";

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

const URGENCY: State[] = ["suspended", "waiting", "terminated", "split", "aggregated", "delivered", "filtered"];

export function receivedAt({ id, batch, index }: Omit<Found, "standings">): number {
  const { at, continued } = segmentOf(batch, index);
  return continued ? timeOf(id) : at;
}

/** Leaves the messages that have the key and the text that are wanted. */
export async function narrow(
  inspector: Inspector,
  selection: Selection,
  { key, search, seeing }: Criteria,
): Promise<Selection> {
  const { batch } = selection;
  let { indexes } = selection;
  const sight = await inspector.sight(seeing);
  if (key !== undefined)
    indexes = sight?.hidesKey(flowOf(batch.flow)) ? [] : indexes.filter((index) => keyIn(batch, index) === key);
  if (search !== undefined && indexes.length > 0)
    indexes = await searchAmong(inspector, { ...selection, indexes }, search, sight);
  return { ...selection, indexes };
}

/** The messages at these rising positions that meet the criteria, but for their key and text: a list for each batch. */
export async function foundAt(inspector: Inspector, log: string, positions: number[], criteria: Criteria) {
  const found: Found[][] = [];
  for (const selection of await selectionsAt(inspector, log, positions))
    found.push(await match(inspector, await viewOf(inspector, selection), criteria));
  return found;
}

export async function match(inspector: Inspector, view: View, criteria: Criteria): Promise<Found[]> {
  const { batch, indexes, parcels } = view;
  const { states, code, to, since = -Infinity, until = Infinity, standing: wanted } = criteria;
  if (!wantsLog(criteria, batch.flow)) return [];
  const byIndex = new Map(indexes.map((index): [number, Standing[]] => [index, []]));
  for (const parcel of parcels) {
    if (parcel.state === "passed" || !isAt(parcel, to)) continue;
    const standing = { parcel, state: stateOf(parcel.state), cause: await inspector.cause(parcel) };
    const few = indexes.length < parcel.count;
    for (const index of few ? indexes.filter((index) => hasMember(parcel, index)) : membersOf(parcel))
      byIndex.get(index)?.push(standing);
  }
  const has = ({ state, cause }: Standing) =>
    (wanted?.includes(state) ?? true) && (code === undefined || cause.code === code);
  const found: Found[] = [];
  for (const [index, standings] of byIndex) {
    standings.sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
    if (standings.some(has) && (states?.includes(standings[0].state) ?? true))
      found.push({ id: "", batch, index, standings });
  }
  const ids = await idsIn(
    inspector,
    batch,
    found.map(({ index }) => index),
  );
  found.forEach((message, at) => (message.id = ids[at] ?? ""));
  const timed = since > -Infinity || until < Infinity;
  return found.filter(
    (message) => message.id !== "" && (!timed || (receivedAt(message) >= since && receivedAt(message) < until)),
  );
}
