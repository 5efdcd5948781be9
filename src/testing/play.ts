import { Inspector } from "../admin/inspector.ts";
import { select } from "../admin/select.ts";
import type { LogEntry, World } from "../engine/context.ts";
import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import { Hub } from "../engine/hub.ts";
import { keyIn } from "../engine/keys.ts";
import type { Release } from "../engine/release.ts";
import { HubError, type Problem } from "../message/errors.ts";
import { residences } from "../residences.ts";
import { flowOf, topicLog } from "../store/names.ts";
import { serveCalls, storeOf } from "../store/sqlite/database.ts";
import { dataFolderOf, openDatabase } from "../store/sqlite/open.ts";
import type { Case } from "./cases.ts";
import { nameIn } from "./cast.ts";
import { Feeder } from "./feed.ts";
import { MemoryDisk } from "./memory-disk.ts";
import type { Replied } from "./replies.ts";
import { Surroundings } from "./surroundings.ts";
import { Time } from "./time.ts";
import { finishRetries, wait } from "./waiting.ts";

/** A message that did not get through. */
export interface Stopped extends Partial<Problem> {
  key?: string;
  flow?: string;
  to?: string;
}

export interface Outcome {
  surroundings: Surroundings;
  replies: Replied[];
  /** The bodies, by topic. */
  published: Map<string, unknown[]>;
  filtered: number;
  suspended: Stopped[];
  waiting: Stopped[];
  refused: Stopped[];
}

/** Puts a test's input through a real hub, all of whose world is in memory. */
export async function play(release: Release, test: Case): Promise<Outcome> {
  const surroundings = await Surroundings.of(release, test);
  const time = new Time(test.now);
  const store = storeOf(serveCalls(openDatabase(":memory:")));
  let trouble: LogEntry | undefined;
  const world: World = {
    ...surroundings.world(time),
    store,
    residences,
    clock: time.clock,
    disk: new MemoryDisk(),
    dataFolder: dataFolderOf(release.root),
    log: (entry) => (trouble = entry.level === "error" ? entry : trouble),
  };
  const run = async () => {
    // A test raises no alerts, and has no stand-ins for their destinations.
    const quiet = { ...release, alerts: [], flows: release.flows.filter(({ name }) => name !== ALERTS_FLOW) };
    const hub = await Hub.start(quiet, world, { flows: test.cast.flows.map(({ name }) => name) });
    time.holdFor(hub.context.processor.program);
    try {
      const outcome = await act(hub, test, time);
      if (hub.heldUp)
        throw new HubError("test.held_up", `${trouble?.to ?? test.flow.name} cannot work: ${trouble?.error}`);
      return { ...outcome, surroundings };
    } finally {
      await time.during(hub.stop(0));
    }
  };
  return time.asDate(run).finally(() => store.close());
}

async function act(hub: Hub, test: Case, time: Time): Promise<Omit<Outcome, "surroundings">> {
  const { store, processor } = hub.context;
  const feeder = new Feeder(hub, test, time);
  for (const step of test.given) {
    if (step.wait === undefined) await feeder.feed(step);
    await wait(step.wait ?? 0, hub, test, time);
  }
  await finishRetries(hub, test, time);
  const { replies, refused } = feeder;
  const inspector = new Inspector(store, async () => processor);
  const published = new Map<string, unknown[]>();
  for (const topic of Object.keys(test.expect.published ?? {})) published.set(topic, await bodiesIn(inspector, topic));
  const filtered = [...hub.flows.values()].reduce((sum, { counts }) => sum + counts.filtered, 0);
  return {
    ...(await unfinished(inspector, test)),
    replies,
    published,
    // Those are expected as replies.
    filtered: filtered - replies.filter(({ outcome }) => outcome === "filtered").length,
    refused: refused.map((problem) => ({ ...problem, flow: test.flow.name })),
  };
}

async function bodiesIn(inspector: Inspector, topic: string): Promise<unknown[]> {
  const { head } = await inspector.store.log(topicLog(topic));
  return (await inspector.runsAt(topicLog(topic), 0, head)).flatMap((run) => {
    run.open();
    return Array.from({ length: run.part.count }, (_, offset) => run.message(offset).body);
  });
}

/** A message counts once for each place at which it stands. */
async function unfinished(inspector: Inspector, { cast }: Case): Promise<Pick<Outcome, "suspended" | "waiting">> {
  const stopped = { suspended: [] as Stopped[], waiting: [] as Stopped[] };
  for await (const found of select(inspector, { states: ["suspended", "waiting"] })) {
    for (const { batch, index, standings } of found) {
      for (const { state, parcel, cause } of standings) {
        if (state !== "suspended" && state !== "waiting") continue;
        const key = keyIn(batch, index) ?? undefined;
        const flow = flowOf(batch.flow);
        const to = parcel.stage ? nameIn(cast, flow, parcel.stage) : undefined;
        stopped[state].push({ code: cause.code, error: cause.error, key, flow, to });
      }
    }
  }
  return stopped;
}
