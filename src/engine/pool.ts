import { availableParallelism } from "node:os";
import { stylesheetsOf, type SlowTransformation } from "../runtime/stylesheets.ts";
import { flowOf } from "../store/names.ts";
import { memoryOf } from "../world/memory.ts";
import { Thread } from "../world/thread.ts";
import { bytesOf, type Compute, type Job, type JobResult } from "./job.ts";
import { INSTANCES } from "./process-plan.ts";
import type { Processor } from "./processor.ts";
import { legsOf } from "./release.ts";

// A smaller job is over before it could have reached another thread.
const THREAD_BYTES = 32 * 1024;
// About the work that is done in the time that a thread takes to start.
const THREAD_WORTH_BYTES = 2 * 2 ** 20;
// Past this the store's one writer is the limit, and each thread costs memory.
const THREADS_MAX = 4;
const IDLE_MS = 5000;

/** How many threads jobs are shared among. */
export function jobThreads(): number {
  return Math.min(availableParallelism(), THREADS_MAX);
}

/** Shares big jobs among the cores. Threads start only when there is work for them. */
export class Pool implements Compute {
  readonly #size = jobThreads();
  readonly width = this.#size * 4;
  readonly #local: Processor;
  #threads: Thread<Job>[] = [];
  #localBytes = 0;
  /** For slow stylesheets. It ends when it is idle, and not with the pool, which does not wait for replies. */
  #aside?: Thread<SlowTransformation>;
  #idle?: NodeJS.Timeout;

  constructor(local: Processor) {
    this.#local = local;
    stylesheetsOf(local.release).elsewhere = (transformation) => this.#transform(transformation);
  }

  /** Threads take a while to start, so they do that while the input is being stored. */
  expect(flow: string, bytes: number): void {
    while (this.#threads.length < Math.min(this.#shareOf(flow), Math.floor(bytes / THREAD_WORTH_BYTES))) this.#grow();
    if (bytes >= THREAD_WORTH_BYTES) this.#localBytes = Infinity;
  }

  async run(job: Job): Promise<JobResult> {
    const bytes = bytesOf(job.segments);
    if (bytes < THREAD_BYTES || (this.#localBytes += bytes) < THREAD_WORTH_BYTES) return this.#local.run(job);
    this.#threads = this.#threads.filter((thread) => !thread.dead);
    // Each thread compiles the hot code anew, so one is added only when the others have fallen behind.
    const share = this.#shareOf(flowOf(job.flow));
    if (share === 0) return this.#local.run(job);
    if (this.#threads.length < share && this.#threads.every((thread) => thread.busy > 1 && thread.started))
      this.#grow();
    const thread = this.#threads.slice(0, share).reduce((best, thread) => (thread.busy < best.busy ? thread : best));
    return (await thread.call(job, memoryOf(job.segments.map(({ data }) => data)))) as JobResult;
  }

  async close(): Promise<void> {
    await Promise.all(this.#threads.splice(0).map((thread) => thread.stop()));
  }

  /** How many threads a flow may use. A step with state keeps the store's thread busy, which then needs a core. */
  #shareOf(name: string): number {
    const legs = legsOf(this.#local.release.flows.find((flow) => flow.name === name)!);
    // A process takes messages far more slowly than they are made, so a thread would only cost memory.
    if (legs.at(-1)!.destinations.every(({ kind }) => kind === "process" || kind === INSTANCES)) return 0;
    // Most of a sync's work is on the main thread, and another would cost more in memory than it saves in time.
    if (legs[0].destinations.some(({ kind }) => kind === "sync" || kind === "member")) return 0;
    const keyed = legs.some(({ destinations: [{ kind }] }) => kind === "dedupe" || kind === "aggregate");
    return keyed ? Math.max(1, Math.min(this.#size, availableParallelism() - 1)) : this.#size;
  }

  async #transform(transformation: SlowTransformation): Promise<string> {
    clearTimeout(this.#idle);
    if (!this.#aside || this.#aside.dead) this.#aside = this.#newThread();
    const thread = this.#aside;
    try {
      return (await thread.call(transformation)) as string;
    } finally {
      if (thread.busy === 0 && thread === this.#aside) {
        clearTimeout(this.#idle);
        this.#idle = setTimeout(() => {
          this.#aside = undefined;
          void thread.stop();
        }, IDLE_MS).unref();
      }
    }
  }

  #grow(): void {
    this.#threads.push(this.#newThread());
  }

  #newThread<T>(): Thread<T> {
    const { release } = this.#local;
    // More saves collections, but junctions and drivers need that memory themselves.
    const light = release.flows.flatMap(legsOf).every((leg) => leg.destinations.every(({ kind }) => kind === "file"));
    return new Thread("compute-worker", release, { maxYoungGenerationSizeMb: light ? 24 : 12 });
  }
}
