import * as z from "zod";
import { readDuration } from "../../message/duration.ts";
import { logLevelOf, setLogLevel } from "../log-level.ts";
import { flowLog, logLevel } from "../shapes/logs.ts";
import { route } from "./route.ts";

const duration = z.string().refine((text) => readDuration(text) !== undefined, "is not a time such as 15m or 2h");

export const logRoutes = [
  route({
    at: "GET /flows/:flow/log",
    summary: "Tell how much a flow logs",
    needs: ["view"],
    answer: flowLog,
    handle: ({ office, params }) => logLevelOf(office, params.flow),
  }),
  route({
    at: "PUT /flows/:flow/log",
    summary: "Set how much a flow logs, for a while",
    needs: ["operate"],
    body: z.strictObject({ level: logLevel, for: duration.default("15m") }),
    answer: flowLog,
    handle: ({ office, params, body }) =>
      setLogLevel(office, params.flow, { level: body.level, ms: readDuration(body.for)! }),
  }),
  route({
    at: "DELETE /flows/:flow/log",
    summary: "Have a flow log as much as it did before",
    needs: ["operate"],
    answer: flowLog,
    handle: ({ office, params }) => setLogLevel(office, params.flow),
  }),
];
