import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { root } from "./shared.js";

/** Builds the console into a folder, and resolves to the files that went into it. */
export async function buildConsole(folder) {
  mkdirSync(folder, { recursive: true });
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ["console/src/main.tsx", "console/icon.svg"],
    outdir: join(folder, "assets"),
    entryNames: "[name]-[hash]",
    loader: { ".svg": "copy" },
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    minify: true,
    metafile: true,
    legalComments: "none",
  });
  const outputs = Object.keys(metafile.outputs).map((path) => basename(path));
  const page = readFileSync(join(root, "console/index.html"), "utf8").replace(
    /(?<=\/assets\/)(\w+)\.(\w+)/g,
    (_, name, extension) => outputs.find((file) => file.startsWith(`${name}-`) && file.endsWith(`.${extension}`)),
  );
  writeFileSync(join(folder, "index.html"), page);
  return Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
}
