import { legsOf, type FlowPlan } from "../engine/release.ts";
import { Census, newTally, type Inputs, type Tally } from "../engine/runs/census.ts";
import { cancelledAmong, inputsOf, recordsOf, type RunRecord } from "../engine/runs/records.ts";
import { Triggers } from "../engine/runs/triggers.ts";
import { parseExact } from "../formats/json/exact.ts";
import type { Store } from "../store/store.ts";
import { planOf } from "./control.ts";
import { isoTime } from "./list.ts";
import { sightOf } from "./masking/sight.ts";
import type { Office } from "./office.ts";
import type { RunRow } from "./shapes/flows.ts";

const LIMITS_KEPT = 4;

function rowOf(record: RunRecord, { at, ...counts } = newTally(), cancelled = record.cancelled): RunRow {
  const { run, by, params = "{}", file = null, started, received, problem } = record;
  const { waiting, suspended } = counts;
  const ended = problem ? "failed" : suspended > 0 ? "suspended" : "complete";
  return {
    run,
    state: cancelled ? "cancelled" : waiting > 0 ? "running" : ended,
    by,
    params: parseExact(params),
    file,
    started: isoTime(started),
    finished: waiting > 0 ? null : isoTime(Math.max(started, at)),
    received,
    ...counts,
    code: problem?.code ?? null,
    error: problem?.error ?? null,
  };
}

const counted = new WeakMap<FlowPlan, Map<number, { census: Census; version: string; tallies: Promise<Tally[]> }>>();

/** A large run takes a while to count, and a console asks again and again. So it is counted only if it has changed. */
async function talliesOf(store: Store, plan: FlowPlan, inputs: Inputs[], limit: number): Promise<Tally[]> {
  if (inputs.length === 0) return [];
  const route = legsOf(plan).map(({ name }) => ({ log: name }));
  const version = JSON.stringify([await store.revision(route.map(({ log }) => log)), inputs]);
  const known = counted.get(plan) ?? counted.set(plan, new Map()).get(plan)!;
  const last = known.get(limit);
  if (last?.version === version) return last.tallies;
  if (known.size >= LIMITS_KEPT) known.clear();
  // It remembers which messages came of which input.
  const census = last?.census ?? new Census(store, route);
  const tallies = census.count(inputs);
  known.set(limit, { census, version, tallies });
  tallies.catch(() => known.delete(limit));
  return tallies;
}

/** A flow's last runs, oldest first, with its messages as they stand now. A run has a row for each of its batches. */
export async function recentRuns(store: Store, plan: FlowPlan, limit: number): Promise<RunRow[]> {
  const texts = await store.lastStates(recordsOf(store, plan.name).scope, limit);
  const records = texts.reverse().map((text) => JSON.parse(text) as RunRecord);
  const located = records.map(inputsOf);
  const inputs = located.filter(({ received }) => received > 0).sort((a, b) => a.receipt - b.receipt);
  const tallies = new Map((await talliesOf(store.aside, plan, inputs, limit)).map((tally, at) => [inputs[at], tally]));
  const cancelled = await cancelledAmong(store, plan.name, located);
  return records.map((record, at) => rowOf(record, tallies.get(located[at]), cancelled[at] || record.cancelled));
}

/** The triggers whose reading is not over. */
async function pendingRuns(store: Store, flow: string): Promise<RunRow[]> {
  return (await new Triggers(store, flow).all()).map(({ run, params, at }) => ({
    ...rowOf({ run, by: "trigger", params, started: at, received: 0 }),
    state: "pending",
    started: null,
    finished: null,
  }));
}

/** A flow's last runs, and then those that are pending. */
export async function runsOf(office: Office, flow: string, limit: number): Promise<RunRow[]> {
  const plan = planOf((await office.release()).flows, flow);
  const runs = [...(await recentRuns(office.store, plan, limit)), ...(await pendingRuns(office.store, flow))];
  const sight = await sightOf(office);
  return runs.map((run) => sight.run(flow, run));
}
