import type { Finding, Look } from "../engine/alerts/sensor.ts";
import type { HubContext } from "../engine/context.ts";
import type { Passage } from "../engine/junctions/junction.ts";
import { processFlow, PROCESSES, type InboxOptions } from "../engine/process-plan.ts";
import type { FlowPlan } from "../engine/release.ts";
import type { Residence, Resident } from "../engine/resident.ts";
import { Stage, type Pause, type Shift } from "../engine/stage.ts";
import type { Runner } from "./runner.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import { dropVersion, versionsInUse, versionsOf, type Version } from "./versions.ts";

const MESSAGES_AT_ONCE = 512;
const EXPIRED_AT_ONCE = 2048;

function processOf({ source }: FlowPlan): string | undefined {
  return source.kind === "process" ? (source.options as InboxOptions).process : undefined;
}

/** The processes of one hub. All that runs them is loaded on first use. */
class Processes implements Resident {
  readonly #hub: HubContext;
  readonly #runners = new Map<string, Promise<Runner>>();
  /** Those whose stage is at work, so that no deploy is under way which could want an earlier version back. */
  readonly #working = new Set<string>();
  #sandbox?: Sandbox;
  /** Earlier code that instances may still run. None comes to be run anew. */
  #former?: Version[];

  constructor(hub: HubContext) {
    this.#hub = hub;
  }

  runner(process: string): Promise<Runner> {
    const open = async () => {
      const [{ Runner }, { Sandbox }] = await Promise.all([import("./runner.ts"), import("./sandbox/sandbox.ts")]);
      const { compute, processor } = this.#hub;
      return new Runner(this.#hub, process, (this.#sandbox ??= new Sandbox(compute !== processor)));
    };
    if (!this.#runners.has(process)) this.#runners.set(process, open());
    return this.#runners.get(process)!;
  }

  passage(flow: FlowPlan): Passage {
    return {
      batchSize: MESSAGES_AT_ONCE,
      send: async (entries) => (await this.runner(processOf(flow)!)).receive(entries),
    };
  }

  stages(flow: FlowPlan): Stage[] {
    const process = processOf(flow);
    if (process === undefined) return [];
    const stage: Stage = new Stage(this.#hub, { flow: flow.name }, () => {
      let shift: Shift | undefined;
      const open = async () => {
        const { ProcessShift } = await import("./shift.ts");
        return new ProcessShift(await this.runner(process), () => stage.notice());
      };
      const step = async (): Promise<Pause | void> => (shift ??= await open()).step();
      this.#working.add(process);
      return { step, notice() {}, end: async () => (this.#working.delete(process), shift?.end()) };
    });
    return [stage];
  }

  async listeners(topic: string): Promise<string[]> {
    const { store, release } = this.#hub;
    this.#former ??= (await versionsOf(store)).filter(({ current }) => !current);
    const waits = ({ uses }: Pick<Version, "uses">) => uses.waitFor.includes(topic);
    const names = release.processes.filter(waits).map(({ name }) => name);
    const former = this.#former.filter((version) => waits(version) && !names.includes(version.process));
    const used = former.length > 0 ? await versionsInUse(store, former) : [];
    return [...new Set([...names, ...used.map(({ process }) => process)])].map(processFlow);
  }

  async sweep(before: number): Promise<boolean> {
    const { store } = this.#hub;
    const former = (await versionsOf(store)).filter(({ current }) => !current);
    const used = former.length > 0 ? await versionsInUse(store, former) : [];
    const expired = ((await store.firstInstanceEnd()) ?? Infinity) < before;
    const changes = former
      .filter((one) => this.#working.has(one.process) && !used.some(({ version }) => version === one.version))
      .flatMap((version) => dropVersion(store, version));
    if (expired) changes.push({ op: "expireInstances", before, limit: EXPIRED_AT_ONCE });
    if (changes.length > 0) await store.commit(changes);
    return expired;
  }

  async sense(look: Look): Promise<Finding[]> {
    return this.#hub.release.processes.length > 0 ? (await import("./alerts.ts")).senseProcesses(look) : [];
  }

  async close(): Promise<void> {
    for (const runner of this.#runners.values()) (await runner).close();
    this.#sandbox?.close();
  }
}

export function runnerOf({ residents }: HubContext, process: string): Promise<Runner> {
  return (residents.get(PROCESSES) as Processes).runner(process);
}

export const processes: Residence = {
  open: (hub) => new Processes(hub),
  async fit(release, store, now) {
    const stored = await versionsOf(store);
    if (stored.length + release.processes.length === 0) return [];
    return (await import("./fit.ts")).fitProcesses(release, store, stored, now);
  },
};
