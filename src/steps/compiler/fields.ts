import { Decimal } from "../../message/decimal.ts";
import type { Field, FieldType } from "../../objects/object.ts";
import { js, literal, propertyKey, types, type Code } from "./code.ts";
import type { Compiler, Frame, SiteDraft } from "./compiler.ts";
import { exactNumber } from "./exact.ts";
import type { FieldOptions, Fields } from "../../message/map-options.ts";
import { didYouMean } from "../../message/nearest.ts";
import { describeType } from "./object-types.ts";
import type { Place } from "./place.ts";
import { resultOf, withBody, type Shape } from "./shape.ts";

export interface FieldsContext {
  compiler: Compiler;
  /** As `map toInvoice`. */
  what: string;
  /** For errors that have no code of their own. */
  code: string;
  /** The fields that these are nested in, as `address.`. */
  path: string;
  /** Of the outermost object, fields that it requires may be left out. */
  partial?: boolean;
  apply(map: string, place: Place, item: Shape): { run: string };
}

/** The field of an object that a value is for. */
interface Target {
  object: string;
  field: Field;
}

// Text that is a number for certain, which a numeric field takes although it takes no other text.
const NUMERIC_TEXT = /\.toFixed\(\d*\)$|^"-?[\d.]+"$/;

/** An object literal of the fields, which are those of the object `to`, if it is given. */
export function writeFields(context: FieldsContext, frame: Frame, fields: Fields, place: Place, to?: string): Code {
  const declared = to === undefined ? [] : context.compiler.objects[to].fields;
  if (to !== undefined) doubtNames(context, Object.keys(fields), place, to);
  const properties = Object.entries(fields).map(([name, options]) => {
    const field = declared.find((candidate) => candidate.name === name);
    const value = writeField(context, frame, name, options, place.at(name), field && { object: to!, field });
    return js`${propertyKey(name)}: ${value},\n`;
  });
  return js`{\n${properties}}`;
}

export function writeField(
  context: FieldsContext,
  frame: Frame,
  name: string,
  options: FieldOptions,
  place: Place,
  target?: Target,
): Code {
  const { compiler, code, what, path } = context;
  const type = target?.field.type;
  const expects = target && `${target.object}.${name} is ${describeType(target.field.type)}`;
  const site = { code, what: `${what}, field ${path}${name}`, place, expects };
  const inner = { ...context, path: `${path}${name}.` };

  const fits = (value: Code, source = "") => {
    if (!target) return value;
    const input = compiler.inputOf(target.object, NUMERIC_TEXT.test(source));
    return js`${types`$fits<${input}[${JSON.stringify(name)}]>`}(${value})`;
  };
  // The checker types in place, so it must be given nothing that the input shares.
  const owned = (value: Code) => (type && !("scalar" in type) ? js`$copy(${value})` : value);
  const constant = (value: unknown) => {
    // 19.90 suits any field that 19.9 does.
    const cast = target && value instanceof Decimal ? types` as unknown as number` : "";
    return { subject: site, code: fits([literal(value), cast], literal(value)) };
  };

  if (options === null) return constant(null);
  if (typeof options === "string") {
    // A bare number is a constant, so that 19.90 and 007 keep their digits.
    if (/^[+-]?\d+(\.\d+)?$/.test(options)) return constant(exactNumber(options));
    if (typeof place.exact !== "string") return constant(place.exact);
    return frame.at(site, owned(js`$value(${fits(frame.expression(options, place), options)})`));
  }
  if ("value" in options) return constant(place.at("value").exact);
  if (options.each === undefined) {
    const object = type && "object" in type ? type.object : undefined;
    const nested = writeFields(inner, frame, options.fields!, place.at("fields"), object);
    return object === undefined ? { subject: site, code: fits(nested) } : nested;
  }
  const object = options.fields && itemObject(type);
  const items = writeEach(inner, frame.shape, { ...options, each: options.each }, site, object);
  return frame.at(site, object === undefined ? owned(fits(items)) : items);
}

function writeEach(
  context: FieldsContext,
  outer: Shape,
  options: { each: string; map?: string; fields?: Fields },
  site: SiteDraft,
  to: string | undefined,
): Code {
  const { compiler } = context;
  const { place } = site;
  const listing = { ...site, place: place.at("each"), expects: undefined };
  const items = compiler.evaluate(outer, options.each, listing, (value) => js`list($value(${value}))`);
  const item = {
    ...withBody(outer, `${resultOf(items)}[number]`, objectAt(compiler, outer, options.each)),
    parent: outer.body,
  };
  const run = options.fields
    ? compiler.define(item, (frame) => writeFields(context, frame, options.fields!, place.at("fields"), to))
    : context.apply(options.map!, place.at("map"), item).run;
  return js`$each(${items}(body, $m${outer.parent === undefined ? "" : ", parent, index"}), ${run}, $m, body)`;
}

function itemObject(type: FieldType | undefined): string | undefined {
  return type && "list" in type && "object" in type.list ? type.list.object : undefined;
}

/** The object that the items of `body.lines` are, if the body was checked and its object says. */
export function objectAt(compiler: Compiler, shape: Shape, expression: string): string | undefined {
  if (shape.object === undefined || !shape.checked) return undefined;
  return itemObject(compiler.objects[shape.object].fields.find(({ name }) => expression === `body.${name}`)?.type);
}

function doubtNames({ compiler, what, path, partial }: FieldsContext, given: string[], place: Place, to: string): void {
  const { fields } = compiler.objects[to];
  const names = fields.map(({ name }) => name);
  const unmapped = names.filter((name) => !given.includes(name));
  for (const name of given.filter((candidate) => !names.includes(candidate))) {
    compiler.doubts.push({
      place: place.at(name).label,
      code: "type.unknown_field",
      message: `${what}: ${to} has no field "${name}"${didYouMean(name, unmapped)}`,
      remedy: `Correct the name, or declare the field in ${to}.`,
    });
  }
  for (const field of partial && path === "" ? [] : fields) {
    if (field.optional || field.default !== undefined || given.includes(field.name)) continue;
    compiler.doubts.push({
      place: place.label,
      code: "type.missing_field",
      message: `${what}: the field ${path}${field.name}, which ${to} requires, is not mapped`,
      remedy: `Map it, or make it optional in ${to} with a ? after its type.`,
    });
  }
}
