import { setFlagsFromString } from "node:v8";
import { MessageChannel, type MessagePort } from "node:worker_threads";

/** The memory under these arrays, to be moved. Small ones may lie in Node's shared pool, and are copied. */
export function memoryOf(arrays: Uint8Array[]): ArrayBuffer[] {
  return [...new Set(arrays.flatMap((bytes) => (bytes.length > Buffer.poolSize ? (bytes.buffer as ArrayBuffer) : [])))];
}

let nowhere: MessagePort | undefined;

/**
 * Frees the memory under these arrays now, by moving it to a closed port; they are empty afterwards. The collector
 * would let tens of megabytes pile up on each thread first, and each new buffer would then be memory never touched.
 */
export function free(arrays: Uint8Array[]): void {
  const memory = memoryOf(arrays);
  if (memory.length === 0) return;
  if (!nowhere) (nowhere = new MessageChannel().port1).close();
  nowhere.postMessage(null, memory);
}

/** The first move of memory makes V8 throw away all of a thread's compiled code that touches bytes. So do it first. */
export function expectMoves(): void {
  free([new Uint8Array(Buffer.poolSize + 1)]);
}

/**
 * Nearly all that is made for a message dies with it. As `keepHeapsSmall` is, this is for after the start.
 *
 * From one unlucky collection, V8 may guess that what some line makes lives long. It then keeps all that those objects
 * hold, and jobs and requests take half as long again from then on. And the few that do survive are not worth waking
 * other threads for.
 */
export function expectShortLives(): void {
  setFlagsFromString("--no-allocation-site-pretenuring");
  setFlagsFromString("--no-parallel-scavenge");
}

/**
 * On a machine with much memory, V8 lets each heap grow to four times what is in use before it collects. This waits
 * until the start is over, because with any flag changed Node must compile its own modules instead of loading them.
 */
export function keepHeapsSmall(percent = 25): void {
  setTimeout(() => {
    setFlagsFromString(`--heap-growing-percent=${percent}`);
    expectShortLives();
  }, 500).unref();
}
