// What can be asked of a store alone, whether a hub is running or not. For counts, see `Store.instanceCounts`.
import { isByDesign } from "../engine/alerts/down.ts";
import type { Health } from "../engine/circuit.ts";
import { ScopedState } from "../engine/context.ts";
import { KeyedState, type Keeper } from "../engine/keyed-state.ts";
import type { InstanceQuery } from "../store/instances.ts";
import type { Store } from "../store/store.ts";
import { CALL, isCall } from "./live.ts";
import { instanceOf, type Entry, type Instance, type Open } from "./records.ts";

export async function findInstances(store: Store, query: InstanceQuery): Promise<(Instance & { place: number })[]> {
  return (await store.findInstances(query)).map((row) => ({ ...instanceOf(row), place: row.place }));
}

export async function readInstance(store: Store, id: string): Promise<Instance | undefined> {
  const [row] = await store.instances([id]);
  return row && instanceOf(row);
}

/** Entries count from 0. An instance's `length` says how many it has. */
export async function readHistory(store: Store, id: string, from = 0, limit = 2 ** 31): Promise<Entry[]> {
  const lists = await store.historyBetween(id, from, from + limit);
  const skipped = from - (lists[0]?.[0] ?? 0);
  return lists.flatMap(([, entries]) => JSON.parse(entries) as Entry[]).slice(skipped, skipped + limit);
}

/** By the name of the flow: the `Health` of a process's calls to it. */
export function healthsOf(store: Store, process: string): ScopedState {
  return new ScopedState(store, "processCalls", process);
}

/** `until`: no call is made before then. */
export type Outage = Required<Health>["trouble"] & { flow: string; until: number };

/** The flows that a process has calls for, and that are down. */
export async function outagesOf(store: Store, process: string): Promise<Outage[]> {
  return (await holdUpsOf(store, process)).filter((outage) => !isByDesign(outage));
}

/** With no call, a flow is not probed, so what is stored of it may be long out of date. */
async function holdUpsOf(store: Store, process: string): Promise<Outage[]> {
  const healths = await healthsOf(store, process).list<Health & { until: number }>("");
  const down = healths.flatMap(([flow, { trouble, until }]) => (trouble ? { flow, until, ...trouble } : []));
  const lanes = new Map(down.length > 0 ? (await store.agenda(process)).lanes : []);
  return down.filter(({ flow }) => lanes.has(CALL + flow));
}

/** An instance's open steps. A call that is in line for a flow that is down has that flow's trouble, and its pause. */
export async function awaited(store: Store, { process, open }: Instance): Promise<Open[]> {
  const outages = open.some(isCall) ? await holdUpsOf(store, process) : [];
  return open.map((step) => {
    const outage = isCall(step) && outages.find(({ flow }) => flow === step.name);
    if (!outage) return step;
    const { code, error, remedy, answer, until } = outage;
    return { ...step, due: Math.max(step.due!, until), trouble: step.trouble ?? { code, error, remedy, answer } };
  });
}

/** By a message's id: the instance that took it, where that is not named after it. */
export function claimsOf(keeper: Keeper): KeyedState {
  return new KeyedState(keeper, "processClaims");
}

/** The instance that a message of a process's inbox has started or was taken by. */
export async function instanceLedTo(keeper: Keeper, message: string): Promise<Instance | undefined> {
  const [id = message] = await claimsOf(keeper).get([message]);
  return readInstance(keeper.store, id);
}
