import * as z from "zod";
import { STATES } from "../states.ts";
import { time } from "./common.ts";
import { row } from "./messages.ts";
import { instanceRow } from "./processes.ts";

const place = z.object({ file: z.string(), line: z.number() });
export type Place = z.infer<typeof place>;

const stored = z
  .boolean()
  .describe("Whether the store says so. Otherwise it was computed again, with the current release.");

const shown = z.object({
  format: z.string().describe("json for a body of fields; otherwise text, bytes or a destination's format."),
  bytes: z.number().describe("The size of the whole."),
  form: z
    .enum(["whole", "cut", "binary", "withheld"])
    .describe("What is cut or binary can be downloaded. What cannot be masked is withheld."),
});
export type Shown = z.infer<typeof shown>;

const outcome = z.enum(["passed", "filtered", "failed", "waiting", "terminated", "unknown"]);
export type Outcome = z.infer<typeof outcome>;

const stage = z.object({
  kind: z.string().describe("arrived, repaired, typed, or the kind of a step."),
  name: z.string(),
  to: z.string().optional().describe("For a step that waits or has state: its name among the deliveries."),
  place: place.optional(),
  outcome,
  stored,
  text: z.string().optional().describe("The body afterwards, with every digit."),
  shown: shown.optional(),
  headers: z.string().optional().describe("As JSON, where they are the first or have changed."),
  code: z.string().optional(),
  error: z.string().optional(),
  note: z.string().optional(),
});
export type Stage = z.infer<typeof stage>;

const delivery = z.object({
  to: z.string(),
  state: z.enum(STATES),
  at: time.describe("Since when it has that state."),
  backup: z.string().optional().describe("The backup that took it."),
  attempts: z.number().optional(),
  nextAttempt: time.optional(),
  wait: z.string().optional().describe("What it waits for, in words."),
  code: z.string().optional(),
  error: z.string().optional(),
  remedy: z.string().optional(),
  answer: z.string().optional().describe("The destination's own words. Those of a success are not stored."),
  sent: z.string().optional().describe("The record as it was, or will be, sent."),
  framed: z.string().optional().describe("The same in its frame, such as a header row, if it has one."),
  shown: shown.optional(),
  fields: z.string().optional().describe("The same as JSON, to compare with the last stage."),
  stored: stored.optional(),
  values: z.record(z.string(), z.string()).optional().describe("The value of each {{ }} in its address."),
  note: z.string().optional(),
});
export type Delivery = z.infer<typeof delivery>;

const step = z.object({
  at: time,
  event: z.string(),
  to: z.string().optional(),
  code: z.string().optional(),
  error: z.string().optional(),
  body: z.unknown().optional().describe("With repaired: the body that the operator gave."),
});
export type Step = z.infer<typeof step>;

export const journey = row.extend({
  remedy: z.string().nullable(),
  place: place.nullable().describe("Where in the project its error arose."),
  object: z.string().nullable().describe("The object of the source, if it broke a rule of that."),
  wait: z.string().nullable().describe("What it waits for, in words."),
  parent: z.string().nullable().describe("The message that this one was split, copied or resubmitted from."),
  members: z.array(z.string()).describe("For a group: the messages that it was made of."),
  children: z.array(row).describe("What was made of it: its first 200 items, its group, or its copies in other flows."),
  instances: z.array(instanceRow).describe("The instances of processes that it, or a copy of it, started or joined."),
  madeBy: z.string().nullable().describe("The instance that published it, or made the call that it is."),
  sight: z
    .enum(["all", "masked", "none", "unsure"])
    .describe("How much of its content this login sees. With unsure it is none, because the project does not load."),
  changed: z.boolean().describe("Whether the current release is known to treat it otherwise than the one that did."),
  repairable: z.boolean().describe("Whether it has a body that can be edited."),
  headers: z.record(z.string(), z.unknown()).nullable(),
  body: z.unknown().describe("As it arrived. A client that rounds numbers should read the first stage's text."),
  journey: z.array(step).describe("What has happened to it, and when."),
  stages: z.array(stage),
  deliveries: z.array(delivery),
  passedBy: z.array(z.string()).describe("The flow's destinations to which it has not been routed."),
});
export type Journey = z.infer<typeof journey>;

export const part = z
  .strictObject({
    stage: z.coerce.number().int().min(0).optional().describe("Its place among the stages, from 0."),
    to: z.string().optional().describe("In place of a stage: a destination, for what it was sent."),
  })
  .refine(({ stage, to }) => stage === undefined || to === undefined, "give a stage or a destination, not both");
export type Part = z.infer<typeof part>;

export const repairAction = z.enum(["resume", "resubmit"]);
export type RepairAction = z.infer<typeof repairAction>;

export const draft = z.object({
  body: z.string().describe("JSON. Each masked value has a number, by which it is put back."),
  given: z.string().describe("What is given this body, in words."),
  masked: z.boolean(),
});
export type Draft = z.infer<typeof draft>;
