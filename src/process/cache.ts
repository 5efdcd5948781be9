import type { Live } from "./live.ts";

const CACHE_BYTES = 12 * 2 ** 20;
// What an instance takes apart from its history and its copy of the code.
const INSTANCE_BYTES = 1500;
// In a turn of more instances than this, one that waits and has a short history is cheaper to replay than to keep.
const BUSY = 32;
const SHORT = 32;

/** The instances that were at work last, so that a history is not read and replayed at each step. */
export class Cache {
  readonly #lives = new Map<string, { live: Live; bytes: number }>();
  readonly #forget: (id: string) => void;
  #bytes = 0;

  constructor(forget: (id: string) => void) {
    this.#forget = forget;
  }

  get(id: string): Live | undefined {
    return this.#lives.get(id)?.live;
  }

  /** The oldest make room. The last stays, however large it is. */
  keep(lives: Live[], codeBytes: number): void {
    for (const live of lives) {
      const { id } = live.instance;
      if (!live.going || (lives.length > BUSY && live.history.length < SHORT && live.instance.state === "waiting")) {
        this.drop(id);
        continue;
      }
      // A long history costs as much more to replay, so its weight is capped.
      const bytes = INSTANCE_BYTES + codeBytes + Math.min(live.bytes, Math.max(CACHE_BYTES / 16, live.bytes / 8));
      this.#bytes += bytes - (this.#lives.get(id)?.bytes ?? 0);
      this.#lives.delete(id);
      this.#lives.set(id, { live, bytes });
    }
    for (const id of this.#lives.keys()) {
      if (this.#bytes <= CACHE_BYTES || this.#lives.size <= 1) break;
      this.drop(id);
    }
  }

  drop(id: string): void {
    this.#bytes -= this.#lives.get(id)?.bytes ?? 0;
    this.#lives.delete(id);
    this.#forget(id);
  }
}
