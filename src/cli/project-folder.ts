import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { HubError } from "../message/errors.ts";
import { dataFolderOf } from "../store/sqlite/open.ts";

function hasProjectFile(root: string): boolean {
  return existsSync(join(root, "crossdock.yaml")) || existsSync(join(root, "crossdock.yml"));
}

/** The project's folder, absolute. A store will do without the project file, for commands that only look at it. */
export function projectFolder(given: string): string {
  const root = resolve(given);
  if (hasProjectFile(root) || existsSync(dataFolderOf(root))) return root;
  throw new HubError("project.missing", `there is no crossdock.yaml in ${root}`, {
    remedy: "Run crossdock init to begin a project, or say where one is with --project.",
  });
}
