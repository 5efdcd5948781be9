import type { Conflict, Settlement } from "../ledger/conflict.ts";
import { holds, isDead, type Dispute, type HubRecord, type Stamp } from "../record.ts";
import { same, startsWith, valueAt, widened, withValue, type Path, type Value } from "../values.ts";
import type { Scene } from "./scene.ts";

export type Ruling = Omit<Settlement, "at">;
type Claims = Dispute["values"];

/** What each member that has the field stands for. The empty path is the whole record, which may be deleted. */
export function claimsOf({ sync }: Scene, record: HubRecord, path: Path): Claims {
  const claims: Claims = {};
  for (const { name, reads } of sync.members) {
    const holding = record.holdings[name];
    if (path.length === 0 && name === record.deleted?.by) claims[name] = null;
    if (!holds(holding) || holding.state === "unjoined" || (path.length > 0 && !reads.includes(path[0]))) continue;
    const value = valueAt(holding.base, path);
    // One that was given a value and did not keep it has no such field.
    if (value === undefined || valueAt(holding.held, path) !== undefined) claims[name] = value ?? null;
  }
  return claims;
}

export function openDispute(scene: Scene, record: HubRecord, facts: Omit<Dispute, "number" | "at">): void {
  const dispute = { ...facts, number: scene.nextConflict(), at: scene.now };
  record.disputes = [...record.disputes, dispute];
  scene.note(record, dispute);
}

export function closeDispute(scene: Scene, record: HubRecord, dispute: Dispute, ruling: Ruling): void {
  record.disputes = record.disputes.filter((other) => other !== dispute);
  scene.note(record, dispute, { ...ruling, at: scene.now });
}

/** Records a conflict that needs no person. */
export function settleAtOnce(
  scene: Scene,
  record: HubRecord,
  kind: Conflict["kind"],
  path: Path,
  ruling: Ruling,
  values = claimsOf(scene, record, path),
): void {
  const at = scene.now;
  scene.note(record, { number: scene.nextConflict(), kind, path, at, parties: [], values }, { ...ruling, at });
}

/** Which of two changes stands, unless the sync holds its conflicts. Between two that are not preferred, the later. */
export function rule({ sync }: Scene, mine: Stamp, rival: Stamp): Ruling | undefined {
  const { conflicts } = sync.plan;
  if (conflicts === "hold") return undefined;
  if (conflicts !== "latest" && [mine.by, rival.by].includes(conflicts.prefer))
    return { how: "prefer", member: conflicts.prefer };
  return { how: "latest", member: mine.at >= rival.at ? mine.by : rival.by };
}

export function setValue(record: HubRecord, path: Path, value: Value | undefined, { by, at }: Stamp): void {
  record.values = withValue(record.values, path, value);
  record.edits = [...record.edits.filter((edit) => !startsWith(edit.path, path)), { by, at, path }];
}

/** Gives a field in dispute one member's value. */
export function takeValue(
  scene: Scene,
  record: HubRecord,
  dispute: Dispute,
  ruling: Ruling & { member: string },
): void {
  const { base } = record.holdings[ruling.member]!;
  // One that lacks the whole item stands for that.
  const path = widened(dispute.path, record.values, base);
  setValue(record, path, valueAt(base, path), { by: ruling.member, at: scene.now });
  for (const within of record.disputes)
    if (within.kind === "field" && startsWith(within.path, path)) closeDispute(scene, record, within, ruling);
}

/** Closes what is no longer in dispute, and brings the rest up to date. */
export function reviewDisputes(scene: Scene, record: HubRecord): void {
  const { members, fields } = scene.sync;
  const contested = record.disputes.find(({ kind }) => kind === "delete");
  if (contested && !record.deleted) closeDispute(scene, record, contested, { how: "agreed" });
  else if (contested && !members.some(({ name }) => contested.parties.includes(name) && holds(record.holdings[name])))
    closeDispute(scene, record, contested, { how: "agreed", member: record.deleted!.by });

  for (const dispute of record.disputes) {
    const { kind, path, parties } = dispute;
    if (!record.disputes.includes(dispute)) continue;
    if (isDead(record) || (kind === "field" && !fields.includes(path[0]))) {
      closeDispute(scene, record, dispute, { how: "void" });
    } else if (kind === "match") {
      if (!record.dormant) closeDispute(scene, record, dispute, { how: "separate" });
    } else {
      const claims = claimsOf(scene, record, path);
      const [first, ...others] = parties.filter((name) => Object.hasOwn(claims, name));
      const agreed = others.every((name) => same(claims[name] ?? undefined, claims[first] ?? undefined));
      if (kind === "field" && agreed && !record.deleted) {
        if (first === undefined) closeDispute(scene, record, dispute, { how: "void" });
        else takeValue(scene, record, dispute, { how: "agreed", member: first });
      } else if (JSON.stringify(claims) !== JSON.stringify(dispute.values)) {
        // A party that has deleted the record keeps its say.
        dispute.values = { ...dispute.values, ...claims };
        scene.note(record, dispute);
      }
    }
  }
}
