import { VERBS } from "../../src/message/message.ts";
import { type Field, type FieldType, type Objects, type Scalar, SCALARS } from "../../src/objects/object.ts";

export type FieldSpec = string | ({ type: string } & Partial<Omit<Field, "type">>);

function typeOf(spelled: string): FieldType {
  const [, item, optionalItems] = /^(.*?)(\?)?\[\]$/.exec(spelled) ?? [];
  if (item) return { list: typeOf(item), optionalItems: Boolean(optionalItems) };
  return SCALARS.includes(spelled as Scalar) ? { scalar: spelled as Scalar } : { object: spelled };
}

export function field(name: string, spec: FieldSpec): Field {
  const { type, ...rules } = typeof spec === "string" ? { type: spec } : spec;
  return { name, type: typeOf(type.replace(/\?$/, "")), optional: type.endsWith("?"), ...rules };
}

/** An object as a project would spell it. */
export function define(name: string, fields: Record<string, FieldSpec>, key: string[] = []): Objects {
  const list = Object.entries(fields).map(([fieldName, spec]) => field(fieldName, spec));
  return { [name]: { name, key, verbs: [...VERBS], fields: list } };
}
