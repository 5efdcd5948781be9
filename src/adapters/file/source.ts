import { basename, dirname, join, relative, resolve } from "node:path";
import { crc32 } from "node:zlib";
import { CHUNK_BYTES } from "../../formats/format.ts";
import { isGzip } from "../../formats/registry.ts";
import { codeOf, HubError, messageOf, problemOf } from "../../message/errors.ts";
import type { Headers } from "../../message/message.ts";
import type { FileStat } from "../../world/disk.ts";
import type { Intake, Source, SourceContext, Staged } from "../adapter.ts";
import type { FileSourceOptions } from "./declaration.ts";
import { DONE, FAILED, Finder, type Found } from "./finder.ts";
import { Markers, stemOf } from "./markers.ts";
import { allSettled } from "./paths.ts";
import { blocksOf, unchanged, type Snapshot } from "./reading.ts";
import { Shelf } from "./shelf.ts";
import { Watch } from "./watch.ts";

// Small files share their commits and their folder's fsync.
const GROUP_FILES = 500;
const GROUP_BYTES = 4 * 2 ** 20;

type Read = { snapshot: Snapshot; staged: Staged; broken?: undefined } | { snapshot: Snapshot; broken: HubError };

const byName = new Intl.Collator("en", { numeric: true }).compare;

export class FileSource implements Source {
  pollMs: number;
  readonly #options: FileSourceOptions;
  readonly #context: SourceContext;
  readonly #finder: Finder;
  readonly #markers?: Markers;
  readonly #watch: Watch;
  readonly #shelf: Shelf;
  /** The files that were not yet still, and since when they have looked as they do. */
  #unsettled = new Map<string, { stat: FileStat; since: number }>();
  #loaded = false;

  constructor(options: FileSourceOptions, context: SourceContext) {
    this.pollMs = options.poll;
    this.#options = options;
    this.#context = context;
    this.#finder = new Finder(context.disk, context.root, options.file);
    this.#markers = options.ready === undefined ? undefined : new Markers(options.ready);
    this.#watch = new Watch(context);
    this.#shelf = new Shelf(options, context, this.#markers, this.#watch);
  }

  poll(): Promise<{ unsettledMs?: number }> {
    return this.#withState(async () => {
      const { clock, signal, disk } = this.#context;
      const began = clock.now();
      await this.#watch.check();
      await this.#shelf.tidy([...this.#shelf.taken.keys()]);
      // One that vouches for no file must go too, or it would vouch for the next.
      const seen = this.#markers?.shared
        ? this.#markers.of(join(this.#finder.base, "any")).filter((path) => disk.stat(path))
        : [];
      const { ready, unsettledMs } = this.#look();
      // Looking at a very full folder must not become all that the hub does.
      this.pollMs = Math.max(this.#options.poll, Math.min(10 * (clock.now() - began), 10_000));
      let again = false;
      for (let next = 0; next < ready.length && !signal.aborted;) {
        const group: Found[] = [];
        for (let bytes = 0; next < ready.length && group.length < GROUP_FILES && bytes < GROUP_BYTES; next++) {
          group.push(ready[next]);
          bytes += ready[next].stat.size;
        }
        if (!(await this.#takeAll(group))) {
          again = true;
          break;
        }
      }
      if (again) return { unsettledMs: this.#options.poll };
      if (this.#markers?.shared && this.#options.done !== "keep" && !signal.aborted) {
        for (const marker of new Set([...seen, ...ready.flatMap(({ path }) => this.#markers!.of(path))]))
          disk.remove(marker);
      }
      return { unsettledMs };
    });
  }

  retake(headers: Headers, intake: Pick<Intake, "stage">): Promise<void> {
    return this.#withState(async () => {
      const { root, disk } = this.#context;
      await this.#shelf.tidy([...this.#shelf.taken.keys()]);
      const {
        file,
        path: kept,
        from = kept,
        skip,
      } = headers as { file: string; path: string; from?: string; skip?: number };
      // It is still where it came if it could not be moved, unless another file has come there since.
      const unmoved = this.#shelf.taken.has(resolve(root, from)) && !disk.stat(resolve(root, kept));
      const path = resolve(root, unmoved ? from : kept);
      const stat = disk.stat(path);
      const accepted = this.#shelf.taken.get(path)?.count !== undefined;
      const read = stat && !accepted && (await this.#read({ path, stat }, file, intake, skip));
      if (!read) {
        throw new HubError("file.gone", `${kept} is gone, is being written, or has been taken since`, {
          remedy: "Put the file there and resume this message; or, if it has been sent anew, terminate it.",
        });
      }
      if (read.broken) throw explain(read.broken, file, kept);
      if (skip && read.staged.count === 0) {
        read.staged.discard();
        throw new HubError(
          "file.grew",
          `${file} has no more records than before: record ${skip} may have been taken cut short`,
          {
            remedy: `Compare that record in ${kept} with what was delivered, correct it, and terminate this message.`,
          },
        );
      }
      const folder = dirname(path);
      const home = [DONE, FAILED].includes(basename(folder)) ? dirname(folder) : folder;
      const taken = this.#shelf.plan(path, home, read.snapshot, read.staged.count + (skip ?? 0));
      await read.staged.accept({ state: [this.#shelf.change(path, taken)] });
      this.#shelf.taken.set(path, taken);
      // It is accepted, whatever happens to the move: the next poll tries that again.
      await this.#shelf.tidy([path]).catch(() => (this.#loaded = false));
    });
  }

  /** After an error, what is in memory may differ from the store. */
  async #withState<T>(work: () => Promise<T>): Promise<T> {
    try {
      if (!this.#loaded) await allSettled([this.#shelf.load(), this.#watch.load()]);
      this.#loaded = true;
      return await work();
    } catch (error) {
      this.#loaded = false;
      throw error;
    }
  }

  /** The files that can be taken now, oldest first. */
  #look(): { ready: Found[]; unsettledMs?: number } {
    const { disk, clock, root } = this.#context;
    const now = clock.now();
    const ready: Found[] = [];
    const unsettled = new Map<string, { stat: FileStat; since: number }>();
    let unsettledMs: number | undefined;
    if (!disk.stat(this.#finder.base)) {
      const error = `the folder ${relative(root, this.#finder.base)} does not exist`;
      this.#context.warn({ code: "file.no_folder", error, remedy: "Make it, or mend the source's path." });
    }
    for (const { path, stat } of this.#finder.find((path, why) => this.#passOver(path, why))) {
      const taken = this.#shelf.taken.get(path);
      if (this.#markers?.is(path) || (taken && unchanged(taken, stat))) continue;
      if (this.#markers && !this.#markers.of(path).some((marker) => disk.stat(marker))) continue;
      const before = this.#unsettled.get(path);
      // A file's own time is trusted only at first sight: it may come from another machine's clock.
      const since = !before ? Math.min(stat.modifiedMs, now) : unchanged(before.stat, stat) ? before.since : now;
      // The marker of a file that was kept is from before it changed.
      const wait = this.#markers && !taken ? 0 : since + this.#options.settle - now;
      if (wait <= 0) {
        ready.push({ path, stat });
      } else {
        unsettled.set(path, { stat, since });
        unsettledMs = Math.min(unsettledMs ?? Infinity, Math.ceil(wait), this.#options.poll);
      }
    }
    this.#unsettled = unsettled;
    return {
      ready: ready.sort((a, b) => a.stat.modifiedMs - b.stat.modifiedMs || byName(a.path, b.path)),
      unsettledMs,
    };
  }

  #passOver(path: string, why: string): void {
    const error = `${relative(this.#context.root, path)} is passed over: ${why}`;
    this.#context.warn({
      code: "file.unreachable",
      error,
      remedy: "Rename it, move it away, or let the hub's user read it.",
    });
  }

  /** False if a file changed while it was read. It and those after it are then left for the next poll. */
  async #takeAll(files: Found[]): Promise<boolean> {
    const { intake, root } = this.#context;
    const reads: [string, Read][] = [];
    const [reading] = await Promise.allSettled([
      (async () => {
        for (const found of files) {
          const read = await this.#read(found, basename(found.path), intake);
          if (!read) return;
          reads.push([found.path, read]);
        }
      })(),
    ]);
    const stored = reads.map(async ([path, read]) => {
      const taken = this.#shelf.plan(path, dirname(path), read.snapshot, read.broken ? undefined : read.staged.count);
      const state = [this.#shelf.change(path, taken)];
      if (read.broken) {
        const from = relative(root, path);
        const headers = { file: basename(path), path: taken.to ?? from, from };
        await intake.reject(headers, problemOf(explain(read.broken, headers.file, headers.path), "file.broken"), state);
      } else {
        await read.staged.accept({ state });
      }
      this.#shelf.taken.set(path, taken);
    });
    await allSettled(stored);
    await this.#shelf.tidy(reads.map(([path]) => path));
    if (reading.status === "rejected") throw reading.reason;
    return reads.length === files.length;
  }

  /** Nothing if the file is no longer as it was found. */
  async #read(
    { path, stat }: Found,
    name: string,
    intake: Pick<Intake, "stage">,
    skip?: number,
  ): Promise<Read | undefined> {
    const { disk, signal } = this.#context;
    const { identity, size, modifiedMs } = stat;
    const snapshot = { identity, size, modifiedMs, crc: 0 };
    let read: Read;
    try {
      const file = disk.open(path, "read");
      try {
        const content = size > CHUNK_BYTES ? blocksOf(file, snapshot, signal) : await file.read(0, size);
        if (Buffer.isBuffer(content)) snapshot.crc = crc32(content);
        const headers = { file: name, stem: stemOf(name) };
        read = {
          snapshot,
          staged: await intake.stage({
            name,
            gzip: isGzip(name) && size > 0,
            content,
            size,
            headers,
            lines: true,
            skip,
          }),
        };
      } finally {
        file.close();
      }
      if (read.staged.count === 0 && this.#options.onEmpty === "fail" && !skip) {
        read.staged.discard();
        throw new HubError("file.empty", "it is empty: it has no records", {
          remedy: "Ask the sender why, or set onEmpty: skip.",
        });
      }
    } catch (error) {
      const code = codeOf(error) ?? "";
      if (code === "ENOENT") return undefined;
      const denied = code === "EACCES" || code === "EPERM";
      if (!denied && (!(error instanceof HubError) || code.startsWith("store."))) throw error;
      const remedy = "Let the hub's user read it.";
      read = {
        snapshot,
        broken: error instanceof HubError ? error : new HubError("file.unreadable", messageOf(error), { remedy }),
      };
    }
    if (unchanged(snapshot, disk.stat(path))) return read;
    if (!read.broken) read.staged.discard();
    this.#unsettled.set(path, { stat, since: this.#context.clock.now() });
    return undefined;
  }
}

function explain({ code, message, line, remedy = "" }: HubError, name: string, kept: string): HubError {
  return new HubError(code, `${name}${line === undefined ? "" : `, line ${line}`}: ${message}`, {
    remedy:
      `${remedy} Nothing of the file was delivered. It is kept as ${kept}; resume this message to read it again.`.trim(),
  });
}
