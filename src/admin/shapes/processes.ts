import * as z from "zod";
import { INSTANCE_STATES } from "../../store/instances.ts";
import { time } from "./common.ts";
import { moment } from "./messages.ts";

const state = z.enum(INSTANCE_STATES);

export const instanceFilter = z.strictObject({
  process: z.string().optional(),
  state: z
    .string()
    .describe(`Any of ${INSTANCE_STATES.join(", ")}, with commas.`)
    .transform((text) => text.toLowerCase().split(","))
    .pipe(z.array(state))
    .optional(),
  key: z.string().optional(),
  code: z.string().optional(),
  release: z.coerce.number().int().min(1).optional().describe("The release whose code they run."),
  until: moment.optional().describe("Only those that were started before then."),
});
export type InstanceQuery = z.input<typeof instanceFilter>;

const wait = z.object({
  kind: z.enum(["call", "undo", "signal", "next", "sleep", "child"]),
  words: z.string().describe("What it waits for, in words."),
  name: z.string().nullable().describe("The flow, topic or process."),
  since: time,
  until: time.nullable().describe("When the sleep ends, or the wait times out."),
  attempts: z.number().optional(),
  nextTry: time.optional(),
  code: z.string().optional().describe("With error and remedy: why the last attempt failed."),
  error: z.string().optional(),
  remedy: z.string().optional(),
  instance: z.string().optional().describe("The child."),
});
export type Wait = z.infer<typeof wait>;

export const instanceRow = z.object({
  id: z.string(),
  process: z.string(),
  key: z.string().nullable(),
  state,
  release: z.number().nullable().describe("The release whose code it runs."),
  started: time,
  changed: time,
  code: z.string().nullable(),
  error: z.string().nullable().describe("Why it is suspended, held up by a call, or undone."),
  waits: z.array(wait).describe("All that it waits for. A list gives the first few."),
});
export type InstanceRow = z.infer<typeof instanceRow>;

export const instancePage = z.object({
  instances: z.array(instanceRow),
  next: z.string().nullable().describe("The cursor that goes on from here. A page may be short, and have one."),
});
export type InstancePage = z.infer<typeof instancePage>;

export const instanceGroup = z.object({
  process: z.string(),
  code: z.string(),
  count: z.number(),
  example: z.string().describe("The id of the oldest instance, whose time, error and remedy follow."),
  oldest: time,
  error: z.string().nullable(),
  remedy: z.string().nullable(),
});
export type InstanceGroup = z.infer<typeof instanceGroup>;

const event = z.object({
  place: z.number().describe("In the history, from 0."),
  at: time,
  kind: z.string(),
  tone: z.enum(["began", "done", "failed", "undo", "operator"]),
  words: z.string(),
  step: z.number().optional().describe("The same for the beginning of a step and for its end."),
  until: time.optional().describe("Of a sleep or a wait that begins: when it is to end at the latest."),
  tookMs: z.number().optional(),
  code: z.string().optional(),
  error: z.string().optional(),
  answer: z.string().optional().describe("The words with which a system refused a call."),
  body: z.string().optional().describe("JSON with every digit: what was sent, answered or received."),
  cut: z.boolean().optional().describe("The body is too long to be given whole."),
  message: z.string().optional().describe("The id of the message that it took or made."),
  instance: z.string().optional().describe("The id of the child."),
});
export type Event = z.infer<typeof event>;

export const instance = instanceRow.extend({
  remedy: z.string().nullable(),
  parent: z.string().nullable().describe("The instance whose child it is."),
  outdated: z.boolean().describe("Whether the current release has other code for its process."),
  paused: z.boolean().describe("Whether it stands still because its process is paused."),
  sight: z.enum(["all", "masked", "none", "unsure"]).describe("How much of its content this login sees."),
  events: z.number().describe("The length of its history."),
  history: z.array(event).describe("The part that was asked for."),
});
export type Instance = z.infer<typeof instance>;

export const liveProcess = z.object({
  name: z.string(),
  counts: z.record(state, z.number()).describe("Of its instances."),
  uses: z.record(z.enum(["waitFor", "publish", "call", "start", "child"]), z.array(z.string())),
});
export type LiveProcess = z.infer<typeof liveProcess>;
