import { HubError } from "../message/errors.ts";
import type { Position } from "../steps/compiler/place.ts";

/** Something wrong with a project, and where. */
export interface Fault extends Position {
  code: string;
  message: string;
  remedy?: string;
}

/** As a compiler prints it, so that editors and terminals can link to the place. */
export function describeFault({ file, line, column, message, remedy }: Fault): string {
  return `${file}:${line}:${column}: ${message}${remedy ? `\n  ${remedy}` : ""}`;
}

/** In the order of their places, and each once: an anchor can make one value wrong many times over. */
export function sortFaults(faults: Fault[]): Fault[] {
  const distinct = new Map(faults.map((fault) => [describeFault(fault), fault]));
  return [...distinct.values()].sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column);
}

/** All that is wrong with a project. Its message lists the faults. */
export class ProjectError extends HubError {
  readonly faults: Fault[];

  constructor(faults: Fault[]) {
    const sorted = sortFaults(faults);
    super("project.invalid", sorted.map(describeFault).join("\n"));
    this.faults = sorted;
  }
}
