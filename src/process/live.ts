import {
  isLive,
  type InstanceChange,
  type InstanceKind,
  type InstanceState,
  type Timer,
  type Wait,
} from "../store/instances.ts";
import {
  isResult,
  isStep,
  troubleOf,
  type Detail,
  type Entry,
  type Instance,
  type Milestone,
  type Open,
} from "./records.ts";
import type { Result, Step, Trouble } from "./records.ts";

/** The lanes of timers. That of a deadline goes on with the topics that are waited for, and that of a call with its flow. */
export const WAKE = "wake";
export const DEADLINE = "deadline:";
export const CALL = "call:";

/** Stand for a step in a timer: its code is behind, its earliest wait or sleep ends, and a message may be there for it. */
const [BEHIND, EARLIEST] = [-1, 0];
export const REMINDER = -2;

// About what an entry takes in memory besides its body, here and in the sandbox.
const ENTRY_BYTES = 200;

export type Calling = Extract<Step, { type: "call" | "undo" }>;
export type Publishing = Extract<Step, { type: "publish" }>;

export function isCall({ type }: Open): boolean {
  return type === "call" || type === "undo";
}

/** The rows in one list and not in the other. */
function lacking<Row extends Timer | Wait>(rows: Row[], others: Row[]): Row[] {
  if (rows.length === 0 || others.length === 0) return rows;
  if (others.length === 1) return rows.filter((row) => row.some((value, at) => value !== others[0][at]));
  const known = new Set(others.map((row) => row.join("\0")));
  return rows.filter((row) => !known.has(row.join("\0")));
}

/** An unfinished instance in memory. All that it knows follows from its row and its history. */
export class Live {
  readonly instance: Instance;
  readonly history: Entry[] = [];
  /** By their numbers. */
  readonly steps: (Step & { at: number })[] = [];
  readonly open: Map<number, Open>;
  /** The calls that are yet to be undone, in the order in which they were answered, each with its answer. */
  readonly undoable: [step: number, answer: string][] = [];
  /** By step: the bodies that the code has made for those of them that have a function. */
  readonly undoBodies: (string | undefined)[] = [];
  /** The answer of the call that is being undone. */
  undoing?: string;
  bytes = 0;
  /** How many messages it has handed on that may come back to its process. */
  handed = 0;
  /** Its code has yet to be told of something. */
  behind = false;
  /** It has slept, so its calls may go on for ever. */
  slept = false;
  #stored?: { kind: InstanceKind; length: number; timers: Timer[]; waits: Wait[] };

  /** Without `history`, it is new. */
  constructor(instance: Instance, history?: Entry[]) {
    this.instance = instance;
    this.open = new Map(instance.open.map((open) => [open.step, open]));
    if (!history) return;
    for (const entry of history) this.#absorb(entry);
    this.#stored = this.#snapshot();
    this.behind = instance.wake !== undefined;
  }

  get started(): Extract<Entry, { type: "started" }> {
    return this.history[0] as Extract<Entry, { type: "started" }>;
  }

  get finished(): boolean {
    return !isLive(this.instance.state);
  }

  /** It is neither finished nor suspended. */
  get going(): boolean {
    return this.instance.state === "running" || this.instance.state === "waiting";
  }

  /** What it publishes once all its undos have run. */
  get lastWords(): Publishing[] {
    return this.steps.filter((step): step is Publishing & { at: number } => step.type === "publish" && !!step.when);
  }

  /** As they were last recorded. */
  get timers(): Timer[] {
    return this.#stored!.timers;
  }

  get nextStep(): number {
    return Math.max(this.steps.length, 1);
  }

  add(event: Step | Result | Milestone, at: number): void {
    // Here and on the other paths that each step takes, a spread would cost more than all the rest.
    (event as Entry).at = at;
    this.#absorb(event as Entry);
  }

  /** Ends an open step. */
  settle(result: Result, at: number): void {
    if (!this.open.delete(result.step)) return;
    this.add(result, at);
    this.behind = true;
  }

  suspend(problem: Trouble, at: number): void {
    if (!this.going) return;
    this.add({ type: "suspended", ...problem }, at);
    this.instance.state = "suspended";
    this.instance.problem = problem;
  }

  end(state: InstanceState): void {
    this.open.clear();
    this.instance.state = state;
    this.instance.problem = this.instance.moving = undefined;
  }

  /** Adds to `change` what has happened since it was last called. */
  record(change: InstanceChange, count: (kind: InstanceKind, by: number) => void, now: number): void {
    const { instance, history } = this;
    const open = (instance.open = [...this.open.values()]);
    instance.wake = this.going && this.behind ? now : undefined;
    if (this.going)
      instance.state = this.behind || open.some((step) => isCall(step) && !step.trouble) ? "running" : "waiting";
    instance.code = troubleOf(instance)?.code ?? "";
    const [before, after] = [this.#stored, this.#snapshot()];
    const { length = 0, timers = [], waits = [] } = before ?? {};
    if (history.length > length) {
      change.history.push([instance.id, length, JSON.stringify(history.slice(length))]);
      instance.updatedAt = now;
    }
    const { id, process, key = null, state, version, code, startedAt, updatedAt } = instance;
    const { problem, failure, parent, hops, wake, moving } = instance;
    const detail = JSON.stringify({
      open,
      length: history.length,
      bytes: this.bytes,
      problem,
      failure,
      parent,
      hops,
      wake,
      moving,
    } satisfies Detail);
    if (before) change.changed.push({ id, state, version, code, updatedAt, detail });
    else change.added.push({ id, process, key, state, version, code, startedAt, updatedAt, detail });
    if (before) count(before.kind, -1);
    count(after.kind, 1);
    for (const timer of lacking(timers, after.timers)) change.timers.drop.push(timer);
    for (const timer of lacking(after.timers, timers)) change.timers.add.push(timer);
    for (const wait of lacking(waits, after.waits)) change.waits.drop.push(wait);
    for (const wait of lacking(after.waits, waits)) change.waits.add.push(wait);
    this.#stored = after;
  }

  /** The lane in which its waits and sleeps time out. A sleep beside a wait is most likely that wait's timeout. */
  timerLane(): string {
    const topics = new Set<string>();
    for (const { type, name } of this.open.values()) if (type === "wait") topics.add(name);
    return topics.size === 0 ? WAKE : DEADLINE + JSON.stringify([...topics].sort());
  }

  #snapshot() {
    const { id, process, state, version, code, wake } = this.instance;
    const timers: Timer[] = wake === undefined ? [] : [[WAKE, wake, id, BEHIND]];
    const waits: Wait[] = [];
    let earliest = Infinity;
    for (const open of this.going ? this.open.values() : []) {
      const { type, name, key, since, due = Infinity, step } = open;
      if (isCall(open)) timers.push([CALL + name, due, id, step]);
      else earliest = Math.min(earliest, due);
      // An instance is found by its own key anyway.
      if (type === "wait" && key !== this.instance.key) waits.push([name, key!, since, id, step]);
    }
    if (earliest !== Infinity) timers.push([this.timerLane(), earliest, id, EARLIEST]);
    return { kind: { process, state, version, code }, length: this.history.length, timers, waits };
  }

  #absorb(entry: Entry): void {
    this.history.push(entry);
    this.bytes += ENTRY_BYTES + ("body" in entry ? entry.body.length : 0);
    if (isStep(entry)) {
      this.steps[entry.step] = entry;
      if ("hops" in entry && entry.hops) this.handed++;
      if (entry.type !== "undo") return;
      this.undoing = this.undoable.pop()![1];
    } else if (entry.type === "undoable") {
      this.undoBodies[entry.step] = entry.body;
    } else if (isResult(entry)) {
      const step = this.steps[entry.step];
      if (entry.type === "answered" && step.type === "call" && step.undo) this.undoable.push([entry.step, entry.body]);
      this.slept ||= entry.type === "woke" || entry.type === "timedOut";
    }
  }
}
