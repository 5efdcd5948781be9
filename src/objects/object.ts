import type { Verb } from "../message/message.ts";

export const SCALARS = [
  "string",
  "integer",
  "number",
  "decimal",
  "boolean",
  "date",
  "datetime",
  "bytes",
  "any",
] as const;
export type Scalar = (typeof SCALARS)[number];

export type FieldType = { scalar: Scalar } | { object: string } | { list: FieldType; optionalItems?: boolean };

/** A literal from the project. A number is given as its text, so that no digit is lost. */
export type Literal = string | boolean | null | Literal[] | { [name: string]: Literal };

export interface Field {
  name: string;
  type: FieldType;
  /** May be absent or null. */
  optional: boolean;
  /** The field's name in a CSV header. */
  column?: string;
  equals?: Literal;
  min?: string;
  max?: string;
  minLength?: number;
  maxLength?: number;
  pattern?: string;
  in?: Literal[];
  default?: Literal;
  /** A date's spelling, as `DD.MM.YYYY`. */
  format?: string;
  /** A number's decimal mark. */
  decimal?: "." | ",";
  /** The source text of an expression on `value` and `body`. */
  check?: string;
  /** Its value is masked for operators, and no error quotes it. */
  sensitive?: boolean;
  /** Its text is the id of a record of this object, which a sync translates. */
  ref?: string;
}

/** The object that a type is, or is a list of. */
export function objectIn(type: FieldType): string | undefined {
  return "list" in type ? objectIn(type.list) : "object" in type ? type.object : undefined;
}

/** A business object, as plain data. */
export interface BusinessObject {
  name: string;
  /** The fields that make its key; none if it has no key. */
  key: string[];
  verbs: Verb[];
  fields: Field[];
}

export type Objects = Record<string, BusinessObject>;

/** How an input spells its values, as far as its format's options or its content say. */
export interface Spelling {
  /** The decimal mark. `unsure`: the input uses decimal commas somewhere, so `1.234` cannot be read. */
  decimal?: "." | "," | "unsure";
  /** The spelling of dates whose field has no `format`. */
  dates?: string;
  /** The values are the cells of a table, which cannot tell empty text from null. */
  cells?: boolean;
}
