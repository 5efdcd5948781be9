import { CHUNK_BYTES, CHUNK_RECORDS } from "../formats/format.ts";
import { groupBy } from "../message/group.ts";
import { membersOf } from "../store/members.ts";
import { requestLog } from "../store/names.ts";
import { APPENDED, FLOW_STAGE, LEASES, type Batch, type Change } from "../store/store.ts";
import { batchOf } from "./batch.ts";
import { ScopedState, type HubContext } from "./context.ts";
import { joinParts, type PartWithData } from "./copy.ts";
import { messageId, newToken } from "./ids.ts";
import { Onward } from "./junctions/onward.ts";
import { keyListOf, type Key } from "./keys.ts";
import { addParcel, type Standing } from "./parcels.ts";

/** The stage at which a request that was answered counts as delivered. */
export const REPLY_STAGE = "the caller";

const GATHER_MS = 25;
const RETRY_MS = 1000;

/** Requests that came at about the same time. They are one segment and one batch. */
interface Group {
  token: string;
  at: number;
  parts: PartWithData[];
  keys: Key[];
  bytes: number;
  /** How many are not calls from other flows. */
  received: number;
  /** How many have no ending in the store. */
  open: number;
  /** Only the store knows it, since other nodes append to the same log. */
  first?: number;
}

/** By the token of a group that has requests with no ending. This is a stored format. */
interface Unended {
  /** That of the node which answers them. */
  epoch?: number;
}

interface Keeper extends Pick<HubContext, "store" | "clock" | "cluster"> {
  /** Requests have gone on to this log. */
  stored(log: string): void;
}

export interface Ticket {
  group: Group;
  index: number;
  /** It is a step of another flow's message, so reports do not count its ending. */
  call: boolean;
}

interface Ending {
  ticket: Ticket;
  standing: Standing | ((onward: Onward) => Standing);
  waiter?: { resolve(): void; reject(error: unknown): void };
}

export function failedRequest(code: string, error: string, more?: { remedy?: string; answer?: string }): Standing {
  return { state: "terminated", code, detail: { error, ...more } };
}

const CUT_OFF = failedRequest(
  "reply.cut_off",
  "the hub stopped before it had answered, or before it had recorded its answer",
);
const NOT_STORED = failedRequest("store.failed", "the request could not be stored, and was answered with an error");

/**
 * Records the requests that a flow answers at once, and how each ended. No stage reads this log, so a request is never
 * carried out later. An answer waits for it only where something must follow.
 */
export class RequestLog {
  /** Why the last commit failed, if it did. */
  trouble?: unknown;
  readonly #hub: Keeper;
  readonly #log: string;
  /** The batches that have requests with no ending. */
  readonly #unended: ScopedState;
  #groups: Group[] = [];
  #filling?: Group;
  #endings: Ending[] = [];
  #cancel?: () => void;
  #committing?: Promise<void>;
  #closed = false;

  constructor(hub: Keeper, flow: string) {
    this.#hub = hub;
    this.#log = requestLog(flow);
    this.#unended = new ScopedState(hub.store, "requests");
  }

  /** Ends the requests that were under way when a hub died. */
  static async recover({ store, clock, cluster }: Omit<Keeper, "stored">): Promise<Change[]> {
    const unended = new ScopedState(store, "requests");
    const changes: Change[] = [];
    for (const [key, { epoch }] of await unended.list<Unended>("")) {
      // One that has left since the list was read has ended its own.
      if (cluster && ((await store.state(LEASES, [`${epoch}`]))[0] || !(await unended.get([key]))[0])) continue;
      const { log: flow, first, count } = (await store.locate(key))!;
      const ended = new Set((await store.parcels(flow, first)).flatMap(membersOf));
      const indexes = Array.from({ length: count }, (_, index) => index).filter((index) => !ended.has(index));
      changes.push(unended.change([key, undefined]));
      if (indexes.length > 0)
        changes.push(addParcel({ flow, stage: FLOW_STAGE, batch: first }, indexes, clock.now(), CUT_OFF));
    }
    return changes;
  }

  /** The batches in which a request has no ending yet. */
  static async unended(store: HubContext["store"]): Promise<Pick<Batch, "flow" | "first">[]> {
    const entries = await new ScopedState(store, "requests").list("");
    const heads = await Promise.all(entries.map(([token]) => store.locate(token)));
    return heads.map((head) => ({ flow: head!.log, first: head!.first }));
  }

  /** The id of the request that is opened next, if that is done at once. */
  nextId(): string {
    // It was begun for a request that was then refused, perhaps long ago.
    if (this.#filling?.keys.length === 0) this.#filling = undefined;
    const { token, keys } = this.#group();
    return messageId(token, keys.length);
  }

  open(request: PartWithData, key: string | undefined, call: boolean): Ticket {
    const group = this.#group();
    group.parts.push(request);
    group.bytes += request.data.length;
    group.open++;
    if (!call) group.received++;
    if (group.keys.push(key ?? null) === 1) this.#groups.push(group);
    this.#commitIn(GATHER_MS);
    return { group, index: group.keys.length - 1, call };
  }

  end(ticket: Ticket, standing: Standing): void {
    this.#endings.push({ ticket, standing });
    this.#commitIn(GATHER_MS);
  }

  /** Resolves once the ending is on disk, with all that `standing` adds. If it rejects, none of that ever will be. */
  endSurely(ticket: Ticket, standing: (onward: Onward) => Standing): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#endings.push({ ticket, standing, waiter: { resolve, reject } });
      this.#hub.clock.soon(() => this.#start());
    });
  }

  /** For a node that was evicted. Another ends its requests. */
  async abandon(): Promise<void> {
    await this.close();
    this.#groups = [];
    this.#endings = [];
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#committing;
    this.#start();
    await this.#committing;
  }

  #group(): Group {
    const group = this.#filling;
    if (group && group.keys.length < CHUNK_RECORDS && group.bytes < CHUNK_BYTES) return group;
    const at = this.#hub.clock.now();
    return (this.#filling = { token: newToken(at), at, parts: [], keys: [], bytes: 0, received: 0, open: 0 });
  }

  #commitIn(ms: number): void {
    if (!this.#closed) this.#cancel ??= this.#hub.clock.after(ms, () => this.#start());
  }

  #start(): void {
    this.#cancel?.();
    this.#cancel = undefined;
    if (this.#committing || this.#groups.length + this.#endings.length === 0) return;
    this.#committing = this.#commit().then(() => {
      this.#committing = undefined;
      if (this.#endings.some(({ waiter }) => waiter)) this.#start();
      else if (this.#groups.length + this.#endings.length > 0) this.#commitIn(this.trouble ? RETRY_MS : GATHER_MS);
    });
  }

  async #commit(): Promise<void> {
    const { store, clock } = this.#hub;
    const groups = this.#groups.splice(0);
    const endings = this.#endings.splice(0);
    const ended = groupBy(endings, ({ ticket }) => ticket.group);
    this.#filling = undefined;
    try {
      for (const group of ended.keys())
        if (!groups.includes(group)) group.first ??= (await store.locate(group.token))!.first;
      const onward = new Onward(() => clock.now());
      const changes = [...new Set([...groups, ...ended.keys()])].flatMap((group) => [
        ...(group.first === undefined ? this.#store(group) : []),
        ...this.#record(group, ended.get(group) ?? [], onward),
      ]);
      await store.commit([...changes, ...onward.finish()]);
      this.trouble = undefined;
      for (const group of groups) group.parts = [];
      for (const [group, those] of ended) group.open -= those.length;
      for (const { waiter } of endings) waiter?.resolve();
      for (const log of onward.counts.keys()) this.#hub.stored(log);
    } catch (error) {
      this.trouble = error;
      this.#groups.unshift(...groups);
      for (const { ticket, standing, waiter } of endings) {
        this.#endings.push({ ticket, standing: waiter ? NOT_STORED : standing });
        waiter?.reject(error);
      }
    }
  }

  #store(group: Group): Change[] {
    const { token, at, keys, parts, received } = group;
    const segment = { token, ...joinParts(parts) };
    const list = keyListOf(keys);
    const batch = batchOf(this.#log, [{ token, at, first: APPENDED, count: keys.length }], list.keys, at);
    return [
      { op: "append", log: this.#log, at, segment, received },
      { op: "addBatch", batch, hashes: list.hashes },
    ];
  }

  #record({ token, first = APPENDED, open }: Group, endings: Ending[], onward: Onward): Change[] {
    const byStanding = groupBy(endings, ({ standing }) =>
      typeof standing === "function" ? standing(onward) : standing,
    );
    const parcels = [...byStanding].flatMap(([standing, all]) => {
      const stage = standing.state === "delivered" || standing.state === "passed" ? REPLY_STAGE : FLOW_STAGE;
      return Array.from(
        groupBy(all, ({ ticket }) => ticket.call),
        ([untallied, those]) => {
          const indexes = those.map(({ ticket }) => ticket.index).sort((a, b) => a - b);
          return {
            ...addParcel({ flow: this.#log, stage, batch: first }, indexes, onward.now(), standing),
            untallied,
          };
        },
      );
    });
    const unended: Unended = { epoch: this.#hub.cluster?.epoch };
    return [...parcels, this.#unended.change([token, open > endings.length ? unended : undefined])];
  }
}
