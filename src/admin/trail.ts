import type { Envelope } from "../engine/envelope.ts";
import { parseId } from "../engine/ids.ts";
import { Handed } from "../engine/segment.ts";
import { bufferOf } from "../message/bytes.ts";
import { HubError, quote } from "../message/errors.ts";
import { hasMember } from "../store/members.ts";
import { stepOf } from "../store/names.ts";
import { OPEN_STATES, type Parcel } from "../store/store.ts";
import type { Inspector } from "./inspector.ts";
import { viewAt, type View } from "./view.ts";

/** Where a message is recorded in one log. `parcels` are its own. */
export interface Stop {
  view: View;
  index: number;
  parcels: Parcel[];
}

/** Follows messages from log to log. It remembers what it has read, so make one for each question. */
export class Trail {
  readonly #inspector: Inspector;

  constructor(inspector: Inspector) {
    this.#inspector = inspector;
  }

  /** Each leg of its flow that a message has been in, and that retention has left; the last is where it stands. */
  async stops(id: string): Promise<Stop[]> {
    const first = (await this.origin(id)) ?? (await this.#search(id));
    if (!first) {
      throw new HubError("message.unknown", `there is no message ${quote(id)}`, {
        remedy: "Find ids with crossdock messages list. Finished messages stay only as long as retention says.",
      });
    }
    const stops = [first];
    for (;;) {
      const tokens = stops.at(-1)!.parcels.flatMap(({ state, detail }) => (state === "passed" && detail?.next) || []);
      const [next] = await this.#among(tokens, id, (envelope) => envelope.id === id, 1);
      if (!next) return stops;
      stops.push(next.stop);
    }
  }

  /** Where a message was first recorded, if that is still stored. */
  async origin(id: string): Promise<Stop | undefined> {
    const parsed = parseId(id);
    const segment = parsed && (await this.#inspector.store.locate(parsed.token));
    return segment && parsed.place < segment.count
      ? this.#stopAt(segment.log, segment.first + parsed.place)
      : undefined;
  }

  /** The ids of the messages that were made of one: its items, its group, or its copies in other flows. */
  async children(id: string, { parcels }: Stop, limit: number): Promise<string[]> {
    const tokens = parcels.flatMap(({ state, detail }) => (state !== "passed" && detail?.next) || []);
    const found = await this.#among(tokens, id, ({ from }) => [from].flat().includes(id), limit);
    return found.map((child) => child.id);
  }

  /** The messages of these segments whose envelopes mention an id, and pass a test. */
  async #among(tokens: string[], id: string, test: (envelope: Envelope) => boolean, limit: number) {
    const { store } = this.#inspector;
    const found: { id: string; stop: Stop }[] = [];
    for (const token of new Set(tokens)) {
      const head = await store.locate(token);
      for (const run of head ? await this.#inspector.runsAt(head.log, head.first) : []) {
        for (let offset = 0; offset < run.part.count && found.length < limit; offset++) {
          if (offset === 0 && !bufferOf(run.data).includes(`"${id}"`)) break;
          const message = run.open().message(offset);
          const stop =
            message instanceof Handed &&
            test(message.envelope) &&
            (await this.#stopAt(head!.log, run.position + offset));
          if (stop) found.push({ id: message.id, stop });
        }
      }
    }
    return found;
  }

  /** A message that is suspended for long outlasts the record of its earlier legs. */
  async #search(id: string): Promise<Stop | undefined> {
    const { store } = this.#inspector;
    const later = (await store.logs()).filter(({ log }) => stepOf(log) !== "");
    if (later.length === 0 || !parseId(id)) return undefined;
    const among = async (tokens: string[]) =>
      (await this.#among(tokens, id, (envelope) => envelope.id === id, 1))[0]?.stop;
    for (const open of [[...OPEN_STATES], undefined]) {
      for (const { flow, first } of await store.batches({ after: 0, limit: Number.MAX_SAFE_INTEGER, open })) {
        const segments = stepOf(flow) === "" ? [] : ((await store.batch(flow, first))?.segments ?? []);
        const stop = await among(segments.map(({ token }) => token));
        if (stop) return stop;
      }
    }
    for (const { log, cursor } of later) {
      const stop = await among((await store.heads(log, cursor, Number.MAX_SAFE_INTEGER)).map(({ token }) => token));
      if (stop) return stop;
    }
    return undefined;
  }

  async #stopAt(log: string, position: number): Promise<Stop | undefined> {
    const view = await viewAt(this.#inspector, log, position);
    if (!view) return undefined;
    const index = position - view.batch.first;
    const parcels = view.parcels.filter((parcel) => hasMember(parcel, index));
    return parcels.length > 0 ? { view, index, parcels } : undefined;
  }
}
