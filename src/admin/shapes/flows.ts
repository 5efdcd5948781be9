import * as z from "zod";
import { problem, time } from "./common.ts";

export const runRow = z.object({
  run: z.string(),
  state: z.enum(["pending", "running", "complete", "suspended", "failed", "cancelled"]),
  by: z.string(),
  params: z.unknown(),
  file: z.string().nullable(),
  started: time.nullable(),
  finished: time.nullable(),
  received: z.number(),
  delivered: z.number(),
  filtered: z.number(),
  suspended: z.number(),
  waiting: z.number(),
  terminated: z.number(),
  code: z.string().nullable(),
  error: z.string().nullable(),
});
export type RunRow = z.infer<typeof runRow>;

export const flowRow = z.object({
  flow: z.string(),
  state: z.enum(["active", "paused"]),
  source: z.string().nullable().describe("Its kind, or null if it has no from."),
  schedule: z.string().nullable(),
  waiting: z.number().describe("This and suspended count its onComplete too."),
  suspended: z.number(),
  pending: z.number().describe("Triggered runs."),
  trouble: z
    .array(problem.extend({ to: z.string().nullable() }))
    .describe("As last seen by a hub. to is null for the source."),
  lastRun: runRow.nullable(),
  nextRun: time.nullable(),
});
export type FlowRow = z.infer<typeof flowRow>;
