import { HubError, messageOf } from "../message/errors.ts";
import { copyBody, isFields, setField } from "../message/message.ts";
import { Breach, describeValue, wrongType } from "./breach.ts";
import type { BusinessObject, Field, FieldType, Objects, Spelling } from "./object.ts";
import { lengthRules, type Rule, valueRules } from "./rules.ts";
import { converterFor, LITERAL } from "./scalars.ts";

/**
 * Types the body in place, and throws a `HubError` for the first rule that it breaks. Key fields are typed first, so
 * a bad record still has its key. With `keyOnly`, only they are required. A typed body passes again unchanged.
 */
export type Checker = (body: unknown, spelling?: Spelling, keyOnly?: boolean) => void;

/** A field's `check`. `body` is the object that holds the field. */
export type Check = (value: unknown, body: unknown) => unknown;

/** Gives a present value its type, or null if it is blank. Throws a `Breach`. */
type Typer = (value: unknown, spelling: Spelling, keyOnly: boolean) => unknown;

const PLAIN: Spelling = {};

/** `checks` holds each field's `check` under `Object.field`. An object's code is generated when first needed. */
export function compileCheckers(objects: Objects, checks: Record<string, Check>): Record<string, Checker> {
  const typers = new Map<string, Typer>();
  const typerOf = (name: string): Typer => {
    let typer = typers.get(name);
    if (!typer) typers.set(name, (typer = generate(objects[name], checks, nested)));
    return typer;
  };

  const nested = (name: string): Typer => {
    let typer: Typer | undefined;
    const holdsText = objects[name].fields.some((field) => field.name === "#text");
    return (value, spelling, keyOnly) => {
      if (isBlank(value)) return null;
      // An XML element that happens to have no attributes is read as bare text.
      const fields = holdsText && typeof value === "string" ? { "#text": value } : value;
      return (typer ??= typerOf(name))(fields, spelling, keyOnly);
    };
  };

  const checker = (name: string): Checker => {
    let typer: Typer | undefined;
    return (body, spelling = PLAIN, keyOnly = false) => {
      try {
        (typer ??= typerOf(name))(body, spelling, keyOnly);
      } catch (error) {
        throw error instanceof Breach ? error.toError() : error;
      }
    };
  };
  return Object.fromEntries(Object.keys(objects).map((name) => [name, checker(name)]));
}

function isBlank(value: unknown): boolean {
  return typeof value === "string" && value.trim() === "";
}

function missing(value: unknown): Breach {
  const state = value === undefined ? "missing" : "empty";
  return new Breach("required", `is required, but is ${state}`, "If it may be, add ? to its type, or give a default.");
}

/** The typer of a type that may be a list. `rules` are for the scalars in it. */
function typerFor(type: FieldType, field: Field, rules: Rule[], nested: (name: string) => Typer): Typer {
  if ("object" in type) return nested(type.object);
  if ("scalar" in type) {
    const convert = converterFor(type.scalar, field);
    return (given, spelling) => {
      const value = convert(given, spelling, field);
      if (value !== null) for (const rule of rules) rule(value);
      return value;
    };
  }
  const typeItem = typerFor(type.list, field, rules, nested);
  return (given, spelling, keyOnly) => {
    if (isBlank(given)) return null;
    const items: unknown[] = Array.isArray(given) ? given : [given];
    let at = 0;
    try {
      for (; at < items.length; at++) {
        const item = items[at];
        items[at] = item === null || item === undefined ? null : typeItem(item, spelling, keyOnly);
        if (items[at] === null && !type.optionalItems) throw missing(item);
      }
    } catch (error) {
      throw Breach.within(error, at);
    }
    return items;
  };
}

function guarded(check: Check, source: string): Check {
  return (value, body) => {
    let outcome = "fails";
    let remedy: string | undefined;
    try {
      if (check(value, body)) return;
    } catch (error) {
      outcome = `gives the error "${messageOf(error)}" in`;
      if (error instanceof HubError) remedy = error.remedy;
    }
    throw new Breach("check", `is ${describeValue(value)}, which ${outcome} check: ${source}`, remedy);
  };
}

/** Straight-line code for one object, so that every property access and call in it has one target. */
function generate(object: BusinessObject, checks: Record<string, Check>, nested: (name: string) => Typer): Typer {
  const constants: unknown[] = [];
  const use = (value: unknown) => `c${constants.push(value) - 1}`;

  const compile = (field: Field, index: number) => {
    const name = JSON.stringify(field.name);
    const value = `v${index}`;
    const isKey = object.key.includes(field.name);
    const wanted = isKey ? "true" : "!keyOnly";
    const inherited = field.name in Object.prototype;
    const rules = "scalar" in field.type ? valueRules(field) : [];
    const convert =
      "scalar" in field.type
        ? `${use(converterFor(field.type.scalar, field))}(given, spelling, ${use({ decimal: field.decimal, format: field.format })})`
        : `${use(typerFor(field.type, field, valueRules(field), nested))}(given, spelling, keyOnly)`;

    let typing = `at = ${name};
      given = ${inherited ? `Object.hasOwn(body, at) ? body[at] : undefined` : `body[${name}]`};
      let ${value} = given;
      if (given !== undefined && given !== null && (${value} = ${convert}) !== given) body[${name}] = ${value};`;
    if (field.default !== undefined) {
      const type = typerFor(field.type, { ...field, decimal: undefined }, [], nested);
      const make = () => (field.default === null ? null : type(copyBody(field.default), LITERAL, false));
      // A null that was sent, to a field that may be null, is a value.
      typing += `if (${value} == null && ${field.optional ? "given !== null && " : ""}${wanted})
        ${use(setField)}(body, at, ${value} = ${use(make)}());`;
    }

    const calls = [...rules, ...lengthRules(field)].map((rule) => `${use(rule)}(${value});`);
    const required = field.optional ? "" : `else if (${wanted}) throw ${use(missing)}(${value});`;
    const ruling = `at = ${name}; if (${value} !== undefined && ${value} !== null) { ${calls.join(" ")} } ${required}`;

    const check = field.check === undefined ? undefined : checks[`${object.name}.${field.name}`];
    const checking = check
      ? `at = ${name}; if (${value} != null && ${wanted}) ${use(guarded(check, field.check ?? ""))}(${value}, body);`
      : "";
    return { isKey, typing, ruling, checking };
  };

  const fields = object.fields.map(compile);
  const keys = fields.filter(({ isKey }) => isKey);
  const statements = [
    ...keys.map(({ typing }) => typing),
    ...fields.map(({ isKey, typing, ruling }) => (isKey ? "" : typing) + ruling),
    // Expressions come last, since they may look at any field.
    ...fields.map(({ checking }) => checking),
  ];
  const sensitive = new Set(object.fields.flatMap((field) => (field.sensitive ? field.name : [])));
  const notFields = (body: unknown) => wrongType(body, `an object (${object.name})`);
  const code = `return function (body, spelling, keyOnly) {
    if (!${use(isFields)}(body)) throw ${use(notFields)}(body);
    let at, given;
    try { ${statements.join("\n")} } catch (error) { throw ${use(Breach)}.within(error, at, ${use(sensitive)}.has(at)); }
    return body;
  }`;
  const bindings = constants.map((_, at) => `const c${at} = constants[${at}];`).join("");
  // oxlint-disable-next-line typescript/no-implied-eval -- built only from the project's own names, quoted as JSON
  return new Function("constants", `"use strict"; ${bindings} ${code}`)(constants) as Typer;
}
