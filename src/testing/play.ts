import { Inspector } from "../admin/inspector.ts";
import { select } from "../admin/select.ts";
import type { LogEntry, World } from "../engine/context.ts";
import { Hub } from "../engine/hub.ts";
import { keyIn } from "../engine/keys.ts";
import type { Release } from "../engine/release.ts";
import { HubError, type Problem } from "../message/errors.ts";
import { serveCalls, storeOf } from "../store/sqlite/database.ts";
import { dataFolderOf, openDatabase } from "../store/sqlite/open.ts";
import { lowerCased, type Case } from "./cases.ts";
import { VirtualClock } from "./clock.ts";
import { feed, sourceFor } from "./feed.ts";
import { MemoryDisk } from "./memory-disk.ts";
import { StandIn } from "./stand-in.ts";
import { StubNetwork } from "./stub-network.ts";

/** The adapters that reach the world only through the disk and the network that they are given. */
const CONTAINED = ["file", "http"];

/** A message that did not get through. */
export interface Stopped extends Partial<Problem> {
  key?: string;
  to?: string;
}

export interface Outcome {
  destinations: StandIn[];
  filtered: number;
  suspended: Stopped[];
  waiting: Stopped[];
  refused: Stopped[];
}

/** Puts a test's input through a real hub, all of whose world is in memory. */
export async function play(release: Release, test: Case): Promise<Outcome> {
  const { root } = release;
  const flow = { ...test.flow, source: sourceFor(test.flow.source, test.given) };
  const other = [flow.source, ...flow.destinations].find(({ kind }) => !CONTAINED.includes(kind));
  if (other) throw new HubError("test.unsupported", `a test cannot stand in for a ${other.kind} endpoint`);
  const destinations = flow.destinations.map((plan) => new StandIn(root, plan, test.answers?.[plan.name]));
  const store = storeOf(serveCalls(openDatabase(":memory:")));
  let trouble: LogEntry | undefined;
  const world: World = {
    store,
    clock: new VirtualClock(),
    disk: new MemoryDisk(),
    network: new StubNetwork(["down"]),
    dataFolder: dataFolderOf(root),
    log: (entry) => (trouble = entry.level === "error" ? entry : trouble),
    standIn: (_, { name }, context) => destinations.find(({ plan }) => plan.name === name)!.open(context),
  };
  try {
    const hub = await Hub.start({ ...release, flows: release.flows.map((f) => (f === test.flow ? flow : f)) }, world, {
      flows: [flow.name],
    });
    const { inlet, counts } = hub.flows.get(flow.name)!;
    let refused: Problem[];
    try {
      refused = await feed(root, flow.source, test.given, inlet.intake);
      await hub.settle(patience(test));
      if (hub.heldUp) throw new HubError("test.held_up", `${trouble?.to ?? flow.name} cannot work: ${trouble?.error}`);
    } finally {
      await hub.stop(0);
    }
    const inspector = new Inspector(store, async () => hub.context.processor);
    return { destinations, filtered: counts.filtered, refused, ...(await unfinished(inspector)) };
  } finally {
    await store.close();
  }
}

/** Long enough, on the virtual clock, for every stubbed answer to be given and every retry to be used up. */
function patience({ flow, answers = {} }: Case): number {
  const stubbed = Object.values(answers).flat();
  const askedMs = stubbed.map((answer) =>
    typeof answer === "string" ? 0 : Number(lowerCased(answer.headers)["retry-after"]) * 1000 || 0,
  );
  const waits = flow.destinations.map(
    ({ retry, timeoutMs }) =>
      (retry.attempts + stubbed.length) * (Math.max(retry.delayMs, retry.maxDelayMs, ...askedMs) + timeoutMs),
  );
  return Math.max(0, ...waits);
}

/** A message counts once for each place at which it stands. */
async function unfinished(inspector: Inspector): Promise<Pick<Outcome, "suspended" | "waiting">> {
  const stopped = { suspended: [] as Stopped[], waiting: [] as Stopped[] };
  for await (const found of select(inspector, { states: ["suspended", "waiting"] })) {
    for (const { batch, index, standings } of found) {
      for (const { state, parcel, cause } of standings) {
        if (state !== "suspended" && state !== "waiting") continue;
        const key = keyIn(batch, index) ?? undefined;
        stopped[state].push({ code: cause.code, error: cause.error, key, to: parcel.stage || undefined });
      }
    }
  }
  return stopped;
}
