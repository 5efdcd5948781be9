import type { z as zod } from "zod";
import type { Kit } from "../../message/declaration.ts";

export interface Child {
  table: string;
  /** For each of its columns that refers to the parent, the parent's column. */
  on: Record<string, string>;
  key?: string | string[];
  children?: Children;
}

/** By the field that holds the list. */
export type Children = Record<string, Child>;

export function childrenOption({ z, text }: Kit): zod.ZodType<Children | undefined> {
  const children: zod.ZodType<Children> = z.record(
    z.string(),
    z.strictObject({
      table: text().describe("The table that holds the list's items."),
      on: z
        .record(z.string(), text())
        .refine((on) => Object.keys(on).length > 0, { error: "name a column and its parent's, as { order_id: id }" })
        .describe("Each of its columns that refers to the parent, and the parent's column."),
      key: z
        .union([text(), z.array(text())])
        .optional()
        .describe("In a sync: the columns that tell a parent's items apart. Default: the row most like the item."),
      children: z
        .lazy(() => children)
        .optional()
        .describe("The lists within each item."),
    }),
  );
  return children.optional().describe("Fields that are lists, each kept in a table of its own.");
}
