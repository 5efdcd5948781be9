import type { Release } from "../../engine/release.ts";
import { isFlowNamed } from "../../engine/sync-flows.ts";
import { Handed } from "../../engine/segment.ts";
import { parseJson } from "../../formats/json/parse.ts";
import { HubError } from "../../message/errors.ts";
import { instanceLedTo } from "../../process/read.ts";
import { flowOf } from "../../store/names.ts";
import { FLOW_STAGE } from "../../store/store.ts";
import { realClock } from "../../world/clock.ts";
import type { Inspector } from "../inspector.ts";
import type { Mask } from "../masking/mask.ts";
import type { Sight } from "../masking/sight.ts";
import { lineOf, teachHistories } from "../processes/values.ts";
import { select, type Found, type Standing } from "../select.ts";
import { Trail, type Stop } from "../trail.ts";
import { sentTo, type Sent } from "./sent.ts";
import { courseOf, removed, type Course } from "./stages.ts";

// So many of the messages that one was made from are read, to learn what to mask in it.
const FOREBEARS_MAX = 24;

/** All that is known of one message. Nothing in it is masked. */
export interface Story extends Course {
  id: string;
  flow: string;
  release?: Release;
  stops: Stop[];
  found: Found;
  /** The message that it was split, copied or resubmitted from. */
  parent?: string;
  /** For a group: the messages that it was made of. */
  members: string[];
  deliveries: (Standing & { sent?: Sent })[];
}

export async function find(inspector: Inspector, ids: string[]): Promise<Found[]> {
  const found: Found[] = [];
  for await (const more of select(inspector, { ids })) found.push(...more);
  return found;
}

export async function storyOf(inspector: Inspector, id: string): Promise<Story> {
  const stops = await new Trail(inspector).stops(id);
  const [found] = await find(inspector, [id]);
  // The rest of it may have ended so long ago that retention has removed it.
  if (!found) throw removed(id);
  const course = await courseOf(inspector, id, stops);
  const [run, message] = course.first;
  const from = message instanceof Handed ? message.envelope.from : undefined;
  const deliveries: Story["deliveries"] = [];
  for (const standing of found.standings.toSorted((a, b) => a.parcel.stage.localeCompare(b.parcel.stage))) {
    const { parcel } = standing;
    if (parcel.stage === FLOW_STAGE || ["split", "aggregated", "grouped"].includes(parcel.state)) continue;
    deliveries.push({ ...standing, sent: await sentTo(inspector, course, parcel, found.index) });
  }
  return {
    ...course,
    id,
    flow: flowOf(found.batch.flow),
    release: (await inspector.processor())?.release,
    stops,
    found,
    parent: run.part.parent ?? (typeof from === "string" ? from : undefined),
    members: Array.isArray(from) ? from : [],
    deliveries,
  };
}

/** Nothing if retention has removed it. */
export function storyIfKept(inspector: Inspector, id: string): Promise<Story | undefined> {
  return storyOf(inspector, id).catch((error: unknown) => {
    if (error instanceof HubError && error.code === "message.unknown") return undefined;
    throw error;
  });
}

/** Has a mask learn the values of a message, as every stage and destination has them. */
export function teach(mask: Mask, { stages, deliveries, first: [run, { headers }], whole, found, stops }: Story): void {
  if (!whole) mask.goBlind();
  // What stands for a failed run has no stage with a message, but has the params.
  mask.learn(run.origin?.parent).learn([headers]);
  for (const { message } of stages) mask.learn([message?.headers]).learn(message?.body);
  // Text that no step could read into fields may hold anything.
  const fieldless = stages.every(
    ({ message }) => typeof message?.body !== "object" || message.body instanceof Uint8Array,
  );
  if (fieldless && stages.at(-1)?.outcome === "failed") mask.goBlind();
  for (const { sent, parcel } of deliveries) mask.learn(sent?.records).learn(parcel.repair && parseJson(parcel.repair));
  for (const { cause } of found.standings) mask.learn([cause.answer, cause.error]);
  for (const { detail } of stops.flatMap(({ parcels }) => parcels))
    mask.learn(detail?.history?.map(({ error }) => error));
}

/** A mask that knows a message's values, also those that it has from the messages or the instance that made it. */
export async function maskOf(inspector: Inspector, story: Story, sight: Sight, flows = [story.flow]): Promise<Mask> {
  const { store } = inspector;
  const mask = sight.mask(flows);
  // A sync's message only names a record, and its error may quote whatever that holds.
  if (story.release?.syncs.some(({ name }) => isFlowNamed(name, story.flow))) mask.goBlind();
  const stories = mask.active ? [story] : [];
  for (const one of stories) {
    teach(mask, one);
    const forebears = [...one.members, ...(one.parent === undefined ? [] : [one.parent])];
    if (stories.length + forebears.length > FOREBEARS_MAX) return mask.goBlind();
    for (const id of forebears) {
      const maker = await instanceLedTo({ store, clock: realClock }, id);
      if (maker) await teachHistories(mask, store, await lineOf(store, maker));
      const forebear = await storyIfKept(inspector, id);
      if (forebear) stories.push(forebear);
      else mask.goBlind();
    }
  }
  return mask;
}
