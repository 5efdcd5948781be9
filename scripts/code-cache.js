// To parse a bundle takes a third of a short command. So the large ones are loaded through V8's cache of their compiled code.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root } from "./shared.js";

// A cache is for the very Node that has made it. Any other compiles the text.
const LOADER = `#!/usr/bin/env node
"use strict";
const fs = require("node:fs");
const filename = __filename.replace(/cjs$/, "code");
const cache = [filename, process.version, process.platform, process.arch].join("-");
const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
const script = new (require("node:vm").Script)(fs.readFileSync(filename, "latin1"), { filename, cachedData });
const building = require("node:worker_threads").isMainThread && process.env.CROSSDOCK_BUILDING;
if (building) process.on("exit", () => fs.writeFileSync(cache, script.createCachedData()));
if (building !== "compile") script.runInThisContext()(require, __filename);
`;

/** With `args` it is run, and the cache also gets the functions that this calls. */
export function cacheCode(folder, name, args) {
  const file = join(folder, `${name}.cjs`);
  const code = readFileSync(file, "utf8").replace(/^#!.*/, "");
  // As ASCII it takes half the memory. esbuild escapes all but regular expressions and raw templates.
  if (/String\.raw`[^`]*[^\p{ASCII}]/u.test(code)) throw new Error(`${name} has a raw template that is not ASCII`);
  const ascii = code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  writeFileSync(join(folder, `${name}.code`), `(function (require, __filename) {${ascii}\n})`);
  writeFileSync(file, LOADER);
  const env = { ...process.env, CROSSDOCK_BUILDING: args ? "run" : "compile" };
  if (!args) return void execFileSync(process.execPath, [file], { env, stdio: ["ignore", "ignore", "inherit"] });
  // A run that fails, as it does where SQLite is not built yet, still leaves a cache of what it got to.
  spawnSync(process.execPath, [file, ...args], { env, stdio: "ignore" });
}

/** Calls `use` with a copy of a project that has an input to take at once. */
export function withSample(use) {
  const project = mkdtempSync(join(tmpdir(), "crossdock-build-"));
  try {
    cpSync(join(root, "templates/orders"), project, { recursive: true });
    utimesSync(join(project, "in/orders.csv"), 0, 0);
    use(project);
  } finally {
    rmSync(project, { recursive: true });
  }
}
