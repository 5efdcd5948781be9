import { compareNaturally } from "../../message/natural-order.ts";
import type { FileStat } from "../../world/disk.ts";
import type { Found } from "./finder.ts";
import { unchanged } from "./reading.ts";

/** Knows since when each file has looked as it does. */
export class Settling {
  #seen = new Map<string, { stat: FileStat; since: number }>();
  readonly #firstSeen: (stat: FileStat, now: number) => number;

  /** `firstSeen`: since when a file counts as still, at first sight. */
  constructor(firstSeen: (stat: FileStat, now: number) => number) {
    this.#firstSeen = firstSeen;
  }

  /** The files that have been still for as long as each must, oldest first, and how soon the next may have been. */
  sift<F extends Found>(files: F[], now: number, stillMs: (file: F) => number): { ready: F[]; waitMs?: number } {
    const seen = new Map<string, { stat: FileStat; since: number }>();
    const ready: F[] = [];
    let waitMs: number | undefined;
    for (const file of files) {
      const { path, stat } = file;
      const before = this.#seen.get(path);
      const since = !before ? this.#firstSeen(stat, now) : unchanged(before.stat, stat) ? before.since : now;
      const wait = since + stillMs(file) - now;
      if (wait <= 0) {
        ready.push(file);
      } else {
        seen.set(path, { stat, since });
        waitMs = Math.min(waitMs ?? Infinity, Math.ceil(wait));
      }
    }
    this.#seen = seen;
    return {
      ready: ready.sort((a, b) => a.stat.modifiedMs - b.stat.modifiedMs || compareNaturally(a.path, b.path)),
      waitMs,
    };
  }

  /** It has just been seen to change. */
  stirred({ path, stat }: Found, now: number): void {
    this.#seen.set(path, { stat, since: now });
  }
}
