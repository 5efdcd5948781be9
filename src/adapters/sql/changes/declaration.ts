import type { z } from "zod";
import type { Kit } from "../../../message/declaration.ts";
import type { Whole } from "./member-sources.ts";

export type ChangesOptions = "log" | "trigger" | { column: string; overlap: number };

export interface CaptureOptions {
  table: string;
  changes?: ChangesOptions;
  snapshot?: boolean;
  /** No project states it. */
  whole?: Whole;
}

export function changesOption({ z, text, duration }: Kit): z.ZodType<ChangesOptions | undefined> {
  const byColumn = z.strictObject({
    column: text().describe("A timestamp or a rising number that every write sets."),
    overlap: duration().prefault("5m").describe("The longest time from a row's getting its value to its commit."),
  });
  return z
    .union([z.enum(["log", "trigger"]), byColumn])
    .optional()
    .describe("Follows the table: by the database's `log`, by a `trigger`, or by a `column`.");
}

export function snapshotOption({ flag }: Kit): z.ZodType<boolean | undefined> {
  return flag().optional().describe("With `changes`: false leaves out the rows that are there at the start.");
}
