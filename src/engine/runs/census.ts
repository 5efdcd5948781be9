import { CHUNK_RECORDS } from "../../formats/format.ts";
import { groupBy } from "../../message/group.ts";
import type { Pile } from "../../store/findings.ts";
import { Bitmap, countBetween, membersOf } from "../../store/members.ts";
import { isOpen, type Store } from "../../store/store.ts";
import type { Route } from "../sealing.ts";
import { placeOf, readSpans, type Span } from "./receipts.ts";

/** A stretch of a flow's first log: one input, or the pages of one reading. */
export interface Inputs {
  receipt: number;
  received: number;
}

/** Where the messages of some inputs stand, and all that came of them. */
export interface Tally {
  /** Once for each destination. */
  delivered: number;
  filtered: number;
  terminated: number;
  /** Also those that are held behind one that is suspended. */
  suspended: number;
  waiting: number;
  /** When one of them last moved. */
  at: number;
}

export function newTally(): Tally {
  return { delivered: 0, filtered: 0, terminated: 0, suspended: 0, waiting: 0, at: 0 };
}

type Wanted = Span & { tally: Tally };

/** Counts from the store when asked, so that no message pays for it on its way. */
export class Census {
  readonly legs: LegCensus[];

  constructor(store: Store, route: Route) {
    this.legs = route.map(({ log, stages }) => new LegCensus(store, log, stages));
  }

  /** The inputs must rise. The legs are counted in order, so that a message that moves on meanwhile is not missed. */
  async count(inputs: Inputs[]): Promise<Tally[]> {
    const tallies = inputs.map(newTally);
    for (const leg of this.legs) await leg.count(inputs, tallies);
    return tallies;
  }
}

class LegCensus {
  readonly #store: Store;
  readonly #log: string;
  readonly #stages?: string[];
  /** All that came of the receipts from `lowest` on, before the position `end`. */
  #known?: { spans: Span[]; lowest: number; end: number };

  constructor(store: Store, log: string, stages?: string[]) {
    this.#store = store;
    this.#log = log;
    this.#stages = stages;
  }

  /** Adds to each input's tally. */
  async count(inputs: Inputs[], tallies: Tally[]): Promise<void> {
    if (inputs.length === 0) return;
    const store = this.#store;
    const { cursor, head } = await store.log(this.#log);
    const ranges = inputs.map(({ receipt, received }) => ({ from: receipt, to: receipt + received }));
    const clusters: Wanted[][] = [];
    for (const span of await this.#spans(inputs[0].receipt, head)) {
      const tally = tallies[placeOf(ranges, span.receipt)] as Tally | undefined;
      if (!tally) continue;
      tally.waiting += Math.max(0, span.to - Math.max(span.from, cursor));
      if (span.from >= cursor) continue;
      if (span.from - (clusters.at(-1)?.at(-1)!.to ?? -Infinity) > CHUNK_RECORDS) clusters.push([]);
      clusters.at(-1)!.push({ ...span, to: Math.min(span.to, cursor), tally });
    }
    for (const spans of clusters) await this.#add(spans, await store.piles(this.#log, spans[0].from, spans.at(-1)!.to));
  }

  /** The lowest receipt, of those from `lowest` on, that any message from this position on came of. */
  async lowestFrom(position: number, lowest: number): Promise<number> {
    const spans = await this.#spans(lowest, (await this.#store.log(this.#log)).head);
    return spans.reduce(
      (low, { to, receipt }) => (to > position && receipt >= lowest ? Math.min(low, receipt) : low),
      Infinity,
    );
  }

  async #spans(lowest: number, head: number): Promise<Span[]> {
    const known = this.#known && this.#known.lowest <= lowest ? this.#known : undefined;
    // It is the asker's until it is whole again.
    this.#known = undefined;
    const spans = known?.spans.filter(({ receipt }) => receipt >= lowest) ?? [];
    const end = known?.end ?? (await this.#store.offspring(this.#log, lowest));
    await readSpans(this.#store, this.#log, end, head, spans);
    this.#known = { spans, lowest, end: Math.max(end, head) };
    return spans;
  }

  async #add(spans: Wanted[], piles: Pile[]): Promise<void> {
    const wanted = piles.filter(({ stage }) => this.#stages?.includes(stage) ?? true);
    for (const [batch, those] of groupBy(wanted, ({ batch }) => batch)) {
      const end = batch + Math.max(...those.map(({ members }) => new Bitmap(members).end));
      const own = spans.filter(({ from, to }) => to > batch && from < end);
      // An unfinished message counts once, however many stages have it.
      const open = { suspended: new Bitmap(), waiting: new Bitmap() };
      const add = (kind: string, members: Uint8Array) => {
        for (const { from, to, tally } of own)
          if (kind in tally) tally[kind as keyof Tally] += countBetween({ first: batch, members }, from, to);
      };
      for (const { state, members } of those) {
        if (isOpen(state)) open[state === "suspended" ? state : "waiting"].add(new Bitmap(members));
        else add(state, members);
      }
      for (const [kind, { members }] of Object.entries(open)) add(kind, members);
      if (own.length === 1 && own[0].from <= batch && own[0].to >= end)
        own[0].tally.at = Math.max(own[0].tally.at, ...those.map(({ at }) => at));
      else if (own.length > 0) await this.#date(batch, own);
    }
  }

  /** Where inputs share a batch, only its parcels tell when each last moved. */
  async #date(batch: number, spans: Wanted[]): Promise<void> {
    for (const parcel of await this.#store.parcels(this.#log, batch)) {
      for (const index of this.#stages?.includes(parcel.stage) === false ? [] : membersOf(parcel)) {
        const tally = spans[placeOf(spans, batch + index)]?.tally;
        if (tally) tally.at = Math.max(tally.at, parcel.at);
      }
    }
  }
}
