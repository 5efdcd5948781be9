import { FLOW_STAGE, type Batch, type Parcel, type ParcelState } from "./store.ts";

/** A message that stands at several stages has the first of their states in this list. */
export const URGENCY: readonly ParcelState[] = [
  "suspended",
  "due",
  "held",
  "ready",
  "grouped",
  "terminated",
  "split",
  "aggregated",
  "delivered",
  "filtered",
];

/** How messages stand at one stage of a log. No two kinds at one stage share a message. */
export interface Kind {
  stage: string;
  state: ParcelState;
  code?: string;
}

/** That of the messages which their flow has not read yet. */
export const UNREAD_KIND: Kind = { stage: FLOW_STAGE, state: "ready" };

/** All of a log's messages that are of one kind. Those that have `passed` are in none. */
export interface Heap extends Kind {
  /** The log. */
  flow: string;
  count: number;
  /** How many have this as their most urgent kind. Each message leads in just one heap. */
  leading: number;
}

export interface Backlog extends Heap {
  /** Of its first message. */
  position: number;
  /** When that was accepted. */
  oldest: number;
  /** When it came to stand so. */
  since: number;
  remedy?: string;
}

/** The messages of one batch that are of one kind. Bit N of `members` stands for the index N. */
export interface Pile extends Kind {
  batch: number;
  count: number;
  members: Uint8Array;
  /** When it last gained one. */
  at: number;
}

/** Chooses messages by how they stand. */
export interface Sieve {
  /** Only this stage counts, or those of the system that has this name. */
  to?: string;
  /** Its most urgent state is one of these. */
  states?: ParcelState[];
  /** At some stage it has one of these states and this code, or else is of one of the kinds `alike`. */
  having?: { states?: ParcelState[]; code?: string; alike?: Kind[] };
}

export function isAt({ stage }: Pick<Kind, "stage">, to: string | undefined): boolean {
  return to === undefined || stage === to || stage.startsWith(`${to} `);
}

export function sameKind(a: Kind, b: Kind): boolean {
  return a.stage === b.stage && a.state === b.state && a.code === b.code;
}

export function isHad(kind: Kind, { states, code, alike = [] }: Sieve["having"] = {}): boolean {
  if (states && !states.includes(kind.state)) return false;
  return code === undefined || kind.code === code || alike.some((other) => sameKind(kind, other));
}

export interface LotQuery extends Sieve {
  log: string;
  /** Positions. */
  from: number;
  before: number;
  /** Begin at the high end. */
  newest?: boolean;
  /** When they were accepted. Messages that came from an earlier leg are given even if they may be outside. */
  since?: number;
  until?: number;
  /** Of batches, only these, or only those that may hold a key with this hash. */
  batches?: number[];
  keyHash?: Uint8Array;
  /** It stops after looking at this many batches, or once it has found this many messages. */
  most: { batches: number; messages: number };
}

export type SkimQuery = Pick<LotQuery, "log" | "from" | "before" | "newest"> & { text: string };

/** Those that a sieve has chosen, of one batch or of some unread segments. */
export interface Lot {
  /** The position of the index 0. */
  first: number;
  segments: Batch["segments"];
  /** Bit N stands for the index N. It may be empty. */
  members: Uint8Array;
  /** The kinds of its messages, each with their number and the position of the first. */
  kinds: (Kind & { count: number; position: number })[];
}

/** What happened in one flow in some time. */
export interface Tallies {
  /** From outside the hub. */
  received: number;
  /** From inside. */
  handed: number;
  delivered: number;
  filtered: number;
  suspended: number;
  terminated: number;
  /** From acceptance to delivery. */
  totalMs: number;
  maxMs: number;
}

/** Tallies are kept by the quarter of an hour, in which every time zone's days begin. */
export const PERIOD_MS = 15 * 60_000;
export const TALLIES_KEPT_DAYS = 400;

export interface EndingQuery {
  /** Only what comes after this, by time and then by id. */
  after: Pick<Parcel, "at" | "id">;
  until: number;
  /** Any of this flow's logs. */
  flow?: string;
}

/** A part of the index of keys, for the batches whose ids are above `after` and up to `last`. Its form is the store's. */
export interface Shelf {
  after: number;
  last: number;
  weight: number;
  buckets: Uint8Array[];
}

/** What operators ask of a store. No answer takes longer because the store holds more. */
export interface Findings {
  /** Every heap, with the unread messages as one more. */
  heaps(): Promise<Heap[]>;
  /** The heaps that are in these states; by default, the open ones. */
  backlog(states?: readonly ParcelState[]): Promise<Backlog[]>;
  /** A number that rises whenever a message of these logs comes, moves or goes. */
  revision(logs: string[]): Promise<number>;
  /** In order. `next` takes the place of the end at which the query began, if there may be more. */
  lots(query: LotQuery): Promise<{ lots: Lot[]; next?: number }>;
  /** Those of the batches that hold any of these positions. What is held behind a suspended message is suspended. */
  piles(log: string, from: number, to: number): Promise<Pile[]>;
  /** The parcels of a batch that hold any of these rising indexes. */
  parcelsOf(log: string, batch: number, indexes: number[]): Promise<Parcel[]>;
  /** The parcels of a batch whose cause may have this text. */
  parcelsSaying(log: string, batch: number, text: string): Promise<Parcel[]>;
  /** A place up to which no message can have the text, and the time there; nothing if the very next may. */
  skim(query: SkimQuery): Promise<{ place: number; at: number } | undefined>;
  /** The batches that may hold a key with this hash; nothing if there are more than `limit`. */
  batchesWithKey(hash: Uint8Array, limit: number): Promise<Pick<Batch, "flow" | "first">[] | undefined>;
  /** Whether `nextShelf` has work to do. */
  wantsShelf(): Promise<boolean>;
  /** What the index of keys most lacks, for the change `shelve`. This one is a long read. */
  nextShelf(): Promise<Shelf | undefined>;
  /** For each stretch between two neighbouring times, and each flow in which anything happened then. */
  tallies(times: number[], flow?: string): Promise<(Tallies & { period: number; flow: string })[]>;
  /** Some of the next parcels whose messages have ended, without their details. None once there are no more. */
  endings(query: EndingQuery): Promise<Parcel[]>;
}
