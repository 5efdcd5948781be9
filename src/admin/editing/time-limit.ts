import { once } from "node:events";
import { Worker } from "node:worker_threads";

export const CODE_SECONDS = 5;

const WATCH = `setTimeout(() => process.kill(process.pid, "SIGKILL"), ${CODE_SECONDS * 1000})`;

/** Ends this process if `work` takes too long. Another thread keeps the time, so that holds even if the hub has died. */
export async function limited<T>(work: () => Promise<T>): Promise<T> {
  const watch = new Worker(WATCH, { eval: true });
  await once(watch, "online");
  return work();
}
