import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { readJson, root } from "./shared.js";

/** The licence of each library that has a file among the bundle's inputs. */
export function noticesFor(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const notices = [...folders].map((path) => {
    const folder = resolve(root, path);
    const { name, version, license, author } = readJson(join(folder, "package.json"));
    const file = readdirSync(folder).find((candidate) => /^licen[cs]e/i.test(candidate));
    // Some packages name their licence, and their author, only in their manifest.
    if (!file) return `${name} ${version} (${license}), by ${author?.name ?? author}\n`;
    return `${name} ${version} (${license})\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
  });
  const sorted = notices.sort((a, b) => a.localeCompare(b));
  return ["These libraries are bundled into crossdock.\n", ...sorted].join(`\n${"-".repeat(80)}\n\n`);
}
