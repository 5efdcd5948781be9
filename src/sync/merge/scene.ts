import type { Conflict, Settlement } from "../ledger/conflict.ts";
import type { Dispute, HubRecord } from "../record.ts";
import type { Member, Sync } from "../sync.ts";
import type { Values } from "../values.ts";

/** All that a merge needs beside its record. Nothing in this folder waits, or reads a store or a member. */
export interface Scene {
  readonly sync: Sync;
  readonly now: number;
  nextConflict(): number;
  /** Records a conflict as it stands. */
  note(record: HubRecord, dispute: Omit<Dispute, "kind"> & Pick<Conflict, "kind">, settled?: Settlement): void;
  /** Whether the member is known to have the field. */
  has(member: Member, step: string): boolean;
  /** Whether any member, or any other, tells this field. */
  isTold(step: string, apartFrom?: Member): boolean;
}

/** A member's record, as it has just been read. */
export interface Seen {
  values: Values;
  /** When it was changed: as the member says, or else when the hub was told. */
  at: number;
  /** Its fields with a `ref` to a parent that is not known yet. */
  lacking?: string[];
}
