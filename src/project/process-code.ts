import { isBuiltin, SourceMap } from "node:module";
import type { Plugin } from "esbuild";
import { OUTSIDE, REFUSED_GLOBALS } from "../engine/process-plan.ts";
import type { Position } from "../steps/compiler/place.ts";
import type { Entry } from "./entry.ts";
import { bundlerOptions, errorsOf } from "./module.ts";
import { projectPath } from "./snapshot.ts";

const GENERATED = "<process>";

export interface ProcessCode {
  code: string;
  sourceMap: string;
  /** Where in the project a place in `code` came from, unless it is a package's. Lines count from 1, columns from 0. */
  originOf: (line: number, column: number) => Position | undefined;
}

const withoutNode: Plugin = {
  name: "without Node",
  setup(build) {
    build.onResolve({ filter: /^[^.]/ }, ({ path }) => {
      if (path.startsWith("crossdock/"))
        return { errors: [{ text: `a process cannot use "${path}"`, detail: OUTSIDE }] };
      if (!isBuiltin(path)) return undefined;
      const remedy = /^(node:)?crypto$/.test(path) ? "For an id, the global crypto.randomUUID() is recorded." : OUTSIDE;
      return { errors: [{ text: `a process cannot use Node's module "${path}"`, detail: remedy }] };
    });
  },
};

/** Bundles the file that `place` names. Undefined if it has faults, which are reported. */
export async function bundleProcess(
  esbuild: typeof import("esbuild"),
  place: Entry,
  file: string,
): Promise<ProcessCode | undefined> {
  const { root, files, faults } = place.file.context;
  const options = bundlerOptions(files, true);
  // It is evaluated for each instance, and the getters that an `export` turns into take longer than all the rest.
  const contents = `import run from ${JSON.stringify(`./${file}`)};\nmodule.exports.default = run;`;
  try {
    const { outputFiles } = await esbuild.build({
      ...options,
      plugins: [withoutNode, ...options.plugins],
      packages: "bundle",
      external: ["crossdock"],
      platform: "neutral",
      mainFields: ["module", "main"],
      format: "cjs",
      banner: { js: '"use strict";' },
      // The bundler knows which names are the globals, so it marks them for `findUses`.
      define: Object.fromEntries([...REFUSED_GLOBALS.keys()].map((name) => [name, `globalThis.${name}`])),
      stdin: { contents, resolveDir: root, sourcefile: GENERATED },
      outfile: "process.js",
      sourcemap: "external",
      sourcesContent: false,
    });
    const [sourceMap, code] = [".map", ".js"].map((end) => outputFiles.find(({ path }) => path.endsWith(end))!.text);
    const map = new SourceMap(JSON.parse(sourceMap));
    const originOf = (line: number, column: number) => {
      const found = map.findEntry(line - 1, column);
      if (!("originalSource" in found)) return undefined;
      const file = projectPath(root, decodeURIComponent(found.originalSource));
      return files.taken.has(file)
        ? { file, line: found.originalLine + 1, column: found.originalColumn + 1 }
        : undefined;
    };
    return { code, sourceMap, originOf };
  } catch (error) {
    for (const { text, location, detail } of errorsOf(error)) {
      const remedy =
        typeof detail === "string"
          ? detail
          : /^Could not resolve "[^.]/.test(text)
            ? "Install it in the project's folder, with npm install."
            : undefined;
      if (!location || location.file === GENERATED) {
        const example = "Write  export default defineProcess(async (input, hub) => { … })";
        place.fault("project.code", `${file} has no default export that can be used`, example);
      } else {
        const { line, column } = location;
        faults.push({ file: location.file, line, column: column + 1, code: "project.code", message: text, remedy });
      }
    }
    return undefined;
  }
}
