import type { SyncPlan } from "../../engine/sync-plan.ts";
import { list } from "../../message/message.ts";
import { propertyKey } from "../../steps/compiler/code.ts";
import { derive, pick } from "../derive.ts";
import type { Entry } from "../entry.ts";
import type { Definitions } from "../files.ts";
import type { CompiledFlow } from "../flows.ts";
import type { FlowContext } from "../sources.ts";
import { checkSync } from "./checks.ts";
import { checkName, compileMember, type CompiledMember } from "./members.ts";
import { syncOptions } from "./options.ts";
import { linkRefs } from "./refs.ts";
import { explainSync } from "./slips.ts";

export interface CompiledSync {
  entry: Entry;
  plan: SyncPlan;
  members: CompiledMember[];
  /** No member is missing because of a fault. */
  whole: boolean;
}

export interface CompiledSyncs {
  plans: SyncPlan[];
  all: CompiledSync[];
  flows: CompiledFlow[];
  /** JavaScript for `Program.syncs`. */
  program: string;
  /** For each of the flows, its member as a flow would be typed, to tell what is sensitive in it. */
  entries: [flow: string, Entry][];
}

type Shared = Omit<FlowContext, "owner" | "name">;

export function compileSyncs(definitions: Definitions, project: Shared): CompiledSyncs {
  const syncs = [...definitions.syncs.values()].flatMap((entry) => compileSync(entry, definitions, project) ?? []);
  for (const sync of syncs) sync.plan.refs = linkRefs(sync, syncs, project.compiler.objects, definitions.objects);
  const programOf = ({ members }: CompiledSync) =>
    members.map(({ plan, program }) => `${propertyKey(plan.name)}: ${program}`);
  return {
    all: syncs,
    plans: syncs.map(({ plan }) => plan),
    flows: syncs.flatMap(({ members }) => members.flatMap(({ flows }) => flows)),
    program: `{ ${syncs.map((sync) => `${propertyKey(sync.plan.name)}: { ${programOf(sync).join(",\n")} }`).join(",\n")} }`,
    entries: syncs.flatMap(({ plan: { object }, members }) =>
      members.flatMap(({ entry, plan }) => {
        const keys = plan.id.map((field) => `body[${JSON.stringify(field)}]`).join(" + ");
        const asFlow = derive(entry.label, {
          from: { object, key: keys },
          fields: copiesIn(entry),
          ...pick(entry, ["in", "out"]),
        });
        return plan.flows.map((flow): [string, Entry] => [flow, asFlow]);
      }),
    ),
  };
}

/** A member's `fields`, at any depth, as those of a map. */
function copiesIn(holder: Entry): Record<string, string> {
  const copies = (holder.get("fields")?.members() ?? []).flatMap((field) => {
    const own = (field.get("name") ?? field).value;
    const copy = typeof own === "string" ? [[own, `body[${JSON.stringify(field.name)}]`]] : [];
    return [...copy, ...Object.entries(copiesIn(field))];
  });
  return Object.fromEntries(copies) as Record<string, string>;
}

function compileSync(entry: Entry, { maps, flows }: Definitions, project: Shared): CompiledSync | undefined {
  const { name } = entry;
  const { compiler } = project;
  checkName(entry, "sync");
  for (const flow of flows.values()) {
    if (flow.name !== name && !flow.name.startsWith(`${name}/`)) continue;
    const message = `the name ${flow.name} belongs to the sync at ${entry.where}`;
    flow.label.fault(
      "project.duplicate",
      message,
      "Commands take a sync's name for all its flows. Rename one of the two.",
    );
  }
  explainSync(entry);
  const options = entry.parse(syncOptions);
  const objectName = compiler.object(options?.object, entry.at("object"));
  if (!options || objectName === undefined) return undefined;
  const object = compiler.objects[objectName];
  const match = list(options.match);
  const given = entry.at("members").members();
  const { conflicts, massDelete } = options;
  const timed = conflicts === "latest" || (conflicts !== "hold" && given.length > 2);
  const context = { ...project, name, owner: `sync ${name}`, object, match, timed, maps };
  const members = given.flatMap((member) => compileMember(member, context) ?? []);
  const plan = {
    name,
    object: objectName,
    match,
    conflicts,
    timed,
    general: entry.namedAt !== undefined,
    massDelete,
    refs: [],
    members: members.map(({ plan }) => plan),
  };
  const sync = { entry, plan, members, whole: members.length === given.length };
  checkSync(sync, object);
  return sync;
}
