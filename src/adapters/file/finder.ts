import { join, resolve } from "node:path";
import picomatch from "picomatch";
import { codeOf, messageOf } from "../../message/errors.ts";
import type { Disk, FileStat } from "../../world/disk.ts";

export const DONE = "done";
export const FAILED = "failed";

export interface Found {
  /** Absolute. */
  path: string;
  stat: FileStat;
}

/** Finds the files that match a source's pattern. */
export class Finder {
  /** The folder above the first wildcard. */
  readonly base: string;
  readonly #disk: Disk;
  readonly #matches: (path: string) => boolean;
  readonly #depth: number;

  constructor(disk: Disk, root: string, pattern: string) {
    // Brackets and the like are common in folder names, so only `*`, `?` and `{` begin the pattern proper.
    const isFolder = !/[*?{]/.test(pattern) && disk.stat(resolve(root, pattern))?.isFile === false;
    const names = pattern
      .replaceAll("\\", "/")
      .replace(isFolder ? /\/?$/ : /\/$/, "/*")
      .split("/");
    const wild = names.findIndex((name) => /[*?{]/.test(name));
    const fixed = wild < 0 ? names.length - 1 : wild;
    const glob = names.slice(fixed).join("/");
    this.#disk = disk;
    this.base = resolve(root, names.slice(0, fixed).join("/") || (fixed > 0 ? "/" : "."));
    this.#matches = picomatch(glob.replace(/(?<![@!+*?])\(([^)]*)\)/g, "\\($1\\)"), { nocase: true });
    this.#depth = glob.includes("**") ? Infinity : names.length - fixed;
  }

  /** In no order. One entry that cannot be looked at is reported, and does not stop the rest. */
  find(report: (path: string, why: string) => void): Found[] {
    const found: Found[] = [];
    const walk = (folder: string, prefix: string, depth: number) => {
      for (const { name, isFolder } of this.#list(folder)) {
        // Office programs keep a `~$` file beside one that is open.
        if (/^\.|^~\$|\.(tmp|part)$/i.test(name)) continue;
        if (isFolder ? depth === 1 || name === DONE || name === FAILED : !this.#matches(prefix + name)) continue;
        const path = join(folder, name);
        try {
          const stat = this.#disk.stat(path);
          if (!stat && name.includes("\ufffd")) report(path, "its name is not UTF-8");
          else if (isFolder) walk(path, `${prefix}${name}/`, depth - 1);
          else if (stat?.isFile) found.push({ path, stat });
        } catch (error) {
          report(path, messageOf(error));
        }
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
