import { subscribersOf, type FlowPlan } from "../engine/release.ts";
import type { Objects } from "../objects/object.ts";
import { fieldsIn, plainName, sensitiveNames, type Sensitivity } from "../objects/sensitive.ts";
import type { Entry } from "./entry.ts";
import type { Definitions } from "./files.ts";
import type { Link } from "./links.ts";

/** A value of the project, and the name of the option that holds the name of which it is the value. */
interface Leaf {
  name: string;
  text: string;
  holder?: string;
}

const FIELD_HOLDERS = ["fields", "set", "headers", "params"];
const PATH = /^(?:body|parent|headers)(?:\??\.[\w$]+|(?:\?\.)?\["[^"]*"\])+$/;

function leavesOf(entry: Entry, holder?: string): Leaf[] {
  if (!entry.children) return typeof entry.value === "string" ? [{ name: entry.name, text: entry.value, holder }] : [];
  return [...entry.children.values()].flatMap((child) => leavesOf(child, entry.name));
}

/** The names of the fields that an expression reads, in order. */
function readsOf(text: string): string[] {
  return Array.from(text.matchAll(/\.([\p{L}\p{N}_$]+)|\[\s*["'`]([^"'`]+)/gu), ([, dotted, quoted]) =>
    plainName(dotted ?? quoted),
  );
}

/** Those of a flow, and of the named maps that it uses. */
function reachedFrom(flow: Entry | undefined, maps: Map<string, Entry>): Leaf[] {
  const entries = new Set(flow && [flow]);
  const leaves: Leaf[] = [];
  for (const entry of entries) {
    for (const leaf of leavesOf(entry)) {
      leaves.push(leaf);
      if (maps.has(leaf.text)) entries.add(maps.get(leaf.text)!);
    }
  }
  return leaves;
}

function sensitivityOf(plan: FlowPlan, leaves: Leaf[], objects: Objects, inherited: Sensitivity[]): Sensitivity {
  const own = fieldsIn(objects, [plan.source.object]);
  // One object's `name` may be sensitive while another's is not, and the source's object says which this flow has.
  const plain = own.flatMap(({ name, column = name }) => [name, column].map(plainName));
  const mentioned = fieldsIn(
    objects,
    [...new Set(leaves.map(({ text }) => text))].filter((text) => Object.hasOwn(objects, text)),
  );
  const names = new Set([
    ...sensitiveNames(fieldsIn(objects, Object.keys(objects))).filter((name) => !plain.includes(name)),
    ...sensitiveNames(mentioned),
    ...inherited.flatMap(({ names }) => names),
  ]);
  const derived = new Set(inherited.flatMap(({ derived }) => derived));
  const reads = (text: string) => readsOf(text).some((name) => names.has(name) || derived.has(name));
  const fields = leaves.filter(({ holder }) => FIELD_HOLDERS.includes(holder!));
  for (let known = -1; known < names.size + derived.size;) {
    known = names.size + derived.size;
    for (const { name, text } of fields) {
      const field = plainName(name.split(".").at(-1)!);
      const source = PATH.test(text) ? readsOf(text).at(-1)! : undefined;
      // A copy is the same value, whichever of the two fields is the marked one.
      if (source !== undefined && (names.has(source) || names.has(field))) names.add(field).add(source);
      else if (reads(text)) derived.add(field);
    }
  }
  const keyFields = plan.source.object === undefined ? [] : objects[plan.source.object].key;
  const keys = leaves.filter(({ name, holder }) => ["from key", "aggregate by"].includes(`${holder} ${name}`));
  // The hub does not know a table's key until it reads the table.
  const byTable =
    plan.source.kind === "table" && sensitiveNames(own).length > 0 && keyFields.length + keys.length === 0;
  const key =
    byTable ||
    inherited.some(({ key }) => key) ||
    keyFields.some((name) => names.has(plainName(name))) ||
    keys.some(({ text }) => reads(text));
  return { names: [...names].sort(), derived: [...derived].sort(), key };
}

/** Notes in each flow's plan what is sensitive in its messages, also in those that other flows hand to it. */
export function markSensitive(plans: FlowPlan[], objects: Objects, { flows, maps }: Definitions, links: Link[]): void {
  if (sensitiveNames(fieldsIn(objects, Object.keys(objects))).length === 0) return;
  const leadsTo = ({ kind, place }: Link, plan: FlowPlan) =>
    kind === "topic" ? subscribersOf({ flows: [plan] }, String(place.value)).length > 0 : place.value === plan.name;
  for (let changed = true; changed;) {
    changed = false;
    for (const plan of plans) {
      const before = links.filter((link) => leadsTo(link, plan)).map(({ from }) => from);
      const inherited = plans.flatMap(({ name, sensitive }) => (before.includes(name) && sensitive) || []);
      const found = sensitivityOf(plan, reachedFrom(flows.get(plan.name), maps), objects, inherited);
      if (found.names.length === 0 || JSON.stringify(found) === JSON.stringify(plan.sensitive)) continue;
      plan.sensitive = found;
      changed = true;
    }
  }
}
