import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { projectPath } from "../../project/snapshot.ts";

const SOURCE = /\.(ya?ml|[cm]?[jt]s|json|[ct]sv|wsdl|xsd|xslt?)$/i;

function isPlain(path: string): boolean {
  return path.split("/").every((part) => /^[^.\\:\p{Cc}][^\\:\p{Cc}]*$/u.test(part) && part !== "node_modules");
}

/** Where a path really leads, whether or not there is a file yet. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

/** It names source text in the project's folder, and no link leads from there to anything else. */
export function mayTouch(root: string, path: string): boolean {
  if (!SOURCE.test(path) || !isPlain(path)) return false;
  const real = projectPath(realpathSync(root), realPath(join(root, path)));
  return SOURCE.test(real) && !/^(\.\.|\.crossdock)\/|^\w:/.test(real);
}

export function isTaken(root: string, path: string): boolean {
  try {
    return lstatSync(join(root, path), { throwIfNoEntry: false }) !== undefined;
  } catch {
    // A file is where a folder should be.
    return true;
  }
}
