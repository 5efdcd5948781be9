import { Decimal } from "../message/decimal.ts";
import { breachWithoutValue } from "../message/discreet.ts";
import { HubError, quote } from "../message/errors.ts";
import { isFields, StoredBytes } from "../message/message.ts";

/** A broken rule, on its way out of a checker. It learns its path as it goes, so that good records build none. */
export class Breach {
  readonly rule: string;
  /** What follows the field's path in the message. */
  readonly text: string;
  readonly remedy?: string;
  private path = "";
  private sensitive = false;

  constructor(rule: string, text: string, remedy?: string) {
    this.rule = rule;
    this.text = text;
    this.remedy = remedy;
  }

  /** Notes that a breach lies in this field or list item. Other errors pass as they are. */
  static within(error: unknown, place: string | number, sensitive = false): unknown {
    if (!(error instanceof Breach)) return error;
    error.path = (typeof place === "number" ? `[${place}]` : `.${place}`) + error.path;
    error.sensitive ||= sensitive;
    return error;
  }

  toError(): HubError {
    const field = this.path.slice(1) || undefined;
    const text = `${field ?? "the body"} ${this.text}`;
    const quotes = this.sensitive && this.rule !== "required";
    const told = quotes ? (breachWithoutValue(this.rule, text) ?? `${field} breaks its rule ${this.rule}`) : text;
    return new HubError(`check.${this.rule}`, told, { field, remedy: this.remedy });
  }
}

/** `expected` is as in "an integer". */
export function wrongType(value: unknown, expected: string, remedy?: string): Breach {
  if (isFields(value) && "#text" in value) {
    remedy = 'The element has attributes. Give the field an object as its type, with the field "#text" for the value.';
  }
  return new Breach("type", `is ${describeValue(value)}, which is not ${expected}`, remedy);
}

/** Any value, as a message shows it. */
export function describeValue(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "function") return "a function";
  if (value instanceof Decimal) return quote(value.toString()).slice(1, -1);
  if (Array.isArray(value)) return `a list of ${value.length}`;
  if (value instanceof Uint8Array || value instanceof StoredBytes) return `${value.length} bytes`;
  if (isFields(value)) return `an object with the fields ${quote(Object.keys(value).join(", "))}`;
  return typeof value === "object" && value !== null ? `a ${value.constructor.name}` : String(value);
}
