import { BroadcastChannel, parentPort, workerData } from "node:worker_threads";
import { ASIDES, containProjectCode } from "../runtime/contain.ts";
import { stylesheetsOf, type SlowTransformation } from "../runtime/stylesheets.ts";
import { expectMoves, expectShortLives, free } from "../world/memory.ts";
import { answer, failure, giveWay, type Request } from "../world/thread.ts";
import type { Job } from "./job.ts";
import { Processor } from "./processor.ts";
import type { Release } from "./release.ts";

const asides = new BroadcastChannel(ASIDES).unref();
containProjectCode((aside) => asides.postMessage(aside));
// Senders wait for intake, and nobody for this.
giveWay();
expectMoves();
const processor = new Processor(workerData as Release);
let turn = Promise.resolve();

async function run({ id, request }: Request<Job | SlowTransformation>): Promise<void> {
  try {
    if ("site" in request) return answer([{ id, value: await stylesheetsOf(processor.release).finish(request) }]);
    const value = await processor.run(request);
    answer(
      [{ id, value }],
      value.outputs.map(({ data }) => data.buffer as ArrayBuffer),
    );
    free(request.segments.map(({ data }) => data));
  } catch (error) {
    answer([failure(id, error)]);
  }
}

parentPort!.once("message", expectShortLives);
parentPort!.on("message", (requests: Request<Job | SlowTransformation>[]) => {
  for (const request of requests) turn = turn.then(() => run(request));
});
