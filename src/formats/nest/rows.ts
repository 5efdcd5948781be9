import { Decimal } from "../../message/decimal.ts";
import type { Fields } from "../../message/message.ts";
import type { Branch } from "./options.ts";

export function own(row: Fields, name: string): unknown {
  return Object.hasOwn(row, name) ? row[name] : undefined;
}

/** A value as text to compare; empty for none. */
export function textOf(value: unknown): string {
  if (typeof value === "string") return value.trim();
  if (value === null || value === undefined) return "";
  return typeof value === "number" || value instanceof Decimal ? String(value) : JSON.stringify(value);
}

/** Equal for rows of one group; empty for a row that has none of the values. */
export function groupKey(row: Fields, by: string[]): string {
  const values = by.map((name) => textOf(own(row, name)));
  return values.some(Boolean) ? JSON.stringify(values) : "";
}

/** Notes the latest row of a layout. Rows that lay in the one before it can hold no more. */
export function enter<T>(open: (T | undefined)[], branches: Branch[], layout: number, row: T): void {
  if (branches[layout].parent < 0) open.fill(undefined);
  open[layout] = undefined;
  for (let at = layout + 1; at < branches.length; at++) if (!open[branches[at].parent]) open[at] = undefined;
  open[layout] = row;
}
