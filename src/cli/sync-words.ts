import type { SyncPlan } from "../engine/sync-plan.ts";
import type { Store } from "../store/store.ts";
import { findingsOf } from "../sync/alerts.ts";

/** What waits for a person in these syncs. The words are empty if nothing does. */
export async function undecided(store: Store, syncs: SyncPlan[]) {
  const findings = (await Promise.all(syncs.map((plan) => findingsOf(store, plan)))).flat();
  const conflicts = findings.filter(({ code }) => code === "sync.conflict");
  return {
    counts: {
      conflicts: conflicts.reduce((sum, { count }) => sum + count, 0),
      confirmations: findings.length - conflicts.length,
    },
    words: findings.map(({ title, remedy }) => `${title}.\n  ${remedy}`).join("\n"),
  };
}
