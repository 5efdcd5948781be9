import { readFileSync } from "node:fs";
import { join } from "node:path";
import { EXTENDS, TYPES_FOLDER, writeEditorTypes } from "../project/editor-types.ts";
import { loadProject } from "../project/load.ts";
import { print, type Common } from "./output.ts";

export async function types(options: Common): Promise<void> {
  const project = await loadProject(options.project, { standIns: true });
  await writeEditorTypes(project);
  const used = readFileSync(join(project.release.root, "tsconfig.json"), "utf8").includes(TYPES_FOLDER);
  if (options.json) return print(JSON.stringify({ ok: true, folder: TYPES_FOLDER, used }));
  print(`Wrote the project's types to ${TYPES_FOLDER}/. Each crossdock check renews them.`);
  if (!used) print(`For an editor to see them, add this to tsconfig.json: ${EXTENDS}`);
}
