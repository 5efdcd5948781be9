// What the hub and the sandbox say to each other. It is all JSON.
import type { Problem } from "../../message/errors.ts";
import type { Entry, Step, Trouble } from "../records.ts";

export interface Code {
  code: string;
  sourceMap: string;
  /** JSON. */
  settings: string;
}

/** Takes one instance further. With `begin`, `entries` are its whole history, and else the events since the last task. */
export interface Task {
  id: string;
  begin?: { version: string; key?: string };
  entries: Entry[];
}

export interface Request {
  /** The versions that the sandbox has not been given yet. */
  codes: Record<string, Code>;
  /** Instances that it need not keep any longer. */
  forget: string[];
  tasks: Task[];
  /** How long one instance's code may run without waiting for a step. */
  computeMs: number;
  /** How many times as long it is given by the clock. */
  patience: number;
}

/** A step as the code asks for it. With `ms`, its time counts from when it is recorded. */
export type Asked = Exclude<Step, { type: "undo" }> & { ms?: number };

/** After a `fault`, nothing else counts, and the sandbox has forgotten the instance. */
export interface Report {
  steps: Asked[];
  /** The bodies of undos, by the step of their call. */
  undos?: [step: number, body: string][];
  /** The waits and sleeps that are awaited, those first that come first for a signal. */
  awaited: number[];
  returned?: string;
  threw?: Trouble;
  /** A step has failed, and nothing has looked at that yet. */
  unheeded?: Problem;
  fault?: Problem;
  said?: [level: "info" | "warn", text: string][];
}

/** With `lost`, the sandbox has forgotten every instance and all code, and the tasks after the last report were not begun. */
export interface Reply {
  reports: Report[];
  lost?: true;
  /** The time ran out because the machine was busy or asleep, which is no fault of the code. */
  starved?: true;
}

/** A step as a divergence names it. Two steps are the same if this is. */
export function describeStep(step: Step): string {
  if (step.type === "sleep") return "sleep";
  if (step.type === "wait") return step.topic === "" ? "next" : `waitFor ${JSON.stringify(step.topic)}`;
  const name = step.type === "child" ? step.process : step.type === "publish" ? step.topic : step.flow;
  return `${step.type} ${JSON.stringify(name)}`;
}
