import { Thread } from "../../world/thread.ts";
import type { Store } from "../store.ts";
import { storeError, storeOf, type Method } from "./database.ts";

export type StoreRequest = [method: Method, args: unknown[]];

/** The store on a thread of its own, so that no fsync holds up the event loop. */
export function openStoreThread(path: string): Store {
  const thread = new Thread<StoreRequest>("store-worker", path, { maxYoungGenerationSizeMb: 6 });
  return storeOf(async (method, args) => {
    try {
      return await thread.call([method, args]);
    } catch (error) {
      throw storeError(error);
    } finally {
      if (method === "close") await thread.stop();
    }
  });
}
