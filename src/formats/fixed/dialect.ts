import type { Fields } from "../../message/message.ts";
import { objectIn, type Spelling } from "../../objects/object.ts";
import { isTemporal, scalarOf } from "../../objects/scalars.ts";
import { matchFields } from "../csv/columns.ts";
import { isEbcdic } from "../ebcdic.ts";
import { encodingName } from "../encoding.ts";
import type { Expectation } from "../format.ts";
import { type Build, compileGroup, outline } from "./builder.ts";
import type { Reading } from "./cursor.ts";
import type { FixedOptions, Framing } from "./declaration.ts";
import { type Group, membersOf, type Shape } from "./plan.ts";
import { shapesOf } from "./shapes.ts";

/** All that a reader needs to know of a file. It is stored with each chunk, so it may only ever gain optional keys. */
export interface Dialect extends Reading {
  /** The `Shape`s as JSON, by which their compiled form is found again. */
  shapes: string;
  encoding: string;
  /** Blocks are taken apart before their records are stored. */
  framing: Exclude<Framing, "bdw">;
  length?: number;
  /** With no framing: a record ends where its data does. */
  compact?: boolean;
  spelling: Spelling;
}

export interface Compiled extends Shape {
  build: Build<Fields>;
  /** Moves the cursor to the end of the data. */
  measure: Build;
}

const KEPT_MAX = 64;
const compiled = new Map<string, Compiled[]>();
const planned = new WeakMap<object, { objects: unknown; object?: string; text: string }>();

export function compiledOf(shapes: string): Compiled[] {
  let all = compiled.get(shapes);
  if (all) return all;
  all = (JSON.parse(shapes) as Shape[]).map((shape) => ({
    ...shape,
    build: compileGroup(shape.root),
    measure: compileGroup({ ...shape.root, items: shape.root.items.map(outline) }),
  }));
  if (compiled.size === KEPT_MAX) compiled.clear();
  compiled.set(shapes, all);
  return all;
}

/** The options' shapes as JSON, with the names and types that the object has for their fields. */
export function shapesFor(options: FixedOptions, expectation: Expectation): string {
  const { objects, object } = expectation;
  const key = options.shapes ?? options;
  const known = planned.get(key);
  if (known && known.object === object && (object === undefined || known.objects === objects)) return known.text;
  const shapes = structuredClone(options.shapes ?? shapesOf(options));
  if (object !== undefined) adopt(shapes[0].root, object, expectation, options);
  const text = JSON.stringify(shapes);
  planned.set(key, { objects, object, text });
  return text;
}

function adopt(group: Group, object: string, expectation: Expectation, options: FixedOptions): void {
  const { fields } = expectation.objects[object];
  const members = group.items.flatMap(membersOf);
  const names = members.map(({ name }) => name);
  for (const [at, match] of matchFields(names, fields).entries()) {
    const field = fields.find((one) => one === match);
    if (!field) continue;
    const member = members[at];
    const item = member.kind === "table" ? member.item : member;
    const inner = objectIn(field.type);
    const scalar = scalarOf(field.type);
    member.name = field.name;
    if (item.kind === "group") {
      if (inner !== undefined) adopt(item, inner, expectation, options);
      continue;
    }
    if (isTemporal(scalar)) item.dates = field.format ?? options.dates;
    const isCode = item.digits !== undefined && !item.scale && (!item.sign || isTemporal(scalar));
    if (isCode && (scalar === "string" || isTemporal(scalar))) item.asText = true;
  }
}

/** Whether widths count characters of an encoding in which those are not bytes. */
export function countsChars({ unit, encoding }: Pick<FixedOptions, "unit" | "encoding">): boolean {
  const name = encodingName(encoding) ?? "";
  return /^(utf-16|iso-2022)/.test(name) || (unit === "char" && !isEbcdic(name));
}
