import { existsSync } from "node:fs";
import { join } from "node:path";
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
  const { flows, syncs, processes, objects } = project.release;
  const written = flows.filter(({ outline }) => outline).length;
  const counts = [
    ...(written > 0 || syncs.length === 0 ? [plural(written, "flow")] : []),
    ...(syncs.length > 0 ? [plural(syncs.length, "sync")] : []),
    ...(processes.length > 0 ? [`${processes.length} process${processes.length > 1 ? "es" : ""}`] : []),
    plural(Object.keys(objects).length, "object"),
  ];
  const words = `The project is sound: ${counts.join(", ")}.`;
  const systems = options.connect ? await tryConnections(project) : undefined;
  if (systems && syncs.some(({ members }) => members.some(({ link }) => link.kind === "http"))) {
    const apis = await (await import("../admin/syncs/trial.ts")).tryApis(project);
    systems.reached = [...new Set([...systems.reached, ...apis])].sort();
    systems.skipped = systems.skipped.filter((name) => !apis.includes(name));
  }
  if (options.json) return print(JSON.stringify({ ok: true, faults, ...systems }));
  print(words);
  if (systems?.reached.length) print(`Reached: ${systems.reached.join(", ")}.`);
  for (const note of systems?.notes ?? []) print(note);
  if (systems?.skipped.length)
    print(`Not tried, since a request might change something: ${systems.skipped.join(", ")}.`);
}
