import { processFlow } from "./process-plan.ts";
import type { FlowPlan, Release } from "./release.ts";
import type { MemberOptions } from "./sync-plan.ts";

/** The member whose generated flow this is, if any. */
export function memberOf({ destinations: [first] }: FlowPlan): MemberOptions | undefined {
  return first?.kind === "sync" || first?.kind === "member" ? (first.options as MemberOptions) : undefined;
}

/** By the names alone, so also for what is left of a sync that the project no longer has. */
export function isFlowNamed(name: string, flow: string): boolean {
  return flow === name || (flow.startsWith(name) && /^\/(from|webhook|to)\//.test(flow.slice(name.length)));
}

/** The flows that an operator means by a name: the flow of that name, or all those of the sync or process. */
export function flowsNamed({ flows }: Pick<Release, "flows">, name: string): string[] {
  const all = flows.map((flow) => flow.name);
  const named = all.filter((flow) => isFlowNamed(name, flow));
  return named.length > 0 ? named : all.filter((flow) => flow === processFlow(name));
}
