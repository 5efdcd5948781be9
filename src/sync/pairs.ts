import type { HubContext } from "../engine/context.ts";
import type { Problem } from "../message/errors.ts";
import { Keeper } from "./ledger/keeper.ts";
import type { Transaction } from "./ledger/transaction.ts";
import type { Id } from "./link.ts";
import { vacate } from "./placing.ts";
import { hasId, holdingOf, holds, isDead, type HubRecord } from "./record.ts";
import type { Member } from "./sync.ts";
import { NOTHING } from "./values.ts";

/** One member's id in a row, and the hub's record that has it. */
interface Part {
  member: Member;
  id: Id;
  record?: HubRecord;
}

export type Paired = "new" | "known" | Problem;

const contradiction = (error: string): Problem => ({
  code: "xref.contradicts",
  error,
  remedy: "Leave the row out, or delete the record that is a duplicate.",
});

/** Whether the record is this member's alone, and no other has been given it. */
function isSingle({ record, member }: Part): boolean {
  return Object.entries(record!.holdings).every(([name, one]) => name === member.name || !(holds(one) || one?.doubt));
}

/** The record that all of a row are to be in, if it exists. */
function homeOf(parts: Part[]): HubRecord | undefined {
  const known = parts.filter(({ record }) => record);
  return (known.find((part) => !isSingle(part)) ?? known.find(({ record }) => !record!.dormant) ?? known.at(0))?.record;
}

function judge(parts: Part[]): Paired {
  const home = homeOf(parts);
  const named = ({ member, id }: Part) => `${member.name} ${id.join("|")}`;
  for (const part of parts.filter(({ record }) => record !== home)) {
    const other = home?.holdings[part.member.name];
    if (holds(other))
      return contradiction(`record ${home!.key} has ${named({ ...part, id: other.id })}, and not ${named(part)}`);
    if (part.record && !isSingle(part)) return contradiction(`${named(part)} belongs to record ${part.record.key}`);
  }
  return home && parts.every(({ record }) => record === home) ? "known" : "new";
}

function pair(transaction: Transaction, parts: Part[], by: string | undefined): void {
  const stamp = { by: parts[0].member.name, at: transaction.now };
  const home = transaction.edit(homeOf(parts) ?? Object.assign(transaction.add(NOTHING, stamp), { dormant: true }));
  for (const { member, id, record } of parts) {
    if (record !== home) {
      if (record)
        vacate(transaction, Object.assign(transaction.edit(record), { dormant: true }), member, { how: "joined", by });
      home.holdings[member.name] = holdingOf(id, "unjoined");
      transaction.register(member, id, home);
    }
    home.holdings[member.name]!.look = true;
  }
}

/**
 * Takes each row's ids for one record, which its members then read and merge. No id may be in two rows. If any row
 * contradicts the ledger, none is taken.
 */
export function importPairs(
  hub: HubContext,
  name: string,
  rows: Record<string, Id>[],
  { dryRun = false, by }: { dryRun?: boolean; by?: string } = {},
): Promise<Paired[]> {
  const { sync, transact } = Keeper.of(hub, name);
  const all = rows.map((row) => Object.entries(row).map(([member, id]): Part => ({ member: sync.member(member), id })));
  return transact(async (transaction) => {
    for (const member of sync.members) {
      const parts = all.flat().filter((part) => part.member === member);
      (
        await transaction.find(
          member,
          parts.map(({ id }) => id),
        )
      ).forEach((record, at) => {
        const holding = record?.holdings[member.name];
        if (holds(holding) && hasId(holding, parts[at].id) && !isDead(record!)) parts[at].record = record;
      });
    }
    const verdicts = all.map(judge);
    if (dryRun || verdicts.some((verdict) => typeof verdict !== "string")) return verdicts;
    await transaction.expect([]);
    // An earlier row may have taken a place in the same record.
    return all.map((parts) => {
      const verdict = judge(parts);
      if (verdict === "new") pair(transaction, parts, by);
      return verdict;
    });
  });
}
