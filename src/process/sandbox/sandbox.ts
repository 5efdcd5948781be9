import { fork, type ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import { HubError, type Problem } from "../../message/errors.ts";
import { inTurn } from "../../world/turn.ts";
import { isResult, type Entry } from "../records.ts";
import { Machine } from "./machine.ts";
import { limitMemory } from "./memory.ts";
import type { Code, Reply, Report, Request, Task } from "./protocol.ts";

const HEAP_MIB = 512;
const OUT_OF_MEMORY: Problem = {
  code: "process.memory",
  error: `its code needed more than ${HEAP_MIB} MiB of memory`,
  remedy: "Look for a loop that does not end, and leave large data to flows.",
};

/** An instance, as a sandbox is given it. */
export interface Job {
  id: string;
  key?: string;
  version: string;
  code: Code;
  history: Entry[];
}

/** A replay compares only what a step is, and not what it sends. */
function withoutBody(entry: Entry): Entry {
  if (entry.type !== "call") return entry;
  return { type: "call", step: entry.step, flow: entry.flow, body: "", at: 0 };
}

/**
 * Where instances' code runs and is kept between their steps. That is a program of its own if it is `apart`, because
 * a thread that runs out of memory can take the whole hub with it.
 */
export class Sandbox {
  readonly #apart: boolean;
  /** The instances that it has, and how much of their history. */
  readonly #seen = new Map<string, { version: string; length: number }>();
  readonly #versions = new Set<string>();
  #forget: string[] = [];
  #machine?: Machine;
  #child?: ChildProcess;
  #closed = false;

  constructor(apart: boolean) {
    this.#apart = apart;
  }

  /** The jobs after one that ran out of time may get no report. */
  run(jobs: Job[], computeMs: number): Promise<Report[]> {
    return inTurn(this, async () => {
      const reports = await this.#attempt(jobs, computeMs);
      if (reports) return reports;
      // Only one that ends a new program by itself is to blame.
      const singly: Report[] = [];
      for (const job of jobs) {
        const [report] = (await this.#attempt([job], computeMs)) ?? (await this.#attempt([job], computeMs)) ?? [];
        singly.push(report ?? { steps: [], awaited: [], fault: OUT_OF_MEMORY });
      }
      return singly;
    });
  }

  another(): Sandbox {
    return new Sandbox(this.#apart);
  }

  forget(id: string): void {
    if (this.#seen.delete(id)) this.#forget.push(id);
  }

  close(): void {
    this.#closed = true;
    this.#child?.kill("SIGKILL");
    this.#lost();
  }

  #lost(): void {
    this.#seen.clear();
    this.#versions.clear();
    this.#forget = [];
    this.#machine = undefined;
  }

  async #attempt(jobs: Job[], computeMs: number, patience = 1): Promise<Report[] | undefined> {
    if (this.#apart) await this.#open();
    const request: Request = { codes: {}, forget: this.#forget.splice(0), tasks: [], computeMs, patience };
    for (const job of jobs) {
      if (!this.#versions.has(job.version)) request.codes[job.version] = job.code;
      this.#versions.add(job.version);
      request.tasks.push(this.#taskOf(job));
    }
    const reply = this.#apart ? await this.#ask(request) : (this.#machine ??= new Machine()).serve(request);
    if (!reply || reply.lost) this.#lost();
    if (reply?.starved) return this.#attempt(jobs, computeMs, patience * 2);
    reply?.reports.forEach(({ fault }, at) => fault && this.#seen.delete(jobs[at].id));
    return reply?.reports;
  }

  #taskOf({ id, key, version, history }: Job): Task {
    const seen = this.#seen.get(id);
    this.#seen.set(id, { version, length: history.length });
    if (seen?.version !== version) return { id, begin: { version, key }, entries: history.map(withoutBody) };
    return {
      id,
      entries: history.slice(seen.length).filter((entry) => isResult(entry) || entry.type === "terminated"),
    };
  }

  /** The program answers one request before it is given an instance, so that a failure to start is blamed on none. */
  async #open(): Promise<void> {
    if (this.#child) return;
    if (this.#closed) throw new HubError("hub.stopping", "the hub is stopping");
    const child = (this.#child = fork(fileURLToPath(new URL("./process-sandbox.cjs", import.meta.url)), {
      execArgv: [
        `--max-old-space-size=${HEAP_MIB}`,
        "--max-semi-space-size=4",
        "--heap-growing-percent=50",
        "--single-threaded-gc",
      ],
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      // Or a Ctrl-C would end it while it is starting.
      detached: process.platform !== "win32",
    }));
    const gone = () => {
      if (this.#child !== child) return;
      this.#child = undefined;
      this.#lost();
      child.emit("message", undefined);
    };
    child.on("exit", gone).on("error", gone);
    if (await this.#ask({ codes: {}, forget: [], tasks: [], computeMs: 0, patience: 1 })) return;
    throw new HubError("process.sandbox", "the program in which processes run could not be started", {
      remedy: "Check that the machine has memory to spare, and lets the hub start programs.",
    });
  }

  #ask(request: Request): Promise<Reply | undefined> {
    const child = this.#child;
    return new Promise((resolve) => {
      if (!child) return resolve(undefined);
      const stop = limitMemory(child, 2 * HEAP_MIB);
      child.once("message", (reply?: Reply) => (stop(), resolve(reply)));
      child.send(request);
    });
  }
}
