import { listFlows } from "../flows.ts";
import type { Office } from "../office.ts";
import type { SyncRow } from "../shapes/syncs.ts";
import { liveSyncs } from "./live.ts";

/** The syncs, with how their members' flows stand. */
export async function listSyncs(office: Office): Promise<SyncRow[]> {
  const [syncs, rows] = await Promise.all([liveSyncs(office.store, await office.release()), listFlows(office)]);
  return syncs.map((sync) => ({
    ...sync,
    members: sync.members.map((member) => {
      const own = rows.filter(({ flow }) => member.flows.includes(flow));
      const causes = new Map(
        own.flatMap(({ trouble }) => trouble).map(({ code, error, remedy }) => [code, { code, error, remedy }]),
      );
      return {
        ...member,
        state: own.some(({ state }) => state === "paused") ? "paused" : "active",
        waiting: own.reduce((sum, { waiting }) => sum + waiting, 0),
        suspended: own.reduce((sum, { suspended }) => sum + suspended, 0),
        trouble: [...causes.values()],
      };
    }),
  }));
}
