import type { Id } from "./link.ts";
import { NOTHING, overlaps, type Path, type Value, type Values } from "./values.ts";

// These are stored formats.

/**
 * - `unjoined`: it has the record, whose values have not been merged with the hub's.
 * - `missing`: it has deleted the record, and the guard has yet to let that pass.
 * - `leaving`: another's edit has taken the record out of its `where`, and the guard has yet to let that pass.
 * - `evicted`: the guard has, so the record is to be deleted there.
 * - `apart`: its own edit has taken the record out of its `where`. It keeps the record, which is neither told nor written.
 * - `gone`: it has no record. Its last id stays, so that a late hint is known for what it is.
 */
export type Presence = "present" | "unjoined" | "missing" | "leaving" | "evicted" | "apart" | "gone";

/** A write to a member that is not atomic, from before it is sent until its outcome is known. */
export interface Doubt {
  verb: "create" | "update" | "delete";
  /** The holding's `base`, should it have arrived. */
  given: Values;
  token: string;
  at: number;
  /** A create that is no longer wanted has been searched for. It may still arrive. */
  searched?: true;
  /** The hub keys of the member's records that may be what a create has made. It waits until a person has said. */
  suspects?: number[];
}

/** One member's part in a record. */
export interface Holding {
  id?: Id;
  state: Presence;
  /** What its record stands for: the values that it was given or has told. It is owed what the hub has otherwise. */
  base: Values;
  /** What it held when it was last read. That differs from `base` where it has trimmed or rounded. */
  held: Values;
  doubt?: Doubt;
  /** It is to be read again. */
  look?: true;
  /** A `ref` of its record names a parent that is not known yet. */
  waits?: true;
  /** When it was found `missing`. */
  since?: number;
  /** It is `missing`, and the member has given its id to another record. */
  reused?: true;
}

/** Who made a change, and when. */
export interface Stamp {
  by: string;
  at: number;
}

export interface Edit extends Stamp {
  path: Path;
}

/** An open conflict. */
export interface Dispute {
  number: number;
  kind: "field" | "delete" | "match";
  path: Path;
  at: number;
  /** The members that have changed the field. */
  parties: string[];
  /** Each member's value, as they last disagreed. */
  values: Record<string, Value | null>;
  /** For a doubtful match: hub keys. */
  candidates?: number[];
}

/** One real thing. */
export interface HubRecord {
  readonly key: number;
  /** `ref` fields hold hub keys. */
  values: Values;
  /** By member. */
  holdings: Record<string, Holding | undefined>;
  /** Who set the values, oldest first. */
  edits: Edit[];
  disputes: Dispute[];
  deleted?: Stamp;
  /** It is given to nobody: its match is doubtful, or only members that do not tell of it have it. */
  dormant?: true;
  /** How many changes in a row were members' own answers to writes. */
  ripples?: number;
  /** By the member's slot: where the record is counted in the `Head`, as bits of `Counted`. */
  counted: number[];
}

export const Counted = { records: 1, owed: 2, missing: 4, leaving: 8, doubt: 16 } as const;

export const NO_DISPUTES: Dispute[] = [];

export function holdingOf(id: Id | undefined, state: Presence, base = NOTHING, held = base): Holding {
  return { id, state, base, held };
}

/** Whether the member has a record, as far as the hub has accepted. */
export function holds(holding: Holding | undefined): holding is Holding & { id: Id } {
  return holding !== undefined && holding.state !== "gone";
}

export function idText(id: Id): string {
  return id.length === 1 ? id[0] : JSON.stringify(id);
}

export function hasId(holding: Holding | undefined, id: Id): boolean {
  return holding?.id !== undefined && !holding.reused && idText(holding.id) === idText(id);
}

export function disputeOf({ disputes }: HubRecord, kind: Dispute["kind"]): Dispute | undefined {
  return disputes.find((dispute) => dispute.kind === kind);
}

/** Whether it is deleted, and nobody contests that. */
export function isDead(record: HubRecord): boolean {
  return record.deleted !== undefined && !disputeOf(record, "delete");
}

export function lastEdit({ edits }: HubRecord, paths: Path[]): Edit {
  return edits.findLast((edit) => paths.some((path) => overlaps(edit.path, path))) ?? edits[0];
}
