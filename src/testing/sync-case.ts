import { loadProgram } from "../engine/program.ts";
import type { Release } from "../engine/release.ts";
import type { SyncPlan } from "../engine/sync-plan.ts";
import { parseJson } from "../formats/json/parse.ts";
import { stringifyJson } from "../formats/json/write.ts";
import type { Fields } from "../message/message.ts";
import type { Entry } from "../project/entry.ts";
import { compare, type Finding } from "./findings.ts";

/** A test of a sync's maps: what one member's record is as the canonical object, and at the other members. */
export interface SyncCase {
  name: string;
  sync: SyncPlan;
  entry: Entry;
}

const HUB_KEY = 1;

export function readSyncCase({ syncs }: Release, name: string, entry: Entry): SyncCase | undefined {
  const names = syncs.map((sync) => sync.name);
  const place = entry.at("sync");
  const sync = syncs[names.indexOf(String(place.value))] ?? place.unknown("sync", String(place.value), names);
  if (!sync) return undefined;
  const [given, expect] = [entry.at("given"), entry.at("expect")];
  const allow = (holder: Entry, keys: string[]) => {
    for (const { name, label } of holder.members())
      if (!keys.includes(name)) label.fault("project.invalid", `${name} does not apply to the test of a sync`);
  };
  allow(entry, ["name", "sync", "given", "expect"]);
  allow(given, ["member", "body"]);
  allow(expect, ["object", "members"]);
  if (!given.get("member") || !given.get("body")?.children)
    given.label.fault("project.invalid", "the test of a sync is given one record, as { member: crm, body: { … } }");
  const members = sync.members.map((member) => member.name);
  for (const named of [
    given.get("member") ?? [],
    (expect.get("members")?.members() ?? []).map(({ label }) => label),
  ].flat())
    if (!members.includes(String(named.value))) named.unknown("member", String(named.value), members);
  return { name, sync, entry };
}

export function judgeSync(release: Release, { sync, entry }: SyncCase): Finding[] {
  const programs = loadProgram(release).syncs[sync.name];
  const [given, expect] = [entry.at("given"), entry.at("expect")];
  const asData = (value: unknown) => parseJson(stringifyJson(value));
  const body = programs[String(given.at("member").value)].in(given.at("body").exact as Fields);
  const recordAt = (name: string) => {
    const { direction } = sync.members.find((member) => member.name === name)!;
    return direction === "in" || programs[name].where?.(body) === false ? null : programs[name].out(body, HUB_KEY);
  };
  return [
    ...compare(sync.object, expect.get("object")?.exact, asData(body), expect.at("object")),
    ...(expect.get("members")?.members() ?? []).flatMap((member) =>
      compare(member.name, member.exact, asData(recordAt(member.name)), member),
    ),
  ];
}
