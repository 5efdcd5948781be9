import type { Cell, Kind } from "../../../formats/rows/cells.ts";
import { VALUE_OF } from "../../../formats/rows/values.ts";
import { stringifyJson } from "../../../formats/json/write.ts";
import { cellOf } from "../../../formats/rows/writer.ts";
import { quote } from "../../../message/errors.ts";
import { SqlError, type Column, type Slot } from "../dialect.ts";
import { ZONED } from "./binding.ts";

export const TEXT = 25;

/** By the type's number in `pg_type`. Any other is text. */
export const KINDS: Record<number, Kind | undefined> = {
  16: "boolean",
  17: "bytes",
  20: "integer",
  21: "integer",
  23: "integer",
  26: "integer",
  114: "json",
  700: "number",
  701: "number",
  1082: "date",
  1114: "datetime",
  1184: "datetime",
  1700: "decimal",
  3802: "json",
};

export interface PostgresColumn extends Column {
  /** For an array, whose own kind is `json`. */
  items?: Kind;
}

/** What a type and its modifier say of a column. */
export function traitsOf(type: number, modifier: number): Pick<Column, "length" | "scale" | "zoned"> {
  if (type === 1114 || type === 1184) return { scale: modifier < 0 ? 6 : modifier, zoned: type === 1184 };
  if (modifier < 4) return {};
  if (type === 1042 || type === 1043) return { length: modifier - 4 };
  // Eleven bits, with a sign.
  return type === 1700 ? { scale: (((modifier - 4) & 0x7ff) ^ 1024) - 1024 } : {};
}

/** An array as PostgreSQL writes it, as JSON. */
export function arrayAsJson(array: string, items: Kind): string {
  return array.slice(array.indexOf("{")).replace(/"((?:[^"\\]|\\.)*)"|[{}]|[^{},]+/gs, (token, quoted?: string) => {
    if (token === "{" || token === "}") return token === "{" ? "[" : "]";
    if (token === "NULL") return "null";
    const cell = quoted?.replace(/\\(.)/gs, "$1") ?? token;
    return items === "json" ? cell : stringifyJson(items === "bytes" ? cell : VALUE_OF[items](cell));
  });
}

export function arrayOf(list: unknown[], items: Kind): string {
  const spelled = list.map((item) => {
    if (item === null) return "NULL";
    if (Array.isArray(item) && items !== "json") return arrayOf(item, items);
    const text = items === "json" || typeof item === "boolean" ? stringifyJson(item) : cellOf(item)[0]!;
    return `"${text.replace(/["\\]/g, "\\$&")}"`;
  });
  return `{${spelled.join(",")}}`;
}

/** How to spell a cell for its column, if that is not as it is. */
export function respelling({ kind, column }: Slot): ((cell: string) => Cell) | undefined {
  const { items } = (column ?? {}) as PostgresColumn;
  if (items) {
    return (cell) => {
      const list = /^\s*\[/.test(cell) ? VALUE_OF.json(cell) : undefined;
      return Array.isArray(list) ? arrayOf(list, items) : cell;
    };
  }
  if (kind === "any" && column?.kind !== "json") return (cell) => cellOf(VALUE_OF.any(cell))[0];
  if (kind !== "boolean" || column?.kind === "boolean") return undefined;
  const numeric = column && /integer|decimal|number/.test(column.kind);
  return (cell) => String(numeric ? Number(cell === "t") : cell === "t");
}

export function respelled(rows: Cell[][], slots: Slot[]): Cell[][] {
  const ways = slots.map(respelling);
  if (!ways.some(Boolean)) return rows;
  return rows.map((row) =>
    row.map((cell, index) => (cell === null ? null : (ways[index % ways.length] ?? String)(cell))),
  );
}

const TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/;

/** Whether some value is a time, and for no known column. */
export function hasTimes(rows: Cell[][], slots: Slot[]): boolean {
  return rows.some((row) => row.some((cell, at) => !slots[at % slots.length]?.column && TIME.test(cell ?? "")));
}

/** The server drops the zone of a parameter whose type has none, and reads one that lacks it as UTC. A cast says that this is meant. */
export function zoneFault(sql: string, types: number[], rows: Cell[][]): SqlError | undefined {
  for (const [at, type] of types.entries()) {
    if (KINDS[type] !== "datetime" && KINDS[type] !== "date") continue;
    if (new RegExp(String.raw`\$${at + 1}(\s*::|\s+as\b)`, "i").test(sql)) continue;
    const zoned = type === 1184;
    const row = rows.findIndex((cells) => TIME.test(cells[at] ?? "") && ZONED.test(cells[at]!) !== zoned);
    if (row < 0) continue;
    return new SqlError(
      "refused",
      `the database would ${zoned ? "guess a zone for" : "drop the zone of"} ${quote(rows[row][at]!)}`,
      {
        row,
        remedy: `Name the zone in the statement, as (:at::${zoned ? "timestamp" : "timestamptz"} at time zone 'Europe/Berlin').`,
      },
    );
  }
  return undefined;
}
