import type { Cell } from "../../../formats/rows/cells.ts";
import { numberText } from "../../../message/digits.ts";
import type { Column } from "../dialect.ts";
import { floatText } from "../dialects/binding.ts";

export type Speller = (value: string | number | Buffer) => Cell | undefined;

const bitsOf = (value: string | number | Buffer) =>
  Buffer.isBuffer(value) ? String(BigInt(`0x0${value.toString("hex")}`)) : String(value);

/** Spells a value from the binlog or a trigger as a query would. Undefined if it is not of the column's kind. */
export function spellerOf({ kind, type }: Pick<Column, "kind" | "type">): Speller {
  if (kind === "bytes") return (value) => (Buffer.isBuffer(value) ? `\\x${value.toString("hex")}` : undefined);
  if (kind === "boolean") return (value) => ({ 0: "f", 1: "t" })[bitsOf(value)] ?? bitsOf(value);
  if (type.startsWith("bit")) return bitsOf;
  if (kind === "number")
    return (value) => (type.startsWith("float") ? floatText(Math.fround(+value)) : numberText(+value));
  if (type.startsWith("timestamp")) return (value) => `${String(value)}+00`;
  return (value) => (Buffer.isBuffer(value) ? undefined : String(value));
}
