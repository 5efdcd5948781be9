import { join, resolve } from "node:path";
import picomatch from "picomatch";
import { codeOf } from "../../message/errors.ts";
import type { Disk } from "../../world/disk.ts";

export const DONE = "done";
export const FAILED = "failed";

/** Finds the files that match a source's pattern. */
export class Finder {
  /** The folder above the first wildcard. */
  readonly base: string;
  readonly #disk: Disk;
  readonly #matches: (path: string) => boolean;
  readonly #depth: number;

  constructor(disk: Disk, root: string, pattern: string) {
    // Brackets and the like are common in folder names, so only `*`, `?` and `{` begin the pattern proper.
    const names = pattern.replaceAll("\\", "/").replace(/\/$/, "/*").split("/");
    const wild = names.findIndex((name) => /[*?{]/.test(name));
    const fixed = wild < 0 ? names.length - 1 : wild;
    const glob = names.slice(fixed).join("/");
    this.#disk = disk;
    this.base = resolve(root, names.slice(0, fixed).join("/") || (fixed > 0 ? "/" : "."));
    this.#matches = picomatch(glob.replace(/(?<![@!+*?])\(([^)]*)\)/g, "\\($1\\)"), { nocase: true });
    this.#depth = glob.includes("**") ? Infinity : names.length - fixed;
  }

  /** Absolute paths, in no order. */
  find(): string[] {
    const found: string[] = [];
    const walk = (folder: string, prefix: string, depth: number) => {
      for (const { name, isFolder } of this.#list(folder)) {
        // Office programs keep a `~$` file beside one that is open.
        if (/^\.|^~\$|\.(tmp|part)$/i.test(name)) continue;
        if (!isFolder && this.#matches(prefix + name)) found.push(join(folder, name));
        if (isFolder && depth > 1 && name !== DONE && name !== FAILED)
          walk(join(folder, name), `${prefix}${name}/`, depth - 1);
      }
    };
    walk(this.base, "", this.#depth);
    return found;
  }

  #list(folder: string) {
    try {
      return this.#disk.list(folder);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return [];
      throw error;
    }
  }
}
