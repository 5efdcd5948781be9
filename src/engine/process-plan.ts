export interface ProcessPlan {
  name: string;
  /** Its TypeScript file, in the project. */
  file: string;
  /** The object that starts it, where the project says. */
  object?: string;
  /** That file with all that it imports, as a CommonJS module that needs nothing but `crossdock`. */
  code: string;
  /** From `code` to the project's files, as JSON. */
  sourceMap: string;
  /** Its third argument, as JSON. */
  settings: string;
  /** What becomes of a signal that no instance has taken in this time, while none has its key. */
  unclaimed: "suspend" | "filter";
  unclaimedMs: number;
  /** How long its code may run without waiting for a step. */
  computeMs: number;
  /** What its code names: the topics that it waits for or publishes to, and the flows and processes that it uses. */
  uses: Record<"waitFor" | "publish" | "call" | "start" | "child", string[]>;
}

/** Those of the source of a process's flow. */
export interface InboxOptions {
  process: string;
  /** Those that this release's code may wait for. */
  topics: string[];
}

/** The name of their residence. */
export const PROCESSES = "processes";

/** The kind and name of the one destination of a process's flow. */
export const INSTANCES = "instances";

/** The generated flow whose log is a process's inbox. */
export function processFlow(process: string): string {
  return `process/${process}`;
}

export const OUTSIDE = "Put that work in a flow, and reach it with hub.call.";

/** The globals that would let a process see what a replay cannot show it again, and what to do instead. */
export const REFUSED_GLOBALS = new Map([
  ...["setTimeout", "setInterval", "setImmediate"].map((name) => [name, 'Wait with await hub.sleep("10s").'] as const),
  ...["fetch", "WebSocket"].map((name) => [name, OUTSIDE] as const),
  ["performance", "Use Date.now(), which is recorded."],
  ["process", "Give it what it needs under settings, which are its third argument."],
]);
