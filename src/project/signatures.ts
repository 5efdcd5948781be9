import type { SourcePlan } from "../engine/release.ts";
import type { Compiler, Signature } from "../steps/compiler/compiler.ts";
import type { Shape } from "../steps/compiler/shape.ts";
import type { Entry } from "./entry.ts";

/** What a flow takes and answers, as far as the project says. `last` is the message after its steps. */
export function signatureOf(flow: Entry, source: SourcePlan, last: Shape, compiler: Compiler): Signature {
  const steps = flow.get("steps")?.items() ?? [];
  const map = steps[0]?.get("map");
  const checked =
    steps[0]?.get("validate")?.value ?? map?.get("from")?.value ?? compiler.maps.get(String(map?.value))?.from;
  const takes = source.object ?? Object.keys(compiler.objects).find((name) => name === checked);
  const filters = (at: Entry): boolean => at.name === "filter" || [...(at.children?.values() ?? [])].some(filters);
  const keyed = flow.get("from")?.get("key") ?? compiler.objects[source.object!]?.key[0];
  return {
    takes,
    answer: last.many ? `(${last.body})[]` : `(${last.body})${steps.some(filters) ? " | null" : ""}`,
    keyless: keyed === undefined && /^(http|soap|file|schedule)$/.test(source.kind),
  };
}
