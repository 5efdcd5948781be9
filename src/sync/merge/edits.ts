import { spelledAlike } from "../likeness.ts";
import { disputeOf, lastEdit, type Holding, type HubRecord, type Stamp } from "../record.ts";
import type { Member } from "../sync.ts";
import { differences, NOTHING, overlaps, same, startsWith, valueAt, widened, withPaths, withValue } from "../values.ts";
import type { Path, Value, Values } from "../values.ts";
import { contestDelete } from "./deletes.ts";
import { claimsOf, openDispute, rule, setValue, settleAtOnce } from "./disputes.ts";
import type { Scene, Seen } from "./scene.ts";

/** One place at which a member's record differs from what it last held. */
interface Change {
  path: Path;
  stamp: Stamp;
  /** Where in it the hub has had other values since the member was last in step. */
  owed: Path[];
  /** The member had no value there, so it cannot be said to have changed one. */
  first: boolean;
  joining: boolean;
}

const isBlank = (value: Value | undefined) => typeof value === "string" && value.trim() === "";

/** Takes whatever differs from what the member last held as its edits. One that is `unjoined` held nothing. */
export function mergeEdits(scene: Scene, record: HubRecord, member: Member, seen: Seen): void {
  const holding = record.holdings[member.name]!;
  const joining = holding.state === "unjoined";
  const { base, held } = joining ? { base: NOTHING, held: NOTHING } : holding;
  const lacking = seen.lacking?.map((step) => [step]) ?? [];
  const now = withPaths(seen.values, lacking, held);
  const paths = differences(held, now, member.reads).map((path) => widened(path, held, base));
  // An owner's field is as it has it, even if that is empty.
  const owned = joining ? member.owns.filter((step) => !seen.lacking?.includes(step)) : [];
  paths.push(...differences(record.values, now, owned));
  const owed = paths.length > 0 ? differences(base, record.values, joining ? member.reads : member.writes) : [];
  Object.assign(holding, { base: withPaths(base, paths, now), held: now });
  if (joining) holding.state = "present";

  const stamp = { by: member.name, at: seen.at };
  const done: Path[] = [];
  let edited = false;
  for (const changed of paths) {
    const rival = owed.find((path) => overlaps(path, changed));
    const path = rival && rival.length < changed.length ? rival : changed;
    if (done.some((other) => startsWith(path, other))) continue;
    done.push(path);
    const change = {
      path,
      stamp,
      owed: owed.filter((other) => overlaps(other, path)),
      first: valueAt(held, path) === undefined,
      joining,
    };
    edited = mergeChange(scene, record, member, holding, change) || edited;
  }
  if (!edited || !record.deleted) return;
  const dispute = disputeOf(record, "delete");
  if (!dispute) contestDelete(scene, record, stamp);
  else if (!dispute.parties.includes(member.name)) dispute.parties.push(member.name);
}

/** False if it counts for nothing. */
function mergeChange(scene: Scene, record: HubRecord, member: Member, holding: Holding, change: Change): boolean {
  const { path, stamp, first, joining } = change;
  const contested = change.owed.length > 0;
  const [theirs, ours] = [valueAt(holding.base, path), valueAt(record.values, path)];
  const owner = scene.sync.ownerOf(path[0]);
  const allowed = member.plan.direction !== "out" && (owner ?? member) === member;
  const dispute = record.disputes.find((one) => one.kind === "field" && overlaps(one.path, path));
  if (dispute && allowed) {
    if (path.length < dispute.path.length) dispute.path = path;
    if (!dispute.parties.includes(member.name)) dispute.parties.push(member.name);
    return true;
  }
  if (same(theirs, ours)) return false;
  const alike = first && (joining || contested) && spelledAlike(ours, theirs);
  if (alike || (member.plan.direction === "out" && !scene.isTold(path[0]))) {
    holding.base = withValue(holding.base, path, ours);
    return false;
  }
  if (joining && !owner && isBlank(theirs)) return false;
  const rival = rivalAt(scene, record, change);
  const claims = () => ({ [rival.by]: ours ?? null, ...claimsOf(scene, record, path) });
  if (!allowed) {
    settleAtOnce(scene, record, "forbidden", path, { how: "put back", member: owner?.name ?? rival.by }, claims());
    return false;
  }
  if (!contested || (joining && isBlank(ours)) || (rival.by === member.name && !first)) {
    setValue(record, path, theirs, stamp);
    return true;
  }
  const ruling = owner ? ({ how: "put back", member: member.name } as const) : rule(scene, stamp, rival);
  if (ruling) {
    settleAtOnce(scene, record, owner ? "forbidden" : "field", path, ruling, claims());
    if (ruling.member === member.name) setValue(record, path, theirs, stamp);
    return true;
  }
  const holders = claimsOf(scene, record, path);
  // If the hub's value is from one that has the record no longer, those that were given it speak for it.
  const rivals = Object.keys(holders).filter((name) => same(holders[name] ?? undefined, ours));
  const parties = [...(rivals.includes(rival.by) ? [rival.by] : rivals), member.name];
  openDispute(scene, record, { kind: "field", path, parties, values: claims() });
  return true;
}

/** Who set the hub's value. Against a member that brings its own, the preferred one speaks for it if it has it. */
function rivalAt({ sync }: Scene, record: HubRecord, { path, owed, first, stamp }: Change): Stamp {
  const edit = lastEdit(record, owed.length > 0 ? owed : [path]);
  const { conflicts } = sync.plan;
  const by = first && typeof conflicts === "object" ? conflicts.prefer : stamp.by;
  const theirs = by !== stamp.by && record.holdings[by]?.base;
  return theirs && same(valueAt(theirs, path), valueAt(record.values, path)) ? { by, at: edit.at } : edit;
}

/** The hub's values, with all that this member has changed of them. */
export function asEdited(record: HubRecord, member: Member, { held }: Pick<Holding, "held">, now: Values): Values {
  return withPaths(record.values, differences(held, now, member.reads), now);
}
