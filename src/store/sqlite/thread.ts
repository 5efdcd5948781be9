import { expectMoves, memoryOf } from "../../world/memory.ts";
import { Thread } from "../../world/thread.ts";
import { movableIn, type Change, type Store } from "../store.ts";
import { storeError, storeOf, type Method } from "./database.ts";

export type StoreRequest = [method: Method, args: unknown[]];

/** The store on a thread of its own, so that no fsync holds up the event loop. */
export function openStoreThread(path: string): Store {
  expectMoves();
  const thread = new Thread<StoreRequest>("store-worker", path, { maxYoungGenerationSizeMb: 6 });
  return storeOf(async (method, args) => {
    const movable = method === "commit" ? movableIn(args[0] as Change[]) : [];
    try {
      const answer = thread.call([method, args], memoryOf(movable));
      // The disk can then work while this thread answers those whom the last commit served.
      if (method === "commit") thread.flush();
      return await answer;
    } catch (error) {
      throw storeError(error);
    } finally {
      if (method === "close") await thread.stop();
    }
  });
}
