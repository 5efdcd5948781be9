import type { Release } from "../../engine/release.ts";
import { shortHash } from "../../message/hash.ts";
import type { HubRecord } from "../record.ts";
import type { Member, Sync } from "../sync.ts";
import { NOTHING, stepOf, withPaths } from "../values.ts";
import { emptyMember, startOver, type MemberHead } from "./head.ts";
import type { Transact } from "./keeper.ts";
import { keysAfter } from "./ledger.ts";
import type { Transaction } from "./transaction.ts";

function refsOf({ plan }: Sync): Record<string, string> {
  const refs: Record<string, string> = {};
  for (const { path, sync } of plan.refs)
    refs[stepOf(path[0])] = `${refs[stepOf(path[0])] ?? ""} ${path.join(".")} ${sync}`;
  return refs;
}

/** The fields that have become a `ref`, or ceased to be one, so that their values would be misread. */
function recast({ sync, head }: Transaction): string[] {
  const refs = refsOf(sync);
  return sync.fields.filter((step) => head.refs && head.refs[step] !== refs[step]);
}

/** Changes when anything does that decides what a record is counted as, or indexed by. */
function rulesOf({ code }: Release, { sync }: Transaction): string {
  const members = sync.members.map(({ name, plan, reads, writes }) => [
    name,
    plan.direction,
    plan.reading,
    reads,
    writes,
  ]);
  // A `where` may call any of the project's code.
  const selects = sync.members.some(({ program }) => program.where !== undefined) && code;
  return shortHash(JSON.stringify([sync.fields, refsOf(sync), sync.match, members, selects]), 16);
}

/** Of these, the ledger knows neither what the member holds nor what it was given. */
function newFields({ reads, fields }: Member, { fields: known }: MemberHead, recast: string[]): string[] {
  return fields.filter(
    (step) => recast.includes(step) || (known && !(reads.includes(step) ? known.reads : known.all).includes(step)),
  );
}

/** A member that has had no record has shown none of its fields. */
function sharedFields(transaction: Transaction): string[] {
  const { sync, head } = transaction;
  return sync.fields.filter((step) =>
    sync.members.every((one) =>
      head.members[one.name].records > 0 ? transaction.has(one, step) : one.reads.includes(step),
    ),
  );
}

function alignRecord(transaction: Transaction, record: HubRecord, recast: string[]): void {
  const { sync, head } = transaction;
  transaction.edit(record, false);
  const dropped = Object.keys(record.values).flatMap((step) =>
    sync.fields.includes(step) && !recast.includes(step) ? [] : [[step]],
  );
  record.values = withPaths(record.values, dropped, NOTHING);
  for (const member of sync.members) {
    const holding = record.holdings[member.name];
    const paths = newFields(member, head.members[member.name], recast).map((step) => [step]);
    if (!holding || paths.length === 0) continue;
    holding.base = withPaths(holding.base, paths, NOTHING);
    holding.held = withPaths(holding.held, paths, NOTHING);
  }
  transaction.reindex(record, true);
}

/** Brings a ledger in line with a release, before anything else is done with it. After a crash it begins again. */
export async function align(release: Release, transact: Transact): Promise<void> {
  const rules = await transact((transaction) => {
    const { sync, head } = transaction;
    const wanted = rulesOf(release, transaction);
    if (head.rules === wanted) return undefined;
    const { slots, members } = head;
    head.rules = undefined;
    slots.fields = [...new Set([...slots.fields, ...sync.fields])];
    slots.members = [...new Set([...slots.members, ...sync.members.map(({ name }) => name)])];
    for (const { name } of sync.members) members[name] ??= emptyMember();
    // Should one come back, it is read whole before anything is created there.
    for (const name in members) if (!sync.members.some((one) => one.name === name)) startOver(members[name]);
    head.likeBy = head.restored && sync.match.length === 0 ? sharedFields(transaction) : undefined;
    return wanted;
  });
  if (rules === undefined) return;
  for (let after: number | undefined = 0; after !== undefined;) {
    after = await transact(async (transaction): Promise<number | undefined> => {
      const keys = keysAfter(after!, transaction.head);
      const steps = recast(transaction);
      for (const record of await transaction.load(keys)) alignRecord(transaction, record!, steps);
      return keys.at(-1);
    });
  }
  await transact((transaction) => {
    const { sync, head } = transaction;
    const steps = recast(transaction);
    Object.assign(head, { rules, refs: refsOf(sync) });
    for (const member of sync.members) {
      const totals = head.members[member.name];
      const { reading } = member.plan;
      if (newFields(member, totals, steps).length > 0 || (totals.fields?.reading ?? reading) !== reading)
        totals.survey = true;
      totals.fields = { reads: member.reads, all: member.fields, reading };
    }
  });
}
