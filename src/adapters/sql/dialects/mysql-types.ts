import mysql, { type FieldPacket } from "mysql2";
import type { Cell, Kind } from "../../../formats/rows/cells.ts";
import { numberText } from "../../../message/digits.ts";
import type { Slot } from "../dialect.ts";
import { floatText, isNumeric, NUMERAL, TRUTHS, WHOLE, ZONED, type Bind } from "./binding.ts";

const { Types, TypedParameter } = mysql;
const BINARY = 63;

export type Value = string | number | Buffer | ReturnType<typeof TypedParameter.NULL>;

/** By a column's declared type. Any other is text. */
const KINDS: [RegExp, Kind][] = [
  [/^(tinyint|bit)\(1\)/, "boolean"],
  [/^((tiny|small|medium|big)?int|year|bit)\b/, "integer"],
  [/^decimal/, "decimal"],
  [/^(float|double)/, "number"],
  [/^(datetime|timestamp)/, "datetime"],
  [/^date/, "date"],
  [/^json/, "json"],
  [/^(\w*(blob|binary|point|linestring|polygon)|geom|vector)/, "bytes"],
];

export function kindOf(declared: string): Kind {
  return KINDS.find(([type]) => type.test(declared))?.[1] ?? "text";
}

const plain = (value: string | number) => (typeof value === "number" ? numberText(value) : value);
const truth = (value: number) => (value === 0 ? "f" : value === 1 ? "t" : String(value));

/** A result's field: its kind, and how the driver's value is spelled. Call it before the driver reads a row. */
export function readerOf(field: FieldPacket): [Kind, (value: never) => Cell] {
  const single = field.columnLength === 1;
  if (field.extendedFormat === "json") return ["json", plain];
  // The driver would make objects of these, and lose the reference system.
  if (field.columnType === Types.GEOMETRY || field.columnType === Types.VECTOR) field.columnType = Types.BLOB;
  switch (field.columnType) {
    case Types.TINY:
      return single && field.orgName ? ["boolean", truth] : ["integer", plain];
    case Types.SHORT:
    case Types.INT24:
    case Types.LONG:
    case Types.LONGLONG:
    case Types.YEAR:
      return ["integer", plain];
    case Types.BIT:
      if (single) return ["boolean", (bits: Buffer) => truth(bits[0] & 1)];
      return ["integer", (bits: Buffer) => String(BigInt(`0x0${bits.toString("hex")}`))];
    case Types.DECIMAL:
    case Types.NEWDECIMAL:
      return ["decimal", plain];
    case Types.FLOAT:
      return ["number", floatText];
    case Types.DOUBLE:
      return ["number", plain];
    case Types.DATE:
    case Types.NEWDATE:
      return ["date", plain];
    case Types.DATETIME:
      return ["datetime", plain];
    case Types.TIMESTAMP:
      return ["datetime", (time: string) => `${time}+00`];
    case Types.JSON:
      return ["json", plain];
    case Types.TIME:
    case Types.NULL:
      return ["text", plain];
  }
  return field.characterSet === BINARY ? ["bytes", (bytes: Buffer) => `\\x${bytes.toString("hex")}`] : ["text", plain];
}

/** The session is in UTC, and MariaDB reads no zones. */
function inUtc(cell: string): string | undefined {
  const [zoned, day, minute, seconds = ":00", hours = "+00", minutes = "00"] = ZONED.exec(cell) ?? [];
  if (!zoned) return cell;
  if (+hours === 0 && +minutes === 0) return `${day} ${minute}${seconds}`;
  const time = new Date(`${day}T${minute}${hours}:${minutes}`);
  // A Date takes 30 February for a day in March.
  if (Number.isNaN(+time) || !new Date(day).toISOString().startsWith(day)) return undefined;
  return time.toISOString().slice(0, 16).replace("T", " ") + seconds;
}

/** As text, it would be compared as a double, and a BIT would take its characters. */
function exact(numeral: string): Value {
  if (WHOLE.test(numeral) && BigInt.asIntN(64, BigInt(numeral)) === BigInt(numeral))
    return TypedParameter.LONGLONG(BigInt(numeral));
  return /e/i.test(numeral) ? Number(numeral) : TypedParameter.NEWDECIMAL(numeral);
}

export function bindFor({ kind, column }: Slot): Bind<Value> {
  const into = column?.kind ?? kind;
  if (kind === "bytes") return (cell) => Buffer.from(cell.slice(2), "hex");
  if (kind === "boolean" && (into === "text" || into === "json")) return (cell) => String(cell === "t");
  if (into === "datetime") return column?.zoned === false ? (cell) => (ZONED.test(cell) ? undefined : cell) : inUtc;
  if (!isNumeric(into) && into !== "boolean") return (cell) => cell;
  const typed = !column || column.type.startsWith("bit");
  const truths = kind === "boolean" || into === "boolean";
  return (given) => {
    const cell = truths ? String(TRUTHS.get(given.toLowerCase()) ?? given) : given.trim();
    // A comparison would read "12abc" as 12.
    if (!NUMERAL.test(cell)) return undefined;
    if (into === "number") return Number.isFinite(+cell) ? +cell : undefined;
    return typed || cell.length > 15 ? exact(cell) : cell;
  };
}
