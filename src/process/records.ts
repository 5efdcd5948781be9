// What the store holds of an instance. All of this is a stored format. Each `body` is exact JSON, for `parseExact`.
import type { Problem } from "../message/errors.ts";
import { describeSize } from "../message/limits.ts";
import type { Headers } from "../message/message.ts";
import type { InstanceRow } from "../store/instances.ts";

/** The topic of a wait for the next message of the instance's key. No topic has this name. */
export const NEXT = "";

// These keep a loop from filling the disk.
export const HISTORY_ENTRIES = 100_000;
export const HISTORY_BYTES = 64 * 2 ** 20;

const STEPS = new Set(["call", "child", "wait", "sleep", "publish", "start", "undo"]);
const RESULTS = new Set(["answered", "failed", "received", "timedOut", "woke"]);

export type Trouble = Problem & { answer?: string };

/** What an instance does or waits for. Steps are numbered from 1, in the order in which they begin. */
export type Step = { step: number; hops?: number } & (
  | { type: "call"; flow: string; body: string; key?: string; undo?: { flow: string; computed?: true } }
  | { type: "child"; process: string; body: string; key?: string }
  | { type: "wait"; topic: string; key: string; until?: number }
  | { type: "sleep"; until: number }
  // These two are done once they are recorded, unless `when` says otherwise. The body of a `start` is its params.
  | { type: "publish"; topic: string; body: string; key?: string; unmatched?: "filter"; when?: "undone" }
  | { type: "start"; flow: string; body: string; run?: string }
  // It undoes the call that is step `of`.
  | { type: "undo"; flow: string; body: string; key?: string; of: number }
);

/** How a step ended. A wait or a sleep that lost a race has none. */
export type Result = { step: number } & (
  | { type: "answered"; body: string }
  // An undo that has failed is tried again by a retry.
  | ({ type: "failed" } & Trouble)
  | { type: "received"; body: string; message: string }
  | { type: "timedOut" }
  | { type: "woke" }
);

export type Milestone =
  // `message` is the one in the inbox.
  | { type: "started"; body: string; message: string; seed: string; trace?: Headers }
  // What the code made of a call's answer, for that call's undo.
  | { type: "undoable"; step: number; body: string }
  | { type: "completed"; body: string }
  // The undos follow, and then `undone`.
  | ({ type: "threw" } & Trouble)
  | { type: "undone" }
  | ({ type: "suspended" } & Trouble)
  | { type: "retried" }
  | { type: "moved"; version: string }
  // With `undo`, the undos follow, and then `undone`.
  | { type: "terminated"; undo: boolean; byParent?: true };

export type Entry = { at: number } & (Step | Result | Milestone);

/** A step that has not ended. */
export interface Open {
  step: number;
  type: "call" | "undo" | "child" | "wait" | "sleep";
  /** The flow, process or topic. */
  name: string;
  key?: string;
  since: number;
  /** When a call is tried next, a wait times out or a sleep ends. */
  due?: number;
  /** Of a call: how many attempts have failed, when the first of them began, and why the last did. */
  attempts?: number;
  firstTry?: number;
  trouble?: Trouble;
  /** A call that must not be repeated may have been made. */
  begun?: true;
}

/** The step of another instance that waits for this one. */
export interface Parent {
  process: string;
  id: string;
  step: number;
}

export interface Detail {
  open: Open[];
  /** How many entries its history has, and about what they take in memory. */
  length: number;
  bytes: number;
  /** Why it is suspended. */
  problem?: Trouble;
  /** Why it is being undone, or was. */
  failure?: Trouble;
  parent?: Parent;
  /** See `Limits.hops`. */
  hops?: number;
  /** Since when its code has had to run. */
  wake?: number;
  /** It is to go on with the code of the release that runs it next. */
  moving?: true;
}

export type Instance = Omit<InstanceRow, "detail" | "key"> & Detail & { key?: string };

export function instanceOf(row: InstanceRow): Instance {
  const { id, process, key, state, version, code, startedAt, updatedAt } = row;
  const { open, length, bytes, problem, failure, parent, hops, wake, moving } = JSON.parse(row.detail) as Detail;
  return {
    id,
    process,
    key: key ?? undefined,
    state,
    version,
    code,
    startedAt,
    updatedAt,
    open,
    length,
    bytes,
    problem,
    failure,
    parent,
    hops,
    wake,
    moving,
  };
}

/** Why it is suspended; or else why a call of it does not get through; or else why it is being undone, or was. */
export function troubleOf({ problem, open, failure }: Instance): Trouble | undefined {
  return problem ?? open.find(({ trouble }) => trouble)?.trouble ?? failure;
}

/** The id of the instance that a `child` step starts. */
export function childId(parent: string, step: number): string {
  return `${parent}.${step}`;
}

export function isResult(entry: Entry): entry is Entry & Result {
  return RESULTS.has(entry.type);
}

export function isStep(entry: Entry): entry is Entry & Step {
  return STEPS.has(entry.type);
}

export function tooLong(): Problem {
  return {
    code: "process.too_long",
    error: `its history has reached the limit of ${HISTORY_ENTRIES} entries or ${describeSize(HISTORY_BYTES)}`,
    remedy: "Look for a loop that does not end. Let a long one hand on to a new instance, by a topic.",
  };
}
