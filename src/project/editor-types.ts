import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Project } from "./load.ts";
import { hideSecrets } from "./secrets.ts";
import { compilerOptions, exportedNames } from "./type-check.ts";
import { writeTypeSource } from "./type-source.ts";

/** It names this machine's paths, so it keeps itself out of version control. */
export const TYPES_FOLDER = ".crossdock-types";
export const EXTENDS = `"extends": "./${TYPES_FOLDER}/tsconfig.json"`;

/** Gives editors the types that `check` uses. A tsconfig.json that is there is left as it is. */
export async function writeEditorTypes(project: Project): Promise<void> {
  const { release, compiler } = project;
  const folder = join(release.root, TYPES_FOLDER);
  const { text } = writeTypeSource(release, compiler, await exportedNames(project), release.root);
  const config = {
    compilerOptions: { ...compilerOptions(), noImplicitAny: false },
    files: ["project.ts"],
    include: ["../**/*.ts"],
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, ".gitignore"), "*\n");
  writeFileSync(join(folder, "tsconfig.json"), `${JSON.stringify(config, null, 2)}\n`);
  const head = "// @ts-nocheck\n// Written by `crossdock types`, and again by each `crossdock check`.\n";
  writeFileSync(join(folder, "project.ts"), head + hideSecrets(text, release.secrets));
  const own = join(release.root, "tsconfig.json");
  if (!existsSync(own)) writeFileSync(own, `{ ${EXTENDS} }\n`);
}
