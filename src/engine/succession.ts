import { codeOf } from "../message/errors.ts";
import type { Change } from "../store/store.ts";
import { Bell } from "../world/clock.ts";
import { admit, changesToFit } from "./admission.ts";
import type { Hub } from "./hub.ts";
import type { Outlet } from "./outlet.ts";
import { legsOf, type FlowPlan, type Release } from "./release.ts";
import type { RunningFlow } from "./running-flow.ts";
import { subscribe } from "./subscriptions.ts";

// How long messages that are on their way through a part which a release drops are given to leave it.
const CLEARING_MS = 2000;
// A send that takes longer than this must not keep the other stages waiting.
const BRISK_MS = 250;
// After these, a send is cut off, and is repeated by the next release.
const SLOW_MS = 10_000;
const HANGING_MS = 2000;

/**
 * Puts a release to work in place of a hub's, and commits `also` with that. Requests are taken throughout, and those
 * under way are finished by the release that began them. If it throws, the old hub runs on.
 */
export async function succeed(old: Hub, release: Release, also: Change[] = []): Promise<Hub> {
  const { estate } = old.context;
  const next = await old.successor(release);
  const flows = [...old.flows.values()];
  const dropped = flows.filter(({ plan }) => !next.flows.has(plan.name));
  const shutDropped = () => Promise.all(dropped.map(({ plan }) => estate.of(plan.name).gate.shut()));
  try {
    await next.prepare();
    await changesToFit(release, estate.world.store).catch(async (error) => {
      if (!codeOf(error)?.startsWith("release.")) throw error;
      const entrances = flows.flatMap((flow) => (dropped.includes(flow) ? [] : flow.entrances));
      await Promise.all([
        ...entrances.map((stage) => stage.stop()),
        ...dropped.map(({ inlet }) => inlet.stopReading()),
      ]);
      await shutDropped();
      await old.settle(0, CLEARING_MS, entrances);
      await changesToFit(release, estate.world.store);
    });
    await Promise.all(flows.map(({ inlet }) => inlet.stopReading()));
    await standStill(old, flows);
    await shutDropped();
    // An answer that is under way would hand its message to a log that nobody reads.
    if (flows.some(({ plan }) => handsOnElsewhere(plan, next)))
      await Promise.all([old.context.callers.shut(), ...estate.retiring]);
    await admit(release, estate.world, also);
  } catch (error) {
    reopen(old);
    for (const flow of flows) flow.goOn();
    await next.retire();
    throw error;
  }
  await Promise.allSettled(flows.flatMap(({ outlets }) => outlets.map((outlet) => outlet.close())));
  await subscribeSurely(next);
  await next.takeOver().finally(() => reopen(old));
  const retiring = old.retire().finally(() => estate.retiring.delete(retiring));
  estate.retiring.add(retiring);
  return next;
}

function reopen({ context: { estate, callers }, flows }: Hub): void {
  callers.open();
  for (const name of flows.keys()) estate.of(name).gate.open();
}

function handsOnElsewhere(plan: FlowPlan, next: Hub): boolean {
  const route = (flow?: FlowPlan) => flow && JSON.stringify(legsOf(flow).map(({ name }) => name));
  const handsOn = plan.reply !== undefined && legsOf(plan).at(-1)!.destinations[0].kind !== "end";
  return handsOn && route(plan) !== route(next.flows.get(plan.name)?.plan);
}

/** Stops every stage, with all that it did recorded. */
async function standStill({ context: { clock } }: Hub, flows: RunningFlow[]): Promise<void> {
  const stages = flows.flatMap(({ stages }) => stages);
  const outlets = flows.flatMap(({ outlets }) => outlets);
  async function stop(outlet: Outlet, ms: number): Promise<void> {
    // With `once`, that would put a message in doubt.
    const cancel = outlet.plan.once ? undefined : clock.after(ms, () => outlet.cutOff());
    await outlet.stage.stop().finally(cancel);
  }
  const slow = new Set(outlets);
  const stopped = Promise.all(outlets.map((outlet) => stop(outlet, SLOW_MS).then(() => slow.delete(outlet))));
  const bell = new Bell(clock);
  void stopped.then(() => bell.ring());
  await bell.wait(BRISK_MS);
  if (slow.size > 0) for (const outlet of outlets) if (!slow.has(outlet)) outlet.stage.start();
  await stopped;
  await Promise.all([...stages.map((stage) => stage.stop()), ...outlets.map((outlet) => stop(outlet, HANGING_MS))]);
}

/** The release is the store's by now, and nothing may be published before its subscribers are known. */
async function subscribeSurely({ context }: Hub): Promise<void> {
  for (let first = true; ; first = false) {
    try {
      return await subscribe(context.release, context);
    } catch (error) {
      if (first) context.log({ level: "error", message: "the deploy waits for the store", code: codeOf(error) });
      await new Bell(context.clock).wait(1000);
    }
  }
}
