import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const MANIFEST = "collaboration.yaml";

/** Where a project sees the files of shipped collaborations and of packages. No such folder is on the disk. */
export const SHELF = ".collaborations";

const SHIPPED = fileURLToPath(
  new URL(import.meta.url.endsWith(".ts") ? "../../../collaborations" : "collaborations", import.meta.url),
);
const PACKAGE = /^(?:@\w[\w.-]*\/)?\w[\w.-]*/;

export function shippedNames(): string[] {
  return readdirSync(SHIPPED).sort();
}

/** The folder, in the project, that a `use` means. */
export function folderOf(use: string): string {
  return PACKAGE.exec(use)?.[0] === use ? `${SHELF}/${use}` : use;
}

/** For a path on the shelf: the collaboration's folder there and on the disk, and the rest of the path. */
export function locate(root: string, path: string): { shelved: string; folder: string; rest: string } | undefined {
  const name = path.startsWith(`${SHELF}/`) ? PACKAGE.exec(path.slice(SHELF.length + 1))?.[0] : undefined;
  if (name === undefined) return undefined;
  const candidates = [join(SHIPPED, name)];
  for (let above = root, last = ""; above !== last; last = above, above = dirname(above))
    candidates.push(join(above, "node_modules", name));
  const folder = candidates.find((candidate) => existsSync(join(candidate, MANIFEST))) ?? candidates[1];
  const shelved = `${SHELF}/${name}`;
  return { shelved, folder, rest: path.slice(shelved.length + 1) };
}
