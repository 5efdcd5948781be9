import { ScopedState } from "../../engine/context.ts";
import type { Store } from "../../store/store.ts";

// These are stored formats.

/** The deletes that wait for a member's guard. */
export interface Guard {
  /** The number of the last list of hub keys. */
  lists: number;
  /** When the first and the last of those that wait came. */
  since?: number;
  lastAt?: number;
  /** Since when they are so many that a person must decide. */
  asked?: number;
  /** What was decided of the lists up to this one. */
  verdict?: { upTo: number; confirmed: boolean };
  /** How many have passed unasked since this time. */
  passed?: { count: number; since: number };
}

export interface MemberHead {
  /** How many it has, the `missing` and `leaving` included. */
  records: number;
  owed: number;
  missing: number;
  leaving: number;
  /** Its first full read has been taken in, so records may be created there. */
  ready?: true;
  /** Until then: where in its flow's log that read ends. */
  readAt?: number;
  /** After that: the hub key up to which it has been told of what it is owed, until that has reached the last. */
  filled?: number;
  /** It is to be read whole, although its changes are captured. */
  survey?: true;
  /** Stands for where its system is. */
  address?: string;
  /** That has changed, and it has yet to be read whole there. */
  moved?: true;
  /** Names its capture's last snapshot. */
  snapshot?: string;
  /** The fields for which its holdings are true. */
  fields?: { reads: string[]; all: string[]; reading: string };
  /** Those of its `assumed` fields that its records have shown. */
  has: string[];
  /** The hub keys of its creates in doubt. */
  doubts: number[];
  guard: Guard;
}

/** All of a ledger that is not about one record. Every commit rewrites it. */
export interface Head {
  lastKey: number;
  /** Those that are not deleted. */
  records: number;
  /** Those that are open. */
  conflicts: number;
  lastConflict: number;
  /** About the size of the larger pages. */
  pageBytes: number;
  /** Pages name fields and members by their places here. These lists only grow. */
  slots: { fields: string[]; members: string[] };
  members: Record<string, MemberHead>;
  /** By field, the syncs whose hub keys it holds. */
  refs?: Record<string, string>;
  /** Stands for the rules that the records have been brought in line with. */
  rules?: string;
  /** The store is from a backup, and not every member has been read since. */
  restored?: true;
  /** Meanwhile, a sync without `match` finds by these fields the records that it has created since the backup. */
  likeBy?: string[];
}

export const HEAD = "head";
/** The most records in a batch. Twice this is a little faster, and takes a first sync to 300 MB. */
export const AT_ONCE = 2048;

export function emptyHead(): Head {
  const slots = { fields: [], members: [] };
  return { lastKey: 0, records: 0, conflicts: 0, lastConflict: 0, pageBytes: 0, slots, members: {} };
}

export function emptyMember(): MemberHead {
  return { records: 0, owed: 0, missing: 0, leaving: 0, has: [], doubts: [], guard: { lists: 0 } };
}

/** One of the scopes of a sync's state. That of the head has no further names. */
export function stateOf(store: Store, sync: string, ...names: string[]): ScopedState {
  return new ScopedState(store, "sync", sync, ...names);
}

/** Sorts as the number does. */
export function sortable(number: number): string {
  return String(number).padStart(12, "0");
}

/** Other scopes have members' names for keys. */
export function isHead({ scope, key }: { scope: string; key: string }): boolean {
  return key === HEAD && (JSON.parse(scope) as string[]).length === 2;
}

/** It is to be read whole before anything is created there. */
export function startOver(member: MemberHead): void {
  member.ready = member.readAt = member.filled = undefined;
  member.guard.asked = undefined;
  member.survey = true;
}

/** Whether most of its records are not at its new address, which may then be the wrong one. */
export function hasStrayed({ moved, missing, records }: MemberHead): boolean {
  return moved === true && 2 * missing > records;
}

/** For a store from a backup. Its members have been written since, and have records whose ids it lacks. */
export function restored(head: Head): Head {
  Object.values(head.members).forEach(startOver);
  return { ...head, restored: true, rules: undefined };
}
