import type { Timer } from "../store/instances.ts";
import type { Store } from "../store/store.ts";

/** Stands for the signals that have a `due`, as if they were a lane. */
export const SIGNALS = "signals";

/** When each lane of a process's timers is next due. That may be too early, and is never too late. */
export class Agenda {
  readonly lanes = new Map<string, number>();
  readonly #store: Store;
  readonly #process: string;

  constructor(store: Store, process: string) {
    this.#store = store;
    this.#process = process;
  }

  next(lane: string): number {
    return this.lanes.get(lane) ?? Infinity;
  }

  expect(lane: string, due: number): void {
    if (due < this.next(lane)) this.lanes.set(lane, due);
  }

  /** No turn may be under way. */
  async refresh(only?: typeof SIGNALS): Promise<void> {
    const { lanes, signals } = await this.#store.agenda(this.#process);
    if (only) this.lanes.delete(only);
    else this.lanes.clear();
    for (const [lane, due] of only ? [] : lanes) this.lanes.set(lane, due);
    if (signals !== undefined) this.lanes.set(SIGNALS, signals);
  }

  /** Up to `count` timers that are due by `time`, which the caller will see to. `skipped` more may be passed over. */
  async take(
    lane: string,
    time: number,
    count: number,
    skipped = 0,
    skip?: (timer: Timer) => boolean,
  ): Promise<Timer[]> {
    const timers = (await this.#store.timers(this.#process, lane, count + skipped + 1)).filter(
      (timer) => !skip?.(timer),
    );
    const due = timers.slice(0, count).filter((timer) => timer[1] <= time);
    if (due.length < timers.length) this.lanes.set(lane, timers[due.length][1]);
    else this.lanes.delete(lane);
    return due;
  }
}
