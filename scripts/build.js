// Builds the package into dist/, or into the folder that is given.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import { buildConsole } from "./build-console.js";
import { cacheCode, withSample } from "./code-cache.js";
import { noticesFor } from "./notices.js";
import { readJson, root } from "./shared.js";

const outdir = process.argv[2] ? resolve(process.argv[2]) : join(root, "dist");
rmSync(outdir, { recursive: true, force: true });
const { dependencies, peerDependencies } = readJson("package.json");
const common = {
  absWorkingDir: root,
  outdir,
  bundle: true,
  platform: "node",
  target: "node20.19",
  // What is only a dev dependency is bundled, because one file loads faster than its many.
  external: Object.keys({ ...dependencies, ...peerDependencies }),
};
// Both share a chunk, and `require` loads these same modules: a program must have one Decimal class.
await build({
  ...common,
  entryPoints: { index: "src/index.ts", client: "src/client/index.ts" },
  format: "esm",
  splitting: true,
});
// CommonJS, one file for each thread: Node's loader for ES modules takes longer to start than all of these to run.
const { metafile } = await build({
  ...common,
  entryPoints: {
    cli: "src/cli/main.ts",
    "store-worker": "src/store/worker.ts",
    "store-wire": "src/store/postgres/wire-worker.ts",
    "compute-worker": "src/engine/worker.ts",
    "replay-worker": "src/admin/replay/worker.ts",
    "process-sandbox": "src/process/sandbox/main.ts",
    "draft-process": "src/admin/editing/process.ts",
  },
  outExtension: { ".js": ".cjs" },
  metafile: true,
  supported: { "dynamic-import": false },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  define: { "import.meta.url": "__url" },
  banner: { js: '"use strict"; const __url = require("node:url").pathToFileURL(__filename).href;' },
});
for (const name of ["store-worker", "compute-worker", "replay-worker"]) cacheCode(outdir, name);
withSample((project) => cacheCode(outdir, "cli", ["run", "--project", project]));
chmodSync(join(outdir, "cli.cjs"), 0o755);
for (const folder of ["templates", "collaborations"])
  cpSync(join(root, folder), join(outdir, folder), { recursive: true });
cpSync(join(root, "src/formats/edi/guide/guides"), join(outdir, "guides"), { recursive: true });
const inputs = [...Object.keys(metafile.inputs), ...(await buildConsole(join(outdir, "console")))];
writeFileSync(join(outdir, "THIRD-PARTY-NOTICES.txt"), noticesFor(inputs));

const tsc = ["node_modules/typescript/bin/tsc", "-p", "scripts/tsconfig.types.json", "--outDir", join(outdir, "types")];
execFileSync(process.execPath, tsc, { cwd: root, stdio: "inherit" });
