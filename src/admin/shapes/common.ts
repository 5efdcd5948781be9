// What the API takes and gives. The commands and the console import only the types.
import * as z from "zod";

export const time = z.string().meta({ format: "date-time" });

export const problem = z.object({ code: z.string(), error: z.string(), remedy: z.string().optional() });

export const outcome = z.object({
  count: z.number(),
  ids: z.array(z.string()).describe("The first 1,000. For resubmit, the new messages."),
  skipped: z.number().describe("Messages that matched, but to which the action does not apply."),
});
export type Outcome = z.infer<typeof outcome>;

/** A whole number in a query. */
export function limit(standard: number, most: number) {
  return z.coerce.number().int().min(1).max(most).default(standard);
}
