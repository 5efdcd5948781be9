import { parseExact } from "../../../formats/json/exact.ts";
import { stringifyJson } from "../../../formats/json/write.ts";
import type { Cell, Kind } from "../../../formats/rows/cells.ts";
import { VALUE_OF } from "../../../formats/rows/values.ts";
import { cellOf } from "../../../formats/rows/writer.ts";
import { Decimal } from "../../../message/decimal.ts";
import { Breach, describeValue, wrongType } from "../../../objects/breach.ts";
import { toDate, toDatetime } from "../../../objects/dates.ts";
import { toDecimal, toInteger } from "../../../objects/numbers.ts";
import { converters } from "../../../objects/scalars.ts";
import type { Column, DialectName } from "../dialect.ts";

/** How cells of one kind get into one column, with nothing rounded, cut or shifted. */
export interface Fit {
  /** Matches, in one way only, spelled cells that may go as they are. It need not match them all. */
  pattern: string;
  /** The cell as the column takes it. Throws a `Breach`. */
  mend(cell: string): Cell;
}

const ANY = String.raw`[^\t\n]*`;
const NULL = String.raw`\\N`;
const DAY = String.raw`\d{4}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)`;
const ZONE = String.raw`(?:Z|[+-]\d\d:\d\d)`;
/** What PostgreSQL has beyond the numbers and days of other databases. */
const BEYOND = /^(?:NaN|-?Infinity|-?infinity)$|^\d{5,}-\d\d-\d\d|^\d{4}-\d\d-\d\d.* BC$/;
/** Types whose values travel as text, but are never empty. */
const NEVER_EMPTY = /^(?:uuid|uniqueidentifier|time|interval|inet|cidr|macaddr)/i;

export const UNTOUCHED: Fit = { pattern: ANY, mend: (cell) => cell };

/** A list or nested fields, from exact JSON to plain. */
export const PLAIN_JSON: Fit = {
  pattern: String.raw`(?![^\t\n]*"\\\\u0000)${ANY}`,
  mend: (cell) => stringifyJson(parseExact(cell)),
};

export function fitOf(kind: Kind, column: Column, dialect: DialectName): Fit {
  if (column.kind === "any") return kind === "any" ? PLAIN_JSON : UNTOUCHED;
  if (column.kind === "text") return textFit(kind, column);
  // PostgreSQL's arrays, which it also reads in a spelling of its own.
  if (column.type.endsWith("[]") && kind === "text")
    return { pattern: String.raw`[^\t\n]+`, mend: (cell) => cell || null };
  if (column.kind === "json") return kind === "any" ? PLAIN_JSON : { pattern: NULL, mend: (cell) => json(cell, kind) };
  const { kinds, pattern, mend } = TYPED[column.kind](column, dialect);
  return {
    pattern: kinds.includes(kind) ? `${pattern}|${NULL}` : NULL,
    mend: (cell) => (dialect === "postgres" && BEYOND.test(cell) ? cell : mend(VALUE_OF[kind](cell))),
  };
}

/** Whether a floating-point column has only 32 bits. */
export function isSingle({ type }: Column, dialect: DialectName): boolean {
  return dialect !== "sqlite" && (dialect === "mysql" ? /^float/i : /^(?:real|binary_float)/i).test(type);
}

type Typed = (
  column: Column,
  dialect: DialectName,
) => { kinds: Kind[]; pattern: string; mend: (value: unknown) => Cell };

const TYPED: Record<Exclude<Kind, "any" | "text" | "json">, Typed> = {
  integer: ({ type }) => ({
    kinds: ["text", "decimal"],
    pattern: String.raw`-?[1-9]\d*|0`,
    mend(value) {
      if (value instanceof Decimal && !value.round().eq(value))
        throw wrongType(value, "an integer", "Round it in a map, as with dec(body.qty).round().");
      // It is what several databases have for a boolean.
      if (typeof value === "string" && /^[a-z]+$/i.test(value) && /^tinyint|\(1(?:,0)?\)/i.test(type))
        value = converters.boolean(value, {}, {});
      return toInteger(typeof value === "boolean" ? +value : value, undefined, true)?.toString() ?? null;
    },
  }),
  decimal: (column) => ({
    kinds: ["text", "decimal"],
    pattern: String.raw`-?(?:[1-9]\d*|0)${fraction(column.scale)}`,
    mend(value) {
      const number = toDecimal(value, undefined);
      const { scale } = column;
      if (number === null) return null;
      if (scale === undefined) return /e/i.test(number.toString()) ? number.toFixed() : number.toString();
      if (number.round(scale).eq(number)) return number.toFixed(Math.max(scale, 0));
      throw loss(
        number,
        column,
        "round",
        `Round it in a map, as with dec(body.price).round(${scale}), or widen the column.`,
      );
    },
  }),
  number(column, dialect) {
    const single = isSingle(column, dialect);
    return {
      kinds: ["text", "decimal"],
      pattern: String.raw`-?(?=[\d.]{1,${single ? 6 : 15}}[\t\n])(?:[1-9]\d*|0)${fraction(column.scale)}`,
      mend(value) {
        const number = toDecimal(value, undefined);
        if (number === null) return null;
        const held = single ? Math.fround(number.toNumber()) : number.toNumber();
        const digits = number
          .toString()
          .replace(/e.*|\D/gi, "")
          .replace(/^0+|0+$/g, "").length;
        const kept =
          Number.isFinite(held) && (number.eq(held) || number.eq(held.toPrecision(Math.min(digits || 1, 100))));
        if (kept && (column.scale === undefined || number.round(column.scale).eq(number))) return number.toString();
        throw loss(number, column, "round", "Round it in a map, or give the column an exact type.");
      },
    };
  },
  boolean: () => ({
    kinds: ["text", "boolean"],
    pattern: "[tf]",
    mend: (value) => cellOf(converters.boolean(value instanceof Decimal ? value.toNumber() : value, {}, {}))[0],
  }),
  date: (column) => ({
    kinds: ["text"],
    pattern: DAY,
    mend(value) {
      const timed = typeof value === "string" && /^[\d-]{10}[T ]/.test(value);
      const day = timed ? toDatetime(value, undefined)!.replace(/T00:00:00(?:\.0+)?$/, "") : toDate(value, undefined);
      if (day === null || day.length === 10) return day;
      throw loss(value, column, "cut the time or zone off", "Take the day alone in a map, or give the column a time.");
    },
  }),
  datetime(column) {
    const { zoned } = column;
    const zone = zoned === undefined ? `${ZONE}?` : zoned ? ZONE : "";
    return {
      kinds: ["text", "datetime"],
      pattern: String.raw`${DAY}[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d${fraction(column.scale)}${zone}`,
      mend(value) {
        const time = toDatetime(value, undefined);
        if (time === null) return null;
        if (zoned === undefined || zoned === /Z|\+|T.*-/.test(time)) return withinScale(time, column);
        throw zoned
          ? loss(
              value,
              column,
              "guess a zone for",
              'Add its zone in a map, as body.at + "Z", or use a column without one.',
            )
          : loss(value, column, "drop the zone of", "Use a column with a zone, or make it a local time in a map.");
      },
    };
  },
  bytes: () => ({
    kinds: ["text", "bytes"],
    pattern: String.raw`\\\\x(?:[\da-f]{2}){0,4096}`,
    mend(value) {
      if (typeof value !== "string") return cellOf(converters.bytes(value, {}, {}))[0];
      if (/^\\x[\da-f]*$/.test(value) && value.length % 2 === 0) return value;
      const bytes = Buffer.from(value, "base64");
      if (bytes.toString("base64") === value.replace(/\r?\n/g, "")) return value === "" ? null : cellOf(bytes)[0];
      throw wrongType(value, "bytes, or base64 text", "For the bytes of text, use Buffer.from(body.text) in a map.");
    },
  }),
};

function textFit(kind: Kind, column: Column): Fit {
  const { length, type } = column;
  if (kind === "any") return PLAIN_JSON;
  if (kind === "boolean") return { pattern: NULL, mend: (cell) => String(cell === "t") };
  if (kind === "bytes") return { pattern: NULL, mend: (cell) => Buffer.from(cell.slice(2), "hex").toString("base64") };
  if (NEVER_EMPTY.test(type)) {
    const timed = /^time/i.test(type);
    const zoneless = timed && !/with time zone|tz/i.test(type);
    return {
      pattern: timed ? String.raw`\d\d:\d\d:\d\d|${NULL}` : String.raw`[^\t\n]+`,
      mend(cell) {
        if (zoneless && /\d(?:Z|[+-]\d)/.test(cell))
          throw loss(cell, column, "cut the day or zone off", "Take the time of day alone in a map.");
        return cell === ""
          ? null
          : timed
            ? withinScale(cell, { ...column, scale: column.scale ?? Number(/\((\d)\)/.exec(type)?.[1] ?? 6) })
            : cell;
      },
    };
  }
  if (length === undefined || length < 1) return UNTOUCHED;
  // Databases refuse text that is too long, unless only spaces would be cut off.
  return {
    pattern: String.raw`${ANY}(?<! )|[^\t\n]{0,${length - 1}} `,
    mend(cell) {
      if (!cell.endsWith(" ") || /^n?char(?:acter)?\s*\(/i.test(type) || Array.from(cell).length <= length) return cell;
      throw loss(cell, column, "cut", "Trim it in a map, or widen the column.");
    },
  };
}

/** Text that is a JSON list or object is that document. Any other is a JSON string. */
function json(cell: string, kind: Kind): Cell {
  if (kind === "text" && cell === "") return null;
  if (kind === "json" || (kind === "text" && /^\s*[[{]/.test(cell) && parses(cell))) return cell;
  return stringifyJson(VALUE_OF[kind](cell));
}

function parses(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function fraction(scale: number | undefined): string {
  if (scale !== undefined && scale <= 0) return scale === 0 ? "" : "(?!)";
  return String.raw`(?:\.\d{1,${scale ?? ""}})?`;
}

function withinScale(time: string, column: Column): string {
  const { scale } = column;
  if (scale === undefined) return time;
  return time.replace(/\.(\d+)/, (_, digits: string) => {
    if (!/[1-9]/.test(digits.slice(scale))) return scale > 0 ? `.${digits.slice(0, scale)}` : "";
    throw loss(time, column, "round", `Cut its seconds to ${scale} decimal places in a map, or widen the column.`);
  });
}

function loss(value: unknown, { type }: Column, deed: string, remedy: string): Breach {
  return new Breach("loss", `is ${describeValue(value)}, and a column of type ${type} would ${deed} it`, remedy);
}
