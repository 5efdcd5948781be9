import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };

const outdir = process.argv[2] ?? "dist";
rmSync(outdir, { recursive: true, force: true });
await build({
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
  external: Object.keys(manifest.dependencies),
  // Bundled CommonJS libraries require Node's own modules.
  banner: {
    js: 'import { createRequire as __requireOf } from "node:module"; const require = __requireOf(import.meta.url);',
  },
});
chmodSync(`${outdir}/cli.js`, 0o755);
