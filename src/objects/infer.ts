import { Decimal } from "../message/decimal.ts";
import { isFields, VERBS } from "../message/message.ts";
import { Breach } from "./breach.ts";
import type { Field, FieldType, Objects, Scalar } from "./object.ts";
import { converters } from "./scalars.ts";

/** A type, with the option that it needs. */
type Guess = { scalar: Scalar } & Pick<Field, "decimal" | "format">;

const FORMATS = ["DD/MM/YYYY", "MM/DD/YYYY", "DD-MM-YYYY", "MM-DD-YYYY"];
/** From the narrowest to the widest: the first that reads every value wins. */
const GUESSES: Guess[] = [
  { scalar: "boolean" },
  { scalar: "integer" },
  { scalar: "decimal" },
  { scalar: "decimal", decimal: "." },
  { scalar: "decimal", decimal: "," },
  ...(["date", "datetime"] as const).flatMap((scalar) => [
    { scalar },
    ...FORMATS.map((format) => ({ scalar, format })),
  ]),
  { scalar: "bytes" },
  { scalar: "string" },
];
// Records keyed by ids have a new field in each, which would take memory without end.
const FIELDS_MAX = 1000;

/** Whether the type says the same as the value, where a checker would merely accept it. */
function suits(scalar: Scalar, value: unknown): boolean {
  if (typeof value !== "string") {
    if (value instanceof Decimal && scalar === "integer") return /^-?\d+$/.test(value.toString());
    return scalar === "boolean" ? typeof value === "boolean" : scalar !== "date" && scalar !== "datetime";
  }
  const text = value.trim();
  if (scalar === "boolean") return /^(true|false)$/i.test(text);
  // 007, +4930123 and 1E5 are codes, which a number would change.
  if (scalar === "integer") return /^(0|-?[1-9]\d*)$/.test(text);
  if (scalar === "decimal") return /^-?(?!0\d)\d[\d.,]*$/.test(text);
  if (scalar === "date" || scalar === "datetime") return !/^\d+$/.test(text);
  return scalar !== "bytes";
}

function reads(guess: Guess, value: unknown): boolean {
  try {
    return suits(guess.scalar, value) && converters[guess.scalar](value, {}, guess) !== null;
  } catch (error) {
    if (error instanceof Breach) return false;
    throw error;
  }
}

/** What has been seen of the values in one place. */
class Seen {
  /** How many of them were not empty. */
  filled = 0;
  records = 0;
  scalars = 0;
  isList = false;
  hasEmptyItems = false;
  /** Lists in lists, or too many fields. */
  irregular = false;
  guesses = GUESSES;
  readonly fields = new Map<string, Seen>();

  add(value: unknown, textIsUntyped: boolean): void {
    const isEmpty = (item: unknown) =>
      item === null || item === undefined || (typeof item === "string" && !item.trim());
    if (isEmpty(value)) return;
    this.filled++;
    this.isList ||= Array.isArray(value);
    for (const item of Array.isArray(value) ? (value as unknown[]) : [value]) {
      if (isEmpty(item)) this.hasEmptyItems = true;
      else if (Array.isArray(item)) this.irregular = true;
      else if (isFields(item)) this.addRecord(item, textIsUntyped);
      else this.addScalar(item, textIsUntyped);
    }
  }

  addRecord(record: Record<string, unknown>, textIsUntyped: boolean): void {
    this.records++;
    for (const [name, value] of Object.entries(record)) {
      if (!this.fields.has(name) && this.fields.size < FIELDS_MAX) this.fields.set(name, new Seen());
      const field = this.fields.get(name);
      if (field) field.add(value, textIsUntyped);
      else this.irregular = true;
    }
  }

  private addScalar(value: unknown, textIsUntyped: boolean): void {
    this.scalars++;
    // Where the format has numbers of its own, a sender who quotes one means text.
    const quoted = typeof value === "string" && !textIsUntyped;
    const possible = (guess: Guess) => !quoted || /^(date|string)/.test(guess.scalar);
    this.guesses = this.guesses.filter((guess) => possible(guess) && reads(guess, value));
  }
}

/** Works out the objects that a stream of records would pass, in memory that does not grow with their number. */
export class Inference {
  private readonly root = new Seen();
  private readonly textIsUntyped: boolean;

  /** `textIsUntyped`: the format has only text, as CSV and XML do, so `12` may be a number. */
  constructor(textIsUntyped: boolean) {
    this.textIsUntyped = textIsUntyped;
  }

  add(record: Record<string, unknown>): void {
    this.root.addRecord(record, this.textIsUntyped);
  }

  /** The records' object comes first. `hint` is any text to name it after. */
  objects(hint: string): Objects {
    const objects: Objects = {};
    const define = (seen: Seen, nameHint: string): string => {
      const base = objectName(nameHint);
      let name = base;
      for (let suffix = 2; Object.hasOwn(objects, name); suffix++) name = base + suffix;
      objects[name] = { name, key: [], verbs: [...VERBS], fields: [] };
      objects[name].fields = [...seen.fields].map(([fieldName, field]) => {
        const nests = field.records > 0 && field.scalars === 0 && field.fields.size > 0 && !field.irregular;
        const { scalar, ...spelling } = bestGuess(field);
        const item: FieldType = nests ? { object: define(field, fieldName) } : { scalar };
        const type = field.isList ? { list: item, optionalItems: field.hasEmptyItems } : item;
        return { name: fieldName, type, optional: field.filled < seen.records, ...spelling };
      });
      return name;
    };
    define(this.root, hint);
    return objects;
  }
}

function bestGuess({ guesses, records, scalars, irregular }: Seen): Guess {
  if (records > 0 || irregular || guesses.length === 0) return { scalar: "any" };
  const [best, second] = guesses;
  // Values that read either way, as 1,234 and 03/04/2027 do, stay text until a person says which.
  const unsettled = (best.decimal ?? best.format) !== undefined && second?.scalar === best.scalar;
  return scalars === 0 || unsettled ? { scalar: "string" } : best;
}

function objectName(hint: string): string {
  const words =
    hint
      .normalize("NFKD")
      .replace(/\p{M}/gu, "")
      .match(/[a-z\d]+/gi) ?? [];
  const name = words.map((word) => word[0].toUpperCase() + word.slice(1)).join("");
  return /^[A-Z]/.test(name) ? name : `Item${name}`;
}
