import type { Kit } from "../../message/declaration.ts";

/** What a project says to use one. Its roles and options stand beside these. */
export function useOptions({ z, text }: Kit) {
  return z.object({
    use: text().describe("A collaboration that comes with crossdock, a `./folder`, or an installed npm package."),
    description: text().optional().describe("For readers."),
  });
}

/** What `collaboration.yaml` has beside the sections of any project file. */
export function manifestOptions({ z, text, flag }: Kit) {
  const shared = {
    description: text().optional().describe("For readers, and for the error if it is not given."),
    optional: flag().prefault(false).describe("A project may leave it out."),
  };
  const role = z.strictObject({
    kind: z.enum(["members", "source", "destination", "steps"]).describe("What a project fills it with."),
    ...shared,
  });
  const option = z.strictObject({
    type: z.enum(["text", "duration", "count", "flag"]).optional().describe("By default, any value will do."),
    default: z.unknown().optional().describe("Its value if a project gives none."),
    ...shared,
  });
  return z.strictObject({
    description: text().optional().describe("For readers."),
    roles: z.record(z.string(), role).prefault({}).describe("The parts that a project's systems play, by name."),
    options: z.record(z.string(), option).prefault({}).describe("What else a project may set, by name."),
  });
}
