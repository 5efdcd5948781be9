import type { z as zod } from "zod";
import type { Kit } from "../../message/declaration.ts";
import { mapChoice } from "../../message/map-options.ts";
import { oneOrMany } from "../schemas.ts";

/** By the canonical field: the member's name for it, or null if the member does not have it. */
export type Renames = Record<string, string | null | { name?: string; fields?: Renames }>;

export function syncOptions(kit: Kit, member: zod.ZodType = kit.z.unknown()) {
  const { z, text, count } = kit;
  const percent = /^(100|\d{1,2}(\.\d+)?) ?%$/;
  return z.strictObject({
    description: text().optional().describe("For readers."),
    object: text().describe("The canonical object."),
    match: oneOrMany(kit, text())
      .optional()
      .describe("The fields by which records that several members already had are joined."),
    conflicts: z
      .union([z.enum(["hold", "latest"]), z.strictObject({ prefer: text().describe("The member that wins.") })])
      .prefault("hold")
      .describe("What happens when members change one field: it is held for a decision, or settled at once."),
    massDelete: z
      .strictObject({
        count: z
          .union([z.literal(0), count()])
          .prefault(100)
          .describe("A number of records."),
        share: text()
          .refine((share) => percent.test(share), "must be a percentage, as 10%")
          .transform((share) => parseFloat(share) / 100)
          .prefault("10%")
          .describe("A share of the member's records."),
      })
      .prefault({})
      .describe("Deletes wait for confirmation once they are more than both of these."),
    members: z.record(z.string(), member).describe("The systems that are kept alike, by name."),
  });
}

export function memberOptions(kit: Kit) {
  const { z, text } = kit;
  const renames: zod.ZodType<Renames> = z.record(
    z.string(),
    z.union([
      text(),
      z.null(),
      z.strictObject({
        name: text().optional().describe("The member's name for a nested field."),
        fields: z
          .lazy(() => renames)
          .optional()
          .describe("Its names for the fields within."),
      }),
    ]),
  );
  return z.strictObject({
    description: text().optional().describe("For readers."),
    system: text().describe("The system that it is on."),
    id: oneOrMany(kit, text())
      .optional()
      .describe("Its own field or fields that identify a record. For an API, by default `id`."),
    fields: z
      .union([renames, z.array(text())])
      .optional()
      .describe(
        "Its own name for each canonical field that it calls otherwise, or `null` for one that it goes without. A list names all that it has.",
      ),
    in: mapChoice(kit).optional().describe("In place of `fields`: a map from its record to the canonical object."),
    out: mapChoice(kit).optional().describe("A map from the canonical object to its record. `key` is the hub key."),
    owns: oneOrMany(kit, text()).optional().describe("Canonical fields that only this member may change."),
    where: text()
      .optional()
      .describe("An expression on the canonical object: it is given only the records for which this is true."),
    direction: z
      .enum(["both", "in", "out"])
      .prefault("both")
      .describe("`in`: it is never written to. `out`: its own changes are put back."),
    modified: text()
      .optional()
      .describe("For `conflicts: latest`: its field, or an expression on its record, that says when it was changed."),
  });
}

export type CommonOptions = zod.output<ReturnType<typeof memberOptions>>;
