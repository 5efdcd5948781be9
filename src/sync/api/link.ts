import type { EndpointState } from "../../adapters/adapter.ts";
import { PageError } from "../../adapters/http/pages.ts";
import { fill } from "../../adapters/template.ts";
import type { HubContext } from "../../engine/context.ts";
import type { MemberPlan, SyncPlan } from "../../engine/sync-plan.ts";
import type { Fields } from "../../message/message.ts";
import type { Found, Id, Link, Visit } from "../link.ts";
import { Caller, valuesOf } from "./caller.ts";
import { Line } from "./line.ts";
import { Lister } from "./lister.ts";
import { Records, SAMPLE } from "./records.ts";
import { same } from "./shape.ts";
import { ApiVisit, type Api } from "./visit.ts";

export function openApiLink(hub: HubContext, sync: SyncPlan, member: MemberPlan): Link {
  return new ApiLink(new Line(hub, sync.name, member));
}

class ApiLink implements Link {
  readonly batchSize: number;
  readonly atomic = false;
  readonly wholeEveryMs?: number;
  readonly recent?: (state: EndpointState) => AsyncIterable<Fields[]>;
  readonly #api: Api;
  readonly #list: Lister;
  /** Whether the list leaves out fields that the sync needs. Unknown until it has shown a record. */
  #brief?: boolean;

  constructor(line: Line) {
    const { calls, concurrency, rate, wholeEveryMs, brief } = line.plan;
    const caller = new Caller(line);
    const list = (this.#list = new Lister(line, "list"));
    // A create may have been cut off just before this start.
    const doubtedAt = line.hub.clock.now();
    this.#api = { line, caller, records: new Records(line, caller, list), doubtedAt, unread: new Map() };
    this.#brief = calls.get ? brief : false;
    // A visit takes a few seconds at most, so that the member's own changes are not kept waiting.
    this.batchSize = Math.max(
      1,
      Math.min(8 * concurrency, rate ? Math.floor((2000 * rate.count) / rate.perMs) : Infinity),
    );
    if (!calls.list!.options.since) return;
    this.wholeEveryMs = wholeEveryMs;
    this.recent = (state) => this.#complete(list.recent(state));
  }

  idOf(record: Fields): Id {
    return this.#api.line.shape.idOf(record);
  }

  read(ids: Id[]): Promise<Found[]> {
    return this.#api.records.read(ids);
  }

  scan(state?: EndpointState): AsyncIterable<Fields[]> {
    return this.#complete(this.#list.all(state));
  }

  async visit(): Promise<Visit> {
    return new ApiVisit(this.#api);
  }

  /** The list comes last in any case, because a search may miss a value that the API has respelled. */
  async *search(body: Fields): AsyncGenerator<Fields[]> {
    const { line, doubtedAt } = this.#api;
    await line.until(doubtedAt + line.plan.lagMs);
    const searching = this.#searching(body);
    try {
      if (searching) yield* this.#complete(searching.all());
    } finally {
      await searching?.close();
    }
    yield* this.scan();
  }

  async close(): Promise<void> {
    this.#api.line.close();
    await Promise.all([this.#api.caller.close(), this.#list.close()]);
  }

  #searching(record: Fields): Lister | undefined {
    const { line } = this.#api;
    const options = line.plan.calls.search?.options;
    try {
      const values = options && valuesOf(line, "search", { record });
      if (!values || Object.values(values).some((value) => /^\.{0,2}$/.test(value))) return undefined;
      return new Lister(line, "search", {
        ...options,
        http: fill(options.http, (text) => encodeURIComponent(values[text])),
      });
    } catch {
      // The record has no value to search by.
      return undefined;
    }
  }

  async *#complete(pages: AsyncIterable<Fields[]>): AsyncGenerator<Fields[]> {
    for await (const page of pages) {
      const listed = page.filter((record) => this.#api.records.living(record));
      if (listed.length === 0) continue;
      this.#brief ??= await this.#isBrief(listed);
      yield this.#brief !== false ? (await this.#whole(listed)).filter((record) => record !== undefined) : listed;
    }
  }

  async #whole(listed: Fields[]): Promise<(Fields | undefined)[]> {
    return (await this.read(listed.map((record) => this.idOf(record)))).map((found) => {
      if (found.failure) throw new PageError(found.failure);
      return found.record;
    });
  }

  async #isBrief(listed: Fields[]): Promise<boolean | undefined> {
    const { hub, sync, member } = this.#api.line;
    const sample = listed.slice(0, SAMPLE);
    const whole = await this.#whole(sample);
    if (!whole.some(Boolean)) return undefined;
    const canonical = (record: Fields) => {
      try {
        return hub.processor.program.syncs[sync][member.name].in(record);
      } catch {
        return undefined;
      }
    };
    return sample.some((record, at) => {
      const lacking = Object.entries(whole[at] ?? {}).filter(([name]) => !Object.hasOwn(record, name));
      // One that is empty here may be filled in another record, so a change to it must show.
      const filled = lacking.map(([name, value]) => [name, value ?? "1"]);
      return !same(canonical(record), canonical({ ...Object.fromEntries(filled), ...record }));
    });
  }
}
