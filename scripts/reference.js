// Writes docs/reference.md from the declarations of the adapters, formats and steps.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const inCheckout = (path) => new URL(`../${path}`, import.meta.url);
// Node 20 cannot run TypeScript, and the bundle must lie where it finds the checkout's packages.
const bundle = inCheckout("node_modules/.cache/crossdock-reference.mjs");
await build({
  entryPoints: [fileURLToPath(inCheckout("src/project/reference.ts"))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  plugins: [
    {
      // Only the declarations are needed, not the drivers that they load on first use.
      name: "no-drivers",
      setup: (bundler) =>
        bundler.onResolve({ filter: /^\./ }, ({ kind }) =>
          kind === "dynamic-import" ? { external: true } : undefined,
        ),
    },
  ],
});
const { reference } = await import(bundle);
rmSync(bundle);
mkdirSync(inCheckout("docs"), { recursive: true });
writeFileSync(inCheckout("docs/reference.md"), reference());
