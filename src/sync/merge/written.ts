import { couldBecome } from "../likeness.ts";
import type { Id } from "../link.ts";
import { holdingOf, type HubRecord } from "../record.ts";
import type { Member } from "../sync.ts";
import {
  agree,
  differences,
  isEmpty,
  NOTHING,
  overlaps,
  valueAt,
  withPaths,
  type Path,
  type Values,
} from "../values.ts";
import { letGo } from "./deletes.ts";
import { mergeEdits } from "./edits.ts";
import type { Scene } from "./scene.ts";

// Two members that each stamp a field for the other would go on for ever.
const RIPPLES_MAX = 8;

/** A write that has taken effect. As JSON, this is a stored format. */
export interface Result {
  key: number;
  verb: "create" | "update" | "delete";
  id: Id;
  /** What the member's record now stands for. */
  given: Values;
  /** What was read back, if that differs. Null if it could not be understood. */
  held?: Values | null;
  /** A create that was sent again. What was read back may be of the first, with edits made since. */
  again?: true;
}

/**
 * What a member has made of the values that it was written is no edit. Fields that it fills by itself are. So are those
 * that were not written, unless the link is `atomic`: only then can nobody else have come between the write and the read.
 */
export function takeResult(scene: Scene, record: HubRecord, member: Member, result: Result, atomic: boolean): void {
  const { verb, id, given } = result;
  if (verb === "delete") return letGo(record, member.name);
  // It was deleted, and its values forgotten, while this was under way. An edit there may yet bring it back.
  if (record.deleted && isEmpty(record.values)) record.values = given;
  if (result.again) {
    const { doubt } = record.holdings[member.name]!;
    record.holdings[member.name] = { ...holdingOf(id, "present"), doubt };
    return;
  }
  const before = verb === "update" ? record.holdings[member.name]! : undefined;
  const now = result.held ?? given;
  const holding = (record.holdings[member.name] = holdingOf(id, "present", given, now));
  const written = before ? differences(before.base, given, member.writes) : [];
  if (result.held === null) {
    holding.held = before ? withPaths(before.held, written, given) : given;
    holding.look = true;
    return;
  }
  const expected = before?.held ?? given;
  if (agree(expected, now, member.reads) || (record.ripples ?? 0) >= RIPPLES_MAX) return;

  const isEdit = (path: Path) => {
    const [step] = path;
    const [was, value] = [valueAt(expected, path), valueAt(now, path)];
    const [owns, isGiven] = [member.owns.includes(step), member.writes.includes(step)];
    if (!before) {
      if (was !== undefined) return owns && !isGiven;
      return value !== "" && (owns || !isGiven || !scene.isTold(step, member));
    }
    if (written.some((other) => overlaps(other, path))) return false;
    return (owns || !isGiven || !atomic) && !couldBecome(was, value);
  };
  const edits =
    member.plan.direction === "out" && atomic ? [] : differences(expected, now, member.reads).filter(isEdit);
  if (edits.length === 0) return;
  holding.held = withPaths(now, edits, before ? expected : NOTHING);
  record.ripples = (record.ripples ?? 0) + 1;
  mergeEdits(scene, record, member, { values: now, at: scene.now });
}
