import type { Expectation } from "../formats/format.ts";
import { parseRepair } from "../formats/json/repair.ts";
import { changedFrom, copyWithDocument } from "../formats/xml/document.ts";
import { HubError, problemOf, type Problem } from "../message/errors.ts";
import { isCapturedDelete, type Draft } from "../message/message.ts";
import type { Spelling } from "../objects/object.ts";
import type { JobResult, Rerun } from "./job.ts";
import { KeyList } from "./keys.ts";
import type { FlowProgram, Leg, Program, Release } from "./release.ts";
import { FILTERED, UNWANTED } from "./rendered.ts";
import { expectationOf, type Renderer } from "./renderer.ts";
import type { Arrival, Run } from "./segment.ts";

const NO_ROUTE = new HubError("route.none", "no route: the message matches the where of no destination", {
  remedy: "Add a destination with otherwise: true, or a filter step for messages that nobody wants.",
});

const ROUTE_CHANGED = new HubError("route.changed", "the message no longer matches this destination's where", {
  remedy: "Terminate it here. To have it routed anew, to every destination that it now matches, also resubmit it.",
});

const KEY_ONLY = "This is a delete, which may hold only its key. Write ?. after other fields, as body.name?.trim().";

/** Neighbours of one run. `refused` has the errors of those that were not admitted, by their place. */
interface Few {
  first: number;
  messages: Arrival[];
  run: Run;
  refused: Map<number, unknown> | undefined;
}

/**
 * Takes one job's messages through a flow. It makes a promise only where the project's code does. Closures are kept
 * out of the methods that every message passes, where each would cost an allocation.
 */
export class Pass {
  readonly #program: FlowProgram;
  readonly #renderers: Renderer[];
  readonly #checkers: Program["checkers"];
  readonly #expectation: Expectation;
  /** What the source's format says now, which may settle what was ambiguous when a message was accepted. */
  readonly #stated: Spelling;
  readonly #routed: boolean;
  /** Those that a message can go to from here. */
  readonly #routes: Renderer[];
  readonly #always: boolean;
  readonly #keys = new KeyList();
  readonly #filtered: number[] = [];
  readonly #failed: JobResult["failed"] = [];
  #rerun?: Rerun;

  /** `routed`: there is one renderer, and whatever becomes of a message is told through it. */
  constructor(release: Release, { flows, checkers }: Program, plan: Leg, renderers: Renderer[], routed: boolean) {
    this.#program = flows[plan.name];
    this.#expectation = expectationOf(release, plan.source);
    this.#checkers = checkers;
    const stated = Object.entries(plan.source.format ?? {});
    this.#stated = Object.fromEntries(
      stated.filter(([name, value]) => value && (name === "decimal" || name === "dates")),
    );
    this.#renderers = renderers;
    this.#routed = routed;
    this.#routes = routed ? renderers : renderers.filter(({ plan }) => plan.after === undefined);
    this.#always = routed || this.#routes.every(({ plan, program }) => !program.where && !plan.otherwise);
  }

  take(index: number, message: Arrival, run: Run, rerun: Rerun | undefined): Promise<void> | void {
    if (run.rejected) {
      this.#keys.add(null);
      return void this.#failed.push({ index, problem: run.rejected, rejected: message.headers });
    }
    // A repair that is no text is the body itself.
    if (rerun && run.part.raw && (rerun.repair?.startsWith('"') ?? true)) {
      const content = rerun.repair === undefined ? new Uint8Array(run.data) : (JSON.parse(rerun.repair) as string);
      this.#keys.add(message.key ?? null);
      return void this.#failed.push({ index, problem: run.part.fault!, again: { part: run.part, content } });
    }
    try {
      if (rerun?.repair !== undefined) this.#repair(message, rerun.repair, this.#expectation.object);
      this.#admit(message, rerun ? { ...run.spelling, ...this.#stated } : run.spelling);
    } catch (error) {
      this.#keys.add(message.key ?? null);
      return this.#refuse(index, error, message, run);
    }
    this.#rerun = rerun;
    return this.takeAdmitted(index, message, run);
  }

  takeAdmitted(index: number, message: Arrival, run: Run): Promise<void> | void {
    this.#keys.add(message.key ?? null);
    return this.#step(index, message, run);
  }

  /**
   * As `take` for each message of a run, for the first time. A few are read, then admitted, and then stepped, because
   * the code for a message's whole way does not fit in the processor's cache, and that for each part does.
   */
  async takeAll(start: number, run: Run): Promise<void> {
    const { count } = run.part;
    const ahead = run.readAhead();
    for (let offset = 0; offset < count; offset += ahead) {
      const messages = run.messages(offset, Math.min(ahead, count - offset));
      const refused = this.#admitFew(messages, run);
      const pending = this.#stepFew({ first: start + offset, messages, run, refused }, 0);
      if (pending) await pending;
    }
  }

  finish(): JobResult {
    return {
      keys: this.#keys.keys,
      hashes: this.#keys.hashes,
      filtered: this.#filtered,
      failed: this.#failed,
      outputs: this.#renderers.map((renderer) => renderer.finish()),
    };
  }

  #admit(message: Arrival, spelling: Spelling | undefined): void {
    // One that is bound somewhere was admitted when it was asked.
    if (message.bound === undefined) this.#program.admit(message, spelling);
  }

  #admitFew(messages: Arrival[], { spelling }: Run): Few["refused"] {
    let refused: Few["refused"];
    for (let at = 0; at < messages.length; at++) {
      const message = messages[at];
      try {
        this.#admit(message, spelling);
      } catch (error) {
        (refused ??= new Map()).set(at, error);
      }
      this.#keys.add(message.key ?? null);
    }
    return refused;
  }

  #stepFew(few: Few, from: number): Promise<void> | void {
    const { first, messages, run, refused } = few;
    for (let at = from; at < messages.length; at++) {
      run.verbatim?.turnTo(at);
      const pending = refused?.has(at)
        ? this.#refuse(first + at, refused.get(at), messages[at], run)
        : this.#step(first + at, messages[at], run);
      if (pending) return this.#stepLater(few, at + 1, pending);
    }
  }

  async #stepLater(few: Few, from: number, pending: Promise<void>): Promise<void> {
    await pending;
    await this.#stepFew(few, from);
  }

  #step(index: number, message: Arrival, run: Run): Promise<void> | void {
    try {
      const passed = this.#program.steps(message);
      if (typeof passed === "boolean") return this.#route(index, message, run, passed);
      return this.#routeLater(index, message, run, passed);
    } catch (error) {
      this.#fail(index, error, message, run);
    }
  }

  #refuse(index: number, error: unknown, message: Arrival, run: Run): Promise<void> | void {
    // A topic may carry other things than this subscriber's object.
    const { id, body, headers, key, verb } = message;
    const unwanted = this.#program.wants?.({ id, body, headers, key, verb }) === false;
    return unwanted ? this.#route(index, message, run, false) : this.#fail(index, error, message, run);
  }

  #fail(index: number, error: unknown, message: Arrival, run: Run): void {
    const problem = placed(problemOf(error, "step.failed"), message, run);
    if (this.#routed) this.#renderers[0].fail(index, problem);
    else this.#failed.push({ index, problem });
  }

  #route(index: number, message: Arrival, run: Run, passed: boolean): Promise<void> | void {
    if (this.#routed && passed && !this.#reroute(message, this.#rerun!))
      return this.#renderers[0].fail(index, { code: UNWANTED, error: "" });
    if (passed) return this.#render(index, message, run, this.#always ? this.#routes : this.#choose(message), 0);
    if (this.#routed) this.#renderers[0].fail(index, { code: FILTERED, error: "" });
    else this.#filtered.push(index);
  }

  /** `object`: the one that is yet to be checked. Otherwise the repair is made what the body was. */
  #repair(message: Draft, json: string, object?: string): void {
    const repaired = parseRepair(json, message.body, { ...this.#expectation, object: object ?? message.object });
    message.body = changedFrom(repaired, message.body);
    if (object === undefined && message.object !== undefined) this.#checkers[message.object]?.(message.body);
  }

  /** False if the message comes by `after`, and is not for this destination. */
  #reroute(message: Draft, { output, resumed }: Rerun): boolean {
    const { plan, program } = this.#renderers[0];
    if (output !== undefined) this.#repair(message, output);
    if (!(resumed || plan.after !== undefined) || program.where?.(message) !== false) return true;
    if (plan.after === undefined) throw ROUTE_CHANGED;
    return false;
  }

  async #routeLater(index: number, message: Arrival, run: Run, passed: Promise<boolean>): Promise<void> {
    try {
      await this.#route(index, message, run, await passed);
    } catch (error) {
      this.#fail(index, error, message, run);
    }
  }

  #choose(message: Draft): Renderer[] {
    const chosen: Renderer[] = [];
    let matched = false;
    let conditional = false;
    for (const renderer of this.#routes) {
      const { where } = renderer.program;
      if (renderer.plan.otherwise) continue;
      conditional ||= where !== undefined;
      if (where && !where(message)) continue;
      matched ||= where !== undefined;
      chosen.push(renderer);
    }
    // A destination without a where takes a copy of everything, and does not count as a match for `otherwise`.
    if (!matched && (conditional || chosen.length === 0)) {
      for (const renderer of this.#routes) {
        if (renderer.plan.otherwise && (renderer.program.where?.(message) ?? true)) chosen.push(renderer);
      }
    }
    if (chosen.length === 0) throw NO_ROUTE;
    return chosen;
  }

  #render(index: number, message: Arrival, run: Run, chosen: Renderer[], from: number): Promise<void> | void {
    const { body } = message;
    for (let at = from; at < chosen.length; at++) {
      const renderer = chosen[at];
      const { map } = renderer.program;
      if (!map) {
        renderer.add(index, message, body, run);
        continue;
      }
      try {
        // A map that sorts a list in place must not change what the next destination gets.
        if (at < chosen.length - 1) message.body = copyWithDocument(body);
        const mapped = map(message);
        if (mapped instanceof Promise) return this.#renderLater(index, message, run, chosen, at, mapped);
        renderer.add(index, message, mapped, run);
      } catch (error) {
        renderer.fail(index, placed(problemOf(error, "map.failed"), message, run));
      } finally {
        message.body = body;
      }
    }
  }

  async #renderLater(
    index: number,
    message: Arrival,
    run: Run,
    chosen: Renderer[],
    at: number,
    mapped: Promise<unknown>,
  ): Promise<void> {
    try {
      chosen[at].add(index, message, await mapped, run);
    } catch (error) {
      chosen[at].fail(index, placed(problemOf(error, "map.failed"), message, run));
    }
    await this.#render(index, message, run, chosen, at + 1);
  }
}

/** Says where in its file the message is. */
function placed(problem: Problem, message: Arrival, { part }: Run): Problem {
  if (problem.code === "map.failed" && isCapturedDelete(message)) return { ...problem, remedy: KEY_ONLY };
  const headers = part.headers ?? message.headers;
  const { file, line = message.line } = headers;
  if (typeof file !== "string" || typeof line !== "number" || !(part.lines || headers.line)) return problem;
  return { ...problem, error: `${file}, line ${line}: ${problem.error}` };
}
