import type { HubContext } from "../engine/context.ts";
import { groupBy } from "../message/group.ts";
import { isLive } from "../store/instances.ts";
import { retry, terminate } from "./orders.ts";
import { runnerOf } from "./resident.ts";

export type Act = { action: "retry"; current?: boolean } | { action: "terminate"; undo?: boolean };

/**
 * Carries out an operator's order, and gives the ids of the instances that it applied to. The hub may be an idle one:
 * no code is run and no call is made here, but only once the process's stage is at work.
 */
export async function act(hub: HubContext, order: Act, ids: string[]): Promise<string[]> {
  const rows = (await hub.store.instances([...new Set(ids)])).flatMap((row) => (row && isLive(row.state) ? row : []));
  const done: string[] = [];
  for (const [process, those] of groupBy(rows, (row) => row.process)) {
    const runner = await runnerOf(hub, process);
    for (let left = those.map(({ id }) => id); left.length > 0;) {
      await runner.work(async (turn) => {
        left = await turn.load(left, true);
        for (const [id, live] of turn.lives) {
          if (order.action === "terminate") terminate(turn, live, order.undo === true);
          if (order.action === "terminate" || retry(turn, live, order.current === true)) done.push(id);
          else turn.active.delete(live);
        }
      }, false);
    }
  }
  return done;
}
