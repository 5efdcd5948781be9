/** `running`: it has a call to make, or code to run. `waiting`: all else that is unfinished and needs nobody's help. */
export const LIVE_STATES = ["running", "waiting", "suspended"] as const;
export const INSTANCE_STATES = [...LIVE_STATES, "completed", "undone", "terminated"] as const;
export type InstanceState = (typeof INSTANCE_STATES)[number];

export function isLive(state: InstanceState): boolean {
  return state === "running" || state === "waiting" || state === "suspended";
}

/** What instances are counted by. */
export interface InstanceKind {
  process: string;
  state: InstanceState;
  /** Names the code that it runs. */
  version: string;
  /** Why it is suspended, held up by a call, or undone. Otherwise empty. */
  code: string;
}

export interface InstanceRow extends InstanceKind {
  id: string;
  key: string | null;
  startedAt: number;
  updatedAt: number;
  /** JSON. */
  detail: string;
}

export interface InstanceQuery {
  process?: string;
  states?: readonly InstanceState[];
  key?: string;
  code?: string;
  /** By default the newest come first. */
  oldestFirst?: boolean;
  /** The `place` of the last one of the page before. */
  after?: number;
  limit: number;
}

/** An instance has something to do at a time. Those of one lane are of one kind. */
export type Timer = [lane: string, due: number, instance: string, step: number];
export type Address = [topic: string, key: string];
export type Wait = [...Address, since: number, instance: string, step: number];
/** A message of the inbox that no instance has taken yet, by its position there. At `due` it is looked at again. */
export type Signal = [...Address, position: number, batch: number, due: number | null, content: string];

/** What one commit changes of one process. Rows are dropped before others are added. */
export interface InstanceChange {
  op: "instances";
  process: string;
  added: InstanceRow[];
  changed: Pick<InstanceRow, "id" | "state" | "version" | "code" | "updatedAt" | "detail">[];
  counts: (InstanceKind & { count: number })[];
  /** Each is a JSON list of entries, with the number of the first. */
  history: [instance: string, first: number, entries: string][];
  timers: { drop: Timer[]; add: Timer[] };
  waits: { drop: Wait[]; add: Wait[] };
  signals: { drop: [...Address, position: number][]; add: Signal[] };
}

/** Removes instances that finished before this time, with their history: the oldest, up to `limit`. */
export interface InstanceExpiry {
  op: "expireInstances";
  before: number;
  limit: number;
}

/** The part of `Store` that reads what processes keep. */
export interface InstanceReads {
  instances(ids: string[]): Promise<(InstanceRow | undefined)[]>;
  /** The id of each key's unfinished instance. */
  liveInstances(process: string, keys: string[]): Promise<(string | undefined)[]>;
  findInstances(query: InstanceQuery): Promise<(InstanceRow & { place: number })[]>;
  /** It costs the same however many there are. */
  instanceCounts(): Promise<(InstanceKind & { count: number })[]>;
  /** When the instance finished that did so first. */
  firstInstanceEnd(): Promise<number | undefined>;
  /** Each one's whole history, as a JSON list. */
  histories(ids: string[]): Promise<string[]>;
  /** The stored lists that hold the entries from `from` on and below `to`, each with the number of its first. */
  historyBetween(id: string, from: number, to: number): Promise<[first: number, entries: string][]>;

  /** The earliest timer of each lane, and the earliest `due` of a signal. */
  agenda(process: string): Promise<{ lanes: [lane: string, due: number][]; signals?: number }>;
  /** The earliest of a lane. */
  timers(process: string, lane: string, limit: number): Promise<Timer[]>;
  /** For each address, the instances that have waited longest. */
  waiters(process: string, addresses: [...Address, limit: number][]): Promise<string[][]>;
  /** For each address, the oldest after a position. */
  signals(process: string, addresses: [...Address, after: number][], limit: number): Promise<Signal[][]>;
  dueSignals(process: string, now: number, limit: number): Promise<Signal[]>;
}
