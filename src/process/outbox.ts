import type { HubContext } from "../engine/context.ts";
import { envelopeBytes, exactSink, writeEnvelope, type Envelope } from "../engine/envelope.ts";
import type { Onward, Records } from "../engine/junctions/onward.ts";
import type { Errand } from "../engine/junctions/process.ts";
import { Audience, subscriberNote } from "../engine/junctions/publication.ts";
import { processFlow } from "../engine/process-plan.ts";
import { Triggers } from "../engine/runs/triggers.ts";
import { END } from "../message/message.ts";
import type { Change } from "../store/store.ts";

interface Topic {
  audience: Audience;
  note: ReturnType<typeof subscriberNote>;
  records: Records[];
}

const scratch = exactSink();

function recordOf(data: Uint8Array): Records {
  return { data, start: 0, end: data.length };
}

/** What a turn's instances hand on. It is committed with their histories. */
export class Outbox {
  readonly #hub: HubContext;
  readonly #topics = new Map<string, Topic>();
  readonly #errands: [log: string, record: Records][] = [];
  readonly #triggers: [flow: string, change: Change][] = [];

  constructor(hub: HubContext) {
    this.#hub = hub;
  }

  /** Comes before `publish`. */
  async open(topic: string): Promise<void> {
    const { release, processor } = this.#hub;
    if (this.#topics.has(topic)) return;
    const audience = await Audience.of(this.#hub, topic);
    this.#topics.set(topic, { audience, note: subscriberNote(release, processor.program, topic), records: [] });
  }

  /** False if nobody wants it. Then it is published only with `anyway`. */
  publish(
    topic: string,
    envelope: Envelope & { from: string; headers: Record<string, unknown> },
    anyway: boolean,
  ): boolean {
    const { audience, note, records } = this.#topics.get(topic)!;
    const { from: id, key, headers, body } = envelope;
    scratch.length = 0;
    note({ id, key, headers, body }, scratch);
    writeEnvelope(envelope, scratch);
    const record = recordOf(Buffer.from(scratch.written()));
    const wanted = audience.wants(record);
    if (wanted || anyway) records.push(record);
    return wanted;
  }

  /** Only the start of a child is checked against its process's object. */
  send(process: string, errand: Errand, { from, key, hops, headers = {}, body }: Envelope): void {
    const bound = errand.type === "child" ? undefined : END;
    this.#errands.push([
      processFlow(process),
      recordOf(envelopeBytes({ from, key, hops, bound, errand, headers, body })),
    ]);
  }

  /** Gives the id of the run. */
  trigger(flow: string, params: string, hops: number | undefined, now: number): string {
    const { run, change } = new Triggers(this.#hub.store, flow).add(now, params, hops);
    this.#triggers.push([flow, change]);
    return run;
  }

  record(onward: Onward): void {
    for (const { audience, records } of this.#topics.values()) audience.publish(records, onward);
    for (const [log, record] of this.#errands) onward.add(log, record, false);
    for (const [flow, change] of this.#triggers) {
      onward.changes.push(change);
      onward.counts.set(flow, onward.counts.get(flow) ?? 0);
    }
  }
}
