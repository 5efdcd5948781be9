import { createRequire } from "node:module";
import { posix } from "node:path";
import { fill } from "../adapters/template.ts";
import type { FlowPlan } from "../engine/release.ts";
import { isFields } from "../message/message.ts";
import type { Shape } from "../steps/compiler/shape.ts";
import { steps } from "../steps/registry.ts";
import type { CompiledStep } from "../steps/step.ts";
import { compileDestination, distinguish } from "./destinations.ts";
import type { Entry } from "./entry.ts";
import { projectPath } from "./files.ts";
import { flowOptions } from "./schemas.ts";
import { compileSource, type FlowContext } from "./sources.ts";

export interface CompiledFlow {
  plan: FlowPlan;
  /** JavaScript for its `FlowProgram`. */
  program: string;
}

/** Reads all that it can, to find every fault. Undefined if one of them leaves no flow. */
export function compileFlow(entry: Entry, project: Omit<FlowContext, "owner">): CompiledFlow | undefined {
  const { name } = entry;
  const flow = { ...project, owner: `flow ${name}` };
  const options = entry.parse(flowOptions);
  const from = entry.get("from");
  const to = entry.get("to")?.items() ?? [];
  if (options && !from) entry.label.fault("project.missing_key", `${name} needs "from"`);
  if (options && to.length === 0) entry.label.fault("project.missing_key", `${name} needs "to"`);
  if (!from) return undefined;

  const source = compileSource(from, flow);
  const list = entry.get("steps");
  const chain = compileSteps(list && Array.isArray(list.value) ? list.items() : [], source.shape, flow);
  const shape = chain.at(-1)?.shape ?? source.shape;
  const ordered = source.ordered || options?.ordered === true;
  const inherited = { ordered, format: source.plan?.format?.type };
  const destinations = to.flatMap((item) => compileDestination(item, shape, inherited, flow) ?? []);
  distinguish(destinations);
  if (!source.plan) return undefined;
  for (const destination of destinations) refuseLoop(from, destination.entry);

  const plans = destinations.map(({ plan }) => plan);
  return {
    plan: {
      name,
      source: source.plan,
      steps: chain.map(({ label }) => label),
      destinations: plans,
      ordered: ordered || plans.some((plan) => plan.ordered),
    },
    program: `{
admit: ${source.admit},
steps: $chain([${chain.map(({ run }) => `($m) => ${run}`).join(", ")}]),
destinations: [${destinations.map(({ program }) => program).join(", ")}],
}`,
  };
}

function compileSteps(items: Entry[], input: Shape, { compiler, owner }: FlowContext): CompiledStep[] {
  const chain: CompiledStep[] = [];
  let shape = input;
  for (const place of items.flatMap(stepsIn)) {
    const step = steps[place.name];
    const options = place.parse(step.options);
    if (options === undefined) continue;
    chain.push(step.compile(options, { compiler, owner, place, shape }));
    shape = chain.at(-1)!.shape;
  }
  return chain;
}

/** The step that an item of `steps` holds, or `headers` and the `set` that it stands beside. */
function stepsIn(item: Entry): Entry[] {
  const names = Object.keys(steps);
  if (!isFields(item.value) || item.members().length === 0) {
    item.fault("project.invalid", "a step is a name and its value", "Write it as  - map: toInvoice");
    return [];
  }
  const given = item.members().filter((member) => {
    if (!names.includes(member.name)) member.label.unknown("key", member.name, names);
    return names.includes(member.name);
  });
  if (given.length === 2 && item.get("set") && item.get("headers")) return [item.at("headers"), item.at("set")];
  if (given.length > 1) {
    given[1].label.fault("project.invalid", `${given[1].name} is a step of its own`, "Start its line with a -.");
  }
  return given;
}

/** A flow that takes its own output would fill the disk. */
function refuseLoop(from: Entry, to: Entry): void {
  const [source, destination] = [from.get("file"), to.get("file")];
  if (!source || !destination || from.get("system")?.value !== to.get("system")?.value) return;
  const { root } = from.file.context;
  const pattern = projectPath(root, String(source.value)).toLowerCase();
  const path = projectPath(
    root,
    fill(String(destination.value), () => "x"),
  ).toLowerCase();
  // Most differ in their first folder, and need no glob library to tell.
  if (!path.startsWith(/^[\w ./-]*/.exec(pattern)![0]) || /^\.|\.(tmp|part)$/.test(posix.basename(path))) return;
  const picomatch = createRequire(import.meta.url)("picomatch") as typeof import("picomatch");
  if (pattern === "" || !picomatch.isMatch(path, pattern)) return;
  const message = `this flow's own source, ${source.typed}, would take this file again`;
  destination.fault("project.loop", message, "Write to another folder.");
}
