import { uploadOf } from "../store/names.ts";
import type { Change, Staging } from "../store/store.ts";
import type { HubContext } from "./context.ts";
import type { PartWithData } from "./copy.ts";
import { messageId, newToken } from "./ids.ts";

// Enough to keep the store busy while the next chunks are cut, and no more.
const UNCOMMITTED_BYTES = 6 * 2 ** 20;
// Each commit costs two syncs, so chunks that come quickly share one.
const GATHERED_BYTES = 4 * 2 ** 20;
const GATHER_MS = 30;

/** A big input on its way into the store, where it stays invisible until it is published. */
export class Upload {
  readonly name: string;
  /** The id of its first message. */
  id: string | null = null;
  /** Those of its segments. */
  readonly tokens: string[] = [];
  /** How many messages it has. */
  count = 0;
  readonly #hub: HubContext;
  readonly #epoch?: number;
  readonly #commits: { done: Promise<unknown>; bytes: number }[] = [];
  #bytes = 0;
  #gathered?: { changes: Change[]; bytes: number; cancel: () => void };
  #length = 0;

  constructor(hub: HubContext) {
    this.#hub = hub;
    this.#epoch = hub.cluster?.epoch;
    this.name = uploadOf(newToken(hub.clock.now()), this.#epoch);
  }

  add({ part, data }: PartWithData, movable?: boolean): Promise<void> {
    const token = newToken(this.#hub.clock.now());
    const segment = { token, first: this.count, count: part.count, parts: JSON.stringify([part]) };
    this.id ??= messageId(token, 0);
    this.tokens.push(token);
    this.count += part.count;
    return this.#stage({ data, movable, segment });
  }

  /** Adds bytes that are no segment's data. */
  addPiece(data: Uint8Array): Promise<void> {
    return this.#stage({ data });
  }

  /** Waits until all of it is on disk. */
  drain(): Promise<void> {
    this.#commit();
    return this.#allBut(-1);
  }

  /** They fail if the node has been evicted since it began, because another may have dropped its first part. */
  publication(log: string): Change[] {
    const publish: Change = { op: "publish", upload: this.name, log, at: this.#hub.clock.now() };
    return this.#epoch === undefined ? [publish] : [{ op: "fence", epoch: this.#epoch }, publish];
  }

  /** If this fails too, the next start drops it. */
  drop(): void {
    this.#gathered?.cancel();
    this.#gathered = undefined;
    this.#hub.store.commit([{ op: "dropUpload", upload: this.name }]).catch(() => {});
  }

  #stage(staging: Omit<Staging, "start">): Promise<void> {
    const { length } = staging.data;
    this.#gathered ??= { changes: [], bytes: 0, cancel: this.#hub.clock.after(GATHER_MS, () => this.#commit()) };
    this.#gathered.changes.push({ op: "stage", upload: this.name, start: this.#length, ...staging });
    this.#length += length;
    if ((this.#gathered.bytes += length) >= GATHERED_BYTES) this.#commit();
    return this.#allBut(UNCOMMITTED_BYTES);
  }

  #commit(): void {
    if (!this.#gathered) return;
    const { changes, bytes, cancel } = this.#gathered;
    this.#gathered = undefined;
    cancel();
    const done = this.#hub.store.commit(changes);
    // `#allBut` sees the failure.
    done.catch(() => {});
    this.#commits.push({ done, bytes });
    this.#bytes += bytes;
  }

  /** Waits until no more than so many bytes are being committed. */
  async #allBut(bytes: number): Promise<void> {
    while (this.#bytes > bytes && this.#commits.length > 0) {
      const oldest = this.#commits.shift()!;
      this.#bytes -= oldest.bytes;
      await oldest.done;
    }
  }
}
