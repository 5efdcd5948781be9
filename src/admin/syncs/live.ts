import type { Release } from "../../engine/release.ts";
import type { MemberPlan, SyncPlan } from "../../engine/sync-plan.ts";
import type { Store } from "../../store/store.ts";
import { emptyMember } from "../../sync/ledger/head.ts";
import { Ledger } from "../../sync/ledger/ledger.ts";
import { isoTime } from "../list.ts";
import type { LiveMember, LiveSync } from "../shapes/syncs.ts";

export function placeOf({ link }: MemberPlan): Pick<LiveMember, "kind" | "system" | "table"> {
  const endpoint = link.kind === "table" ? link.endpoint : Object.values(link.calls)[0];
  const { table = null } = endpoint.options as { table?: string };
  return { kind: link.kind, system: endpoint.systemName ?? null, table };
}

async function liveSync(store: Store, { name, object, match, conflicts, members }: SyncPlan): Promise<LiveSync> {
  const ledger = new Ledger(store, name);
  const [head, confirmations] = await Promise.all([ledger.head(), ledger.confirmations()]);
  return {
    sync: name,
    object,
    match,
    policy: typeof conflicts === "string" ? conflicts : `prefer ${conflicts.prefer}`,
    records: head.records,
    conflicts: head.conflicts,
    members: members.map((plan) => {
      const { name: member, direction, id, owns, flows } = plan;
      const { ready = false, records, owed } = head.members[member] ?? emptyMember();
      const asked = confirmations.find((one) => one.member === member);
      const confirmation = asked
        ? { deleted: asked.deleted, leaving: asked.leaving, since: isoTime(asked.since) }
        : null;
      return { member, ...placeOf(plan), direction, id, owns, flows, ready, records, owed, confirmation };
    }),
  };
}

/** How each sync stands, from its ledger's counts. */
export function liveSyncs(store: Store, { syncs }: Pick<Release, "syncs">): Promise<LiveSync[]> {
  return Promise.all(syncs.map((plan) => liveSync(store, plan)));
}
