import type { Id } from "../link.ts";

/**
 * - `taken`, `joined`, `separate`: by an operator, or for a match, by a later edit.
 * - `agreed`: the members came to hold the same.
 * - `put back`: the member was not allowed the change.
 * - `void`: the record or the field is gone.
 */
export interface Settlement {
  at: number;
  how: "taken" | "latest" | "prefer" | "agreed" | "put back" | "joined" | "separate" | "void";
  /** Whose value stands. */
  member?: string;
  /** The operator. */
  by?: string;
}

/** As exact JSON, this is a stored format. */
export interface Conflict {
  id: string;
  sync: string;
  /** `delete`: an update against a delete. `match`: a doubtful one. `forbidden`: against `owns` or `direction: out`. */
  kind: "field" | "delete" | "match" | "forbidden";
  hub: number;
  /** As `phones[home].number`. Null if it is about the whole record. */
  field: string | null;
  /** By member: the field's value; or the whole record, and null where it is deleted. */
  values: Record<string, unknown>;
  ids: Record<string, Id>;
  at: number;
  /** For a doubtful match: the hub keys of the records that it might be. */
  candidates?: number[];
  settled?: Settlement;
}

export function conflictId(sync: string, number: number): string {
  return `${sync}-${number}`;
}

export function syncOfConflict(id: string): string | undefined {
  return /^(.+)-\d{1,12}$/.exec(id)?.[1];
}

export function numberOfConflict(id: string): number {
  return Number(id.slice(id.lastIndexOf("-") + 1));
}
