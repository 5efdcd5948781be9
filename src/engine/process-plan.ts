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
  /** What its code names: the topics that it waits for or publishes to, and the flows and processes that it uses. */
  uses: Record<"waitFor" | "publish" | "call" | "start" | "child", string[]>;
}

/** Those of the source of a process's flow. */
export interface InboxOptions {
  process: string;
  /** Those that this release's code may wait for. */
  topics: string[];
}

/** The kind and name of the one destination of a process's flow. */
export const INSTANCES = "instances";

/** The generated flow whose log is a process's inbox. */
export function processFlow(process: string): string {
  return `process/${process}`;
}
