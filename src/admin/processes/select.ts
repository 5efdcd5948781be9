import { processFlow } from "../../engine/process-plan.ts";
import { HubError, quote } from "../../message/errors.ts";
import { findInstances, readInstance } from "../../process/read.ts";
import type { Instance } from "../../process/records.ts";
import type { InstanceKind, InstanceState } from "../../store/instances.ts";
import type { Store } from "../../store/store.ts";
import type { Sight } from "../masking/sight.ts";
import type { Office } from "../office.ts";
import { originsOf, type OriginOf } from "./versions.ts";

export interface Filter {
  ids?: string[];
  process?: string;
  states?: readonly InstanceState[];
  key?: string;
  code?: string;
  release?: number;
  /** Only those that were started before then. */
  until?: number;
}

export interface Course {
  newest?: boolean;
  /** The place of the instance after which it goes on. */
  after?: number;
}

export const AT_ONCE = 1000;

export async function needInstance(store: Store, id: string): Promise<Instance> {
  const instance = await readInstance(store, id);
  if (instance) return instance;
  throw new HubError("instance.unknown", `there is no instance ${quote(id)}`, {
    remedy: "Find ids with crossdock processes list. Finished instances stay only as long as retention says.",
  });
}

/** Throws if neither the store nor the project has this process, so that a misspelt one does not look empty. */
export async function needProcess(office: Office, process: string | undefined): Promise<void> {
  if (process === undefined) return;
  const stored = (await office.store.instanceCounts()).map((kind) => kind.process);
  if (stored.includes(process)) return;
  const planned = (await office.release().catch(() => undefined))?.processes.map(({ name }) => name);
  if (!planned || planned.includes(process)) return;
  const names = [...new Set([...planned, ...stored])];
  throw new HubError("process.unknown", `there is no process ${process}`, {
    remedy: names.length > 0 ? `The processes are: ${names.join(", ")}.` : "The project has no processes.",
  });
}

/** The instances that a filter finds, as far as a login may look for them. */
export class Selection {
  readonly originOf: OriginOf;
  /** How many the store has of each kind that the filter may find. */
  readonly kinds: (InstanceKind & { count: number })[];
  readonly #store: Store;
  readonly #filter: Filter;
  readonly #sight: Sight;

  static async open(store: Store, filter: Filter, sight: Sight): Promise<Selection> {
    return new Selection(store, filter, sight, await originsOf(store), await store.instanceCounts());
  }

  private constructor(store: Store, filter: Filter, sight: Sight, originOf: OriginOf, kinds: Selection["kinds"]) {
    this.#store = store;
    this.#filter = filter;
    this.#sight = sight;
    this.originOf = originOf;
    this.kinds = kinds.filter((kind) => kind.count > 0 && this.#mayFind(kind));
  }

  /** Looks at up to `limit` more. Without `after`, there are no more. */
  async some({ newest, after }: Course, limit: number): Promise<{ found: Instance[]; after?: number }> {
    const { ids, process, key, code } = this.#filter;
    if (ids) {
      const named = await Promise.all([...new Set(ids)].map((id) => needInstance(this.#store, id)));
      return { found: named.filter((instance) => this.finds(instance)) };
    }
    const states = [...new Set(this.kinds.map(({ state }) => state))];
    const seen = await findInstances(this.#store, { process, states, key, code, oldestFirst: !newest, after, limit });
    return { found: seen.filter((instance) => this.finds(instance)), after: seen[limit - 1]?.place };
  }

  /** Oldest first. */
  async *all(): AsyncGenerator<Instance[]> {
    let after: number | undefined;
    do {
      const some = await this.some({ after }, AT_ONCE);
      after = some.after;
      if (some.found.length > 0) yield some.found;
    } while (after !== undefined);
  }

  /** How many there are. It takes a look only at those that were started since `until`. */
  async count(): Promise<number> {
    const { until = Infinity, ...rest } = this.#filter;
    const timeless = await Selection.open(this.#store, rest, this.#sight);
    let count = timeless.kinds.reduce((sum, kind) => sum + kind.count, 0);
    for (let after: number | undefined; ;) {
      const some = await timeless.some({ newest: true, after }, AT_ONCE);
      const later = some.found.filter(({ startedAt }) => startedAt >= until);
      count -= later.length;
      after = some.after;
      if (after === undefined || later.length < some.found.length) return count;
    }
  }

  finds(instance: Instance): boolean {
    const { key, until = Infinity } = this.#filter;
    return this.#mayFind(instance) && (key === undefined || key === instance.key) && instance.startedAt < until;
  }

  #mayFind(kind: InstanceKind): boolean {
    const { process = kind.process, states, key, code = kind.code, release } = this.#filter;
    return (
      process === kind.process &&
      code === kind.code &&
      (states?.includes(kind.state) ?? true) &&
      (release === undefined || release === this.originOf(kind).release) &&
      (key === undefined || !this.#sight.hidesKey(processFlow(kind.process)))
    );
  }
}
