import * as z from "zod";
import { problem, time } from "./common.ts";

const id = z.union([z.string(), z.array(z.string())]).describe("A member's own id: a list if it has several parts.");
export type ShownId = z.infer<typeof id>;

const ids = z.record(z.string(), id).describe("By member.");
const hub = z.number().describe("The record's hub key.");
const label = z.string().nullable().describe("Its first values, by which a person knows the record.");

const confirmation = z.object({
  deleted: z.number().describe("Records that the member has deleted, which the others would lose."),
  leaving: z.number().describe("Records that have left its where, which it would lose."),
  since: time,
});

const liveMember = z.object({
  member: z.string(),
  kind: z.enum(["table", "http"]),
  system: z.string().nullable(),
  table: z.string().nullable(),
  direction: z.enum(["both", "in", "out"]),
  id: z.array(z.string()).describe("The names of its id's parts."),
  owns: z.array(z.string()),
  flows: z.array(z.string()),
  ready: z.boolean().describe("Its first full read has been taken in. Until then nothing is created there."),
  records: z.number(),
  owed: z.number().describe("Records that are yet to be created, changed or deleted there."),
  confirmation: confirmation.nullable().describe("A mass delete that waits for a person."),
});
export type LiveMember = z.infer<typeof liveMember>;

export const liveSync = z.object({
  sync: z.string(),
  object: z.string(),
  match: z.array(z.string()),
  policy: z.string().describe("For conflicts: hold, latest, or prefer and a member."),
  records: z.number(),
  conflicts: z.number().describe("Those that are open."),
  members: z.array(liveMember),
});
export type LiveSync = z.infer<typeof liveSync>;

export const syncRow = liveSync.extend({
  members: z.array(
    liveMember.extend({
      state: z.enum(["active", "paused"]).describe("paused: any of its flows is."),
      waiting: z.number().describe("This and suspended count the messages of its flows."),
      suspended: z.number(),
      trouble: z.array(problem),
    }),
  ),
});
export type SyncRow = z.infer<typeof syncRow>;

export const xref = z.object({ hub, ids: ids.describe("Of the members that have the record."), deleted: z.boolean() });
export type Xref = z.infer<typeof xref>;

const side = z.object({
  member: z.string().nullable().describe("Null for the values that the hub has for a record."),
  hub,
  id: id.nullable(),
  absent: z.boolean().describe("It does not have the record."),
  taken: z
    .boolean()
    .optional()
    .describe("Of a candidate for a doubtful match: it has a record of that member already."),
});
export type Side = z.infer<typeof side>;

const comparison = z
  .object({
    sides: z.array(side),
    rows: z.array(
      z.object({
        field: z.string(),
        ref: z.string().nullable().describe("The sync whose hub keys the field holds."),
        differs: z.boolean(),
        cells: z
          .array(
            z
              .object({ text: z.string().nullable(), note: z.enum(["owed", "conflict", "undecided"]).optional() })
              .nullable(),
          )
          .describe("For each side. Null where it does not have the field."),
      }),
    ),
  })
  .describe("Values side by side, as text.");
export type Comparison = z.infer<typeof comparison>;

export const CONFLICT_KINDS = ["field", "delete", "match", "forbidden"] as const;

export const conflictRow = z.object({
  id: z.string(),
  sync: z.string(),
  field: z.string().nullable().describe("Null if it is about the whole record."),
  values: z.record(z.string(), z.unknown()).describe("By member: the value, or the record. Null if it is deleted."),
  kind: z
    .enum(CONFLICT_KINDS)
    .describe("delete: an update against one. match: a doubtful one. forbidden: against owns or direction."),
  state: z.enum(["open", "settled"]),
  hub,
  ids,
  since: time,
  candidates: z.array(z.number()).optional().describe("The hub keys of the records that a doubtful match might be."),
  settled: z
    .object({ at: time, how: z.string(), member: z.string().optional(), by: z.string().optional() })
    .optional()
    .describe("member is the one whose value stands, and by the operator."),
});
export type ConflictRow = z.infer<typeof conflictRow>;

export const conflictDetail = conflictRow.extend({ label, comparison });
export type ConflictDetail = z.infer<typeof conflictDetail>;

export const conflictFilter = z.strictObject({
  sync: z.string().optional(),
  kind: z.enum(CONFLICT_KINDS).optional(),
  field: z.string().optional().describe("This field, or one within it."),
  member: z.string().optional().describe("One of those that it is between."),
  hub: z.coerce.number().int().min(1).optional().describe("Of the record with this hub key."),
});
export type ConflictFilter = z.infer<typeof conflictFilter>;

export const conflictPage = z.object({
  conflicts: z.array(conflictDetail),
  next: z.string().nullable().describe("The cursor that goes on. A page may be short, or empty, and have one."),
});
export type ConflictPage = z.infer<typeof conflictPage>;

export const syncRecord = xref.extend({
  sync: z.string(),
  label,
  sight: z.enum(["all", "masked", "none", "unsure"]).describe("How much of the values this login sees."),
  members: z.array(
    z.object({
      member: z.string(),
      standing: z.string().describe("In a few words."),
      owed: z.enum(["create", "update", "delete", "look"]).nullable().describe("look: it is to be read again."),
      agrees: z.boolean(),
    }),
  ),
  comparison,
  conflicts: z.array(conflictDetail).describe("Those that are open."),
});
export type SyncRecord = z.infer<typeof syncRecord>;

export const recordPage = z.object({
  records: z.array(
    xref.extend({
      label,
      conflicts: z.number(),
      owed: z.array(z.string()),
      shared: z.boolean().describe("False while no other member is told of it."),
    }),
  ),
  next: z.number().nullable().describe("The hub key below which the next page lies."),
});
export type RecordPage = z.infer<typeof recordPage>;

export const DIFFERENCE_KINDS = [
  "conflict",
  "doubtful",
  "invalid",
  "changed",
  "missing",
  "owed",
  "new",
  "join",
] as const;
export type DifferenceKind = (typeof DIFFERENCE_KINDS)[number];

const difference = z.object({
  kind: z.enum(DIFFERENCE_KINDS),
  hub: hub.nullable(),
  ids,
  words: z.string().describe("What differs, or would be done."),
  values: z
    .record(z.string(), z.record(z.string(), z.unknown()))
    .describe("By field, and then by member. (hub) is what the hub has."),
});
export type Difference = z.infer<typeof difference>;

export const reconciliation = z.object({
  sync: z.string(),
  differs: z.boolean().describe("Records that would only be joined, and are alike, do not differ."),
  members: z.record(z.string(), z.number()).describe("How many records each has."),
  counts: z.record(z.enum(DIFFERENCE_KINDS), z.number()),
  repairing: z.number().optional().describe("How many records the sync has been told to look at again."),
  differences: z.array(difference),
});
export type Reconciliation = z.infer<typeof reconciliation>;

export const decision = confirmation
  .omit({ since: true })
  .extend({ sync: z.string(), member: z.string(), records: z.number(), dryRun: z.boolean() });

export const pairsOutcome = z.object({
  dryRun: z.boolean(),
  rows: z.number(),
  paired: z.number().describe("The rows that were new. With any fault, none is taken."),
  known: z.number().describe("Those that the hub had already, or that are repeated."),
  faulty: z.number(),
  faults: z.array(problem.extend({ line: z.number() })).describe("The first 100."),
});
export type PairsOutcome = z.infer<typeof pairsOutcome>;
