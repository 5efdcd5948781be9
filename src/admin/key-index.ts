import type { Store } from "../store/store.ts";
import { Bell, type Clock } from "../world/clock.ts";

const LOOK_MS = 5000;

/** Has the store index keys in bulk, away from the messages' path, until the function that it returns is called. */
export function keepKeysIndexed(store: Store, clock: Clock): () => Promise<void> {
  const bell = new Bell(clock);
  let open = true;
  async function catchUp(): Promise<void> {
    while (open && (await store.wantsShelf())) {
      const shelf = await store.aside.nextShelf();
      if (shelf) await store.commit([{ op: "shelve", shelf }]);
    }
  }
  const loop = (async () => {
    while (open) {
      // The stages report a store that fails, and a search is right without the index.
      await catchUp().catch(() => {});
      await bell.wait(LOOK_MS);
    }
  })();
  return () => {
    open = false;
    bell.ring();
    return loop;
  };
}
