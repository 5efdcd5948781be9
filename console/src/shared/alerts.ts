import type { Alerts, OpenAlert } from "../../../src/admin/shapes/alerts.ts";
import { useApi } from "./api.ts";

export function useAlerts(everyMs = 15_000) {
  return useApi<Alerts>("/alerts", undefined, everyMs);
}

/** What is late or stalled. The other causes show in the overview, and sooner. */
export function useOverdue(): OpenAlert[] {
  const open = useAlerts().data?.open ?? [];
  return open.filter(({ cause, state }) => state !== "clearing" && (cause === "late" || cause === "stalled"));
}
