import { exactText } from "../formats/json/write.ts";
import { Decimal } from "../message/decimal.ts";
import { isFields, mapLeaves, type Fields } from "../message/message.ts";
import type { FieldType, Objects } from "../objects/object.ts";
import { generate, quoted } from "./generate.ts";
import { folded } from "./likeness.ts";
import {
  DECIMAL,
  EXACT,
  isEmpty,
  isValues,
  NOTHING,
  plain,
  stepOf,
  textOf,
  type Value,
  type Values,
} from "./values.ts";

/** Between the values of one type in a body and in the ledger. */
interface Form {
  read: (value: unknown) => Value | undefined;
  write: (value: Value | undefined) => unknown;
}

function sorted(value: unknown): unknown {
  if (!isFields(value)) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([name, inner]) => [name, mapLeaves(inner, sorted)]));
}

const SCALAR: Form = {
  read(value) {
    if (typeof value === "string" ? value.charCodeAt(0) !== 0 : typeof value === "number" || typeof value === "boolean")
      return value as Value;
    if (value === null || value === undefined) return undefined;
    return value instanceof Decimal ? DECIMAL + value.toString() : EXACT + exactText(mapLeaves(value, sorted));
  },
  write: plain,
};

function wholeList(item: Form): Form {
  return {
    read: (value) =>
      Array.isArray(value) && value.length > 0 ? value.map((one) => item.read(one) ?? null) : undefined,
    write: (value) => (Array.isArray(value) ? value.map((one) => item.write(one ?? undefined)) : []),
  };
}

function keyedList(item: Form, key: string[]): Form {
  const steps = key.map(stepOf);
  const part = (value: Value | undefined) => folded(textOf(value).replace(/^"/, ""));
  return {
    read(value) {
      const items = (Array.isArray(value) ? value : []).map((one) => item.read(one)).filter(isValues);
      const keyOf = (one: Values) => steps.map((step) => part(one[step])).join(", ");
      // Items that share a key are numbered, in an order that is not the member's.
      if (new Set(items.map(keyOf)).size < items.length) items.sort((a, b) => (textOf(a) < textOf(b) ? -1 : 1));
      const values: Values = {};
      for (const one of items) {
        let step = `[${keyOf(one)}]`;
        for (let twin = 2; values[step]; twin++) step = `[${keyOf(one)}]#${twin}`;
        values[step] = one;
      }
      return items.length > 0 ? values : undefined;
    },
    write: (value) => Object.values(isValues(value) ? value : NOTHING).map((one) => item.write(one)),
  };
}

/** Converts between bodies of one object and `Values`. What the object does not declare is left out. */
export class Shape {
  readonly valuesOf: (body: Fields) => Values;
  readonly #bodyOf: (values: Values) => Fields;

  /** `only`: of its fields. */
  constructor(objects: Objects, object: string, only?: string[]) {
    const formOf = (type: FieldType): Form => {
      if ("scalar" in type) return SCALAR;
      if ("list" in type) {
        const key = "object" in type.list ? objects[type.list.object].key : [];
        return key.length > 0 ? keyedList(formOf(type.list), key) : wholeList(formOf(type.list));
      }
      // An object may hold its own kind.
      let made: Shape | undefined;
      const shape = () => (made ??= new Shape(objects, type.object));
      return {
        read(value) {
          const values = isFields(value) ? shape().valuesOf(value) : NOTHING;
          return isEmpty(values) ? undefined : values;
        },
        write: (value) => (isValues(value) ? shape().bodyOf(value) : null),
      };
    };
    const fields = objects[object].fields.filter(({ name }) => only?.includes(name) ?? true);
    const forms = fields.map(({ type }) => formOf(type));
    const reads = fields.map(({ name }, at) => {
      const given = `${name in Object.prototype ? `!Object.hasOwn(body, ${quoted(name)}) ? null : ` : ""}body[${quoted(name)}]`;
      return `${quoted(stepOf(name))}: c${at}(${given})`;
    });
    // In brackets, `__proto__` is a name like any other.
    const writes = fields.map(({ name }, at) => {
      return `${name === "__proto__" ? `[${quoted(name)}]` : quoted(name)}: c${at}(values[${quoted(stepOf(name))}])`;
    });
    this.valuesOf = generate(
      `(body) => ({ ${reads.join()} })`,
      forms.map(({ read }) => read),
    );
    this.#bodyOf = generate(
      `(values) => ({ ${writes.join()} })`,
      forms.map(({ write }) => write),
    );
  }

  /** A field that has no value is null, or an empty list; unless it is among the `unknown`, and is then left out. */
  bodyOf(values: Values, unknown?: string[]): Fields {
    const body = this.#bodyOf(values);
    if (unknown) for (const step of unknown) if (values[step] === undefined) delete body[step.slice(1)];
    return body;
  }
}
