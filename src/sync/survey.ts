import type { Source, SourceContext } from "../adapters/adapter.ts";
import { readState } from "../adapters/sql/changes/state.ts";
import type { Fields } from "../message/message.ts";
import { Backlog, nap } from "./backlog.ts";
import { isSeen } from "./hearing.ts";
import { appendHints, hintOf, type Hint } from "./hints.ts";
import { batchFor } from "./ledger/ledger.ts";
import type { Link } from "./link.ts";
import { isEcho } from "./merge/observe.ts";
import { printOf } from "./passages.ts";
import { hasId, holds } from "./record.ts";
import type { Station } from "./station.ts";
import { subjectOf } from "./troubles.ts";

const WHOLE = "whole";

/** One read of a member's records. It compares them with the ledger, and stores only those that differ. */
class Survey {
  readonly #station: Station;
  readonly #flow: string;
  readonly #check: () => void;
  /** A bit for each hub key. */
  #seen = new Uint8Array();
  /** Those that are listed, of the records that have failed. */
  readonly #failing = new Set<string>();

  constructor(station: Station, { flow, signal }: SourceContext, cancelled: AbortSignal | undefined) {
    this.#station = station;
    this.#flow = flow;
    this.#check = () => [signal, cancelled].forEach((one) => one?.throwIfAborted());
  }

  async whole(link: Link, pages: AsyncIterable<Fields[]>): Promise<void> {
    const { member, keeper, hub } = this.#station;
    const { lastKey, failed } = await this.some(link, pages);
    // One that could never be taken in is in no page of the ledger.
    for await (const ids of failed ? this.#station.troubles.ids() : []) {
      const gone = ids.filter((id) => !this.#failing.has(subjectOf(id)));
      await appendHints(
        hub,
        this.#flow,
        gone.map((id) => hintOf(member, "retrieve", id)),
      );
    }
    for await (const records of lastKey > 0 ? keeper.ledger.walk() : []) {
      this.#check();
      const absent = records.flatMap(({ key, holdings: { [member.name]: holding } }) => {
        const listed = key > lastKey || this.#seen[key >> 3] & (1 << (key & 7));
        return listed || !holds(holding) || holding.state === "missing" ? [] : hintOf(member, "delete", holding.id);
      });
      // Each is read again before it counts, so a list that lags or is cut off deletes nothing.
      await appendHints(hub, this.#flow, absent);
      if (records.at(-1)!.key >= lastKey) break;
    }
  }

  async some(link: Link, pages: AsyncIterable<Fields[]>): Promise<{ lastKey: number; failed: boolean }> {
    const { hub, keeper, member, from } = this.#station;
    // What has yet to be taken in would be stored a second time.
    for (const backlog = await Backlog.of(hub, from); (await backlog.state()) === "moving"; await nap(hub))
      this.#check();
    const head = await keeper.head();
    // Only of a record that it had before it was listed can it be said that it is absent.
    const lastKey = head.members[member.name].records > 0 ? head.lastKey : 0;
    this.#seen = new Uint8Array((lastKey >> 3) + 1);
    const size = batchFor(head);
    const failed = (await this.#station.troubles.notes(() => [])) !== undefined;
    for await (const page of pages) {
      for (let at = 0; at < page.length; at += size) await this.#compare(link, page.slice(at, at + size));
      this.#check();
    }
    return { lastKey, failed };
  }

  async #compare(link: Link, page: Fields[]): Promise<void> {
    const station = this.#station;
    const { member, keeper, hub, troubles } = station;
    const ids = page.map((record) => attempt(() => link.idOf(record)));
    const records = await keeper.ledger.records(
      await keeper.ledger.keysOf(
        member.name,
        ids.map((id) => id ?? []),
      ),
    );
    const known = page.flatMap((_, at) =>
      records[at] && hasId(records[at].holdings[member.name], ids[at]!) ? at : [],
    );
    const readings = await station.refs.inward(known.map((at) => page[at]));
    const echoes = new Set<number>();
    known.forEach((at, place) => {
      const [{ key, holdings }, reading] = [records[at]!, readings[place]];
      this.#seen[key >> 3] |= 1 << (key & 7);
      if (isSeen(reading) && isEcho(holdings[member.name], member, reading)) echoes.add(at);
    });
    const notes = await troubles.notes(() => ids.map((id, at) => (id ? subjectOf(id) : printOf(station, page[at]))));
    notes?.forEach((note) => note?.id && this.#failing.add(subjectOf(note.id)));
    const hints = page.flatMap((body, at): Hint | [] => {
      // One that has failed has its message already, which is to hear of any change, also of one back.
      const repeats = notes?.[at] ? notes[at].print === printOf(station, body) : echoes.has(at);
      return repeats ? [] : { verb: records[at] ? "update" : "create", id: ids[at], body };
    });
    await appendHints(hub, this.#flow, hints);
  }
}

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Notes that a read has ended which, with those before it, has told of all the member's records. */
async function finish(station: Station, snapshot?: string): Promise<void> {
  const { head } = await station.hub.store.log(station.flow("from"));
  await station.transact((transaction) => {
    const totals = transaction.head.members[station.member.name];
    if (!totals.ready) totals.readAt ??= head;
    Object.assign(totals, { snapshot, survey: undefined });
  });
}

async function whileReading<T>(station: Station, work: () => Promise<T>): Promise<T> {
  station.reading = true;
  return work().finally(() => (station.reading = false));
}

/** In place of a source that would give all of a member's records each time. */
export function surveyor(station: Station, context: SourceContext): Source {
  const { state, clock, flow } = context;
  const main = flow === station.flow("from");
  const read = async (cancelled?: AbortSignal) => {
    const link = await station.link();
    const { ready, readAt, survey } = (await station.keeper.head()).members[station.member.name];
    // Its capture's snapshot is doing the same.
    if (!main && !ready) return;
    const [[last = 0], now] = [await state.get<number>([WHOLE]), clock.now()];
    const walk = new Survey(station, context, cancelled);
    const lately = (ready ?? readAt !== undefined) && !survey && last <= now && now < last + link.wholeEveryMs!;
    if (link.recent && lately) {
      await walk.some(link, link.recent(state));
      return;
    }
    await walk.whole(link, link.scan(state));
    if (link.recent) await state.set([[WHOLE, now]]);
    if (main) await finish(station);
  };
  return { poll: (occasion) => whileReading(station, () => read(occasion?.signal)).then(() => ({})) };
}

/** A member's capture. A new snapshot does not tell what was deleted before it, so a survey follows it. */
export function captured(station: Station, context: SourceContext, source: Source): Source {
  let polled = false;
  const poll: Source["poll"] = async (occasion) => {
    const link = await station.link();
    const result = await source.poll!(occasion);
    const { ready, readAt, survey, snapshot } = (await station.keeper.head()).members[station.member.name];
    const current = (await readState(context.state)).mark?.restart ?? "";
    if (survey || (snapshot ?? current) !== current)
      await new Survey(station, context, occasion?.signal).whole(link, link.scan());
    if (survey || snapshot !== current || !(ready ?? readAt !== undefined)) await finish(station, current);
    return result;
  };
  return {
    get pollMs() {
      return source.pollMs;
    },
    poll(occasion) {
      const whole = occasion !== undefined || !polled;
      polled = true;
      return whole ? whileReading(station, () => poll(occasion)) : poll(occasion);
    },
    close: async () => source.close?.(),
  };
}
