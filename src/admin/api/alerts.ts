import * as z from "zod";
import { listAlerts, testAlerts } from "../alerts.ts";
import { alerts, alertTest } from "../shapes/alerts.ts";
import { limit } from "../shapes/common.ts";
import { route } from "./route.ts";

export const alertRoutes = [
  route({
    at: "GET /alerts",
    summary: "List what is wrong now, who has been told of it, and the last alerts",
    needs: ["view"],
    query: z.strictObject({ limit: limit(50, 1000).describe("Of the history.") }),
    answer: alerts,
    handle: ({ office, query }) => listAlerts(office, query.limit),
  }),
  route({
    at: "POST /alerts/test",
    summary: "Send a test to the destinations of every alert rule",
    needs: ["operate"],
    answer: alertTest,
    handle: ({ office }) => testAlerts(office),
  }),
];
