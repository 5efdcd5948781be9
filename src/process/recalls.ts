import { ScopedState } from "../engine/context.ts";
import type { Change, Store } from "../store/store.ts";

/** The children that their parents have terminated while the messages that start them were still waiting. */
export class Recalls {
  readonly #state: ScopedState;
  readonly #ids = new Set<string>();
  readonly #changed = new Set<string>();

  constructor(store: Store) {
    this.#state = new ScopedState(store, "processRecalls");
  }

  /** Comes before `take`. */
  async fetch(ids: string[]): Promise<void> {
    const stored = ids.length > 0 ? await this.#state.get<true>(ids) : [];
    ids.forEach((id, at) => stored[at] && !this.#changed.has(id) && this.#ids.add(id));
  }

  add(id: string): void {
    this.#ids.add(id);
    this.#changed.add(id);
  }

  /** False if it is not one of them. */
  take(id: string): boolean {
    if (!this.#ids.delete(id)) return false;
    this.#changed.add(id);
    return true;
  }

  changes(): Change[] {
    return Array.from(this.#changed, (id) => this.#state.change([id, this.#ids.has(id) || undefined]));
  }
}
