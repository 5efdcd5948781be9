import type { HubContext } from "../engine/context.ts";
import { processFlow, type ProcessPlan } from "../engine/process-plan.ts";
import { codeOf, problemOf, type Problem } from "../message/errors.ts";
import type { Live } from "./live.ts";
import { recordReport } from "./recording.ts";
import type { Code } from "./sandbox/protocol.ts";
import { Sandbox, type Job } from "./sandbox/sandbox.ts";
import type { Turn } from "./turn.ts";
import { readCode, seal, versionsOf } from "./versions.ts";

/** Runs the code of one process's instances, each in the version that it has. */
export class Coder {
  readonly version: string;
  readonly #hub: HubContext;
  readonly #plan: ProcessPlan;
  readonly #versions = new Map<string, { code: Code; topics: string[] }>();
  readonly #shared: Sandbox;
  /** Code that has once run wild gets a sandbox to itself, so that it holds up no other process. */
  #own?: Sandbox;

  constructor(hub: HubContext, plan: ProcessPlan, shared: Sandbox) {
    const { code, sourceMap, settings, uses } = plan;
    this.#hub = hub;
    this.#plan = plan;
    this.#shared = shared;
    this.version = seal(plan, hub.release.secrets).version;
    this.#versions.set(this.version, { code: { code, sourceMap, settings }, topics: uses.waitFor });
  }

  /** See `Player.run`. */
  async run(turn: Turn, lives: Live[]): Promise<boolean> {
    const hub = this.#hub;
    const jobs: (Job & { live: Live })[] = [];
    for (const live of lives) {
      const { id, key, moving } = live.instance;
      const version = moving ? this.version : live.instance.version;
      const problem = this.#versions.has(version) ? undefined : await this.#read(version);
      if (problem) live.suspend(problem, turn.now);
      else jobs.push({ id, key, version, code: this.#versions.get(version)!.code, history: live.history, live });
    }
    const reports = await (this.#own ?? this.#shared).run(jobs, this.#plan.computeMs);
    for (const { steps } of reports)
      for (const step of steps) if (step.type === "publish") await turn.outbox.open(step.topic);
    let wild = false;
    reports.forEach((report, at) => {
      const { id, live, version } = jobs[at];
      const { instance } = live;
      for (const [level, text] of report.said ?? [])
        hub.log({ level, flow: processFlow(turn.process), message: hub.redactor.hide(text), facts: { instance: id } });
      if (!report.fault && version !== instance.version) {
        if (live.history.length > 1) live.add({ type: "moved", version }, turn.now);
        instance.version = version;
      }
      instance.moving = undefined;
      live.behind = false;
      const problem = recordReport(turn, live, report, this.#versions.get(version)!.topics);
      if (problem) live.suspend(hub.redactor.problem(problem), turn.now);
      wild ||= problem?.code === "process.endless" || problem?.code === "process.memory";
    });
    if (wild) this.#own ??= this.#shared.another();
    return !wild;
  }

  forget(id: string): void {
    this.#shared.forget(id);
    this.#own?.forget(id);
  }

  close(): void {
    this.#own?.close();
  }

  async #read(version: string): Promise<Problem | undefined> {
    const { store, release } = this.#hub;
    try {
      const code = await readCode(store, version, this.#plan, release.secrets);
      const { uses } = (await versionsOf(store)).find((one) => one.version === version)!;
      return void this.#versions.set(version, { code, topics: uses.waitFor });
    } catch (error) {
      if (codeOf(error) !== "process.secret_gone") throw error;
      return problemOf(error, "");
    }
  }
}
