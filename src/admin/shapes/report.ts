import * as z from "zod";
import { time } from "./common.ts";

export const reportRow = z.object({
  period: time.describe("The start of the hour or day, with the time zone's offset."),
  flow: z.string(),
  received: z.number().describe("From outside the hub."),
  handed: z.number().describe("From a topic or another flow, or resubmitted."),
  delivered: z.number().describe("Once for each destination."),
  filtered: z.number(),
  suspended: z.number().describe("Each time that a message was."),
  terminated: z.number(),
  meanMs: z.number().nullable().describe("From acceptance to delivery."),
  maxMs: z.number().nullable(),
});
export type ReportRow = z.infer<typeof reportRow>;

export const journalEntry = z.object({
  id: z.string(),
  flow: z.string(),
  key: z.string().nullable(),
  destination: z.string().nullable().describe("Or the step; null if it ended in the flow itself."),
  outcome: z.enum(["delivered", "filtered", "terminated", "split", "aggregated"]),
  code: z.string().nullable(),
  received: time,
  ended: time,
});
export type JournalEntry = z.infer<typeof journalEntry>;
