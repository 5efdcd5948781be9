import { mapOptions, type MapOptions } from "../../message/map-options.ts";
import { objectIn, type BusinessObject } from "../../objects/object.ts";
import type { Naming } from "../../runtime/members.ts";
import { applyMap, applyPart } from "../../steps/compiler/maps.ts";
import { UNKNOWN, withBody } from "../../steps/compiler/shape.ts";
import { Entry } from "../entry.ts";
import type { FlowContext } from "../sources.ts";
import type { CommonOptions, Renames } from "./options.ts";

export interface SyncContext extends FlowContext {
  object: BusinessObject;
  match: string[];
  maps: Map<string, Entry>;
}

/** How a member's records become the canonical object, and back. */
export interface Translation {
  reads: string[];
  writes: string[];
  /** What is carried under its own name without the project's having said so: canonical fields, and the member's. */
  assumed: string[];
  optional: string[][];
  /** JavaScript for `in` and `out` of the `MemberProgram`. */
  program: string[];
}

const FIELD = String.raw`\s*(?:\??\.\s*([\p{L}\p{N}_$]+)|(?:\?\.)?\[\s*["']([^"'\\]+)["']\s*\])`;
const COPY = new RegExp(`^body${FIELD}$`, "u");

/** `columns`: a field that a record lacks is one that the member cannot hold. */
export function compileTranslation(
  entry: Entry,
  options: CommonOptions,
  columns: boolean,
  sync: SyncContext,
): Translation {
  const { direction, fields } = options;
  if (options.in === undefined && options.out === undefined) {
    const id = [options.id ?? "id"].flat();
    // Each member has ids of its own, so a canonical `id` is not taken for one unless the project says so.
    const apart = id.some((name) => /^id$/i.test(name)) ? /^id$/i : undefined;
    const naming = readNaming(entry, fields ?? {}, sync.object, sync, []).filter(
      ({ field, assumed }) => !(assumed && apart?.test(field) && !sync.match.includes(field)),
    );
    const carried = naming.map(({ field }) => field);
    const insisted = [...sync.match, ...[options.owns ?? []].flat()];
    for (const one of naming) if (insisted.includes(one.field)) one.assumed = false;
    const args = `${JSON.stringify(sync.object.name)}, ${JSON.stringify(naming)}`;
    return {
      reads: carried,
      writes: direction === "in" ? [] : carried,
      assumed: naming.flatMap(({ field, assumed }) => (assumed ? field : [])),
      optional: assumedPaths(naming),
      program: [`in: $renameIn(${args}, ${columns}, ${siteOf(entry, "fields", sync)})`, `out: $renameOut(${args})`],
    };
  }
  entry.get("fields")?.label.fault("project.invalid", "give either fields, or the maps in and out");
  return compileMaps(entry, options, sync);
}

function siteOf(entry: Entry, key: string, { compiler, owner }: SyncContext): number {
  const place = entry.at(key).label;
  const fields = key === "fields" ? Object.fromEntries(entry.get(key)?.children ?? []) : undefined;
  return compiler.site({ code: "map.failed", what: entry.get(key) ? `${owner}, ${key}` : owner, place, fields });
}

function readNaming(holder: Entry, renames: Renames, object: BusinessObject, sync: SyncContext, outer: string[]) {
  const place = holder.at("fields");
  const names = object.fields.map(({ name }) => name);
  for (const [name, own] of Object.entries(renames)) {
    if (names.includes(name)) continue;
    const { label } = place.at(name);
    if (typeof own !== "string" || !names.includes(own)) label.unknown("field", name, names);
    else {
      const remedy = `The canonical field comes first: write  ${own}: ${name}`;
      label.fault("project.unknown_field", `${object.name} has no field "${name}"`, remedy);
    }
  }
  const naming = object.fields.flatMap(({ name: field, type }): Naming[] => {
    const given = Object.hasOwn(renames, field) ? renames[field] : undefined;
    if (given === null || place.children?.get(field)?.exact === false) return [];
    const { name: own = field, fields } = typeof given === "string" ? { name: given } : (given ?? {});
    if (/^body\b[.[?]/.test(own)) {
      const remedy = "Write the name alone. To compute a value, give the member the maps in and out.";
      place.at(field).fault("project.invalid", "fields takes the member's names, and not expressions", remedy);
    }
    const inner = objectIn(type);
    if (fields && inner === undefined) place.at(field).fault("project.invalid", `${field} has no fields within it`);
    const path = [...outer, object.name];
    const within =
      inner === undefined || (path.includes(inner) && !fields)
        ? undefined
        : readNaming(
            fields ? place.at(field) : new Entry(place.file, place.offset),
            fields ?? {},
            sync.compiler.objects[inner],
            sync,
            path,
          );
    return [{ field, own, assumed: given === undefined, within }];
  });
  // A name that the project gives to one field is not also another's by default.
  const taken = new Map<string, string>();
  for (const { field, own } of naming.filter(({ assumed }) => !assumed)) {
    const first = taken.get(own);
    if (first !== undefined) place.at(field).fault("project.duplicate", `${own} stands for both ${first} and ${field}`);
    taken.set(own, field);
  }
  return naming.filter(({ own, assumed }) => !assumed || !taken.has(own));
}

function assumedPaths(naming: Naming[]): string[][] {
  return naming.flatMap(({ own, assumed, within = [] }) => [
    ...(assumed ? [[own]] : []),
    ...assumedPaths(within).map((path) => [own, ...path]),
  ]);
}

function compileMaps(entry: Entry, options: CommonOptions, sync: SyncContext): Translation {
  const { compiler, owner, object } = sync;
  const { direction } = options;
  const all = object.fields.map(({ name }) => name);
  const name = JSON.stringify(object.name);
  const definition = (key: "in" | "out") =>
    typeof options[key] === "string" ? sync.maps.get(options[key]) : entry.get(key);
  const lacks = (key: string, remedy: string) =>
    entry.label.fault("project.missing_key", `the member ${entry.name} needs "${key}"`, remedy);
  const program: string[] = [];
  let [reads, writes]: string[][] = [[], []];

  if (options.out !== undefined) {
    if (direction === "in")
      entry.at("out").label.fault("project.invalid", "a member with direction: in is never written to");
    const shape = withBody(UNKNOWN, compiler.typeOf(object.name), object.name);
    const { run } = applyMap(compiler, options.out, entry.at("out"), `${owner}, out`, shape);
    const from = typeof options.out === "string" ? compiler.maps.get(options.out)?.from : options.out.from;
    if (from !== undefined && from !== object.name)
      entry.at("out").fault("project.invalid", `out must take ${object.name}, and this map takes ${from}`, SWAPPED);
    writes = usedBy(definition("out")?.get("fields"), all, sync.maps);
    program.push(`out: $mapOut(${name}, ${run}, ${siteOf(entry, "out", sync)})`);
  } else if (direction !== "in") lacks("out", "Give it the map back, or direction: in if it is never written to.");
  else program.push("out: () => ({})");

  if (options.in !== undefined) {
    const run = applyIn(entry.at("in"), options.in, definition("in"), sync);
    const given = definition("in")?.get("fields");
    reads = given ? all.filter((field) => given.children?.has(field)) : all;
    program.push(`in: $mapIn(${name}, ${JSON.stringify(reads)}, ${run}, ${!given}, ${siteOf(entry, "in", sync)})`);
    if (!given) return { reads, writes, assumed: all, optional: [], program };
  } else if (direction === "out") {
    // It is read for `match`, and to put back what others change there. The fields that are plain copies will do.
    const copies = (definition("out")?.get("fields")?.members() ?? []).flatMap(({ name: own, value }): Naming[] => {
      const [, dotted, field = dotted] = COPY.exec(typeof value === "string" ? value.trim() : "") ?? [];
      return all.includes(field) ? [{ field, own, assumed: false }] : [];
    });
    reads = all.filter((field) => copies.some((copy) => copy.field === field));
    program.push(`in: $renameIn(${name}, ${JSON.stringify(copies)}, false, ${siteOf(entry, "out", sync)})`);
  } else lacks("in", "Give it the map back, or direction: out if its own changes do not count.");
  return { reads, writes, assumed: [], optional: [], program };
}

const SWAPPED = "in leads from the member to the canonical object, and out leads back.";

/** A member need not have all that the object requires, so a map without `to` is held only to the fields it gives. */
function applyIn(place: Entry, choice: string | MapOptions, definition: Entry | undefined, sync: SyncContext): string {
  const { compiler, owner, object } = sync;
  const options = typeof choice === "string" ? definition?.parse(mapOptions) : choice;
  if (options?.to !== undefined && options.to !== object.name)
    place.fault("project.invalid", `in must give ${object.name}, and this map gives ${options.to}`, SWAPPED);
  if (!options?.fields || options.to !== undefined)
    return applyMap(compiler, choice, place, `${owner}, in`, UNKNOWN).run;
  const what = typeof choice === "string" ? `map ${choice}` : `${owner}, in`;
  return applyPart(compiler, options, definition!, what, object.name);
}

/** The canonical fields that a map's expressions read. Code, or a body that is passed whole, may read any. */
function usedBy(fields: Entry | undefined, all: string[], maps: Map<string, Entry>): string[] {
  // `root` is what expressions call the canonical object: within `each`, it is `parent`.
  const used = (at: Entry | undefined, root: string): string[] => {
    if (!at) return all;
    const mention = new RegExp(String.raw`(?<![\w$])(?<!(?<!\.\.)\.)${root}(?:${FIELD}|(?![\w$]))`, "gu");
    return at.members().flatMap((field) => {
      const [each, inner, map] = ["each", "fields", "map"].map((key) => field.get(key));
      const { value } = each ?? field;
      const found = typeof value === "string" ? [...value.matchAll(mention)] : [];
      const items = inner ?? maps.get(String(map?.value))?.get("fields");
      return [
        ...found.flatMap(([, dotted, quoted]) => dotted ?? quoted ?? all),
        ...(!items ? [] : !each ? used(items, root) : root === "body" ? used(items, "parent") : []),
      ];
    });
  };
  const names = used(fields, "body");
  return all.filter((field) => names.includes(field));
}
