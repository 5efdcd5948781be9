import { bufferOf } from "../../message/bytes.ts";
import { HubError } from "../../message/errors.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import { StoredBytes } from "../../message/message.ts";

/** A value that cannot be written. It learns its path as the writer unwinds, so that good values pay for none. */
export class Unwritable extends Error {
  readonly code: string;
  readonly remedy: string;
  readonly steps: { owner: object; step: string | number }[] = [];

  /** `problem` goes on from the field's name, as in "is NaN". */
  constructor(code: string, problem: string, remedy: string) {
    super(problem);
    this.code = code;
    this.remedy = remedy;
  }

  static tooDeep(): Unwritable {
    return new Unwritable("value.cycle", "contains itself", "Copy the fields that are needed, not the whole object.");
  }

  /** Notes that `error` came from a field or item of `owner`, and returns it. */
  static within(error: unknown, owner: object, step: string | number): unknown {
    if (error instanceof Unwritable) error.steps.push({ owner, step });
    return error;
  }

  /** `error` as users should see it. */
  static explain(error: unknown, limits: Limits): unknown {
    if (!(error instanceof Unwritable)) return error;
    const steps = error.steps.toReversed();
    if (error.code === "value.cycle") {
      const repeat = steps.findIndex(({ owner }, at) => steps.findIndex((step) => step.owner === owner) < at);
      if (repeat < 0) {
        const { code, message, remedy } = limitError("nesting", limits);
        const field = pathOf(steps.slice(0, 3));
        return new HubError(code, `${message}, under ${field}`, { remedy, field });
      }
      steps.length = repeat;
    }
    const field = pathOf(steps) || undefined;
    return new HubError(error.code, `${field ?? "the body"} ${error.message}`, { remedy: error.remedy, field });
  }
}

function pathOf(steps: { step: string | number }[]): string {
  return steps.map(({ step }, at) => (typeof step === "number" ? `[${step}]` : at ? `.${step}` : step)).join("");
}

export function notFinite(value: number): Unwritable {
  return Number.isNaN(value)
    ? new Unwritable("value.nan", "is NaN, not a number", "Look for arithmetic on text or on a field that is absent.")
    : new Unwritable("value.infinite", `is ${value}`, "Look for a division by zero.");
}

/** Text, fields or a list that stand for a value which is none of JSON's own and no `Decimal`. */
export function simplify(value: unknown): unknown {
  if (value instanceof Uint8Array) return bufferOf(value).toString("base64");
  if (value instanceof Date) {
    if (!Number.isNaN(value.getTime())) return value.toISOString();
    throw new Unwritable("value.date", "is an invalid date", "Check the text that the Date was made from.");
  }
  if (value instanceof StoredBytes) {
    const remedy = "Send it with format: bytes, or raise limits.record.";
    throw new Unwritable("value.too_large", "is bytes over the record limit, which can only be passed on", remedy);
  }
  if (typeof value !== "object" || value === null) {
    throw new Unwritable("value.unsupported", `is a ${typeof value}`, "Give it data. A call may lack its ().");
  }
  if ("then" in value && typeof value.then === "function") {
    throw new Unwritable("value.promise", "is a promise", "Await it in a code step.");
  }
  const own = "toJSON" in value && typeof value.toJSON === "function" ? (value.toJSON as () => unknown)() : value;
  if (own !== value) return own;
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind === "Object") return { ...value };
  const remedy = "Make a list or an object of it, as with [...set] or Object.fromEntries(map).";
  throw new Unwritable("value.unsupported", `is of type ${kind}, which cannot be written`, remedy);
}
