import type { LiveFlow, Overview } from "../../../src/admin/shapes/overview.ts";
import type { LiveMember, LiveSync } from "../../../src/admin/shapes/syncs.ts";

/** A flow, or all the flows of a sync as one. */
export interface Folded extends LiveFlow {
  sync?: LiveSync;
  /** Of a sync: the flows that read the members from which it takes changes, or that fail to. */
  readers?: LiveFlow[];
}

export function memberOf({ syncs }: Overview, flow: string): { sync: LiveSync; member: LiveMember } | undefined {
  const all = syncs.flatMap((sync) => sync.members.map((member) => ({ sync, member })));
  return all.find(({ member }) => member.flows.includes(flow));
}

/** Some flows as one, under a name. It is paused if any of them is. */
export function together(name: string, parts: LiveFlow[]): LiveFlow {
  const sum = (of: (flow: LiveFlow) => number) => parts.reduce((total, part) => total + of(part), 0);
  return {
    flow: name,
    state: parts.some(({ state }) => state === "paused") ? "paused" : "active",
    source: null,
    trouble: parts.find(({ trouble }) => trouble)?.trouble ?? null,
    runs: false,
    params: [],
    waiting: sum(({ waiting }) => waiting),
    suspended: sum(({ suspended }) => suspended),
    rates: {
      received: sum(({ source, rates }) => (source?.kind === "sync" ? 0 : rates.received)),
      delivered: sum(({ source, rates }) => (source?.kind === "sync" ? rates.delivered : 0)),
    },
    inSteps: { waiting: 0, suspended: 0 },
    stops: parts.flatMap(({ stops }) => stops),
  };
}

export function flowsOf({ flows }: Overview, members: LiveMember[]): LiveFlow[] {
  return flows.filter(({ flow }) => members.some((member) => member.flows.includes(flow)));
}

export function foldedSync(overview: Overview, sync: LiveSync): Folded {
  const whole = together(sync.sync, flowsOf(overview, sync.members));
  const goes = (flow: string, not: LiveMember["direction"]) => memberOf(overview, flow)!.member.direction !== not;
  return {
    ...whole,
    sync,
    readers: flowsOf(overview, sync.members).filter(
      ({ flow, source, trouble }) => source?.kind !== "sync" && (trouble || goes(flow, "out")),
    ),
    stops: whole.stops.filter(({ flow, ends, trouble }) => trouble || (ends[0].kind !== "sync" && goes(flow, "in"))),
  };
}

/** The flows as an operator thinks of them: each sync is one. */
export function foldSyncs(overview: Overview): Folded[] {
  const others = overview.flows.filter(({ flow }) => !memberOf(overview, flow));
  return [...others, ...overview.syncs.map((sync) => foldedSync(overview, sync))];
}

export function massDeletesOf(syncs: LiveSync[]): { sync: LiveSync; member: LiveMember }[] {
  return syncs.flatMap((sync) => sync.members.flatMap((member) => (member.confirmation ? { sync, member } : [])));
}

export function conflictsOf(syncs: LiveSync[]): number {
  return syncs.reduce((sum, { conflicts }) => sum + conflicts, 0);
}

/** How many things wait for a person. */
export function undecidedOf(syncs: LiveSync[]): number {
  return conflictsOf(syncs) + massDeletesOf(syncs).length;
}
