import { expectMoves, memoryOf } from "../../world/memory.ts";
import { Thread } from "../../world/thread.ts";
import { movableIn, type Change, type Store } from "../store.ts";
import { storeError, storeOf, type Call, type Method } from "./database.ts";

export type StoreRequest = [method: Method, args: unknown[]];

/**
 * The store on a thread of its own, so that no fsync holds up the event loop. What is read `aside` has another thread
 * and connection, from its first use.
 */
export function openStoreThread(path: string): Store {
  expectMoves();
  const start = () => new Thread<StoreRequest>("store-worker", path, { maxYoungGenerationSizeMb: 6 });
  const writer = start();
  let reader: Thread<StoreRequest> | undefined;
  const write: Call = async (method, args) => {
    // The last connection to close takes the log away, so that is the writer's.
    if (method === "close" && reader) await callOn(reader, method, args).catch(() => {});
    return callOn(writer, method, args);
  };
  const read: Call = (method, args) => {
    if (method === "commit" || method === "close" || writer.dead) return write(method, args);
    if (!reader || reader.dead) reader = start();
    return callOn(reader, method, args);
  };
  return storeOf(write, storeOf(read));
}

async function callOn(thread: Thread<StoreRequest>, method: Method, args: unknown[]): Promise<unknown> {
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
}
