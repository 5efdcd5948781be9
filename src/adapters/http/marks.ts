import { dec, type Decimal } from "../../message/decimal.ts";
import { quote } from "../../message/errors.ts";
import { compareNaturally } from "../../message/natural-order.ts";
import { Breach } from "../../objects/breach.ts";
import { looksLikeDate, toDatetime } from "../../objects/dates.ts";

/** A value of `since.field`. `text` is as the service spelled it, and is what it is asked with. */
export interface Mark {
  text: string;
  kind: "a number" | "a time with a zone" | "a time with no zone" | "text";
  key: Decimal | string;
}

const NUMBER = /^-?\d+(?:\.\d+)?(?:[eE][+-]\d+)?$/;
const ISO = /^(.{19})(?:\.(\d*?)0*)?(Z|[+-].*)?$/;

function isoOf(text: string): string {
  try {
    return toDatetime(text, undefined)!;
  } catch (error) {
    throw error instanceof Breach ? new Error(error.text) : error;
  }
}

/** Throws for a date that could be read in two ways. */
export function markOf(text: string): Mark {
  if (NUMBER.test(text)) return { text, kind: "a number", key: dec(text) };
  if (!/^\d{4}-\d\d-\d\dT/.test(text) && !looksLikeDate(text)) return { text, kind: "text", key: text };
  const [, time, fraction = "", zone] = ISO.exec(isoOf(text))!;
  // Whole seconds of one width, then every digit of the fraction: it sorts as text.
  const key = `${2e11 + Date.parse(time + (zone ?? "Z")) / 1000}.${fraction}`;
  return { text, kind: zone ? "a time with a zone" : "a time with no zone", key };
}

export function comparable(a: Mark, b: Mark): boolean {
  // An id in hex may happen to have only digits.
  return a.kind === b.kind || (a.text.length === b.text.length && !(a.kind + b.kind).includes("time"));
}

export function compare(a: Mark, b: Mark): number {
  if (!comparable(a, b)) throw new Error(`is ${quote(a.text)}, ${a.kind}, but another is ${quote(b.text)}, ${b.kind}`);
  if (a.kind === "a number" && b.kind === "a number") return (a.key as Decimal).cmp(b.key);
  const [x, y] = a.kind === b.kind ? [a.key as string, b.key as string] : [a.text, b.text];
  // INV-10 comes after INV-9.
  if (a.kind === "text" && x.length !== y.length) return compareNaturally(x, y);
  return x < y ? -1 : x > y ? 1 : 0;
}
