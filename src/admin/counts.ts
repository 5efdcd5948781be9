import { groupBy } from "../message/group.ts";
import { isAt, isHad, sameKind, URGENCY, type Heap, type Kind, type Sieve } from "../store/findings.ts";
import { countBetween } from "../store/members.ts";
import { stepOf } from "../store/names.ts";
import { parcelStates, sieveOf, stateOf, wantsLog, type Criteria } from "./filter.ts";
import type { Cause, Inspector } from "./inspector.ts";
import { Lane } from "./lane.ts";
import { receivedAt } from "./match.ts";
import { select } from "./select.ts";
import type { State } from "./states.ts";
import { idsIn, viewAt } from "./view.ts";

/** Messages that stand alike at one stage of a log, and the first of them. */
export interface Share {
  flow: string;
  stage: string;
  state: State;
  count: number;
  id: string;
  received: number;
  cause: Cause;
}

const RECENT_MS = 3_600_000;

type Counted = Kind & { flow: string; count: number; position: number };

/** Whether only a look at each message can tell. A later leg's messages carry their own times. */
function takesALook({ ids, key, search, since, until }: Criteria, heaps: Heap[]): boolean {
  const timed = (since ?? until) !== undefined && heaps.some(({ flow }) => stepOf(flow) !== "");
  return (ids ?? key ?? search) !== undefined || timed;
}

async function heapsFor(inspector: Inspector, criteria: Criteria): Promise<Heap[]> {
  return (await inspector.store.heaps()).filter((heap) => wantsLog(criteria, heap.flow));
}

/** Of one log's heaps, those that are wanted, if the sieve takes all the messages of each. */
function wholeHeaps(heaps: Heap[], { to, states, having }: Sieve, wanted: (heap: Heap) => boolean): Heap[] | undefined {
  const seen = heaps.filter((heap) => isAt(heap, to));
  const takes = ({ state }: Kind) => states?.includes(state) ?? true;
  const chosen = seen.filter((heap) => isHad(heap, having) && wanted(heap));
  const mixed = (heap: Heap) =>
    heap.leading < heap.count &&
    seen.some(
      (other) =>
        other.stage !== heap.stage &&
        URGENCY.indexOf(other.state) < URGENCY.indexOf(heap.state) &&
        takes(other) !== takes(heap),
    );
  return chosen.some(mixed) ? undefined : chosen.filter(takes);
}

/** The store goes through a bitmap for each batch, where its sums cannot tell. */
async function* lotsIn(inspector: Inspector, criteria: Criteria, logs: string[]) {
  for (const lane of logs.length === 0 ? [] : await Lane.open(inspector, criteria)) {
    while (logs.includes(lane.log) && !lane.done) {
      const { lots, next } = await lane.lots();
      lane.place = next;
      for (const lot of lots) yield { log: lane.log, lot };
    }
  }
}

/** How many messages match, if that can be told without a look at each. */
export async function countOf(inspector: Inspector, criteria: Criteria): Promise<number | undefined> {
  const { until, ...rest } = criteria;
  if (until === undefined || rest.since !== undefined || until < Date.now() - RECENT_MS)
    return sumOf(inspector, criteria);
  // Few have come since, so those are taken from the sum of all.
  const all = await sumOf(inspector, rest);
  if (all === undefined) return undefined;
  const later = { ...rest, since: until };
  let count = await sumOf(inspector, later);
  if (count === undefined) {
    count = 0;
    for await (const found of select(inspector, later)) count += found.length;
  }
  return Math.max(0, all - count);
}

async function sumOf(inspector: Inspector, criteria: Criteria): Promise<number | undefined> {
  const all = await heapsFor(inspector, criteria);
  if (takesALook(criteria, all)) return undefined;
  const { to, code, since, until } = criteria;
  const unsure: string[] = [];
  let count = 0;
  for (const [log, heaps] of groupBy(all, ({ flow }) => flow)) {
    const sieve = await sieveOf(inspector, criteria, heaps);
    const whole = wholeHeaps(heaps, sieve, () => true);
    if ((since ?? until) !== undefined) {
      unsure.push(log);
    } else if (to === undefined && code === undefined) {
      // `standing` has only the most urgent states, so a message that is in one of them leads there.
      for (const heap of heaps)
        if (isHad(heap, sieve.having) && (sieve.states?.includes(heap.state) ?? true)) count += heap.leading;
    } else if (
      whole?.every(({ stage }) => stage === whole[0].stage) ||
      whole?.every((heap) => heap.leading === heap.count)
    ) {
      for (const heap of whole) count += heap.count;
    } else unsure.push(log);
  }
  for await (const { lot } of lotsIn(inspector, criteria, unsure)) count += countBetween(lot);
  return count;
}

/** Where the messages that match stand in the states that are asked for, and with the code. Oldest first. */
export async function sharesOf(inspector: Inspector, criteria: Criteria & { states: State[] }): Promise<Share[]> {
  const all = await heapsFor(inspector, criteria);
  if (takesALook(criteria, all)) return sharesByLook(inspector, criteria);
  const states = parcelStates(criteria.states);
  const backlog = groupBy(await inspector.store.backlog(states), ({ flow }) => flow);
  const counted: Counted[] = [];
  const unsure = new Map<string, Sieve>();
  for (const [log, heaps] of groupBy(all, ({ flow }) => flow)) {
    const sieve = await sieveOf(inspector, criteria, heaps);
    const timed = (criteria.since ?? criteria.until) !== undefined;
    const whole = timed ? undefined : wholeHeaps(heaps, sieve, ({ state }) => states.includes(state));
    if (!whole) unsure.set(log, sieve);
    else counted.push(...(backlog.get(log) ?? []).filter((heap) => isAt(heap, sieve.to) && isHad(heap, sieve.having)));
  }
  for await (const { log, lot } of lotsIn(inspector, criteria, [...unsure.keys()])) {
    for (const kind of lot.kinds) {
      if (!states.includes(kind.state) || !isHad(kind, unsure.get(log)!.having)) continue;
      const known = counted.find((other) => other.flow === log && sameKind(kind, other));
      if (known) known.count += kind.count;
      else counted.push({ ...kind, flow: log });
    }
  }
  const shares = await Promise.all(counted.map((heap) => withExample(inspector, heap)));
  return shares.flat().sort((a, b) => a.received - b.received || a.position - b.position);
}

async function withExample(inspector: Inspector, heap: Counted): Promise<(Share & { position: number })[]> {
  const { flow, stage, state, count, position } = heap;
  const view = await viewAt(inspector, flow, position);
  const [id] = view ? await idsIn(inspector, view.batch, view.indexes) : [];
  if (!view || id === undefined) return [];
  // It may have moved on a moment ago.
  const cause = await inspector.cause(view.parcels.find((parcel) => sameKind(parcel, heap)) ?? heap);
  const received = receivedAt({ id, batch: view.batch, index: view.indexes[0] });
  return [{ flow, stage, state: stateOf(state), count, position, id, received, cause }];
}

async function sharesByLook(inspector: Inspector, criteria: Criteria & { states: State[] }): Promise<Share[]> {
  const { states, code } = criteria;
  const shares = new Map<string, Share>();
  for await (const found of select(inspector, criteria)) {
    for (const message of found) {
      for (const { state, parcel, cause } of message.standings) {
        if (!states.includes(state) || (code !== undefined && cause.code !== code)) continue;
        const { flow, stage } = parcel;
        const name = `${state} ${cause.code} ${flow} ${stage}`;
        if (!shares.has(name))
          shares.set(name, { flow, stage, state, count: 0, id: message.id, received: receivedAt(message), cause });
        shares.get(name)!.count++;
      }
    }
  }
  return [...shares.values()];
}
