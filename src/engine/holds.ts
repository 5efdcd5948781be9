import type { Store } from "../store/store.ts";

// Past this many, keys are looked up in the store rather than kept in memory.
const KNOWN_MAX = 20_000;
const RECOUNT_EVERY = 100;

/** Says which keys are held back at one stage. While none is, that costs nothing. */
export class Holds {
  readonly #store: Store;
  readonly #flow: string;
  readonly #stage: string;
  /** Every held key, and perhaps some that no longer are. Absent if there are too many. */
  #known?: Set<string>;
  #untilRecount = 0;

  constructor(store: Store, flow: string, stage: string) {
    this.#store = store;
    this.#flow = flow;
    this.#stage = stage;
  }

  /** To be called for each key that is given an open parcel. */
  add(key: string): void {
    if (this.#known && this.#known.add(key).size > KNOWN_MAX) this.#known = undefined;
  }

  /** `keys` is called only if any key is held at all. */
  async among(keys: () => (string | null)[]): Promise<Set<string>> {
    if (!this.#known && this.#untilRecount-- <= 0) {
      const held = await this.#store.heldKeys(this.#flow, this.#stage, KNOWN_MAX / 2);
      if (held.length < KNOWN_MAX / 2) this.#known = new Set(held);
      else this.#untilRecount = RECOUNT_EVERY;
    }
    const known = this.#known;
    if (known?.size === 0) return new Set();
    const suspects = new Set(keys().filter((key): key is string => key !== null && (known?.has(key) ?? true)));
    if (suspects.size === 0) return suspects;
    const held = new Set(await this.#store.heldAmong(this.#flow, this.#stage, [...suspects]));
    for (const key of suspects) if (!held.has(key)) known?.delete(key);
    return held;
  }
}
