import * as z from "zod";
import { time } from "./common.ts";

export const reportRow = z.object({
  period: time.describe("The start of the hour or day."),
  flow: z.string(),
  received: z.number(),
  delivered: z.number().describe("Once for each destination."),
  filtered: z.number(),
  suspended: z.number().describe("Each time that a message was."),
  terminated: z.number(),
  meanMs: z.number().nullable().describe("From acceptance to delivery."),
  maxMs: z.number().nullable(),
});
export type ReportRow = z.infer<typeof reportRow>;
