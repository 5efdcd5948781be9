import { existsSync } from "node:fs";
import { join } from "node:path";
import { isOwnFlow } from "../admin/control.ts";
import { loadProgram } from "../engine/program.ts";
import { tryConnections } from "../project/connections.ts";
import { TYPES_FOLDER, writeEditorTypes } from "../project/editor-types.ts";
import { ProjectError } from "../project/faults.ts";
import { loadProject } from "../project/load.ts";
import { typeCheck } from "../project/type-check.ts";
import { plural, print, type Common } from "./output.ts";

export async function check(options: Common & { connect?: boolean }): Promise<void> {
  const project = await loadProject(options.project, { verify: true });
  if (existsSync(join(project.release.root, TYPES_FOLDER))) await writeEditorTypes(project);
  const faults = await typeCheck(project);
  if (faults.length > 0) throw new ProjectError(faults);
  loadProgram(project.release);
  const { flows, objects } = project.release;
  const words = `The project is sound: ${plural(flows.filter(isOwnFlow).length, "flow")}, ${plural(Object.keys(objects).length, "object")}.`;
  const systems = options.connect ? await tryConnections(project.release) : undefined;
  if (options.json) return print(JSON.stringify({ ok: true, faults, ...systems }));
  print(words);
  if (systems?.reached.length) print(`Reached: ${systems.reached.join(", ")}.`);
  if (systems?.skipped.length)
    print(`Not tried, since a request might change something: ${systems.skipped.join(", ")}.`);
}
