import { processFlow } from "../../engine/process-plan.ts";
import type { Release } from "../../engine/release.ts";
import { outagesOf } from "../../process/read.ts";
import { INSTANCE_STATES } from "../../store/instances.ts";
import type { Store } from "../../store/store.ts";
import { isoTime } from "../list.ts";
import type { LiveFlow, Stop } from "../shapes/overview.ts";
import type { LiveProcess } from "../shapes/processes.ts";

/** How each process of a release stands, from the store's counts. */
export async function liveProcesses(store: Store, { processes }: Release): Promise<LiveProcess[]> {
  const kinds = processes.length > 0 ? await store.instanceCounts() : [];
  return processes.map(({ name, uses }) => {
    const counts = Object.fromEntries(INSTANCE_STATES.map((state) => [state, 0])) as LiveProcess["counts"];
    for (const { process, state, count } of kinds) if (process === name) counts[state] += count;
    return { name, counts, uses };
  });
}

/** Has the flow that is each process's inbox stand for the process, with its instances and its calls. */
export async function addProcesses(store: Store, release: Release, flows: LiveFlow[]): Promise<void> {
  for (const process of await liveProcesses(store, release)) {
    const inbox = flows.find(({ flow }) => flow === processFlow(process.name));
    if (!inbox) continue;
    const outages = await outagesOf(store, process.name);
    const calls = process.uses.call.map((name): Stop => {
      const end = { kind: "flow", system: null, name };
      const stop = { flow: inbox.flow, to: name, role: "step" as const, ends: [end], waiting: 0, suspended: 0 };
      const outage = outages.find(({ flow }) => flow === name);
      if (!outage) return { ...stop, trouble: null, culprit: null };
      const { code, error, remedy, since, until } = outage;
      const behind = flows.find(({ flow }) => flow === name)?.stops.find(({ trouble }) => trouble?.code === code);
      const trouble = { code, error, remedy, since: isoTime(since), nextTry: isoTime(until) };
      return { ...stop, trouble, culprit: behind?.culprit ?? end };
    });
    Object.assign(inbox, { process, source: null, stops: [...inbox.stops, ...calls] });
  }
}
