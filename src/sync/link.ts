import type { EndpointState, Failure } from "../adapters/adapter.ts";
import type { HubContext } from "../engine/context.ts";
import type { MemberPlan, SyncPlan } from "../engine/sync-plan.ts";
import type { Fields } from "../message/message.ts";

/** The text of each of a member's id fields. */
export type Id = string[];

export type Write =
  // `token` is the same on every attempt. `body` has the id only where the member's map gives it.
  | { verb: "create"; body: Fields; token: string }
  // `body` is the whole record as it should be, and `changed` names the fields of it that are to be written.
  | { verb: "update"; id: Id; body: Fields; changed: string[]; token: string }
  | { verb: "delete"; id: Id; token: string };

/** A record as the member holds it, which is undefined if it has none. */
export type Found = { record: Fields | undefined; failure?: undefined } | { failure: Failure };

/** The record as it was read back. `stale`: it was not written, because it has changed since this visit read it. */
export type Written = Found | { stale: true; failure?: undefined };

/** One round of reading and writing. An error that is thrown means that the member is down. */
export interface Visit {
  /** Where it can, it keeps others from changing these until the visit ends. */
  read(ids: Id[]): Promise<Found[]>;
  /** An update or a delete is of a record that this visit has read. One that is refused leaves the others alone. */
  write(writes: Write[]): Promise<Written[]>;
  /** For a link that is `atomic`, before `commit`: JSON by which `committed` can tell, after a crash. */
  mark?(): Promise<unknown>;
  commit(): Promise<void>;
  /** Undoes what is not committed, if it can. It never throws. */
  leave(): Promise<void>;
}

/** The way to one member's records, in the member's own shape. All that is decided about them is the sync's. */
export interface Link {
  /** The most records in one visit. */
  batchSize: number;
  /** Whether a visit's writes take effect all together, at its `commit`. Otherwise each does at once. */
  atomic: boolean;
  /** The ids of records that it gave, or that its source did, spelled alike. Throws if one has none. */
  idOf(record: Fields): Id;
  /** Gives what makes a record from its source like those that it reads itself, if they differ. */
  tidier?(): Promise<((record: Fields) => void) | undefined>;
  read(ids: Id[]): Promise<Found[]>;
  /** All its records, a page at a time. `state` is given where `recent` is to go on from here. */
  scan(state?: EndpointState): AsyncIterable<Fields[]>;
  /** Those that have changed since it was last asked. It is then scanned only every `wholeEveryMs`. */
  recent?(state: EndpointState): AsyncIterable<Fields[]>;
  wholeEveryMs?: number;
  /** The fields that it was assumed to have, and has no place for. */
  lacking?(): Promise<string[]>;
  visit(): Promise<Visit>;
  /** It waits out a commit that is still under way. */
  committed?(mark: unknown): Promise<boolean>;
  /** For a link that is not `atomic`: all its records, and first those that a create with this body may have made. */
  search?(body: Fields): AsyncIterable<Fields[]>;
  close(): Promise<void>;
}

export type OpenLink = (hub: HubContext, sync: SyncPlan, member: MemberPlan) => Promise<Link>;
