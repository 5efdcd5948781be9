import type { Failure } from "../../adapters/adapter.ts";
import { PageError } from "../../adapters/http/pages.ts";
import { problemOf } from "../../message/errors.ts";
import type { Fields } from "../../message/message.ts";
import type { Id } from "../link.ts";
import type { Caller } from "./caller.ts";
import type { Line } from "./line.ts";
import type { Lister } from "./lister.ts";

/** A record as `get` gave it, and when. */
export type Got = { record: Fields | undefined; etag?: string; at: number; failure?: undefined } | { failure: Failure };

/** How many of the list's records are fetched, to learn about `get`. */
export const SAMPLE = 3;

export const keyOf = (id: Id) => JSON.stringify(id);

export function isMissing({ code }: Failure): boolean {
  return code === "http.404" || code === "http.410";
}

/** Does each in turn, but none after the API has proved to be down. */
export function untilDown<T, R extends { failure?: Failure }>(line: Line, items: T[], work: (item: T) => Promise<R>) {
  let down: Failure | undefined;
  return line.each(items, async (item): Promise<R | { failure: Failure }> => {
    if (down) return { failure: down };
    const result = await work(item);
    const { failure } = result;
    if (failure?.outcome === "down" || failure?.code === "http.timeout") down ??= { ...failure, outcome: "down" };
    return result;
  });
}

/** Reads single records. */
export class Records {
  readonly #line: Line;
  readonly #caller: Caller;
  readonly #list: Lister;
  /** Whether `get` has ever found a record. */
  #proven = false;
  #probing?: Promise<Failure | undefined>;

  constructor(line: Line, caller: Caller, list: Lister) {
    this.#line = line;
    this.#caller = caller;
    this.#list = list;
  }

  async read(ids: Id[]): Promise<Got[]> {
    if (!this.#line.plan.calls.get) return this.#fromList(ids);
    const all = await untilDown(this.#line, ids, (id) => this.#ask(id));
    const missing = ids.filter((_, at) => isNone(all[at]));
    if (missing.length === 0) return all;
    // A proxy says 404 to everything while the service behind it is away. So the list must answer, and they stay gone.
    const failure = await (this.#probing ??= this.#probe().finally(() => (this.#probing = undefined)));
    const again = failure ? [] : await untilDown(this.#line, missing, (id) => this.#ask(id));
    let next = 0;
    return all.map((got) => (isNone(got) ? (failure ? { failure } : again[next++]) : got));
  }

  async get(id: Id): Promise<Got> {
    return (await this.read([id]))[0];
  }

  /** Undefined if the member's `deleted` says that it is. */
  living(record: Fields): Fields | undefined {
    return this.#line.program.deleted?.(record) ? undefined : record;
  }

  async #ask(id: Id): Promise<Got> {
    const { shape, hub } = this.#line;
    const record = shape.withId({}, id);
    const answer = await this.#caller.call("get", { id, record, body: record });
    const { failure } = answer;
    const at = hub.clock.now();
    if (failure && isMissing(failure)) return { record: undefined, at };
    // Nothing comes of a read, whatever became of it.
    if (failure) return { failure: failure.outcome === "unknown" ? { ...failure, outcome: "failed" } : failure };
    const { body, headers } = answer;
    try {
      if (body === null || (Array.isArray(body) && body.length === 0)) return { record: undefined, at };
      const found = shape.recordIn(body) ?? (body as Fields);
      if (keyOf(shape.idOf(found)).toLowerCase() !== keyOf(id).toLowerCase()) return { failure: ANOTHER };
      this.#proven = true;
      return { record: this.living(found), etag: headers?.etag as string | undefined, at };
    } catch (error) {
      return { failure: { outcome: "failed", ...problemOf(error, "http.bad_answer") } };
    }
  }

  async #probe(): Promise<Failure | undefined> {
    try {
      if (!this.#proven) return await this.#prove();
      await this.#list.probe();
      return undefined;
    } catch (error) {
      const retryAfterMs = error instanceof PageError ? error.retryAfterMs : undefined;
      return { outcome: "down", ...problemOf(error, "source.failed"), retryAfterMs };
    }
  }

  /** A `get` with a mistake in its path would make every record look deleted. */
  async #prove(): Promise<Failure | undefined> {
    for await (const listed of this.#list.all()) {
      if (listed.length === 0) continue;
      for (const record of listed.slice(0, SAMPLE)) {
        const { failure } = await this.#ask(this.#line.shape.idOf(record));
        if (failure || this.#proven) return failure;
      }
      return NEVER_FOUND;
    }
    return undefined;
  }

  /** Pages may shift over a record, so one that is missing is looked for twice. */
  async #fromList(ids: Id[]): Promise<Got[]> {
    const { shape, hub } = this.#line;
    const wanted = new Set(ids.map(keyOf));
    const found = new Map<string, Fields | undefined>();
    for (let round = 0; round < 2 && wanted.size > 0; round++) {
      for await (const records of this.#list.all()) {
        for (const record of records) {
          const key = keyOf(shape.idOf(record));
          if (wanted.delete(key)) found.set(key, this.living(record));
        }
        if (wanted.size === 0) break;
      }
    }
    return ids.map((id) => ({ record: found.get(keyOf(id)), at: hub.clock.now() }));
  }
}

const isNone = (got: Got) => !got.failure && got.record === undefined;

const NEVER_FOUND: Failure = {
  outcome: "down",
  code: "sync.not_found",
  error: "get does not find the records that list gives",
  remedy: "Check the path of get, and that the member's id is the field that it asks by.",
};

const ANOTHER: Failure = {
  outcome: "refused",
  code: "sync.other_record",
  error: "get answered with a record that has another id",
  remedy: "Check that the member's id is the field that get asks by.",
};
