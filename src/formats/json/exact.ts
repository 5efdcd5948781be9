import { bufferOf } from "../../message/bytes.ts";
import { Decimal } from "../../message/decimal.ts";
import { StoredBytes } from "../../message/message.ts";
import type { Sink } from "../sink.ts";

// JSON in which a value that is none of JSON's own is text: a NUL, a letter for its type, and its spelling. It is
// what a body is stored as between two steps, so that it comes back as it was.
const MARK = '"\\u0000';

const REVIVE: Record<string, (text: string) => unknown> = {
  d: (text) => new Decimal(text),
  i: BigInt,
  t: (text) => new Date(Number(text)),
  b: (text) => Buffer.from(text, "base64"),
  u: (text) => new StoredBytes(Number(text)),
  s: (text) => text,
};

/** False if the value needs no mark. */
export function writeMarked(value: unknown, sink: Sink): boolean {
  if (value instanceof Decimal) sink.ascii(`${MARK}d${value.toString()}"`);
  else if (typeof value === "bigint") sink.ascii(`${MARK}i${value}"`);
  else if (value instanceof Date) sink.ascii(`${MARK}t${value.getTime()}"`);
  else if (value instanceof Uint8Array) sink.text(`${MARK}b${bufferOf(value).toString("base64")}"`);
  else if (value instanceof StoredBytes) sink.ascii(`${MARK}u${value.length}"`);
  else return false;
  return true;
}

/** Text that would read as marked gets a mark of its own. */
export function markedText(text: string): string {
  return text.charCodeAt(0) === 0 ? `\0s${text}` : text;
}

export function parseExact(text: string, parse: (text: string) => unknown = JSON.parse): unknown {
  const value = parse(text);
  return text.includes(MARK) ? revive(value) : value;
}

function revive(value: unknown): unknown {
  if (typeof value === "string") return value.charCodeAt(0) === 0 ? REVIVE[value[1]](value.slice(2)) : value;
  if (Array.isArray(value)) return value.map(revive);
  if (typeof value !== "object" || value === null) return value;
  const fields = value as Record<string, unknown>;
  for (const name in fields) {
    const field = fields[name];
    // This is safe for `__proto__` too, which `JSON.parse` has made a field of the object's own.
    if (typeof field === "string" ? field.charCodeAt(0) === 0 : typeof field === "object") fields[name] = revive(field);
  }
  return fields;
}
