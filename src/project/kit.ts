import * as z from "zod";
import { Decimal } from "../message/decimal.ts";
import type { Builders, Kit } from "../message/declaration.ts";
import { readDuration } from "../message/duration.ts";

const builders: Builders = {
  array: z.array,
  boolean: z.boolean,
  enum: z.enum,
  lazy: z.lazy,
  literal: z.literal,
  null: z.null,
  number: z.number,
  object: z.object,
  preprocess: z.preprocess,
  record: z.record,
  strictObject: z.strictObject,
  string: z.string,
  union: z.union,
  unknown: z.unknown,
};

const FLAGS = new Map(Object.entries({ true: true, yes: true, on: true, false: false, no: false, off: false }));

function readSize(text: string): number | undefined {
  const [, amount, prefix, binary] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?b|b)?$/.exec(text.toLowerCase()) ?? [];
  const power = prefix ? "kmgt".indexOf(prefix) + 1 : 0;
  return amount ? Math.round(Number(amount) * (binary ? 1024 : 1000) ** power) : undefined;
}

/** The text of a YAML scalar, whatever YAML took it for. */
function typedText(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  return typeof value === "number" || typeof value === "boolean" || value instanceof Decimal
    ? String(value)
    : undefined;
}

/** For the JSON Schema and the reference: what each scalar is called, and the JSON types that it may be typed as. */
export const scalars = new WeakMap<object, { name: string; types: string[] }>();

/** A scalar that is read from its text. It is built once, on first use, since zod's schemas are slow to make. */
function scalar<T>(name: string, types: string[], expected: string, read: (text: string) => T | undefined) {
  let schema: z.ZodType<T> | undefined;
  const transform = (input: unknown, context: z.core.ParsePayload) => {
    const text = typedText(input);
    const value = text === undefined ? undefined : read(text);
    if (value !== undefined) return value;
    context.issues.push({
      code: "custom",
      input,
      message: `must be ${expected}`,
      params: { expected, scalar: !!text },
    });
    return z.NEVER;
  };
  scalars.set(transform, { name, types });
  return () => (schema ??= z.unknown().transform(transform) as z.ZodType<T>);
}

/** `onSecret` is told each secret that a schema of this kit reads. */
export function createKit(onSecret: (secret: string) => void = () => {}): Kit {
  const anyScalar = ["string", "number", "boolean"];
  return {
    z: builders,
    text: scalar("text", anyScalar, "text", (text) => text),
    secret: scalar("secret", anyScalar, "text that is not empty", (text) => {
      onSecret(text);
      return text === "" ? undefined : text;
    }),
    duration: scalar("duration", ["string", "integer"], "a duration, as 250ms, 10s, 5m, 2h or 7d", readDuration),
    size: scalar("size", ["string", "integer"], "a size, as 512KiB, 16MiB or 1GB", readSize),
    count: scalar("count", ["integer"], "a whole number of at least 1", (text) =>
      /^0*[1-9]\d{0,14}$/.test(text) ? Number(text) : undefined,
    ),
    flag: scalar("flag", ["boolean"], "true or false", (text) => FLAGS.get(text.toLowerCase())),
  };
}
