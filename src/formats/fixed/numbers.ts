import { Decimal, fromUnits } from "../../message/decimal.ts";
import { SPACE } from "./charset.ts";
import type { Leaf } from "./plan.ts";

/** A number as read: null if the field is blank, undefined if it holds no number. */
export type Numeric = number | Decimal | string | null | undefined;

/** As many digits as a double always holds. */
const SAFE_DIGITS = 15;
const [PLUS, MINUS, ZERO] = [43, 45, 48];
const NEGATIVE = 16;

/** For each byte that is a digit with a sign: the digit, and `NEGATIVE`. Otherwise -1. */
const EBCDIC_SIGNED = new Int8Array(256).fill(-1);
const ASCII_SIGNED = new Int8Array(256).fill(-1);
for (let digit = 0; digit < 10; digit++) {
  for (const zone of [0xa0, 0xc0, 0xe0, 0xf0]) EBCDIC_SIGNED[zone + digit] = digit;
  for (const zone of [0xb0, 0xd0]) EBCDIC_SIGNED[zone + digit] = digit | NEGATIVE;
  ASCII_SIGNED[ZERO + digit] = ASCII_SIGNED["{ABCDEFGHI".charCodeAt(digit)] = digit;
  ASCII_SIGNED[0x70 + digit] = ASCII_SIGNED["}JKLMNOPQR".charCodeAt(digit)] = digit | NEGATIVE;
}

function ofUnits(units: number, negative: boolean, leaf: Leaf): Numeric {
  const scale = leaf.scale ?? 0;
  if (scale < 0 || leaf.asText) return ofDigits(String(units), negative, scale, leaf);
  const value = negative ? 0 - units : units;
  return scale === 0 ? value : fromUnits(value, scale);
}

function ofDigits(digits: string, negative: boolean, scale: number, leaf: Leaf): Numeric {
  if (leaf.asText) return digits.replace(/^0+/, "").padStart(leaf.digits!, "0");
  const all = (digits + "0".repeat(Math.max(-scale, 0))).replace(/^0+/, "").padStart(Math.max(scale, 0) + 1, "0");
  const sign = negative && /[1-9]/.test(all) ? "-" : "";
  if (scale > 0) return new Decimal(`${sign}${all.slice(0, -scale)}.${all.slice(-scale)}`);
  const whole = Number(sign + all);
  return Number.isSafeInteger(whole) && !leaf.point ? whole : new Decimal(sign + all);
}

export function isAll(bytes: Uint8Array, start: number, end: number, byte: number): boolean {
  while (start < end && bytes[start] === byte) start++;
  return start >= end;
}

/** `ascii` is the ASCII view of `raw`. */
export function readZoned(raw: Buffer, ascii: Buffer, start: number, end: number, leaf: Leaf): Numeric {
  if (ascii[start] <= SPACE && (isAll(ascii, start, end, SPACE) || isAll(raw, start, end, 0))) return null;
  if (end - start < leaf.width) return start >= end ? null : undefined;
  let negative = false;
  let signed = leaf.sign === "leading" ? start : end - 1;
  if (leaf.separate) {
    negative = ascii[signed] === MINUS;
    if (!negative && ascii[signed] !== PLUS && ascii[signed] !== SPACE) return undefined;
    if (leaf.sign === "leading") start++;
    else end--;
    signed = -1;
  }
  const point = leaf.point ? end - leaf.scale! - 1 : -1;
  const long = end - start > SAFE_DIGITS;
  let units = 0;
  let digits = "";
  while (start < end - 1 && ascii[start] === SPACE && start !== signed) start++;
  for (let at = start; at < end; at++) {
    let digit = ascii[at] - ZERO;
    if (at === point) {
      if (ascii[at] !== 46 && ascii[at] !== 44) return undefined;
      continue;
    }
    if (digit < 0 || digit > 9) {
      // In ASCII a letter is a sign only where the picture has one. EBCDIC programs often leave a plus on any number.
      if (at !== signed || (!leaf.sign && raw === ascii)) return undefined;
      digit = (raw === ascii ? ASCII_SIGNED : EBCDIC_SIGNED)[raw[at]];
      negative = digit >= NEGATIVE;
      if (digit < 0 || (!leaf.sign && raw[at] >> 4 !== 0xc)) return undefined;
      digit &= 15;
    }
    if (long) digits += digit;
    else units = units * 10 + digit;
  }
  return long ? ofDigits(digits, negative, leaf.scale ?? 0, leaf) : ofUnits(units, negative, leaf);
}

export function readPacked(raw: Buffer, start: number, end: number, leaf: Leaf): Numeric {
  if (end - start < leaf.width) return undefined;
  const whole = leaf.bare ? end : end - 1;
  let units = 0;
  for (let at = start; at < whole; at++) {
    const byte = raw[at];
    if (byte > 0x99 || (byte & 15) > 9) return undefined;
    units = units * 100 + (byte >> 4) * 10 + (byte & 15);
  }
  let negative = false;
  if (!leaf.bare) {
    const sign = raw[whole] & 15;
    negative = sign === 0xd || sign === 0xb;
    if (raw[whole] > 0x9f || sign < 0xa || (negative && !leaf.sign)) return undefined;
    units = units * 10 + (raw[whole] >> 4);
  }
  // An even number of digits leaves a half byte over, which is 0 in a sound number.
  if ((leaf.digits! & 1) === (leaf.bare ? 1 : 0) && raw[start] > 15) return undefined;
  if (units < 1e15) return ofUnits(units, negative, leaf);
  return ofDigits(raw.toString("hex", start, end).replace(/\D$/, ""), negative, leaf.scale ?? 0, leaf);
}

export function readBinary(raw: Buffer, start: number, end: number, leaf: Leaf): Numeric {
  const { width, little } = leaf;
  if (end - start < width) return undefined;
  const negative = leaf.sign !== undefined && raw[little ? end - 1 : start] > 127;
  const flip = negative ? 255 : 0;
  let units = 0;
  for (let at = 0; at < width; at++) units = units * 256 + (raw[little ? end - 1 - at : start + at] ^ flip);
  if (units < 1e15) return ofUnits(negative ? units + 1 : units, negative, leaf);
  let big = 0n;
  for (let at = 0; at < width; at++) big = (big << 8n) | BigInt(raw[little ? end - 1 - at : start + at] ^ flip);
  return ofDigits(String(negative ? big + 1n : big), negative, leaf.scale ?? 0, leaf);
}

const SPELLED = /^[ *]*([-+]?)[ *]*(\d*)(?:(\.)(\d*))? *([-+]|CR|DB)?$/;

/** `text` has no trailing spaces. `comma`: that is the decimal mark. */
export function readSpelled(text: string, leaf: Leaf, comma: boolean): Numeric {
  if (text === "")
    return leaf.blankZero || (leaf.picture && !leaf.picture.includes("9")) ? ofUnits(0, false, leaf) : null;
  if (comma) text = text.replace(/[.,]/g, (mark) => (mark === "." ? "," : "."));
  if (leaf.picture?.includes("$")) text = text.replace("$", "");
  if (leaf.picture?.includes(",")) text = text.replace(/(?<=\d),(?=\d)/g, "");
  const [, before, whole, point, fraction = "", after] =
    SPELLED.exec(text.replace(/(?<=\.)\*+$/, (stars) => "0".repeat(stars.length))) ?? [];
  if (whole === undefined || (before && after) || (whole + fraction === "" && !text.includes("*"))) return undefined;
  const negative = before === "-" || (after !== undefined && after !== "+");
  if (point && !leaf.point && !leaf.scale) return undefined;
  const scale = point || leaf.point ? fraction.length : (leaf.scale ?? 0);
  return ofDigits(whole + fraction, negative, scale, leaf);
}
