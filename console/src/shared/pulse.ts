import type { FlowRow } from "../../../src/admin/shapes/flows.ts";
import { useApi } from "./api.ts";

/** How the hub stands. All who ask share one request. */
export function usePulse() {
  return useApi<FlowRow[]>("/flows", undefined, 5000);
}

export function useProblemCount(): number {
  return (usePulse().data ?? []).reduce((sum, { suspended, trouble }) => sum + suspended + trouble.length, 0);
}
