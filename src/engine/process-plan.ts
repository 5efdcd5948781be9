export interface ProcessPlan {
  name: string;
  /** Its TypeScript file, in the project. */
  file: string;
  /** The object that starts it, where the project says. */
  object?: string;
  /** That file with all that it imports, as a CommonJS module that needs nothing but `crossdock`. */
  code: string;
  /** What its code names: the topics that it waits for or publishes to, and the flows and processes that it uses. */
  uses: Record<"waitFor" | "publish" | "call" | "start" | "child", string[]>;
}

/** The generated flow whose log is a process's inbox. */
export function processFlow(process: string): string {
  return `process/${process}`;
}
