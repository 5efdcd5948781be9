import { holdingOf, holds, lastEdit, type HubRecord, type Stamp } from "../record.ts";
import type { Member } from "../sync.ts";
import { differences, same, type Values } from "../values.ts";
import { claimsOf, openDispute, rule, settleAtOnce } from "./disputes.ts";
import type { Scene } from "./scene.ts";

/** The member has no record, and that says nothing of the others'. */
export function letGo(record: HubRecord, member: string): void {
  record.holdings[member] = holdingOf(record.holdings[member]?.id, "gone");
}

/** A record that the member had is not there. If that may be a delete for all, it waits for the guard. */
export function notFound(scene: Scene, record: HubRecord, member: Member, at: number): void {
  const holding = record.holdings[member.name]!;
  if (holding.state === "missing") return void (holding.look = holding.doubt = undefined);
  const deliberate = holding.state === "present" && !record.deleted && holding.doubt?.verb !== "delete";
  if (deliberate && member.plan.direction !== "out") {
    record.holdings[member.name] = { ...holdingOf(holding.id, "missing", holding.base, holding.held), since: at };
    return;
  }
  letGo(record, member.name);
  if (deliberate) {
    const values = { ...claimsOf(scene, record, []), [member.name]: null };
    settleAtOnce(scene, record, "forbidden", [], { how: "put back" }, values);
  }
  if (record.dormant && !Object.values(record.holdings).some(holds)) record.deleted = { by: member.name, at };
}

/** The member has given the record's id to another, so it has deleted this one. */
export function lostId(scene: Scene, record: HubRecord, member: Member, at: number): void {
  notFound(scene, record, member, at);
  const holding = record.holdings[member.name]!;
  if (holding.state === "missing") holding.reused = true;
}

/** Whether a record under an id that was deleted is another thing, and not the same one put back. */
export function isAnother({ sync }: Scene, { reads }: Member, held: Values, now: Values): boolean {
  if (sync.matchOf(held) !== undefined && sync.matchOf(held) === sync.matchOf(now)) return false;
  const filled = reads.filter((step) => held[step] !== undefined && now[step] !== undefined);
  return 2 * filled.filter((step) => !same(held[step], now[step])).length > filled.length;
}

/** The guard has let a member's delete pass. If it had yet to see an edit, that is a conflict. */
export function takeDelete(scene: Scene, record: HubRecord, member: Member): void {
  const { base, since } = record.holdings[member.name]!;
  letGo(record, member.name);
  if (record.deleted) return;
  record.deleted = { by: member.name, at: since! };
  const edits = differences(base, record.values, member.writes).map((path) => lastEdit(record, [path]));
  for (const { parties, at } of record.disputes) edits.push(...parties.map((by) => ({ by, at, path: [] })));
  const rivals = edits.filter(({ by }) => by !== member.name).sort((a, b) => b.at - a.at);
  if (rivals.length > 0) contestDelete(scene, record, ...rivals);
}

/** An update against the record's delete. `edits` has the latest first. */
export function contestDelete(scene: Scene, record: HubRecord, ...edits: Stamp[]): void {
  const deleted = record.deleted!;
  const { conflicts } = scene.sync.plan;
  const edit = edits.find(({ by }) => typeof conflicts === "object" && by === conflicts.prefer) ?? edits[0];
  const ruling = rule(scene, edit, deleted);
  if (ruling) {
    settleAtOnce(scene, record, "delete", [], ruling);
    if (ruling.member !== deleted.by) record.deleted = undefined;
    return;
  }
  const parties = [...new Set(edits.map(({ by }) => by))];
  openDispute(scene, record, { kind: "delete", path: [], parties, values: claimsOf(scene, record, []) });
}
