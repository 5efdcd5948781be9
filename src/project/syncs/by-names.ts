import { list } from "../../message/message.ts";
import { objectIn, type BusinessObject } from "../../objects/object.ts";
import type { Naming } from "../../runtime/members.ts";
import type { Entry } from "../entry.ts";
import type { CommonOptions, Renames } from "./options.ts";
import { siteOf, type OwnField, type SyncContext, type Translation } from "./translation.ts";

const ID = /^id$/i;

/** For a member with `fields`, or with no maps. `columns`: a field that a record lacks is one that it cannot hold. */
export function translateByNames(
  entry: Entry,
  options: CommonOptions,
  columns: boolean,
  sync: SyncContext,
): Translation {
  const { direction, id = "id", owns } = options;
  const fields = Array.isArray(options.fields) ? only(entry.at("fields"), sync.object) : (options.fields ?? {});
  const insisted = [...sync.match, ...list(owns)];
  const own = readNames(entry, fields, sync.object, direction !== "in", sync, [])
    .map((one) => (insisted.includes(one.field!.name) ? { ...one, assumed: false } : one))
    // Each member has ids of its own, so a canonical `id` is not taken for one unless the project says so.
    .filter(({ name, assumed }) => !(assumed && ID.test(name) && list(id).some((part) => ID.test(part))));
  const carried = own.map(({ field }) => field!.name);
  const args = `${JSON.stringify(sync.object.name)}, ${JSON.stringify(namingOf(own))}`;
  return {
    reads: carried,
    writes: direction === "in" ? [] : carried,
    assumed: own.flatMap(({ field, assumed }) => (assumed ? field!.name : [])),
    own,
    program: { in: `$renameIn(${args}, ${columns}, ${siteOf(entry, "fields", sync)})`, out: `$renameOut(${args})` },
  };
}

/** A list of fields, as names for those and null for all others. */
function only(listed: Entry, { fields }: BusinessObject): Renames {
  const names = fields.map(({ name }) => name);
  const given = listed.items().map(({ value }) => String(value));
  for (const [at, name] of given.entries()) if (!names.includes(name)) listed.at(at).unknown("field", name, names);
  return Object.fromEntries(names.map((name) => [name, given.includes(name) ? name : null]));
}

export function namingOf(own: OwnField[]): Naming[] {
  return own.map(({ name, field, assumed = false, within }) => ({
    field: field!.name,
    own: name,
    assumed,
    within: within && namingOf(within),
  }));
}

function readNames(
  holder: Entry,
  renames: Renames,
  object: BusinessObject,
  written: boolean,
  sync: SyncContext,
  outer: string[],
): OwnField[] {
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
  const all = object.fields.flatMap((canonical): OwnField[] => {
    const { name: field, type } = canonical;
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
        : readNames(
            fields ? place.at(field) : holder.label,
            fields ?? {},
            sync.compiler.objects[inner],
            written,
            sync,
            path,
          );
    return [
      {
        name: own,
        place: given === undefined ? holder.label : place.at(field),
        written,
        assumed: given === undefined,
        field: canonical,
        within,
      },
    ];
  });
  // A name that the project gives to one field is not also another's by default.
  const taken = new Map<string, string>();
  for (const { name, field, place } of all.filter(({ assumed }) => !assumed)) {
    const first = taken.get(name);
    if (first !== undefined) place.fault("project.duplicate", `${name} stands for both ${first} and ${field!.name}`);
    taken.set(name, field!.name);
  }
  return all.filter(({ name, assumed }) => !assumed || !taken.has(name));
}
