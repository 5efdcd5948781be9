import { Decimal } from "../../message/decimal.ts";

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;

/** A number as typed: a `Decimal` if a double would change its digits (19.90), and text if JSON would (007, +49). */
export function exactNumber(typed: string): number | Decimal | string {
  if (!JSON_NUMBER.test(typed)) return typed;
  return String(Number(typed)) === typed ? Number(typed) : new Decimal(typed);
}
