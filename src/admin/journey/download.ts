import { readPieces } from "../../engine/work.ts";
import { formats } from "../../formats/registry.ts";
import { HubError } from "../../message/errors.ts";
import type { Inspector } from "../inspector.ts";
import { needBodies, type Sight } from "../masking/sight.ts";
import type { Part } from "../shapes/journey.ts";
import { contentOfBody, contentOfSent } from "./content.ts";
import { maskOf, storyOf } from "./story.ts";

export interface Whole {
  /** For a file. */
  name: string;
  content: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

/** All of the body at one stage, or of what one destination was sent. */
export async function wholeOf(inspector: Inspector, id: string, { stage = 0, to }: Part, sight: Sight): Promise<Whole> {
  needBodies(sight);
  const story = await storyOf(inspector, id);
  const mask = await maskOf(inspector, story, sight);
  const sent = story.deliveries.find(({ parcel }) => parcel.stage === to)?.sent;
  const message = to === undefined ? story.stages[stage]?.message : undefined;
  const content = sent ? contentOfSent(sent, mask) : message && contentOfBody(message.body, message.pieces, mask);
  if (!content) {
    throw new HubError(
      "body.unknown",
      `the message has no body ${to === undefined ? `at stage ${stage}` : `for ${to}`}`,
      {
        remedy: "Its journey lists its stages and destinations.",
      },
    );
  }
  const { format, text, bytes = text === undefined ? undefined : Buffer.from(text) } = content;
  if (!bytes) {
    throw new HubError("auth.forbidden", "these bytes may hold sensitive fields, and cannot be masked", {
      remedy: 'They take the right "sensitive", or --reveal.',
    });
  }
  return {
    name: `${id}-${to ?? `stage-${stage}`}${formats[format].extensions[0] ?? ".bin"}`,
    content: bytes instanceof Uint8Array ? [bytes] : readPieces(inspector.store, bytes),
  };
}
