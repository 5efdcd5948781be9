import Big from "big.js";
import { paddedDigits } from "./digits.ts";
import { HubError, quote } from "./errors.ts";

export type DecimalLike = Decimal | number | bigint | string;
export type Rounding = "half-up" | "half-even" | "down" | "up";

const Exact = Big();
Exact.DP = 20;
const ROUNDING = { down: 0, "half-up": 1, "half-even": 2, up: 3 } as const;
const POWERS = Array.from({ length: 16 }, (_, power) => 10 ** power);
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
// Without a bound, adding 1 to 1e999999999 would take all memory.
const DIGITS_MAX = 10_000;

/**
 * An exact number. It keeps the digits that it was given, trailing zeros too, and is written as a JSON number.
 *
 * @example dec("19.90").times(3).toString() // "59.70"
 */
export class Decimal {
  private readonly text: string;

  /** `text` must be a number as JSON spells it. Use `dec` for anything else. */
  constructor(text: string) {
    this.text = text;
  }

  plus(other: DecimalLike): Decimal {
    return add(this.text, dec(other).text, 1);
  }

  minus(other: DecimalLike): Decimal {
    return add(this.text, dec(other).text, -1);
  }

  times(other: DecimalLike): Decimal {
    const whole = Number.isSafeInteger(other);
    const text = whole ? "" : dec(other).text;
    const units = unitsOf(this.text) * (whole ? (other as number) : unitsOf(text));
    const scale = scaleOf(this.text) + scaleOf(text);
    if (Number.isSafeInteger(units)) return fromUnits(units, scale);
    return fromBig(big(this.text).times(big(dec(other).text)), scale);
  }

  /** Divides, to at most 20 decimal places. */
  div(other: DecimalLike): Decimal {
    const divisor = big(dec(other).text);
    if (divisor.eq(0)) throw new HubError("decimal.division_by_zero", `${this.text} was divided by zero`);
    return fromBig(big(this.text).div(divisor), 0);
  }

  /** Rounds to at most `places` decimal places. By default a half goes away from zero. */
  round(places = 0, rounding: Rounding = "half-up"): Decimal {
    if (scaleOf(this.text) <= places) return this;
    return fromBig(big(this.text).round(places, ROUNDING[rounding]), Math.max(places, 0));
  }

  neg(): Decimal {
    return this.times(-1);
  }

  abs(): Decimal {
    return this.text.startsWith("-") ? new Decimal(this.text.slice(1)) : this;
  }

  /** -1, 0 or 1, as this is below, equal to or above `other`. Suits `sort`. */
  cmp(other: DecimalLike): number {
    const { text } = dec(other);
    // The usual bound, for which the first digit nearly always decides.
    if (text === "0" && this.text.charCodeAt(0) > 48) return 1;
    const shift = scaleOf(text) - scaleOf(this.text);
    // A product that a double rounds is far larger than any 15 digits.
    const difference = unitsOf(this.text) * POWERS[Math.max(shift, 0)] - unitsOf(text) * POWERS[Math.max(-shift, 0)];
    return Number.isNaN(difference) ? new Exact(this.text).cmp(text) : Math.sign(difference) || 0;
  }

  eq(other: DecimalLike): boolean {
    return this.cmp(other) === 0;
  }

  gt(other: DecimalLike): boolean {
    return this.cmp(other) > 0;
  }

  gte(other: DecimalLike): boolean {
    return this.cmp(other) >= 0;
  }

  lt(other: DecimalLike): boolean {
    return this.cmp(other) < 0;
  }

  lte(other: DecimalLike): boolean {
    return this.cmp(other) <= 0;
  }

  /** Text with exactly `places` decimal places, or with all of them and no exponent. */
  toFixed(places?: number): string {
    const value = big(this.text);
    return (places === undefined ? value : value.round(places, ROUNDING["half-up"])).toFixed(places);
  }

  /** The nearest double, for when rounding is wanted. */
  toNumber(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }

  /** For a project's own `JSON.stringify`, which cannot write a number exactly. The hub's writers do not use it. */
  toJSON(): string {
    return this.text;
  }

  [Symbol.toPrimitive](hint: string): string {
    if (hint === "string") return this.text;
    const error = new HubError(
      "decimal.operator",
      `${this.text} is a decimal, and operators such as * + > would round it`,
      {
        remedy: "Use .times(), .plus(), .gt() and the like; for text, use `${value}` or .toFixed(2).",
      },
    );
    // It is a slip in code, so its place is wanted.
    Error.captureStackTrace?.(error);
    throw error;
  }
}

/** Makes an exact number of a number, a bigint, or text such as `"19.90"`. */
export function dec(value: DecimalLike): Decimal {
  if (value instanceof Decimal) return value;
  const text = String(value);
  if (typeof value !== "object") {
    if (NUMBER.test(text)) return new Decimal(text);
    const tidy = text.trim().replace(/^(?:\+|(-))?(?=\.?\d)0*(\d*)/, (_, sign = "", whole) => sign + (whole || "0"));
    if (NUMBER.test(tidy)) return new Decimal(tidy);
  }
  throw new HubError("decimal.invalid", `${typeof value === "string" ? quote(text) : text} is not a number`, {
    remedy: "Give the field a numeric type, or a default where it may be absent.",
  });
}

/** The digits as one integer, with the point left out; NaN where a double could not hold them. */
function unitsOf(text: string): number {
  if (text.length > 15) return NaN;
  let units = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 48;
    if (digit > 9) return NaN;
    if (digit >= 0) units = units * 10 + digit;
  }
  return text.charCodeAt(0) === 45 ? -units : units;
}

/** How many decimal places the number is written with. */
function scaleOf(text: string): number {
  for (let at = text.length - 1; at >= 0; at--) {
    const char = text.charCodeAt(at);
    if (char === 46) return text.length - 1 - at;
    if (char > 57) return Math.max(0, scaleOf(text.slice(0, at)) - Number(text.slice(at + 1)));
  }
  return 0;
}

function add(left: string, right: string, sign: 1 | -1): Decimal {
  const leftScale = scaleOf(left);
  const rightScale = scaleOf(right);
  const scale = Math.max(leftScale, rightScale);
  const a = unitsOf(left) * POWERS[scale - leftScale];
  const b = unitsOf(right) * POWERS[scale - rightScale];
  if (Number.isSafeInteger(Math.abs(a) + Math.abs(b))) return fromUnits(a + sign * b, scale);
  return fromBig(big(left).plus(big(right).times(sign)), scale);
}

/** So many units of the last of `scale` decimal places. `units` is a safe integer. */
export function fromUnits(units: number, scale: number): Decimal {
  if (scale === 0) return new Decimal(String(units));
  const size = Math.abs(units);
  let text: string;
  if (size < 2 ** 31 && scale < 10) {
    // Whole-number arithmetic, and a short whole part whose text V8 has most likely kept.
    const whole = (size / POWERS[scale]) | 0;
    text = whole + "." + paddedDigits((size - whole * POWERS[scale]) | 0, scale);
  } else {
    const digits = paddedDigits(size, Math.max(scale + 1, 4));
    text = `${Number(digits.slice(0, -scale))}.${digits.slice(-scale)}`;
  }
  return new Decimal(units < 0 ? `-${text}` : text);
}

function fromBig(value: Big, scale: number): Decimal {
  return new Decimal(value.toFixed(Math.max(Math.min(scale, 2 * DIGITS_MAX), value.c.length - 1 - value.e)));
}

function big(text: string): Big {
  const value = new Exact(text);
  if (Math.abs(value.e) + value.c.length <= DIGITS_MAX) return value;
  throw new HubError("decimal.too_long", `${quote(text)} has more than ${DIGITS_MAX} digits, too many for arithmetic`);
}
