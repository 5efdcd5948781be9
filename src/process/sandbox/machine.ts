import { format, types } from "node:util";
import { createContext, runInContext, Script, type Context } from "node:vm";
import { REFUSED_GLOBALS } from "../../engine/process-plan.ts";
import { Decimal } from "../../message/decimal.ts";
import { codeOf } from "../../message/errors.ts";
import { isResult } from "../records.ts";
import { guest, type Guest, type Outside } from "./guest.ts";
import { Module } from "./module.ts";
import type { Reply, Report, Request, Task } from "./protocol.ts";
import { isHandled, LoosePromises, setHandled } from "./rejections.ts";
import { Run } from "./run.ts";

// A time limit costs a thread, so one covers all the instances that begin within this time.
const SLICE_MS = 50;
const NOTHING = new Script("");
const WORK = new Script("work()");

/**
 * Runs instances' code. Its context has a queue of promise callbacks of its own, which is run empty after each event.
 * So the order of the events decides all that the code does, and all that it does is known to be one instance's.
 * This keeps out what a replay could not repeat. It is no defence against code that means harm.
 */
export class Machine {
  readonly #context: Context;
  readonly #limited = createContext({ work() {} });
  readonly #guest: Guest;
  readonly #modules = new Map<string, Module>();
  readonly #runs = new Map<string, Run>();
  readonly #loose = new LoosePromises();
  #run!: Run;

  constructor() {
    const say =
      (level: "info" | "warn") =>
      (...given: unknown[]) =>
        this.#run.say(level, () => format(...given));
    const [info, warn] = [say("info"), say("warn")];
    const console = { log: info, info, debug: info, warn, error: warn };
    const globals = {
      console,
      Buffer,
      Uint8Array,
      URL,
      URLSearchParams,
      TextEncoder,
      TextDecoder,
      atob,
      btoa,
    };
    const outside: Outside = {
      now: () => this.#run.now,
      random: () => this.#run.random(),
      awaited: (step, awaited) => this.#run.awaited(step, awaited),
      raceEnded: () => this.#run.raceEnded(),
      derived: (promise) => this.#loose.derived(promise),
      isDate: types.isDate,
      isDecimal: (value) => value instanceof Decimal,
      clone: structuredClone,
      refuse: (name) =>
        this.#run.halt({
          code: "process.forbidden",
          error: `a process cannot use ${name}, which a replay could not repeat`,
          remedy: REFUSED_GLOBALS.get(name),
        }),
    };
    this.#context = createContext(globals, { microtaskMode: "afterEvaluate" });
    const setUp = runInContext(`"use strict"; (${guest.toString()})`, this.#context) as typeof guest;
    this.#guest = setUp(outside, [...REFUSED_GLOBALS.keys()]);
  }

  /** After a reply that is `lost`, it must not be used again. */
  serve({ codes, forget, tasks, computeMs, patience }: Request): Reply {
    for (const id of forget) this.#runs.delete(id);
    for (const [version, code] of Object.entries(codes))
      this.#modules.set(version, new Module(code, this.#context, this.#guest.parse));
    const reports: Report[] = [];
    const work = this.#work(tasks, reports);
    this.#limited.work = () => {
      for (const end = performance.now() + SLICE_MS; !work.next().done && performance.now() < end;);
    };
    const stop = this.#loose.watch();
    const timeout = Math.min((computeMs + SLICE_MS) * patience, 2 ** 31);
    let began = process.cpuUsage();
    try {
      for (; reports.length < tasks.length; began = process.cpuUsage()) WORK.runInContext(this.#limited, { timeout });
      return { reports };
    } catch (error) {
      if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      const { user, system } = process.cpuUsage(began);
      if ((user + system) / 1000 < computeMs / 2) return { reports: [], lost: true, starved: true };
      const fault = this.#run.fault ?? {
        code: "process.endless",
        error: `its code ran for ${computeMs / 1000}s without waiting for a step`,
        remedy: "Look for a loop that does not end. If it needs so long, raise the process's computeTime.",
      };
      return { reports: [...reports, { steps: [], awaited: [], fault }].slice(0, tasks.length), lost: true };
    } finally {
      stop();
    }
  }

  *#work(tasks: Task[], reports: Report[]): Generator<void> {
    for (const { id, begin, entries } of tasks) {
      if (begin) this.#runs.set(id, new Run(this.#guest, this.#modules.get(begin.version)!, id, begin.key));
      const run = (this.#run = this.#runs.get(id)!);
      if (begin) run.expect(entries);
      const last = begin ? Math.max(0, entries.findLastIndex(isResult)) : 0;
      for (let at = 0; at < entries.length && !run.fault; at++) {
        if (!run.take(entries[at], at >= last)) continue;
        this.#drain(run);
        yield;
      }
      reports.push(run.report());
      if (run.fault) this.#runs.delete(id);
    }
  }

  #drain(run: Run): void {
    NOTHING.runInContext(this.#context);
    const loose = this.#loose.take();
    for (const promise of loose) {
      setHandled(
        this.#guest.probe(promise, (error) => run.rejections.push([promise, error])),
        true,
      );
      setHandled(promise, false);
    }
    if (loose.length > 0) NOTHING.runInContext(this.#context);
    if (run.rejections.length === 0) return;
    run.rejections = run.rejections.filter(([promise]) => !isHandled(promise));
    run.judgeRejections();
  }
}
