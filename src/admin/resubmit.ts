import { copyOut, joinParts, partOfBody, partOfEnvelope, type PartWithData } from "../engine/copy.ts";
import { messageId, newToken } from "../engine/ids.ts";
import { replacedBy } from "../engine/renderer.ts";
import { Handed, type Arrival, type Run } from "../engine/segment.ts";
import { parseRepair } from "../formats/json/repair.ts";
import { HubError } from "../message/errors.ts";
import { groupBy } from "../message/group.ts";
import { flowOf, stepOf } from "../store/names.ts";
import type { Batch, Change } from "../store/store.ts";
import type { Inspector } from "./inspector.ts";
import type { Found } from "./select.ts";
import { Trail } from "./trail.ts";

/** Appends a copy of each message to the log in which it began. `parents` are those that can be copied. */
export async function copies(inspector: Inspector, found: Found[], body: string | undefined, at: number) {
  const trail = new Trail(inspector);
  const origins: { batch: Batch; index: number }[] = [];
  for (const { id, batch, index } of found) {
    const origin =
      stepOf(batch.flow) === "" && !batch.segments.some(({ continued }) => continued)
        ? undefined
        : await trail.origin(id);
    origins.push(origin ? { batch: origin.view.batch, index: origin.index } : { batch, index });
  }
  const flows = (await inspector.processor())?.release.flows ?? [];
  for (const flow of flows) {
    const name = replacedBy(flow);
    if (name === undefined || !origins.some(({ batch }) => flowOf(batch.flow) === flow.name)) continue;
    throw new HubError("order.replaces", `the copies would be a batch of their own, and replace all of ${name}`, {
      remedy: "Resume what is suspended, or give the flow its whole input again.",
    });
  }
  const made = { parents: [] as string[], ids: [] as string[], changes: [] as Change[] };
  for (const group of groupBy(origins, ({ batch }) => `${batch.first} ${batch.flow}`).values()) {
    const { batch } = group[0];
    const parts: PartWithData[] = [];
    const indexes = group.map(({ index }) => index).sort((a, b) => a - b);
    for (const [run, message] of (await inspector.messages(batch, indexes)).values()) {
      if (run.part.rejected) continue;
      const { part, data } = await copyOf(inspector, run, message, body);
      made.parents.push(message.id);
      parts.push({ part: { ...part, ordinal: parts.length, parent: message.id }, data });
    }
    // A request that was answered at once has no caller now, and goes through its flow as any message does.
    const log = stepOf(batch.flow) === "" ? flowOf(batch.flow) : batch.flow;
    // A message whose body is an upload needs a segment to itself, to keep that.
    for (const some of parts.some(({ part }) => part.pieces)
      ? parts.map((part) => [part])
      : parts.length > 0
        ? [parts]
        : []) {
      const segment = { token: newToken(at), ...joinParts(some) };
      made.ids.push(...some.map((_, place) => messageId(segment.token, place)));
      made.changes.push({ op: "append", log, at, segment, upload: some[0].part.pieces?.upload });
    }
  }
  return made;
}

async function copyOf(
  inspector: Inspector,
  run: Run,
  message: Arrival,
  json: string | undefined,
): Promise<PartWithData> {
  if (!(message instanceof Handed)) {
    const { headers, body } = message;
    const { spelling } = run;
    if (json === undefined) return copyOut(run, message);
    // Its decimals are such by their format, with no object to make them so again.
    return run.part.format === "fixed"
      ? partOfEnvelope({ headers, body: parseRepair(json, body) }, { spelling })
      : partOfBody(json, { headers, spelling });
  }
  const { context, pieces, topic, spelling, fault } = run.part;
  const envelope = { ...message.envelope, id: undefined, from: undefined };
  if (json === undefined) return partOfEnvelope(envelope, { context, pieces, topic, spelling, fault });
  const processor = await inspector.processor();
  const { object } = envelope;
  const check = object === undefined ? undefined : processor?.program.checkers[object];
  const body = parseRepair(json, envelope.body, check && { objects: processor!.release.objects, object });
  check?.(body);
  return partOfEnvelope({ ...envelope, body }, { context, topic, spelling });
}
