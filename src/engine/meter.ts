import type { Sent } from "../adapters/adapter.ts";
import type { Batch, Change, NewParcel, ParcelState } from "../store/store.ts";

/** In seconds. A message may wait out a night's outage, and a caller no more than moments. */
const DELIVERY_BOUNDS = [0.005, 0.025, 0.1, 0.25, 1, 5, 15, 60, 300, 1800, 7200, 86_400];
const REPLY_BOUNDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30];

const TAKEN: ParcelState[] = ["delivered", "passed", "split", "aggregated"];

export class Histogram {
  readonly bounds: number[];
  /** For each bound, those above the one before; and then the rest. */
  readonly counts: number[];
  sum = 0;

  constructor(bounds: number[]) {
    this.bounds = bounds;
    this.counts = Array<number>(bounds.length + 1).fill(0);
  }

  observe(ms: number, count: number): void {
    const seconds = Math.max(0, ms) / 1000;
    let at = 0;
    while (at < this.bounds.length && seconds > this.bounds[at]) at++;
    this.counts[at] += count;
    this.sum += seconds * count;
  }
}

function entryOf<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  return map.get(key) ?? map.set(key, make()).get(key)!;
}

/** What one flow has done since the process began, apart from its `Counts`. */
export class Meter {
  /** By outcome. */
  readonly replies = new Map<string, Histogram>();
  /** By HTTP status. */
  readonly refusals = new Map<number, number>();
  readonly #outlets = new Map<string, OutletMeter>();

  at(destination: string): OutletMeter {
    return entryOf(this.#outlets, destination, () => new OutletMeter());
  }

  replied(outcome: string, ms: number): void {
    entryOf(this.replies, outcome, () => new Histogram(REPLY_BOUNDS)).observe(ms, 1);
  }

  /** A request whose sender had gone has no status. */
  refused(status: number): void {
    if (status >= 400) this.refusals.set(status, (this.refusals.get(status) ?? 0) + 1);
  }
}

export class OutletMeter {
  readonly latency = new Histogram(DELIVERY_BOUNDS);
  readonly failures = { down: 0, failed: 0, refused: 0, unknown: 0 };

  failed({ failure, refused }: Sent): void {
    if (failure) this.failures[failure.outcome]++;
    this.failures.refused += refused?.size ?? 0;
  }

  /** These changes record the endings of some of a batch's messages. */
  recorded(batch: Batch, changes: Change[]): void {
    for (const change of changes)
      if (change.op === "addParcel" && TAKEN.includes(change.parcel.state)) this.#taken(batch, change.parcel);
  }

  /** Shares a parcel's messages among the segments that it spans, so that none is looked at by itself. */
  #taken({ first: start, segments }: Batch, { first, count, members, at }: NewParcel): void {
    const from = start + first;
    const to = from + (members.length - 1) * 8 + 32 - Math.clz32(members.at(-1)!);
    let left = count;
    for (const segment of segments) {
      const end = Math.min(to, segment.first + segment.count);
      if (end <= from) continue;
      const share = left - Math.round((count * (to - end)) / (to - from));
      this.latency.observe(at - segment.at, share);
      if ((left -= share) === 0) return;
    }
  }
}
