import { completionOf } from "../engine/runs/records.ts";
import { hasBatches } from "../engine/runs/triggers.ts";
import type { SourcePlan } from "../engine/release.ts";
import { UNKNOWN, withBody } from "../steps/compiler/shape.ts";
import { compileDestination } from "./destinations.ts";
import { Entry } from "./entry.ts";
import type { CompiledFlow } from "./flows.ts";
import { generatedFlow } from "./generated.ts";
import type { FlowContext } from "./sources.ts";

const REPORT = `{ run: string; flow: string; file: string | null; params: Record<string, any>; received: number; delivered: number; filtered: number; suspended: number }`;

/** `onComplete` is the `to` of a flow of its own. */
export function compileCompletion(
  entry: Entry,
  source: SourcePlan | undefined,
  owner: FlowContext,
): CompiledFlow | undefined {
  const name = completionOf(owner.name);
  const flow = { ...owner, name, owner: `${owner.owner}, onComplete` };
  if (source && !hasBatches(source)) {
    const remedy = "It needs a source that reads files, a table or a query, or a schedule.";
    return entry.label.fault(
      "project.invalid",
      `this ${source.kind} source has no batches that could be complete`,
      remedy,
    );
  }
  const shape = withBody(UNKNOWN, REPORT);
  const destinations = entry.items().flatMap((item) => compileDestination(item, shape, { ordered: false }, flow) ?? []);
  if (destinations.length === 0) return undefined;
  owner.links.push({ from: owner.name, kind: "flow", place: new Entry(entry.file, entry.offset, name) });
  return generatedFlow(name, "onComplete", destinations);
}
