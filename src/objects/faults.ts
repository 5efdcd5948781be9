import { messageOf } from "../message/errors.ts";
import { Breach } from "./breach.ts";
import { dateFormatFault } from "./date-format.ts";
import type { Field, FieldType, Literal } from "./object.ts";
import { comparer, compilePattern, lengthRules, typedLiteral, valueRules } from "./rules.ts";
import { isNumeric, isTemporal, scalarOf, typeName } from "./scalars.ts";

function unsuitedRule(field: Field): string | undefined {
  const scalar = scalarOf(field.type);
  const uses: [(keyof Field)[], boolean, string][] = [
    [
      ["min", "max"],
      isNumeric(scalar) || isTemporal(scalar),
      "numbers and dates; for a length, use minLength or maxLength",
    ],
    [
      ["minLength", "maxLength"],
      "list" in field.type || scalar === "string" || scalar === "bytes",
      "strings, lists and bytes",
    ],
    [["pattern"], scalar === "string", "strings"],
    [["in", "equals"], scalar !== undefined && scalar !== "bytes", "single values"],
    [["format"], isTemporal(scalar), "dates and datetimes"],
    [["decimal"], isNumeric(scalar), "numbers"],
  ];
  for (const [rules, suits, use] of uses) {
    const rule = suits ? undefined : rules.find((name) => field[name] !== undefined);
    if (rule) return `${rule} does not suit the type ${typeName(field.type)}: it is for ${use}`;
  }
  return undefined;
}

function breachIn(rule: string, attempt: () => void): string | undefined {
  try {
    attempt();
    return undefined;
  } catch (error) {
    return error instanceof Breach ? `${rule} ${error.text}` : `${rule}: ${messageOf(error)}`;
  }
}

function badLiteral(field: Field): string | undefined {
  if (field.in?.length === 0) return "in is empty, so no value could pass";
  for (const rule of ["min", "max", "equals", "in"] as const) {
    const literals = rule === "in" ? (field.in ?? []) : field[rule] === undefined ? [] : [field[rule]];
    for (const literal of literals) {
      const fault = breachIn(rule === "in" ? "an item of in" : rule, () => {
        if (typedLiteral(literal, field) === null && rule !== "in") throw new Breach(rule, "is empty");
      });
      if (fault) return fault;
    }
  }
  return undefined;
}

function emptyRange(field: Field): string | undefined {
  const { min, max, minLength = 0, maxLength = Infinity } = field;
  if (minLength > maxLength) return "minLength is above maxLength, so no value could pass";
  if (min === undefined || max === undefined) return undefined;
  const order = comparer(scalarOf(field.type))(typedLiteral(min, field), typedLiteral(max, field));
  return order > 0 ? "min is above max, so no value could pass" : undefined;
}

function badDefault(field: Field): string | undefined {
  const visit = (literal: Literal, type: FieldType, optional?: boolean): unknown => {
    let value: unknown = literal;
    if (literal !== null && "list" in type) {
      value = (Array.isArray(literal) ? literal : [literal]).map((item) => visit(item, type.list, type.optionalItems));
    } else if ("scalar" in type && (value = typedLiteral(literal, field)) !== null) {
      for (const rule of valueRules(field)) rule(value);
    }
    if (value === null && !optional) throw new Breach("default", "is empty, but a value is required");
    return value;
  };
  return breachIn("default", () => {
    const value = field.default === undefined ? null : visit(field.default, field.type, field.optional);
    if (value !== null) for (const rule of lengthRules(field)) rule(value);
  });
}

/** What is wrong with a field's rules, if anything. A checker may be compiled only from fields with no fault. */
export function fieldFault(field: Field): string | undefined {
  return (
    unsuitedRule(field) ??
    (field.format === undefined ? undefined : dateFormatFault(field.format)) ??
    breachIn("pattern", () => compilePattern(field.pattern ?? "")) ??
    badLiteral(field) ??
    emptyRange(field) ??
    badDefault(field)
  );
}
