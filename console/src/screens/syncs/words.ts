import type { ConflictRow, LiveMember, LiveSync, ShownId } from "../../../../src/admin/shapes/syncs.ts";
import { list, plural } from "../../shared/format.ts";

export const idText = (id: ShownId) => [id].flat().join(", ");

export const KINDS: Record<ConflictRow["kind"], string> = {
  field: "Two edits of a field",
  delete: "An edit against a delete",
  match: "A doubtful match",
  forbidden: "A change that is not allowed",
};

export const DIRECTIONS: Record<LiveMember["direction"], string> = {
  both: "both ways",
  in: "only read",
  out: "only written",
};

/** A sync's rules, in a line. */
export function rulesOf({ object, match, policy }: LiveSync): string {
  const conflicts =
    policy === "hold" ? "are held" : `go to ${policy === "latest" ? "the latest edit" : policy.replace("prefer ", "")}`;
  return [object, ...(match.length > 0 ? [`matched by ${list(match)}`] : []), `conflicts ${conflicts}`].join(" · ");
}

export function deletesOf({ member, records, confirmation }: LiveMember): string {
  const { deleted, leaving } = confirmation!;
  return `${member} ${deleted > 0 ? "has deleted" : "would lose"} ${plural(deleted + leaving, "record")} of ${records.toLocaleString("en")}`;
}

/** How it ended, as a sentence. */
export function settlementOf({ how, member, by }: NonNullable<ConflictRow["settled"]>): string {
  const words: Record<string, string> = {
    taken: `${by} took the side of ${member}`,
    latest: `The edit at ${member} was the latest`,
    prefer: `${member} is preferred`,
    agreed: "The members came to agree",
    "put back": `It was put back to what ${member} has`,
    joined: by ? `${by} joined the records` : "The records were joined",
    separate: by ? `${by} kept it as a record of its own` : "It became a record of its own",
    void: "The record or the field is gone",
  };
  return words[how] ?? how;
}
