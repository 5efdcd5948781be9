import type { Expectation, Writer } from "../formats/format.ts";
import { parseJson } from "../formats/json/parse.ts";
import { loadCodec } from "../formats/registry.ts";
import { HubError, problemOf, type Problem } from "../message/errors.ts";
import { copyBody, type Draft, type Headers } from "../message/message.ts";
import type { Segment } from "../store/store.ts";
import { hashKeys, packKeys, type Key } from "./keys.ts";
import { loadProgram } from "./program.ts";
import type { DestinationPlan, FlowPlan, FlowProgram, Program, Release } from "./release.ts";
import { FILTERED, type Rendered } from "./rendered.ts";
import { expectationOf, gathers, Renderer } from "./renderer.ts";
import { runsOf, type Arrival, type Run } from "./segment.ts";

/** A message that has been through the flow before. */
export interface Rerun {
  index: number;
  key: Key;
  /** JSON, in place of the body that arrived. */
  repair?: string;
  /** JSON, in place of the body that the steps give. */
  output?: string;
}

/** The computing that one batch needs. It changes nothing, so it can run on any thread, and any number of times. */
export interface Job {
  flow: string;
  segments: Segment[];
  /** Only these messages, by rising index. */
  reruns?: Rerun[];
  /** Only for this destination, which they were routed to before. */
  destination?: string;
}

export interface JobResult {
  keys: Uint8Array;
  hashes: Uint8Array;
  filtered: number[];
  /** `rejected` has the headers of a message that stands for an unreadable input. */
  failed: { index: number; problem: Problem; rejected?: Headers }[];
  /** One for each destination, in order. */
  outputs: Rendered[];
}

export interface Compute {
  /** How many jobs are worth having under way at once. */
  readonly width: number;
  /** Says that an input of this size is coming. */
  expect?(bytes: number): void;
  /** It may take the memory of the job's segments for itself. */
  run(job: Job): Promise<JobResult>;
  close(): Promise<void>;
}

export function bytesOf(segments: Segment[]): number {
  return segments.reduce((sum, { data }) => sum + data.length, 0);
}

/** Runs jobs on this thread. */
export class Processor implements Compute {
  readonly width = 1;
  readonly release: Release;
  readonly program: Program;
  readonly #flows: Map<string, FlowPlan>;
  readonly #writers = new Map<DestinationPlan, Writer>();

  constructor(release: Release) {
    this.release = release;
    this.program = loadProgram(release);
    this.#flows = new Map(release.flows.map((flow) => [flow.name, flow]));
  }

  async run(job: Job): Promise<JobResult> {
    const plan = this.#flows.get(job.flow)!;
    const program = this.program.flows[job.flow];
    const renderers: Renderer[] = [];
    const bytes = job.reruns ? 1024 : Math.ceil((2.5 * bytesOf(job.segments)) / plan.destinations.length) + 64;
    const room = { bytes, count: job.reruns?.length ?? job.segments.reduce((sum, { count }) => sum + count, 0) };
    for (const [at, destination] of plan.destinations.entries()) {
      if (job.destination !== undefined && job.destination !== destination.name) continue;
      const writer = this.#writers.get(destination) ?? (await this.#newWriter(destination));
      renderers.push(new Renderer(destination, program.destinations[at], writer, this.release.fingerprint, room));
    }
    const pass = new Pass(this.release, this.program, plan, renderers, job.destination !== undefined);
    const runs = await runsOf(job.segments, expectationOf(this.release, plan.source));
    const { first } = job.segments[0];
    const { reruns } = job;
    let next = 0;
    for (const run of runs) {
      const start = (run.position - first) | 0;
      for (let offset = 0; offset < run.part.count; offset++) {
        if (reruns && reruns[next]?.index !== start + offset) continue;
        const pending = pass.take(start + offset, run.message(offset), run, reruns?.[next++]);
        if (pending) await pending;
      }
    }
    return pass.finish();
  }

  async close(): Promise<void> {}

  async #newWriter(plan: DestinationPlan): Promise<Writer> {
    const codec = await loadCodec(plan.format.type);
    const writer = codec.writer(plan.format, expectationOf(this.release, plan), gathers(plan));
    this.#writers.set(plan, writer);
    return writer;
  }
}

const NO_ROUTE = new HubError("route.none", "no route: the message matches the where of no destination", {
  remedy: "Add a destination with otherwise: true, or a filter step for messages that nobody wants.",
});

/** Takes one job's messages through a flow. It makes a promise only where the project's code does. */
class Pass {
  readonly #program: FlowProgram;
  readonly #renderers: Renderer[];
  readonly #checkers: Program["checkers"];
  readonly #expectation: Expectation;
  readonly #routed: boolean;
  readonly #always: boolean;
  readonly #keys: Key[] = [];
  readonly #filtered: number[] = [];
  readonly #failed: JobResult["failed"] = [];
  #output?: string;

  /** `routed`: there is one renderer, and whatever becomes of a message is told through it. */
  constructor(release: Release, { flows, checkers }: Program, plan: FlowPlan, renderers: Renderer[], routed: boolean) {
    this.#program = flows[plan.name];
    this.#expectation = expectationOf(release, plan.source);
    this.#checkers = checkers;
    this.#renderers = renderers;
    this.#routed = routed;
    this.#always = routed || renderers.every(({ plan, program }) => !program.where && !plan.otherwise);
  }

  take(index: number, message: Arrival, run: Run, rerun: Rerun | undefined): Promise<void> | void {
    if (run.part.rejected) {
      this.#keys.push(null);
      return void this.#failed.push({ index, problem: run.part.rejected, rejected: message.headers });
    }
    try {
      if (rerun) message.key = rerun.key ?? undefined;
      if (rerun?.repair !== undefined) message.body = parseJson(rerun.repair, this.#expectation);
      try {
        this.#program.admit(message, run.spelling);
      } finally {
        this.#keys.push(message.key ?? null);
      }
      this.#output = rerun?.output;
      const passed = this.#program.steps(message);
      if (typeof passed === "boolean") return this.#route(index, message, run, passed);
      return passed
        .then((passed) => this.#route(index, message, run, passed))
        .catch((error) => this.#fail(index, error, message, run));
    } catch (error) {
      this.#fail(index, error, message, run);
    }
  }

  finish(): JobResult {
    return {
      keys: packKeys(this.#keys),
      hashes: hashKeys(this.#keys),
      filtered: this.#filtered,
      failed: this.#failed,
      outputs: this.#renderers.map((renderer) => renderer.finish()),
    };
  }

  #fail(index: number, error: unknown, message: Arrival, run: Run): void {
    const problem = placed(problemOf(error, "step.failed"), message, run);
    if (this.#routed) this.#renderers[0].fail(index, problem);
    else this.#failed.push({ index, problem });
  }

  #route(index: number, message: Arrival, run: Run, passed: boolean): Promise<void> | void {
    if (this.#output !== undefined) {
      message.body = parseJson(this.#output, { ...this.#expectation, object: message.object });
      if (message.object !== undefined) this.#checkers[message.object](message.body);
    }
    if (passed) return this.#render(index, message, run, this.#always ? this.#renderers : this.#choose(message), 0);
    if (this.#routed) this.#renderers[0].fail(index, { code: FILTERED, error: "" });
    else this.#filtered.push(index);
  }

  #choose(message: Draft): Renderer[] {
    const matching = (otherwise: boolean) =>
      this.#renderers.filter(({ plan, program }) => plan.otherwise === otherwise && (program.where?.(message) ?? true));
    const chosen = matching(false);
    // A destination without a where takes a copy of everything, and does not count as a match for `otherwise`.
    const conditional = this.#renderers.some(({ plan, program }) => program.where && !plan.otherwise);
    if (!chosen.some(({ program }) => program.where) && (conditional || chosen.length === 0))
      chosen.push(...matching(true));
    if (chosen.length === 0) throw NO_ROUTE;
    return chosen;
  }

  #render(index: number, message: Arrival, run: Run, chosen: Renderer[], from: number): Promise<void> | void {
    for (let at = from; at < chosen.length; at++) {
      const renderer = chosen[at];
      const { map } = renderer.program;
      const { body } = message;
      let mapped = body;
      try {
        // A map that sorts a list in place must not change what the next destination gets.
        if (map && at < chosen.length - 1) message.body = copyBody(body);
        if (map) mapped = map(message);
      } catch (error) {
        renderer.fail(index, placed(problemOf(error, "map.failed"), message, run));
        message.body = body;
        continue;
      }
      if (mapped instanceof Promise) {
        return mapped
          .finally(() => (message.body = body))
          .then(
            (mapped) => renderer.add(index, message, mapped, run),
            (error) => renderer.fail(index, placed(problemOf(error, "map.failed"), message, run)),
          )
          .then(() => this.#render(index, message, run, chosen, at + 1));
      }
      message.body = body;
      renderer.add(index, message, mapped, run);
    }
  }
}

/** Says where in its file the message is. */
function placed(problem: Problem, message: Arrival, { part }: Run): Problem {
  const { file, line = message.line } = part.headers ?? {};
  if (typeof file !== "string" || typeof line !== "number" || !(part.lines || part.headers?.line)) return problem;
  return { ...problem, error: `${file}, line ${line}: ${problem.error}` };
}
