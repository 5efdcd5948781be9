import { Decimal } from "../message/decimal.ts";
import { isFields, list, VERBS } from "../message/message.ts";
import { fieldFault } from "../objects/faults.ts";
import {
  SCALARS,
  type BusinessObject,
  type Field,
  type FieldType,
  type Literal,
  type Objects,
  type Scalar,
} from "../objects/object.ts";
import type { Compiler } from "../steps/compiler/compiler.ts";
import { checkedType } from "../steps/compiler/object-types.ts";
import type { Entry } from "./entry.ts";
import { fieldRules, objectOptions } from "./schemas.ts";

/** What other tools call the types. */
const TYPE_NAMES: Record<string, Scalar> = {
  int: "integer",
  long: "integer",
  bool: "boolean",
  text: "string",
  str: "string",
  float: "number",
  double: "number",
  timestamp: "datetime",
  money: "decimal",
};

const REF = /^ref(?=$|[\s?[])/;

/** An object with faults is still there by name, so that its users have none because of it. */
export function readObjects(entries: Map<string, Entry>): Objects {
  const names = [...entries.keys()];
  return Object.fromEntries([...entries].map(([name, entry]) => [name, readObject(entry, names)]));
}

function readObject(entry: Entry, objects: string[]): BusinessObject {
  const { name } = entry;
  if (isScalar(name) || !/^[\p{L}_][\p{L}\p{N}_.-]*$/u.test(name) || name === "__proto__") {
    entry.label.fault("project.invalid", `"${name}" cannot be an object's name`, "Use one word, as SalesOrder.");
  }
  const options = entry.parse(objectOptions);
  const members = entry.get("fields")?.members() ?? [];
  const key = list(options?.key);
  const fieldNames = members.map((member) => member.name);
  key.forEach((field, index) => {
    if (!fieldNames.includes(field)) entry.at("key").at(index).unknown("field", field, fieldNames);
  });
  const fields = members.flatMap((member) => readField(member, objects) ?? []);
  return { name, key, verbs: [...new Set(list(options?.verbs ?? VERBS))], fields };
}

function readField(entry: Entry, objects: string[]): Field | undefined {
  const short = typeof entry.value === "string" ? { type: entry.value } : undefined;
  if (!short && !isFields(entry.value)) {
    const remedy = 'Write its type, as string, "Line[]" or { type: integer, min: 1 }.';
    return entry.label.fault("project.invalid", `the field ${entry.name} needs a type`, remedy);
  }
  const rules: Partial<ReturnType<ReturnType<typeof fieldRules>["parse"]>> | undefined =
    short ?? entry.parse(fieldRules);
  if (!rules) return undefined;
  const {
    type: spelled = "",
    optional,
    description: _,
    equals,
    in: allowed,
    default: fallback,
    to,
    sync: _sync,
    ...rest
  } = rules;
  const refers = REF.test(spelled);
  const type = readType(spelled.replace(REF, "string").replace(/\s*\?$/, ""), entry.at("type"), objects);
  if (!type) return undefined;

  const field = {
    name: entry.name,
    type,
    optional: optional === true || spelled.endsWith("?"),
    ...rest,
    ref: readRef(entry, refers, to, objects),
    equals: literalOf(equals),
    in: allowed?.map((value) => literalOf(value) ?? null),
    default: literalOf(fallback),
  };
  const given = Object.fromEntries(
    Object.entries(field).filter(([, value]) => value !== undefined),
  ) as unknown as Field;
  const fault = fieldFault(given);
  if (!fault) return given;
  // A fault starts with the name of its rule, where it is about one.
  return entry.at(fault.split(/\W/)[0]).fault("project.invalid", `${entry.name}: ${fault}`);
}

function readRef(entry: Entry, refers: boolean, to: string | undefined, objects: string[]): string | undefined {
  if (!refers)
    return (entry.get("to") ?? entry.get("sync"))?.label.fault("project.invalid", "this is for the type ref");
  if (to !== undefined) return objects.includes(to) ? to : entry.at("to").unknown("object", to, objects);
  const remedy = "Write it as { type: ref, to: Customer }.";
  return entry.label.fault("project.missing_key", `${entry.name} needs "to": the object that it refers to`, remedy);
}

function isScalar(name: string): name is Scalar {
  return (SCALARS as readonly string[]).includes(name);
}

function readType(spelled: string, place: Entry, objects: string[]): FieldType | undefined {
  const [, item, optionalItems] = /^(.*?)(\?)?\[\]$/.exec(spelled) ?? [];
  if (item !== undefined) {
    const type = readType(item, place, objects);
    return type && { list: type, ...(optionalItems && { optionalItems: true }) };
  }
  if (isScalar(spelled)) return { scalar: spelled };
  if (objects.includes(spelled)) return { object: spelled };
  if (Object.hasOwn(TYPE_NAMES, spelled)) {
    place.fault("project.unknown_type", `unknown type "${spelled}"; did you mean "${TYPE_NAMES[spelled]}"?`);
  } else place.unknown("type", spelled, [...SCALARS, "ref", ...objects]);
  return undefined;
}

function literalOf(value: unknown): Literal | undefined {
  if (typeof value === "number" || value instanceof Decimal) return String(value);
  if (Array.isArray(value)) return value.map((item) => literalOf(item) ?? null);
  if (!isFields(value)) return value as Literal | undefined;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, literalOf(item) ?? null]));
}

/** Compiles each `check` rule. Answers the names of their functions, by `Object.field`. */
export function compileRules(compiler: Compiler, entries: Map<string, Entry>): [rule: string, run: string][] {
  return Object.values(compiler.objects).flatMap(({ name, fields }) =>
    fields.flatMap((field): [string, string][] => {
      if (field.check === undefined) return [];
      const rule = `${name}.${field.name}`;
      const place = entries.get(name)!.at("fields").at(field.name).at("check");
      const site = { code: "check.failed", what: `the check of ${rule}`, place };
      return [[rule, compiler.rule(field.check, site, checkedType(compiler, field.type), name)]];
    }),
  );
}
