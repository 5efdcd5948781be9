// Builds the package into dist/, or into the folder that is given.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { noticesFor } from "./notices.js";
import { readJson, root } from "./shared.js";

const outdir = process.argv[2] ? resolve(process.argv[2]) : join(root, "dist");
rmSync(outdir, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    cli: "src/cli/main.ts",
    index: "src/index.ts",
    "store-worker": "src/store/sqlite/worker.ts",
    "compute-worker": "src/engine/worker.ts",
  },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  metafile: true,
  // What is only a dev dependency is bundled, because one file loads faster than its many.
  external: Object.keys(readJson("package.json").dependencies),
  // Bundled CommonJS libraries require Node's own modules.
  banner: {
    js: 'import { createRequire as __requireOf } from "node:module"; const require = __requireOf(import.meta.url);',
  },
});
chmodSync(join(outdir, "cli.js"), 0o755);
cpSync(join(root, "templates"), join(outdir, "templates"), { recursive: true });
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), noticesFor(Object.keys(metafile.inputs)));

const tsc = ["node_modules/typescript/bin/tsc", "-p", "scripts/tsconfig.types.json", "--outDir", join(outdir, "types")];
execFileSync(process.execPath, tsc, { cwd: root, stdio: "inherit" });
