import type { Failure } from "../../adapters/adapter.ts";
import { exactText } from "../../formats/json/write.ts";
import { problemOf } from "../../message/errors.ts";
import { shortHash } from "../../message/hash.ts";
import { setField, type Fields } from "../../message/message.ts";
import type { Found, Id, Visit, Write, Written } from "../link.ts";
import type { Caller } from "./caller.ts";
import { FRESH_MS, type Line } from "./line.ts";
import { isMissing, keyOf, untilDown, type Got, type Records } from "./records.ts";
import { overlay, same } from "./shape.ts";

type Held = Extract<Got, { at: number }> & { record: Fields };
type Change = Exclude<Write, { verb: "create" }>;

/** What a link's visits share. */
export interface Api {
  line: Line;
  caller: Caller;
  records: Records;
  /** When the last create of unknown outcome ended. */
  doubtedAt: number;
  /** By token: the records that were created, but could not be read back. */
  unread: Map<string, Id>;
  /** It gives weak ETags, and turns them down in `If-Match`. */
  refusesWeak?: boolean;
}

const STALE: Written = { stale: true };
const NO_ID: Failure = {
  outcome: "unknown",
  code: "sync.no_id",
  error: "create answered with neither the record's id nor a Location",
};

/** A server that fails may have stored the record first. */
function mayHaveActed({ outcome, code }: Failure): boolean {
  return outcome === "unknown" || (outcome === "failed" && code !== "http.403");
}

/** Whether an answer is the record, and not a mere receipt for it. */
function covers(answer: Fields | undefined, expected: Fields): answer is Fields {
  const has = (name: string) => (expected[name] ?? null) === null || Object.hasOwn(answer!, name);
  return answer !== undefined && Object.keys(answer).length > 1 && Object.keys(expected).every(has);
}

/** Each write takes effect at once, by one request. */
export class ApiVisit implements Visit {
  readonly #api: Api;
  readonly #read = new Map<string, Got>();

  constructor(api: Api) {
    this.#api = api;
  }

  async read(ids: Id[]): Promise<Found[]> {
    const all = await this.#api.records.read(ids);
    for (const [at, got] of all.entries()) this.#read.set(keyOf(ids[at]), got);
    return all;
  }

  write(writes: Write[]): Promise<Written[]> {
    return untilDown(this.#api.line, writes, (write) =>
      (write.verb === "create" ? this.#create(write.body, write.token) : this.#change(write)).catch(
        (error: unknown): Written => ({ failure: { outcome: "unknown", ...problemOf(error, "call.failed") } }),
      ),
    );
  }

  async commit(): Promise<void> {}

  async leave(): Promise<void> {}

  async #create(body: Fields, token: string): Promise<Written> {
    const api = this.#api;
    const { line, caller, records, unread } = api;
    const { shape, hub, plan } = line;
    const doubt = (failure: Failure): Written => {
      api.doubtedAt = hub.clock.now();
      return { failure: { ...failure, outcome: "unknown" } };
    };
    let id = unread.get(token);
    if (!id) {
      const answer = await caller.call("create", {
        record: body,
        body: { ...body, ...plan.calls.create?.constants },
        token,
      });
      const { failure } = answer;
      if (failure) return mayHaveActed(failure) ? doubt(failure) : answer;
      const record = shape.recordIn(answer.body);
      if (covers(record, body)) return { record };
      const bare = typeof answer.body === "object" ? undefined : { [line.member.id[0]]: answer.body };
      const named = [record, bare, body].find((one) => shape.hasId(one));
      id = (record ? undefined : caller.idAt(answer.headers?.location)) ?? (named && shape.idOf(named));
      if (!id) return doubt(NO_ID);
    }
    let got = await records.get(id);
    if (!got.failure && !got.record) {
      await line.until(hub.clock.now() + plan.lagMs);
      got = await records.get(id);
    }
    if (got.failure) {
      unread.set(token, id);
      return doubt(got.failure);
    }
    unread.delete(token);
    // It has been deleted since, which the next list shows.
    return { record: got.record ?? shape.withId(body, id) };
  }

  async #change(write: Change): Promise<Written> {
    const api = this.#api;
    const { line, records } = api;
    let held = this.#read.get(keyOf(write.id))!;
    if (held.failure || !held.record) return held;
    const changedSince = (got: Got) => !got.failure && !same(got.record, (held as Held).record);
    if (line.hub.clock.now() - held.at > FRESH_MS) {
      const got = await records.get(write.id);
      if (got.failure || changedSince(got)) return got.failure ? got : STALE;
      held = got;
    }
    for (let first = true; ; first = false) {
      const written = await this.#send(write, held as Held);
      const { failure } = written;
      if (!failure || !(isMissing(failure) || /^http\.(409|412)$/.test(failure.code))) return written;
      const got = await records.get(write.id);
      if (got.failure || !got.record) return got;
      if (changedSince(got)) return STALE;
      if (!first || failure.code !== "http.412") return written;
      if (got.etag === (held as Held).etag) api.refusesWeak = true;
      held = got;
    }
  }

  async #send(write: Change, { record: held, etag }: Held): Promise<Written> {
    const { line, caller, records, refusesWeak } = this.#api;
    const { id } = write;
    const headers: Record<string, string> = etag && !(refusesWeak && etag.startsWith("W/")) ? { "if-match": etag } : {};
    const changes: Fields = {};
    for (const name of write.verb === "update" ? write.changed : []) {
      const value = (fields: Fields) => (Object.hasOwn(fields, name) ? fields[name] : undefined);
      setField(changes, name, overlay(value(held), value((write as { body: Fields }).body)));
    }
    const record = { ...held, ...changes };
    const plan = line.plan.calls[write.verb];
    const ids = Object.fromEntries(plan?.ids.length ? [] : line.member.id.map((name) => [name, held[name]]));
    const body = plan?.whole ? { ...record, ...plan.constants } : { ...ids, ...changes, ...plan?.constants };
    // An API that remembers keys refuses one that comes again with another request.
    const token = `${write.token}-${shortHash(exactText([body, headers]), 8)}`;
    const answer = await caller.call(write.verb, { id, record, body, token, headers });
    if (answer.failure)
      return mayHaveActed(answer.failure) ? { failure: { ...answer.failure, outcome: "unknown" } } : answer;
    if (write.verb === "delete") return { record: undefined };
    const answered = line.shape.recordIn(answer.body);
    if (covers(answered, record)) return { record: records.living(answered) };
    const got = await records.get(id);
    return got.failure ? { failure: { ...got.failure, outcome: "unknown" } } : got;
  }
}
