import type { ProcessPlan } from "../engine/process-plan.ts";
import type { Release } from "../engine/release.ts";
import { isPolled } from "../engine/runs/triggers.ts";
import { needsOthers } from "../engine/walk.ts";
import { HubError } from "../message/errors.ts";
import type { Change, Store } from "../store/store.ts";
import { dropVersion, keepVersion, seal, versionsInUse, type Version } from "./versions.ts";
import { publishersOf } from "./upstream.ts";

/** What code with these uses would miss in a release. `before`: the topics that had a publisher until now. */
function missing(
  release: Release,
  { call, start, child, waitFor }: ProcessPlan["uses"],
  before: string[],
): string | undefined {
  const flowOf = (name: string) => release.flows.find((flow) => flow.name === name);
  for (const name of [...call, ...start]) {
    const flow = flowOf(name);
    if (!flow) return `the project no longer has the flow ${name}`;
    if (call.includes(name) && needsOthers(flow)) return `flow ${name} can no longer answer a call`;
    if (start.includes(name) && !isPolled(flow.source)) return `flow ${name} can no longer be started`;
  }
  const process = child.find((name) => !release.processes.some((plan) => plan.name === name));
  if (process !== undefined) return `the project no longer has the process ${process}`;
  const topic = waitFor.find((name) => before.includes(name) && !isPublished(release, name));
  return topic === undefined ? undefined : `nothing publishes to the topic ${topic} any longer`;
}

function isPublished(release: Release, topic: string): boolean {
  return publishersOf(release, topic).length > 0 || release.processes.some(({ uses }) => uses.publish.includes(topic));
}

/** Refuses a release that would strand unfinished instances. Otherwise its code is to be kept, and what none needs dropped. */
export async function fitProcesses(release: Release, store: Store, stored: Version[], now: number): Promise<Change[]> {
  const used = await versionsInUse(store, stored);
  const current = release.processes.map((plan) => ({ plan, ...seal(plan, release.secrets) }));
  for (const { process, uses, count, published } of used) {
    const gone = !release.processes.some(({ name }) => name === process);
    const lack = gone ? `the project no longer has the process ${process}` : missing(release, uses, published);
    if (lack === undefined) continue;
    const instances = count === 1 ? "1 unfinished instance" : `${count} unfinished instances`;
    throw new HubError(
      "release.strands",
      `${lack}, which ${gone ? `has ${instances}` : `${instances} of process ${process} may need`}`,
      {
        remedy: `Put it back until they are finished. See: crossdock processes list --process ${process}`,
      },
    );
  }
  const former = stored.filter(({ version }) => !current.some((one) => one.version === version));
  return [
    ...former.flatMap((one) =>
      used.some(({ version }) => version === one.version)
        ? keepVersion(store, { ...one, current: false })
        : dropVersion(store, one),
    ),
    ...current.flatMap(({ plan: { name: process, uses }, version, code }) => {
      const known = stored.find((one) => one.version === version);
      const published = uses.waitFor.filter((topic) => isPublished(release, topic));
      const since = known?.current ? known.since : now;
      return keepVersion(store, { process, version, since, current: true, uses, published }, known ? undefined : code);
    }),
  ];
}
