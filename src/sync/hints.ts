import type { HubContext } from "../engine/context.ts";
import { exactSink, writeEnvelope } from "../engine/envelope.ts";
import { Onward } from "../engine/junctions/onward.ts";
import { CHUNK_BYTES } from "../formats/format.ts";
import type { Fields, Verb } from "../message/message.ts";
import type { Id } from "./link.ts";
import type { Member } from "./sync.ts";

export interface Hint {
  verb: Verb;
  id?: Id;
  body: Fields;
}

export function hintOf({ plan }: Member, verb: Verb, id: Id): Hint {
  return { verb, id, body: Object.fromEntries(plan.id.map((name, at) => [name, id[at]])) };
}

/** Puts hints into one of a member's flows, as if its source had told them. */
export async function appendHints(hub: HubContext, flow: string, hints: Hint[]): Promise<void> {
  if (hints.length === 0) return;
  const onward = new Onward(() => hub.clock.now());
  let [sink, count] = [exactSink(), 0];
  hints.forEach(({ verb, id, body }, at) => {
    writeEnvelope({ key: id?.join("|"), verb, headers: {}, body }, sink);
    count++;
    if (sink.length < CHUNK_BYTES && at < hints.length - 1) return;
    onward.add(flow, { data: sink.written(), start: 0, end: sink.length, count }, false);
    [sink, count] = [exactSink(), 0];
  });
  await hub.store.commit(
    onward.finish().map((one) => (one.op === "append" ? { ...one, received: one.segment.count } : one)),
  );
  hub.count(flow, "received", hints.length);
  hub.estate.stored(flow);
}
