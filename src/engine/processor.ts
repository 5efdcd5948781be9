import { flowOf } from "../store/names.ts";
import { bytesOf, type Compute, type Job, type JobResult } from "./job.ts";
import { Pass } from "./pass.ts";
import { loadProgram } from "./program.ts";
import { recordWriter, type RecordWriter } from "./record-writer.ts";
import { legsOf, type DestinationPlan, type Leg, type Program, type Release } from "./release.ts";
import { expectationOf, Renderer, type Room } from "./renderer.ts";
import { runsOf } from "./segment.ts";

const GAUGED_BYTES = 32 * 1024;

/** Runs jobs on this thread. */
export class Processor implements Compute {
  readonly width = 1;
  readonly release: Release;
  readonly program: Program;
  readonly #legs: Map<string, Leg>;
  readonly #writers = new Map<DestinationPlan, RecordWriter>();
  /** How much output there was for each byte of the last large job, so that the next need not grow its buffers. */
  readonly #growth = new Map<Leg, number>();

  constructor(release: Release, program = loadProgram(release)) {
    this.release = release;
    this.program = program;
    this.#legs = new Map(release.flows.flatMap(legsOf).map((leg) => [leg.name, leg]));
  }

  async run(job: Job): Promise<JobResult> {
    const plan = this.#legs.get(job.flow)!;
    const given = bytesOf(job.segments);
    const growth = this.#growth.get(plan) ?? 2.5 / plan.destinations.length;
    const bytes = job.reruns ? 1024 : Math.ceil(growth * given) + 1024;
    const count = job.reruns?.length ?? job.segments.reduce((sum, { count }) => sum + count, 0);
    const pass = await this.begin(plan, { bytes, count }, job.destination);
    const runs = await runsOf(job.segments, expectationOf(this.release, plan.source));
    const { first } = job.segments[0];
    const { reruns } = job;
    let next = 0;
    for (const run of runs) {
      const start = (run.position - first) | 0;
      const { count } = run.part;
      if (reruns && !(reruns[next]?.index < start + count)) continue;
      run.open();
      if (!reruns && !run.rejected) {
        await pass.takeAll(start, run);
        continue;
      }
      for (let offset = 0; offset < count; offset++) {
        if (reruns && reruns[next]?.index !== start + offset) continue;
        const pending = pass.take(start + offset, run.message(offset), run, reruns?.[next++]);
        if (pending) await pending;
      }
    }
    const result = pass.finish();
    const most = Math.max(...result.outputs.map(({ data }) => data.length));
    if (!reruns && given > GAUGED_BYTES) this.#growth.set(plan, (1.1 * most) / given);
    return result;
  }

  /** `only` is the one destination that the messages were routed to before. */
  async begin(plan: Leg, room: Room, only?: string): Promise<Pass> {
    const program = this.program.flows[plan.name];
    const renderers: Renderer[] = [];
    for (const [at, destination] of plan.destinations.entries()) {
      if (only !== undefined && only !== destination.name) continue;
      const writer = this.#writers.get(destination) ?? (await this.#newWriter(plan, destination));
      renderers.push(new Renderer(destination, program.destinations[at], writer, this.release.fingerprint, room));
    }
    return new Pass(this.release, this.program, plan, renderers, only !== undefined);
  }

  async close(): Promise<void> {}

  async #newWriter({ name }: Leg, plan: DestinationPlan): Promise<RecordWriter> {
    const { release, program } = this;
    const flow = release.flows.find((one) => one.name === flowOf(name))!;
    const writer = await recordWriter({ release, program, flow, plan });
    this.#writers.set(plan, writer);
    return writer;
  }
}
