import type { FlowPlan, Release } from "./release.ts";
import type { MemberOptions } from "./sync-plan.ts";

/** The member whose generated flow this is, if any. */
export function memberOf({ destinations: [first] }: FlowPlan): MemberOptions | undefined {
  return first?.kind === "sync" || first?.kind === "member" ? (first.options as MemberOptions) : undefined;
}

/** The flows that an operator means by a name: the flow of that name, or all those of the sync. */
export function flowsNamed({ flows }: Pick<Release, "flows">, name: string): string[] {
  return flows.flatMap((flow) => (flow.name === name || memberOf(flow)?.sync === name ? flow.name : []));
}
