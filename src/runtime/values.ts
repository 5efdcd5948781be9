import { Decimal } from "../message/decimal.ts";
import { numberText } from "../message/digits.ts";
import { HubError } from "../message/errors.ts";
import { isFields, StoredBytes } from "../message/message.ts";

/** The kind of a value, for an error. */
export function describe(value: unknown): string {
  if (value === null || value === undefined) return "absent";
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  if (value instanceof Decimal) return "a number";
  if (value instanceof Promise) return "a promise";
  if (value instanceof Uint8Array || value instanceof StoredBytes) return "bytes";
  if (Array.isArray(value)) return "a list";
  if (typeof value === "object") return "a set of fields";
  return typeof value === "string" ? "text" : `a ${typeof value}`;
}

function refusePromise(promise: Promise<unknown>): never {
  // Nobody will wait for it, and a rejection that nobody handles would end the process.
  promise.catch(() => {});
  throw new HubError("expression.promise", "the result is a promise, and an expression cannot wait", {
    remedy: "Do what is asynchronous in a code step.",
  });
}

function vet(value: unknown): unknown {
  if (typeof value === "number") {
    if (Number.isFinite(value)) return value;
    throw new HubError("map.nan", `the result is ${value}`, {
      remedy: "A value in the arithmetic is absent, is not a number, or is a divisor of zero. Type it, or guard it.",
    });
  }
  if (value instanceof Promise) refusePromise(value);
  if (typeof value !== "function") return value;
  throw new HubError("expression.function", "the result is a function", { remedy: "Call it: add () after its name." });
}

/** Passes on what may be a field's value. Small enough to be inlined into every map. */
export function fieldValue(value: unknown): unknown {
  return typeof value === "string" ? value : vet(value);
}

export function truth(value: unknown): boolean {
  if (typeof value === "boolean") return value;
  if (value instanceof Promise) refusePromise(value);
  return Boolean(value);
}

/** One value as text, for a path, a URL, a header or a key. */
export function textOf(value: unknown): string {
  if (typeof value === "string") return value;
  if (typeof value === "number" && Number.isFinite(value)) return numberText(value);
  if (value instanceof Decimal || typeof value === "boolean" || typeof value === "bigint") return value.toString();
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Promise) refusePromise(value);
  throw new HubError("expression.not_text", `the value is ${describe(value)}, where text or a number is needed`, {
    remedy: 'Use a field that always has one value, or give a fallback, as body.region ?? "none".',
  });
}

/** A key's text. The parts of a list are joined by `|`, and a key with no part given is no key. */
export function keyOf(value: unknown): string | undefined {
  if (value === null || value === undefined || value === "") return undefined;
  if (!Array.isArray(value)) return textOf(value);
  const parts = value.map(keyOf);
  return parts.some((part) => part !== undefined) ? parts.join("|") : undefined;
}

/** The fields that `set` keeps. */
export function fieldsOf(value: unknown): Record<string, unknown> | undefined {
  if (isFields(value)) return value;
  if (value === null || value === undefined) return undefined;
  throw new HubError("step.failed", `a field cannot be set on ${describe(value)}`, {
    remedy: "Use a map to make a new body.",
  });
}
