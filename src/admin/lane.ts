import { keyListOf } from "../engine/keys.ts";
import { groupBy } from "../message/group.ts";
import type { Lot, LotQuery } from "../store/findings.ts";
import { membersOf } from "../store/members.ts";
import { sieveOf, wantsLog, type Criteria } from "./filter.ts";
import type { Inspector } from "./inspector.ts";
import { narrow } from "./match.ts";
import { selectionsAt } from "./view.ts";

// A key that is in more batches than this is found sooner by looking through them in order.
const KEYED_BATCHES_MAX = 5000;
// Most pages need little of a log, so a lane begins by reading little.
const FIRST_READ = { batches: 4, messages: 64 };
const READ_MAX = { batches: 256, messages: 16_384 };

/** Neighbours that are likely to match and that came at one time, in the order of the walk. There may be none. */
export interface Stretch {
  lot: Lot;
  at: number;
  positions: number[];
  /** Where the lane stands after it. */
  end: number;
}

/** The matches in one log that are still to come. */
export class Lane {
  readonly log: string;
  /** Those that have been read. */
  stretches: Stretch[] = [];
  readonly #inspector: Inspector;
  readonly #criteria: Criteria;
  readonly #query: LotQuery;

  /** One for each log that may have a match. Each ends at its log's head as it is now. */
  static async open(inspector: Inspector, criteria: Criteria, newest = false): Promise<Lane[]> {
    const { store } = inspector;
    const { key, since, until } = criteria;
    const keyHash = key === undefined ? undefined : keyListOf([key]).hashes;
    const [logs, heaps] = await Promise.all([store.logs(), store.heaps()]);
    // After the logs, so that it has every batch below their cursors.
    const keyed = keyHash && (await store.batchesWithKey(keyHash, KEYED_BATCHES_MAX));
    const [heapsBy, keyedBy] = [groupBy(heaps, ({ flow }) => flow), groupBy(keyed ?? [], ({ flow }) => flow)];
    const lanes: Lane[] = [];
    for (const { log, head, cursor } of logs) {
      if (!wantsLog(criteria, log) || (keyed && !keyedBy.has(log) && head === cursor)) continue;
      // What is unread now may be in a batch by the time that the lane gets there.
      const batches = keyed && head === cursor ? keyedBy.get(log)!.map(({ first }) => first) : undefined;
      const sieve = await sieveOf(inspector, criteria, heapsBy.get(log) ?? []);
      const query = { ...sieve, log, from: 0, before: head, newest, since, until, most: FIRST_READ };
      lanes.push(new Lane(inspector, criteria, { ...query, batches, keyHash }));
    }
    return lanes;
  }

  private constructor(inspector: Inspector, criteria: Criteria, query: LotQuery) {
    this.log = query.log;
    this.#inspector = inspector;
    this.#criteria = criteria;
    this.#query = query;
  }

  get done(): boolean {
    return this.#query.from >= this.#query.before;
  }

  /** The position between what it has given and what is to come. */
  get place(): number {
    return this.#query.newest ? this.#query.before : this.#query.from;
  }

  set place(position: number) {
    if (this.#query.newest) this.#query.before = Math.min(position, this.#query.before);
    else this.#query.from = position;
  }

  /** The next lots, as the store has chosen them, and the place after them. */
  async lots(): Promise<{ lots: Lot[]; next: number }> {
    const query = this.#query;
    const { lots, next = query.newest ? query.from : query.before } = await this.#inspector.store.lots(query);
    query.most = {
      batches: Math.min(query.most.batches * 4, READ_MAX.batches),
      messages: Math.min(query.most.messages * 4, READ_MAX.messages),
    };
    return { lots, next };
  }

  /** Reads more stretches, once there are none left. With `whole`, each lot is one. */
  async read(whole: boolean): Promise<void> {
    const { lots, next } = await this.lots();
    const chosen = await Promise.all(lots.map((lot) => this.#positionsIn(lot)));
    this.stretches = lots.flatMap((lot, at) => this.#stretchesOf(lot, chosen[at], whole));
    const last = this.stretches.at(-1);
    if (!last) return void (this.place = next);
    last.end = next;
    const skimmed = chosen.every(({ length }) => length === 0) && (await this.#skim(next));
    if (skimmed) Object.assign(last, { end: skimmed.place, at: skimmed.at });
  }

  /** Where a search finds nothing, the store goes on much faster by itself; but it reads what a sieve would not. */
  async #skim(place: number) {
    const { search: text, key, states, code, to } = this.#criteria;
    if (text === undefined || (key ?? states ?? code ?? to) !== undefined) return undefined;
    const { log, newest, from, before } = this.#query;
    const rest = newest ? { from, before: place } : { from: place, before };
    if (rest.from >= rest.before) return undefined;
    // The next lots are those in which it stops.
    this.#query.most = FIRST_READ;
    return this.#inspector.store.skim({ log, newest, text, ...rest });
  }

  /** Up to `count` positions of its first stretch. */
  take(count: number): number[] {
    const [{ positions, end }] = this.stretches;
    const taken = positions.splice(0, count);
    if (positions.length > 0) this.place = this.#query.newest ? positions[0] + 1 : positions[0];
    else [this.place, this.stretches] = [end, this.stretches.slice(1)];
    return taken;
  }

  async #positionsIn(lot: Lot): Promise<number[]> {
    const positions = membersOf(lot);
    if (this.#criteria.key === undefined && this.#criteria.search === undefined) return positions;
    const left: number[] = [];
    for (const selection of await selectionsAt(this.#inspector, this.log, positions)) {
      const { batch, indexes } = await narrow(this.#inspector, selection, this.#criteria);
      for (const index of indexes) left.push(batch.first + index);
    }
    return left;
  }

  #stretchesOf(lot: Lot, positions: number[], whole: boolean): Stretch[] {
    const { newest } = this.#query;
    const count = lot.segments.reduce((sum, { count }) => sum + count, 0);
    let taken = 0;
    const stretches = (whole ? [{ ...lot.segments[0], count }] : lot.segments).map(({ first, count, at }) => {
      const start = taken;
      while (positions[taken] < first + count) taken++;
      const own = positions.slice(start, taken);
      return { lot, at, positions: newest ? own.reverse() : own, end: newest ? first : first + count };
    });
    if (newest) stretches.reverse();
    // The last says how far the lane has looked, so that other lanes need not wait for its next match.
    return stretches.filter(({ positions }, at) => positions.length > 0 || at === stretches.length - 1);
  }
}
