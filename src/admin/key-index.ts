import type { Store } from "../store/store.ts";
import { repeat, type Clock } from "../world/clock.ts";

const LOOK_MS = 5000;

/** Has the store index keys in bulk, away from the messages' path, until the function that it returns is called. */
export function keepKeysIndexed(store: Store, clock: Clock): () => Promise<void> {
  async function catchUp(going: () => boolean): Promise<void> {
    while (going() && (await store.wantsShelf())) {
      const shelf = await store.aside.nextShelf();
      if (shelf) await store.commit([{ op: "shelve", shelf }]);
    }
  }
  // The stages report a store that fails, and a search is right without the index.
  return repeat(clock, LOOK_MS, (going) => catchUp(going).catch(() => {}));
}
