import { needOf } from "../need.ts";
import { holds, isDead, type Holding, type HubRecord } from "../record.ts";
import type { Member } from "../sync.ts";
import { agree, NOTHING } from "../values.ts";
import { reviewDisputes } from "./disputes.ts";
import type { Scene } from "./scene.ts";

/** Draws the consequences of whatever has happened to a record. A second review changes nothing. */
export function review(scene: Scene, record: HubRecord): void {
  if (record.disputes.length > 0) reviewDisputes(scene, record);
  let inStep = record.disputes.length === 0;
  for (const member of scene.sync.members) {
    const holding = record.holdings[member.name];
    if (!holds(holding) || holding.state === "unjoined") continue;
    reviewWhere(record, member, holding);
    // Shared values are stored once, and compared at no cost.
    if (agree(holding.base, holding.held, member.reads)) holding.held = holding.base;
    if (agree(holding.base, record.values, member.fields)) {
      if (holding.held === holding.base) holding.held = record.values;
      holding.base = record.values;
    } else {
      inStep = false;
    }
  }
  // Who set which field matters only while some member has yet to hear of it. One that is owed the record may have
  // older values already, by a create that is not recorded yet.
  if (inStep && record.edits.length > 1 && !scene.sync.members.some((member) => needOf(record, member)))
    record.edits = [{ ...record.edits.at(-1)!, path: [] }];
  if (isDead(record) && !Object.values(record.holdings).some((one) => holds(one) || one?.doubt))
    record.values = NOTHING;
}

function reviewWhere(record: HubRecord, member: Member, holding: Holding): void {
  const { state } = holding;
  if (state === "missing" || (state === "present" && !member.program.where)) return;
  const wanted = member.wants(record.values);
  if (wanted && state !== "present" && !record.deleted) {
    if (state === "apart") holding.look = true;
    holding.state = "present";
  } else if (wanted === false && state !== "apart" && !record.deleted && record.disputes.length === 0) {
    const own = member.plan.direction === "in" || record.edits.at(-1)!.by === member.name;
    holding.state = own ? "apart" : state === "present" ? "leaving" : state;
  }
}
