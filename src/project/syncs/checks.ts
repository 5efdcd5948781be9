import { isDeepStrictEqual } from "node:util";
import type { BusinessObject } from "../../objects/object.ts";
import type { Entry } from "../entry.ts";
import type { CompiledMember } from "./members.ts";
import type { CompiledSync } from "./syncs.ts";

/** What must hold among a sync's members. */
export function checkSync(sync: CompiledSync, object: BusinessObject): void {
  const { entry, plan, members, whole } = sync;
  const place = entry.at("members");
  const names = place.members().map(({ name }) => name);
  if (names.length < 2) {
    const remedy = "To copy records one way, a flow with changes will do.";
    place.label.fault("project.invalid", `the sync ${plan.name} needs at least two members`, remedy);
  } else if (whole && new Set(plan.members.map(({ direction }) => direction)).size === 1) {
    const { direction } = plan.members[0];
    if (direction !== "both")
      place.label.fault("project.invalid", `all members have direction: ${direction}, so nothing would ever be copied`);
  }
  const { conflicts } = plan;
  if (typeof conflicts === "object") {
    const at = entry.at("conflicts").at("prefer");
    if (!names.includes(conflicts.prefer)) at.unknown("member", conflicts.prefer, names);
    else if (plan.members.some(({ name, direction }) => name === conflicts.prefer && direction === "out"))
      at.fault("project.invalid", `${conflicts.prefer} has direction: out, so its changes never count`);
  }
  for (const item of fieldsNamed(entry.get("match"), object)) checkMatch(item, members, object);
  checkOwners(members, object);
  for (const [at, member] of members.entries()) {
    const twin = members.slice(0, at).find((other) => isDeepStrictEqual(whereIs(other), whereIs(member)));
    if (twin)
      member.entry.label.fault("project.duplicate", `${twin.plan.name} and ${member.plan.name} are the same records`);
  }
}

function whereIs({ systemName, entry }: CompiledMember): unknown {
  return [systemName, ...["table", "list", "get"].map((key) => entry.get(key)?.value)];
}

/** The items that name a field of the object. The others are reported. */
function fieldsNamed(entry: Entry | undefined, { fields }: BusinessObject): Entry[] {
  const names = fields.map(({ name }) => name);
  return (entry?.items() ?? []).filter(
    (item) => names.includes(String(item.value)) || item.unknown("field", String(item.value), names),
  );
}

function checkMatch(item: Entry, members: CompiledMember[], { fields }: BusinessObject): void {
  const { name, type } = fields.find(({ name }) => name === String(item.value))!;
  if (!("scalar" in type)) item.fault("project.invalid", `${name} is nested, and match takes fields with one value`);
  for (const { entry, plan } of members) {
    if (plan.reads.includes(name)) continue;
    const message = `${plan.name} does not give ${name}, so its records could not be matched, and would be doubled`;
    const remedy = entry.get("in") || !entry.get("out") ? "Map the field, or match by another." : "Give it the map in.";
    entry.label.fault("project.invalid", message, remedy);
  }
}

function checkOwners(members: CompiledMember[], object: BusinessObject): void {
  const owners = new Map<string, string>();
  for (const { entry, plan } of members) {
    for (const item of fieldsNamed(entry.get("owns"), object)) {
      const field = String(item.value);
      const first = owners.get(field) ?? plan.name;
      owners.set(field, first);
      if (first !== plan.name) item.fault("project.duplicate", `both ${first} and ${plan.name} own ${field}`);
      else if (plan.direction === "out")
        item.fault("project.invalid", `${plan.name} has direction: out, so it cannot own ${field}`);
      else if (!plan.reads.includes(field))
        item.fault("project.invalid", `${plan.name} owns ${field}, but does not give it`, "Map the field.");
    }
  }
}
