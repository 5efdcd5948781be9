import { Inspector } from "../admin/inspector.ts";
import { Sight } from "../admin/masking/sight.ts";
import { pageOf, summary } from "../admin/processes/list.ts";
import { liveProcesses } from "../admin/processes/live.ts";
import type { Hub } from "../engine/hub.ts";
import { processFlow } from "../engine/process-plan.ts";
import { describeSuspended, describeUnfinished } from "./describe-instances.ts";

/** The instances that a run leaves unfinished, of the processes that it ran: how many, and what for. */
export async function unfinishedInstances({ flows, context: { store, release, processor } }: Hub) {
  const sight = new Sight(release, { bodies: true });
  const own = (await liveProcesses(store, release)).filter(({ name }) => flows.has(processFlow(name)));
  const counts = { running: 0, waiting: 0, suspended: 0 };
  const groups = (await summary(new Inspector(store, async () => processor), sight)).filter((group) =>
    own.some(({ name }) => name === group.process),
  );
  const paragraphs = groups.map(describeSuspended);
  for (const live of own) {
    counts.suspended += live.counts.suspended;
    for (const state of ["running", "waiting"] as const) {
      counts[state] += live.counts[state];
      const { instances } = await pageOf(store, { process: live.name, states: [state] }, sight, { limit: 1 });
      paragraphs.push(...instances.map((oldest) => describeUnfinished(live, oldest)));
    }
  }
  return { counts, paragraphs };
}
