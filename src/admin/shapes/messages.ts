import * as z from "zod";
import { readSince } from "../since.ts";
import { STATES } from "../states.ts";
import { time } from "./common.ts";

export const moment = z
  .string()
  .describe("An age such as 15m or 2d, or a time such as 2027-01-31T08:00Z.")
  .transform((text) => readSince(text) ?? NaN)
  .refine((at) => !Number.isNaN(at), "give an age such as 15m or 2d, or a time such as 2027-01-31T08:00Z");

export const filter = z.strictObject({
  state: z
    .string()
    .describe(`Any of ${STATES.join(", ")}, with commas.`)
    .transform((text) => text.toLowerCase().split(","))
    .pipe(z.array(z.enum(STATES)))
    .optional(),
  flow: z.string().optional(),
  key: z.string().optional(),
  code: z.string().optional(),
  to: z.string().optional().describe("A destination or system. Messages are then seen as they stand there."),
  since: moment.optional(),
  until: moment.optional(),
  search: z.string().optional().describe("Text in the body, headers or error. It needs the right to see bodies."),
});
export type FilterQuery = z.input<typeof filter>;

export const row = z.object({
  id: z.string(),
  flow: z.string(),
  state: z.enum(STATES),
  key: z.string().nullable(),
  code: z.string().nullable(),
  error: z.string().nullable(),
  to: z.string().nullable().describe("The destination or step at which it is suspended, waiting or terminated."),
  received: time,
});
export type Row = z.infer<typeof row>;

export const page = z.object({
  messages: z.array(row),
  next: z
    .string()
    .nullable()
    .describe("The cursor that goes on from here. A page may be short, or empty, and have one."),
  reached: time.nullable().describe("How far it has looked, to show the progress of a search."),
});
export type Page = z.infer<typeof page>;

export const group = z.object({
  state: z.enum(STATES),
  flow: z.string(),
  to: z.string().nullable(),
  code: z.string().nullable(),
  count: z.number(),
  example: z.string().describe("The id of the oldest message, whose time, error and remedy follow."),
  oldest: time,
  error: z.string().nullable(),
  remedy: z.string().nullable(),
});
export type Group = z.infer<typeof group>;
