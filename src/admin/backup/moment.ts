import { closeSync, fstatSync, openSync } from "node:fs";
import { join } from "node:path";
import type { AppendNote } from "../../adapters/file/append-recovery.ts";
import { GATHERING, type Gathering } from "../../adapters/file/batches.ts";
import { SHIPMENT } from "../../adapters/file/remote/shipments.ts";
import { INTENT, type Intent } from "../../engine/intents.ts";
import { codeOf, HubError } from "../../message/errors.ts";
import { storePath } from "../../store/sqlite/open.ts";
import { StoreView } from "../../store/sqlite/view.ts";
import { realDisk } from "../../world/disk.ts";
import type { Part } from "./archive.ts";

const ATTEMPTS = 5;

/** It is open, so it can be read although the hub removes or renames it. */
export type Held = Omit<Part, "crc"> & { fd: number };

export function namesIn(folder: string): string[] {
  return realDisk.stat(folder) ? realDisk.list(folder).map(({ name }) => name) : [];
}

export function isRefreshToken(name: string): boolean {
  return /^oauth2-\w+$/.test(name);
}

/** A store at one moment: its database, and the files that this state of it needs. */
export class Moment {
  readonly view: StoreView;
  readonly files: Held[];
  readonly #folder: string;
  readonly #opened: number[] = [];
  readonly #uploads = new Map<string, Held>();

  constructor(folder: string) {
    this.#folder = folder;
    for (let attempt = 1; ; attempt++) {
      // Uploads never change and may be many, so they are opened while the hub goes on.
      for (const name of namesIn(join(folder, "uploads"))) this.#upload(name);
      let changing: Held[] = [];
      const view = new StoreView(storePath(folder), (view) => (changing = this.#gathered(view)));
      const needed = view.uploads();
      // One may have come after the look at the folder, and gone since.
      const missing = needed.find((name) => !this.#upload(name));
      if (missing === undefined) {
        const uploads = needed
          .map((name) => this.#upload(name)!)
          .map((one) => ({ ...one, size: fstatSync(one.fd).size }));
        const tokens = namesIn(folder).flatMap((name) => (isRefreshToken(name) && this.#hold(name)) || []);
        this.view = view;
        this.files = [...uploads, ...changing, ...tokens];
        return;
      }
      view.close();
      if (attempt < ATTEMPTS) continue;
      throw new HubError("store.damaged", `the store needs ${join(folder, "uploads", missing)}, which is gone`, {
        remedy: "Put it back from an earlier backup, or terminate its messages and wait for retention to remove them.",
      });
    }
  }

  close(): void {
    this.view.close();
    for (const fd of this.#opened.splice(0)) closeSync(fd);
  }

  #upload(name: string): Held | undefined {
    const held = this.#uploads.get(name) ?? this.#hold(`uploads/${name}`);
    if (held) this.#uploads.set(name, held);
    return held;
  }

  /** The files of `per: batch` and of the outbox, whose messages count as delivered. No commit comes in between. */
  #gathered(view: StoreView): Held[] {
    const appends = view
      .states<Intent>("stage", INTENT)
      .flatMap(({ value }) => (value.note as { files?: AppendNote[] } | null)?.files ?? []);
    const growing = view.states<Gathering>("destination", GATHERING).flatMap(({ key, value }, at) => {
      const hidden = key.slice(GATHERING.length);
      const held = this.#hold(`gathered/${at}`, hidden);
      // What an open intent has added is sent again, and the closing bytes are written again.
      const end = value.length ?? appends.find(({ path }) => path === hidden)?.start ?? Infinity;
      return held ? { ...held, hidden, size: Math.min(held.size, end) } : [];
    });
    // These come second, because a hidden file becomes one of them.
    const shipments = new Set(view.states("destination", SHIPMENT).map(({ key }) => key.slice(SHIPMENT.length)));
    const whole = namesIn(join(this.#folder, "outbox")).flatMap((id) =>
      namesIn(join(this.#folder, "outbox", id)).flatMap(
        (name) => (shipments.has(name) && this.#hold(`outbox/${id}/${name}`)) || [],
      ),
    );
    return [...growing, ...whole];
  }

  #hold(name: string, path = join(this.#folder, name)): Held | undefined {
    try {
      const fd = openSync(path, "r");
      this.#opened.push(fd);
      return { name, fd, size: fstatSync(fd).size };
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw error;
    }
  }
}
