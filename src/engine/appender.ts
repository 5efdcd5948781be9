import { CHUNK_BYTES, CHUNK_RECORDS } from "../formats/format.ts";
import { HubError, messageOf } from "../message/errors.ts";
import { isConflict } from "../store/conflicts.ts";
import type { Change } from "../store/store.ts";
import type { HubContext } from "./context.ts";
import { joinParts, type PartWithData } from "./copy.ts";
import type { Admitted, Offer } from "./head-start.ts";
import { messageId, newToken } from "./ids.ts";

const EARLY_MIN = 16;
const LATE_MS = 500;

export interface Inline extends PartWithData {
  admitted?: Admitted;
}

export interface Append {
  /** The one part of each small input. They share a segment with their neighbours. */
  inlines: Inline[];
  /**
   * What else must be committed with it. `id` is that of the first inline message.
   * They come after all earlier segments, and before the one that has that message.
   */
  changes: (id: string | null) => Change[];
  prompt?: boolean;
}

interface Waiting extends Append {
  resolve(id: string | null): void;
  reject(error: unknown): void;
}

/** Adds to one log, in the order asked. Whatever arrives during a commit goes into the next. */
export class Appender {
  readonly #hub: HubContext;
  readonly #log: string;
  readonly #stored: (offers: Offer[]) => void;
  #waiting: Waiting[] = [];
  #busy = false;
  /** Why the store cannot say what became of the commit that is under way. */
  #away?: unknown;
  /**
   * About how many senders are at work. A commit begins once half of them wait, so that the rest are read while the
   * disk works. Were all in one commit, the processor and the disk would take turns.
   */
  #crowd = 0;

  constructor(hub: HubContext, log: string, stored: (offers: Offer[]) => void) {
    this.#hub = hub;
    this.#stored = stored;
    this.#log = log;
  }

  append({ inlines, changes, prompt }: Append): Promise<string | null> {
    if (this.#away) return Promise.reject(this.#away);
    return new Promise((resolve, reject) => {
      this.#waiting.push({ inlines, changes, prompt, resolve, reject });
      if (this.#waiting.length === 1) this.#hub.clock.soon(() => void this.#commit());
      else if (this.#waiting.length >= Math.max(EARLY_MIN, this.#crowd / 2)) void this.#commit();
    });
  }

  async #commit(): Promise<void> {
    const group = this.#waiting;
    if (this.#busy || group.length === 0) return;
    this.#waiting = [];
    this.#busy = true;
    const ended = this.#watch(group);
    try {
      const { changes, ids, offers } = this.#pack(group);
      await this.#hub.store.commit(changes);
      this.#stored(offers);
      group.forEach((waiting, at) => waiting.resolve(ids[at]));
    } catch (error) {
      const rest = isConflict(error) ? await this.#withoutStale(group, error).catch(() => undefined) : undefined;
      if (rest) this.#waiting = rest.concat(this.#waiting);
      // Those behind them too, or they would be accepted out of turn.
      else for (const waiting of [...group, ...this.#waiting.splice(0)]) waiting.reject(error);
    }
    ended();
    this.#busy = false;
    this.#crowd = Math.max(group.length + this.#waiting.length, this.#crowd * 0.9);
    // A few that went alone now would leave nearly all the others to the next commit, and so on for ever.
    if (this.#waiting.length >= this.#crowd / 3) void this.#commit();
    else this.#hub.clock.soon(() => this.#hub.clock.soon(() => void this.#commit()));
  }

  /** A commit's outcome is unknown for as long as the store is away. Nobody is to queue behind it meanwhile. */
  #watch(group: Waiting[]): () => void {
    const { clock, store } = this.#hub;
    let over = false;
    const refuse = (error: unknown) => {
      if (over) return;
      this.#away = error;
      const doubt = new HubError("store.in_doubt", `a request may or may not be stored: ${messageOf(error)}`);
      for (const waiting of group) if (waiting.prompt) waiting.reject(doubt);
      for (const waiting of this.#waiting.splice(0)) waiting.reject(error);
    };
    const look = () => void store.now().then(() => over || (cancel = clock.after(LATE_MS, look)), refuse);
    let cancel = clock.after(LATE_MS, look);
    return () => {
      over = true;
      this.#away = undefined;
      cancel();
    };
  }

  /** Rejects those whose `expect` has failed the commit of all, and resolves to the others. */
  async #withoutStale(group: Waiting[], conflict: unknown): Promise<Waiting[]> {
    const expecting = group.flatMap((waiting) =>
      waiting.changes(null).flatMap((change) => (change.op === "expect" ? { ...change, waiting } : [])),
    );
    const now = await Promise.all(expecting.map(({ scope, key }) => this.#hub.store.state(scope, [key])));
    const stale = new Set(expecting.flatMap(({ value, waiting }, at) => (now[at][0] === value ? [] : waiting)));
    if (stale.size === 0) throw conflict;
    for (const waiting of stale) waiting.reject(conflict);
    return group.filter((waiting) => !stale.has(waiting));
  }

  #pack(group: Waiting[]): { changes: Change[]; ids: (string | null)[]; offers: Offer[] } {
    const at = this.#hub.clock.now();
    const changes: Change[] = [];
    const offers: Offer[] = [];
    let open = { token: "", parts: [] as Inline[], count: 0, bytes: 0 };
    const close = () => {
      if (open.count === 0) return;
      const segment = { token: open.token, ...joinParts(open.parts) };
      // The data of several parts is a copy.
      changes.push({ op: "append", log: this.#log, at, segment, received: open.count, movable: open.parts.length > 1 });
      const inputs = open.parts.map(({ admitted }) => admitted);
      if (inputs.every((input) => input !== undefined))
        offers.push({ token: open.token, count: open.count, at, inputs });
      open = { token: "", parts: [], count: 0, bytes: 0 };
    };
    const makeRoom = ({ data, part }: Inline) => {
      if (open.bytes + data.length > CHUNK_BYTES || open.count + part.count > CHUNK_RECORDS) close();
      open.token ||= newToken(at);
    };
    const ids = group.map(({ inlines, changes: more }) => {
      if (inlines.length === 0) close();
      else makeRoom(inlines[0]);
      const id = inlines.length === 0 ? null : messageId(open.token, open.count);
      changes.push(...more(id));
      for (const inline of inlines) {
        makeRoom(inline);
        open.parts.push(inline);
        open.count += inline.part.count;
        open.bytes += inline.data.length;
      }
      return id;
    });
    close();
    return { changes, ids, offers };
  }
}
