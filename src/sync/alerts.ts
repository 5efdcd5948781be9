import { keyOf, type Finding } from "../engine/alerts/sensor.ts";
import { argument } from "../engine/alerts/words.ts";
import type { SyncPlan } from "../engine/sync-plan.ts";
import type { Store } from "../store/store.ts";
import { Ledger } from "./ledger/ledger.ts";

const spelled = (count: number) => count.toLocaleString("en-US");

/** What a mass delete would do, to follow a member's name. */
export function deletesInWords({ deleted, leaving }: { deleted: number; leaving: number }, records: number): string {
  const parts = [deleted > 0 && `has deleted ${spelled(deleted)}`, leaving > 0 && `would lose ${spelled(leaving)}`];
  return `${parts.filter(Boolean).join(" and ")} of its ${spelled(records)} records`;
}

export function howToDecide(sync: string, member: string): string {
  const which = `${argument(sync)} ${argument(member)}`;
  return `Let the deletes pass with "crossdock syncs confirm ${which}", or undo them with "crossdock syncs refuse ${which}".`;
}

/** What waits for a person: a sync's conflicts are one cause however many, and so is each member's mass delete. */
export async function findingsOf(store: Store, { name, members }: SyncPlan): Promise<Finding[]> {
  const ledger = new Ledger(store, name);
  const [{ conflicts: count }, confirmations] = await Promise.all([ledger.head(), ledger.confirmations()]);
  const flowsOf = (member?: string) => members.flatMap((one) => ((member ?? one.name) === one.name ? one.flows : []));
  const findings = confirmations.map(({ member, records, since, ...deletes }): Finding => ({
    key: keyOf("conflict", name, member),
    cause: "conflict",
    title: `A mass delete waits for confirmation in sync ${name}: ${member} ${deletesInWords(deletes, records)}`,
    remedy: howToDecide(name, member),
    over: `The mass delete at ${member} in sync ${name} waits no longer`,
    flows: flowsOf(member),
    to: member,
    code: "sync.mass_delete",
    count: deletes.deleted + deletes.leaving,
    since,
  }));
  if (count === 0) return findings;
  return findings.concat({
    key: keyOf("conflict", name),
    cause: "conflict",
    title: `${count === 1 ? "1 conflict is" : `${spelled(count)} conflicts are`} open in sync ${name}`,
    remedy: `See the values with "crossdock conflicts list --sync ${argument(name)}", and settle each with "crossdock conflicts resolve ID --take MEMBER".`,
    over: `No more conflicts are open in sync ${name}`,
    flows: flowsOf(),
    code: "sync.conflict",
    count,
  });
}
