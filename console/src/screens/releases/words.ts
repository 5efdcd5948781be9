import type { FileStatus, ReleaseRow } from "../../../../src/admin/shapes/releases.ts";

const HOW = {
  command: "By command",
  console: "In the console",
  api: "Over the API",
  start: "At a start",
  watch: "On saving",
};

export function howOf({ how, restores }: Pick<ReleaseRow, "how" | "restores">): string {
  return how === "rollback" ? `Rollback to ${restores}` : HOW[how];
}

export function pathsOf(changes: FileStatus[]): string {
  const paths = changes.map(({ path }) => path);
  return paths.length > 4 ? `${paths.slice(0, 3).join(", ")} and ${paths.length - 3} more` : paths.join(", ");
}
