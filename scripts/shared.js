// Uses only Node's own modules, since it runs before anything is installed.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

export function readJson(path) {
  return JSON.parse(readFileSync(resolve(root, path), "utf8"));
}

/** Installs what a folder's lockfile names, unless it is all there. Returns whether it had to. */
export function install(folder) {
  const isThere = ([path, { version, optional }]) => {
    const manifest = join(folder, path, "package.json");
    return path === "" || optional || (existsSync(manifest) && readJson(manifest).version === version);
  };
  // npm writes this file last, so an install that was cut short has none.
  const finished = existsSync(join(folder, "node_modules/.package-lock.json"));
  if (finished && Object.entries(readJson(join(folder, "package-lock.json")).packages).every(isThere)) return false;
  console.error(`Installing dependencies in ${folder}`);
  const { status } = spawnSync(`npm ${finished ? "install" : "ci"} --include=dev --no-audit --no-fund`, {
    cwd: folder,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  if (status !== 0) throw new Error("npm could not install the dependencies; its own message is above");
  return true;
}
