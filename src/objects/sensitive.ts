import { objectIn, type Field, type Objects } from "./object.ts";

/** What is to be masked in one flow's messages. The names are as `plainName` gives them. */
export interface Sensitivity {
  /** Fields that are sensitive, or are plain copies of such. */
  names: string[];
  /** Fields that are computed from those. */
  derived: string[];
  /** Whether its keys may be made of any of these. */
  key: boolean;
}

/** A field's name without what varies among formats: letter case, signs and an XML prefix. */
export function plainName(name: string): string {
  const loose = name.normalize("NFKC").toLowerCase();
  return loose.replace(/^@?[\w.-]+:(?=\S)/, "").replace(/[^\p{L}\p{N}]/gu, "") || loose;
}

/** The fields of these objects, and of the objects in them. */
export function fieldsIn(objects: Objects, names: (string | undefined)[]): Field[] {
  const reached = new Set(names);
  const fields: Field[] = [];
  for (const name of reached) {
    for (const field of name === undefined ? [] : (objects[name]?.fields ?? [])) {
      fields.push(field);
      reached.add(objectIn(field.type));
    }
  }
  return fields;
}

/** Each name under which the sensitive ones among these fields may come. */
export function sensitiveNames(fields: Field[]): string[] {
  return fields.flatMap(({ sensitive, name, column = name }) => (sensitive ? [name, column].map(plainName) : []));
}
