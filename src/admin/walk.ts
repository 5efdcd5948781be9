import { HubError } from "../message/errors.ts";
import { groupBy } from "../message/group.ts";
import { shortHash } from "../message/hash.ts";
import type { Lot } from "../store/findings.ts";
import type { Criteria } from "./filter.ts";
import type { Inspector } from "./inspector.ts";
import { Lane } from "./lane.ts";
import { foundAt, type Found } from "./match.ts";

export interface Course {
  newest?: boolean;
  /** From an earlier walk with the same criteria. */
  cursor?: string;
  /** Logs that are left out. */
  skips?: (log: string) => boolean;
}

interface Picked {
  log: string;
  lot: Lot;
  positions: number[];
}

function nameOf({ log }: Lane): string {
  return shortHash(log, 8);
}

/** A cursor is the order, and the place of each lane that is not done. So no clock can make it miss or repeat. */
function readCursor(cursor: string, newest: boolean): Map<string, number> {
  const [order, ...places] = cursor.split("_");
  if (order === (newest ? "n" : "o") && places.every((place) => /^[0-9a-f]{8}[0-9a-z]{1,10}$/.test(place)))
    return new Map(places.map((place) => [place.slice(0, 8), parseInt(place.slice(8), 36)]));
  throw new HubError("api.invalid", "the cursor is not one that a page in this order gave", {
    remedy: "Give a page's next as it is, with the same filter and order; or leave it out to begin again.",
  });
}

/** Goes through the messages that match, in all logs, by the time at which they came there. */
export class Walk {
  /** The time of the last messages that it has looked at. */
  reached?: number;
  readonly #inspector: Inspector;
  readonly #criteria: Criteria;
  readonly #newest: boolean;
  #lanes: Lane[];

  static async open(inspector: Inspector, criteria: Criteria, course: Course = {}): Promise<Walk> {
    const { newest = false, cursor, skips } = course;
    const places = cursor === undefined ? undefined : readCursor(cursor, newest);
    const lanes = (await Lane.open(inspector, criteria, newest)).filter(
      (lane) => !skips?.(lane.log) && (places?.has(nameOf(lane)) ?? true),
    );
    if (places) for (const lane of lanes) lane.place = places.get(nameOf(lane))!;
    return new Walk(inspector, criteria, newest, lanes);
  }

  private constructor(inspector: Inspector, criteria: Criteria, newest: boolean, lanes: Lane[]) {
    this.#inspector = inspector;
    this.#criteria = criteria;
    this.#newest = newest;
    this.#lanes = lanes;
  }

  get done(): boolean {
    return (this.#lanes = this.#lanes.filter(({ done }) => !done)).length === 0;
  }

  get cursor(): string | null {
    if (this.done) return null;
    return [this.#newest ? "n" : "o", ...this.#lanes.map((lane) => nameOf(lane) + lane.place.toString(36))].join("_");
  }

  /** Up to `count` more; fewer if it is `late`, or if some that seemed to match do not. */
  async some(count: number, late = () => false): Promise<Found[]> {
    const picks: Picked[] = [];
    while (count > 0 && !this.done) {
      await this.#read(false);
      // What has been read is used first, so that even a late walk gets further.
      for (let pick; (pick = this.#pick(count)); count -= pick.positions.length) picks.push(pick);
      if (late()) break;
    }
    const found = new Map<Lot, Map<number, Found>>();
    const reads = Array.from(
      groupBy(picks, ({ lot }) => lot),
      async ([lot, those]) => {
        const positions = those.flatMap(({ positions }) => positions);
        if (this.#newest) positions.reverse();
        const all = (await foundAt(this.#inspector, those[0].log, positions, this.#criteria)).flat();
        found.set(lot, new Map(all.map((message) => [message.batch.first + message.index, message])));
      },
    );
    await Promise.all(reads);
    return picks.flatMap(({ lot, positions }) => positions.flatMap((position) => found.get(lot)!.get(position) ?? []));
  }

  /** All that are left, a batch at a time. Each is read when it is asked for. */
  async *batches(): AsyncGenerator<Found[]> {
    while (!this.done) {
      await this.#read(true);
      for (let pick; (pick = this.#pick(Infinity));) {
        for (const found of await foundAt(this.#inspector, pick.log, pick.positions, this.#criteria))
          if (found.length > 0) yield found;
      }
    }
  }

  async #read(whole: boolean): Promise<void> {
    await Promise.all(this.#lanes.map(async (lane) => lane.stretches.length === 0 && lane.read(whole)));
  }

  /** From the lane that is foremost. Nothing if one must read more before that can be told. */
  #pick(count: number): Picked | undefined {
    if (this.done || this.#lanes.some(({ stretches }) => stretches.length === 0)) return undefined;
    const lane = this.#lanes.reduce((best, other) => {
      const lead = other.stretches[0].at - best.stretches[0].at;
      return (this.#newest ? lead >= 0 : lead < 0) ? other : best;
    });
    const [{ lot, at, positions }] = lane.stretches;
    if (count === 0 && positions.length > 0) return undefined;
    this.reached = at;
    return { log: lane.log, lot, positions: lane.take(count) };
  }
}
