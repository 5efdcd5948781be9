import type { HubContext } from "../engine/context.ts";
import { memberFlow } from "../engine/sync-plan.ts";
import { HubError, type Problem } from "../message/errors.ts";
import { appendHints, hintOf } from "./hints.ts";
import { numberOfConflict, syncOfConflict } from "./ledger/conflict.ts";
import { Keeper } from "./ledger/keeper.ts";
import { batchFor } from "./ledger/ledger.ts";
import type { Transaction } from "./ledger/transaction.ts";
import type { Id } from "./link.ts";
import { claimsOf, closeDispute, takeValue } from "./merge/disputes.ts";
import { isFree, Placer } from "./placing.ts";
import { holds, isDead, type Dispute, type HubRecord } from "./record.ts";

// What operators do. Each only commits, so it needs no stage at work, and none is disturbed by it.

/** `join` is for a doubtful match: the hub key of the record that it is, or `new`. */
export type Choice = { take: string } | { join: number | "new" };

const refusal = (code: string, error: string, remedy?: string): Problem => ({
  code: `conflict.${code}`,
  error,
  remedy,
});

/** Answers, for each, why it was not settled. */
export async function resolveConflicts(hub: HubContext, sync: string, ids: string[], choice: Choice, by: string) {
  const keeper = Keeper.of(hub, sync);
  if ("take" in choice) keeper.sync.member(choice.take);
  const conflicts = await keeper.ledger.conflictsById(ids);
  return keeper.transact(async (transaction) => {
    const records = await transaction.load(conflicts.map((conflict) => conflict?.hub));
    const problems: (Problem | undefined)[] = [];
    for (const [at, id] of ids.entries()) {
      const record = syncOfConflict(id) === sync ? records[at] : undefined;
      const dispute = record?.disputes.find(({ number }) => number === numberOfConflict(id));
      if (!record) problems.push(refusal("unknown", `there is no conflict ${id}`, "See: crossdock conflicts list"));
      else if (!dispute) problems.push(refusal("settled", `conflict ${id} is settled already`));
      else if (dispute.kind === "match") problems.push(await settleMatch(transaction, record, dispute, choice, by));
      else problems.push(settle(transaction, record, dispute, choice, by));
    }
    return problems;
  });
}

function settle(transaction: Transaction, record: HubRecord, dispute: Dispute, choice: Choice, by: string) {
  const claimants = Object.keys(claimsOf(transaction, record, dispute.path));
  const remedy = `Take one of: ${claimants.join(", ")}.`;
  if (!("take" in choice)) return refusal("no_match", "only a doubtful match can be joined", remedy);
  if (!claimants.includes(choice.take))
    return refusal("no_value", `${choice.take} has no part in this conflict`, remedy);
  const ruling = { how: "taken", member: choice.take, by } as const;
  transaction.edit(record);
  if (dispute.kind === "field") takeValue(transaction, record, dispute, ruling);
  else closeDispute(transaction, record, dispute, ruling);
  if (dispute.kind === "delete" && choice.take !== record.deleted!.by) record.deleted = undefined;
  return undefined;
}

/** To take the record's own member is to call it new. To take another is to join it to the one candidate that that has. */
async function settleMatch(transaction: Transaction, record: HubRecord, dispute: Dispute, choice: Choice, by: string) {
  const member = transaction.sync.member(dispute.parties[0]);
  const { id, held, waits } = record.holdings[member.name]!;
  const seen = { values: held, at: transaction.now };
  const placer = await Placer.expecting(transaction, member, [held]);
  if ("take" in choice ? choice.take === member.name : choice.join === "new") {
    closeDispute(transaction, transaction.edit(record), dispute, { how: "separate", by });
    placer.separate(id!, seen, record);
    record.holdings[member.name]!.waits = waits;
    return undefined;
  }
  const suspects = placer.suspects(held, record);
  const named =
    "take" in choice
      ? [...placer.candidates(held, record), ...suspects].filter((one) => holds(one.holdings[choice.take]))
      : await transaction.load([choice.join as number]);
  const free = named.filter(
    (one) => one && (!isDead(one) || suspects.includes(one)) && isFree(one, member),
  ) as HubRecord[];
  if (free.length === 1) {
    placer.join(id!, seen, free[0], record, { how: "joined", by });
    return undefined;
  }
  if (free.length > 1)
    return refusal("ambiguous", `${free.length} records match`, "Name the hub key of the one that it is.");
  const remedy = `Take ${member.name} to keep it as a record of its own. If it is a duplicate, delete it in ${member.name}.`;
  return refusal("taken", `no such record is without one of ${member.name}`, remedy);
}

/** Gives how many deletes it was about. Refused, a member's records are created there again. */
export function decideDeletes(
  hub: HubContext,
  sync: string,
  member: string,
  verdict: "confirm" | "refuse",
): Promise<number> {
  const keeper = Keeper.of(hub, sync);
  return keeper.transact(({ head }) => {
    const { guard, missing, leaving } = head.members[keeper.sync.member(member).name];
    if (guard.asked === undefined)
      throw new HubError("sync.no_deletes", `no deletes of ${member} wait for confirmation in sync ${sync}`);
    guard.verdict = { upTo: guard.lists, confirmed: verdict === "confirm" };
    guard.asked = guard.passed = undefined;
    return missing + leaving;
  });
}

export interface Revisit {
  /** Every member reads its record of each again, and is then given what it is owed. */
  keys?: number[];
  /** These are read again, whether the ledger has them or not. */
  ids?: { member: string; id: Id }[];
}

export async function revisit(hub: HubContext, name: string, { keys = [], ids = [] }: Revisit): Promise<void> {
  const { sync, transact } = Keeper.of(hub, name);
  for (let rest = keys; rest.length > 0;) {
    await transact(async (transaction) => {
      const size = batchFor(transaction.head);
      for (const record of await transaction.load(rest.slice(0, size))) {
        for (const member of record ? sync.members : []) {
          const holding = transaction.edit(record!).holdings[member.name];
          if (holds(holding) && !holding.reused) holding.look = true;
        }
      }
      rest = rest.slice(size);
    });
  }
  for (const member of sync.members) {
    const hints = ids.flatMap((one) => (one.member === member.name ? hintOf(member, "retrieve", one.id) : []));
    await appendHints(hub, memberFlow(name, "from", member.name), hints);
  }
}

export { importPairs } from "./pairs.ts";
