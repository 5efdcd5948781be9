import type { Field, FieldType, Scalar } from "../../objects/object.ts";
import type { Compiler } from "./compiler.ts";

/** For each scalar: what expressions see, and what the checker converts to it without loss. */
const SCALAR_TYPES: Record<Scalar, [checked: string, input: string]> = {
  string: ["string", "string | number | bigint | $Decimal"],
  integer: ["number", "number | bigint | Text"],
  number: ["number", "number | Text"],
  decimal: ["$Decimal", "$Decimal | number | bigint | Text"],
  boolean: ["boolean", "boolean | Text"],
  date: ["string", "string"],
  datetime: ["string", "string"],
  bytes: ["Buffer", "Uint8Array | string"],
  any: ["any", "any"],
};

/** A type as the project spells it. */
export function describeType(type: FieldType): string {
  if ("list" in type) return `${describeType(type.list)}${type.optionalItems ? "?" : ""}[]`;
  return "scalar" in type ? type.scalar : type.object;
}

export function checkedType(compiler: Compiler, type: FieldType): string {
  if ("list" in type) return `(${checkedType(compiler, type.list)}${type.optionalItems ? " | null" : ""})[]`;
  return "scalar" in type ? SCALAR_TYPES[type.scalar][0] : compiler.typeOf(type.object);
}

function inputType(compiler: Compiler, type: FieldType): string {
  if ("list" in type) return `readonly (${inputType(compiler, type.list)}${type.optionalItems ? " | null" : ""})[]`;
  return "scalar" in type ? SCALAR_TYPES[type.scalar][1] : generic(compiler, type.object);
}

function generic(compiler: Compiler, object: string): string {
  return compiler.inputOf(object, false).replace("<never>", "<Text>");
}

/** The interfaces behind `Compiler.typeOf` and `Compiler.inputOf`. */
export function declareObjects(compiler: Compiler): string {
  const member = (field: Field, type: string, optional: boolean) =>
    `${JSON.stringify(field.name)}${optional ? `?: ${type} | null` : `: ${type}`};`;
  return Object.values(compiler.objects)
    .map(({ name, fields }) => {
      const checked = fields.map((field) =>
        member(field, checkedType(compiler, field.type), field.optional && (field.default ?? null) === null),
      );
      const input = fields.map((field) =>
        member(field, inputType(compiler, field.type), field.optional || field.default !== undefined),
      );
      return `interface ${compiler.typeOf(name)} { ${checked.join(" ")} }
interface ${generic(compiler, name)} { ${input.join(" ")} }
`;
    })
    .join("");
}
