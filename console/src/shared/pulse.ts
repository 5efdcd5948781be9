import type { Overview } from "../../../src/admin/shapes/overview.ts";
import { useApi } from "./api.ts";

/** For a screen that shows numbers as they change. */
export const LIVE_MS = 2000;

/** How the hub stands. All who ask share one request, at the quickest pace that any of them wants. */
export function usePulse(everyMs = 5000) {
  return useApi<Overview>("/overview", undefined, everyMs);
}
