import type { Kind } from "../../../formats/rows/cells.ts";
import { dec } from "../../../message/decimal.ts";
import type { Column, DialectName } from "../dialect.ts";
import { floatText } from "../dialects/binding.ts";
import { fitOf, isSingle, type Fit } from "./fit.ts";

/**
 * For a sync, which keeps the exact value itself and does not spread a member's rounding: a column's precision is
 * taken as its owner's wish. Text that is too long, and a zone that would be dropped, are still refused.
 */
export function roundingFitOf(kind: Kind, column: Column, dialect: DialectName): Fit {
  const exact = fitOf(kind, column, dialect);
  return { pattern: exact.pattern, mend: (cell) => exact.mend(rounded(cell, column, dialect)) };
}

function rounded(cell: string, column: Column, dialect: DialectName): string {
  const { kind, type, length, scale = kind === "integer" ? 0 : undefined } = column;
  if (dialect === "mssql" && type === "smalldatetime") return cell.replace(/(?<=[T ]\d\d:\d\d):[\d.]+/, ":00");
  // It counts in three-hundredths of a second.
  if (dialect === "mssql" && type === "datetime") return cell.replace(/(\.\d\d[037]?)\d*/, "$1");
  // Cut, so that the last moment of a day stays in that day.
  if (kind === "datetime" || (kind === "text" && /^time/i.test(type))) {
    const places = scale ?? (kind === "text" ? Number(/\((\d)\)/.exec(type)?.[1] ?? 6) : Infinity);
    return cell.replace(/(?<=:\d\d)\.(\d+)/, (_, digits: string) => (places > 0 ? `.${digits.slice(0, places)}` : ""));
  }
  if (kind === "text") return length !== undefined && cell.length > length ? cell.replace(/ +$/, "") : cell;
  if (!/^(?:integer|decimal|number)$/.test(kind) || !/^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i.test(cell)) return cell;
  const number = scale === undefined ? cell : dec(cell).round(scale).toString();
  if (kind !== "number" || !Number.isFinite(+number)) return number;
  return isSingle(column, dialect) ? floatText(Math.fround(+number)) : String(+number);
}
