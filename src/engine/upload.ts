import type { Change } from "../store/store.ts";
import type { HubContext } from "./context.ts";
import { joinParts, type PartWithData } from "./copy.ts";
import { messageId, newToken } from "./ids.ts";

// Enough to keep the store busy while the next chunks are cut, and no more.
const UNCOMMITTED_BYTES = 8 * 2 ** 20;

/** A big input on its way into the store, where it stays invisible until it is published. */
export class Upload {
  readonly name: string;
  /** The id of its first message. */
  id: string | null = null;
  readonly #hub: HubContext;
  readonly #commits: { done: Promise<unknown>; bytes: number }[] = [];
  #bytes = 0;
  #offset = 0;

  constructor(hub: HubContext) {
    this.#hub = hub;
    this.name = newToken(hub.clock.now());
  }

  add(part: PartWithData, movable?: boolean): Promise<void> {
    const segment = { token: newToken(this.#hub.clock.now()), ...joinParts([part]) };
    const change: Change = { op: "stage", upload: this.name, offset: this.#offset, segment, movable };
    this.id ??= messageId(segment.token, 0);
    this.#offset += segment.count;
    return this.#commit(change, part.data.length);
  }

  addPiece(data: Uint8Array): Promise<void> {
    return this.#commit({ op: "stagePiece", upload: this.name, data }, data.length);
  }

  /** Waits until at most `bytes` are not yet on disk. */
  async drain(bytes = -1): Promise<void> {
    while (this.#bytes > bytes && this.#commits.length > 0) {
      const oldest = this.#commits.shift()!;
      this.#bytes -= oldest.bytes;
      await oldest.done;
    }
  }

  /** If this fails too, the next start drops it. */
  drop(): void {
    this.#hub.store.commit([{ op: "dropUpload", upload: this.name }]).catch(() => {});
  }

  #commit(change: Change, bytes: number): Promise<void> {
    const done = this.#hub.store.commit([change]);
    // `drain` sees the failure.
    done.catch(() => {});
    this.#commits.push({ done, bytes });
    this.#bytes += bytes;
    return this.drain(UNCOMMITTED_BYTES);
  }
}
