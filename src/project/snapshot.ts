import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { basename, relative, resolve, sep } from "node:path";
import { locate } from "./collaborations/shelf.ts";

/**
 * A project's files, by `projectPath`: its YAML, its TypeScript and what that imports, lookups, JSON Schemas and WSDLs.
 * What is read only while a hub runs, as `.env`, keys and certificates, is no part of it.
 */
export type Snapshot = ReadonlyMap<string, Buffer>;

/** Where a project's files come from. By default that is its folder. */
export interface FileOptions {
  /** In place of the folder. Endpoints' paths are still relative to the folder. */
  snapshot?: Snapshot;
  /** Laid over the folder or the snapshot. Null removes a file. */
  edits?: ReadonlyMap<string, Buffer | null>;
}

const NOT_INCLUDED = ["**/node_modules/**", "**/*.test.{yaml,yml}"];

/** A path as faults name it: from the project's folder, with `/` on every system. */
export function projectPath(root: string, path: string): string {
  return relative(root, resolve(root, path)).replaceAll(sep, "/");
}

export function hashOf(content: Buffer | string): string {
  return createHash("sha256").update(content).digest("hex");
}

/** A password could be guessed from it, so only that of a masked snapshot may be stored or shown. */
export function digestOf(snapshot: Snapshot): string {
  return hashOf(JSON.stringify([...snapshot.keys()].sort().map((path) => [path, hashOf(snapshot.get(path)!)])));
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The loader's only way to a project's files. Each is read once, so what was compiled is what `taken` holds. */
export class ProjectFiles {
  readonly root: string;
  readonly taken = new Map<string, Buffer>();
  /** The paths and globs on which the project depends, whether they were found or not. */
  readonly asked = new Set<string>();
  readonly patterns = new Set<string>();
  readonly #given: ReadonlyMap<string, Buffer | null>;
  readonly #useFolder: boolean;

  constructor(root: string, { snapshot, edits }: FileOptions = {}) {
    this.root = root;
    this.#given = new Map([...(snapshot ?? []), ...(edits ?? [])]);
    this.#useFolder = !snapshot;
  }

  has(file: string): boolean {
    const path = projectPath(this.root, file);
    if (basename(path) === ".env" || path.startsWith(".crossdock/")) return false;
    this.asked.add(path);
    if (this.#given.has(path)) return this.#given.get(path) !== null;
    return this.taken.has(path) || (this.#useFolder && isFile(this.onDisk(path)));
  }

  read(file: string): Buffer {
    const path = projectPath(this.root, file);
    if (!this.has(path)) throw Object.assign(new Error(`there is no file ${path}`), { code: "ENOENT" });
    const content = this.taken.get(path) ?? this.#given.get(path) ?? readFileSync(this.onDisk(path));
    this.taken.set(path, content);
    return content;
  }

  onDisk(path: string): string {
    const found = locate(this.root, path);
    return found ? resolve(found.folder, found.rest) : resolve(this.root, path);
  }

  /** The files that an `include` means, in order. */
  async glob(pattern: string): Promise<string[]> {
    const found = new Set<string>();
    this.patterns.add(pattern);
    if (this.#useFolder) {
      const { glob } = await import("tinyglobby");
      const { folder: cwd = this.root, shelved = ".", rest = pattern } = locate(this.root, pattern) ?? {};
      for (const file of await glob(rest, { cwd, ignore: NOT_INCLUDED, expandDirectories: false }))
        found.add(projectPath(this.root, resolve(this.root, shelved, file)));
    }
    if (this.#given.size > 0) {
      const { default: picomatch } = await import("picomatch");
      const matches = picomatch(projectPath(this.root, pattern), { ignore: NOT_INCLUDED });
      for (const path of this.#given.keys()) if (matches(path)) found.add(path);
    }
    return [...found].filter((path) => this.has(path)).sort();
  }
}
