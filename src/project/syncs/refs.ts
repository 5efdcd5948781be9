import type { SyncPlan } from "../../engine/sync-plan.ts";
import { objectIn, type Field, type Objects } from "../../objects/object.ts";
import type { Entry } from "../entry.ts";
import type { CompiledSync } from "./syncs.ts";

function refsIn(objects: Objects, name: string, outer: string[]): { path: string[]; holder: string; field: Field }[] {
  if (outer.includes(name)) return [];
  return objects[name].fields.flatMap((field) => {
    if (field.ref) return { path: [field.name], holder: name, field };
    const inner = objectIn(field.type);
    const within = inner === undefined ? [] : refsIn(objects, inner, [...outer, name]);
    return within.map((ref) => ({ ...ref, path: [field.name, ...ref.path] }));
  });
}

/** Finds the sync that each `ref` leads to, and in it the counterpart of each member. */
export function linkRefs(
  sync: CompiledSync,
  all: CompiledSync[],
  objects: Objects,
  entries: Map<string, Entry>,
): SyncPlan["refs"] {
  return refsIn(objects, sync.plan.object, []).flatMap(({ path, holder, field }) => {
    const place = entries.get(holder)!.at("fields").at(field.name);
    const having = sync.members.filter(({ plan }) => [...plan.reads, ...plan.writes].includes(path[0]));
    const parent = having.length > 0 && parentOf(sync, all, field.ref!, place);
    if (!parent || !parent.whole) return [];
    const members = having.flatMap(({ entry, plan, systemName }): [string, string][] => {
      const beside = parent.members.filter((other) => other.systemName === systemName);
      const twin =
        parent.members.find((other) => other.plan.name === plan.name) ?? (beside.length === 1 ? beside[0] : undefined);
      if (twin) return [[plan.name, twin.plan.name]];
      const message = `${path.join(".")} holds an id of the sync ${parent.plan.name}, which has no member ${plan.name}`;
      const remedy = `Give the member one name in both syncs, or leave the field out here: fields: { ${path[0]}: null }.`;
      return entry.label.fault("project.invalid", message, remedy) ?? [];
    });
    const composite = members.flatMap(([own, twin]) =>
      parent.plan.members.some(({ name, id }) => name === twin && id.length > 1) ? own : [],
    );
    return { path, sync: parent.plan.name, members: Object.fromEntries(members), composite };
  });
}

function parentOf(sync: CompiledSync, all: CompiledSync[], object: string, place: Entry): CompiledSync | undefined {
  const candidates = all.filter(({ plan }) => plan.object === object);
  const names = candidates.map(({ plan }) => plan.name);
  const chosen = place.get("sync");
  if (chosen) {
    const name = String(chosen.value);
    return candidates.find(({ plan }) => plan.name === name) ?? chosen.unknown("sync", name, names);
  }
  if (candidates.includes(sync)) return sync;
  if (candidates.length === 1) return candidates[0];
  if (candidates.length === 0) {
    const remedy = `Add a sync with object: ${object}. If the value is the same in all members, make it a string.`;
    return place.at("to").fault("project.invalid", `${place.name} refers to ${object}, which no sync keeps`, remedy);
  }
  const message = `${place.name} refers to ${object}, which several syncs keep: ${names.join(", ")}`;
  return place.at("to").fault("project.invalid", message, `Say which, as  sync: ${names[0]}`);
}
