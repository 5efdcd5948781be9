import type { ProcessPlan } from "../engine/process-plan.ts";
import type { FlowPlan } from "../engine/release.ts";
import { isPolled, missingParams } from "../engine/runs/triggers.ts";
import { groupBy } from "../message/group.ts";
import { js, type Code } from "../steps/compiler/code.ts";
import type { Compiler } from "../steps/compiler/compiler.ts";
import type { Entry } from "./entry.ts";
import type { Link } from "./links.ts";

export interface TypedProcess {
  entry: Entry;
  plan: ProcessPlan;
}

/** The name under which the type check imports a process, by its place in the release. */
export function importedProcess(index: number): string {
  return `$process${index}`;
}

/**
 * The object that `defineProcess<Order>` or `defineProcess(async (order: Order` names. The code relies on that type,
 * so its input is checked against the object without the YAML saying so again.
 */
export function objectNamedIn(source: string, { objects }: Compiler): string | undefined {
  const name =
    /^export\s+default\s+defineProcess\s*(?:<|\(\s*async[\s\w$]*\(\s*(?:[\w$]+|\{[^}]*\})\s*:)\s*(\w+)\s*[,>)]/m.exec(
      source,
    )?.[1];
  if (name === undefined || !Object.hasOwn(objects, name)) return undefined;
  const own = new RegExp(`^(?:(?:export\\s+)?(?:type|interface|class)\\s+|import\\b[^;"']*\\b)${name}\\b`, "m");
  return own.test(source) ? undefined : name;
}

function fields(entries: [name: string, type: string][]): string {
  return `{ ${entries.map(([name, type]) => `${JSON.stringify(name)}: ${type};`).join(" ")} }`;
}

/** TypeScript that fills in `ProjectTypes`, and proves that each process can take what it is given. */
export function processTypes(processes: TypedProcess[], flows: FlowPlan[], links: Link[], compiler: Compiler): Code {
  const input = (object: string | undefined) => (object === undefined ? "any" : compiler.inputOf(object, false));
  const own = flows.flatMap((flow) => {
    const signature = compiler.signatures.get(flow.name);
    return signature ? { ...flow, ...signature } : [];
  });
  const publishers = groupBy(
    links.filter(({ kind }) => kind === "topic"),
    ({ place }) => String(place.value),
  );
  const awaited = processes.flatMap(({ plan }) => plan.uses.waitFor).filter((topic) => !publishers.has(topic));
  const subscribers = groupBy(
    own.filter(({ source, takes }) => source.kind === "topic" && takes !== undefined),
    ({ source }) => (source.options as { topic: string }).topic,
  );
  const paramsOf = (names: string[]) =>
    names.length === 0
      ? "Record<string, unknown> | undefined"
      : `${fields(names.map((name) => [name, "{} | null"]))} & Record<string, unknown>`;
  const parts: Record<string, [string, string][]> = {
    flows: own.map(({ name, takes, answer }) => [name, `{ body: ${input(takes)}; answer: ${answer} }`]),
    batches: own
      .filter(({ source }) => isPolled(source))
      .map(({ name, source }) => [name, paramsOf(missingParams(source))]),
    topics: [
      ...Array.from(publishers, ([topic, all]): [string, string] => [
        topic,
        all.map(({ body = "any" }) => `(${body})`).join(" | "),
      ]),
      // Those are reported by name.
      ...Array.from(new Set(awaited), (topic): [string, string] => [topic, "any"]),
    ],
    subscriptions: Array.from(subscribers, ([topic, all]) => [topic, all.map(({ takes }) => input(takes)).join(" & ")]),
    processes: processes.map(({ plan: { name, object } }, at) => {
      const run = `typeof ${importedProcess(at)}`;
      const body = object === undefined ? `$Argument<${run}, 0>` : input(object);
      return [name, `{ body: ${body}; result: $Result<${run}> }`];
    }),
  };
  const members = Object.entries(parts).map(([part, entries]) => `${part}: ${fields(entries)};\n`);
  return [
    `declare module "crossdock" { interface ProjectTypes {\n${members.join("")}} }\n`,
    processes.map((process, at) => proofsOf(process, importedProcess(at), links, compiler)),
  ];
}

function proofsOf(
  { entry, plan: { name, file, object } }: TypedProcess,
  run: string,
  links: Link[],
  compiler: Compiler,
): Code {
  const fits = (place: Entry, what: string, expects: string, wanted: string, value: string): Code => [
    { subject: { place, what, expects }, code: js`$fits<${wanted}>(${value})` },
    ";\n",
  ];
  const owner = `process ${name}`;
  const taken = `$Argument<typeof ${run}, 0>`;
  const settings = JSON.stringify(entry.get("settings")?.exact ?? {});
  const senders = links.filter(({ kind, place, body }) => kind === "process" && place.value === name && body);
  return [
    { subject: { place: entry.at("code"), what: owner }, code: `$process(${run});\n` },
    object === undefined
      ? []
      : fits(
          entry.at("object"),
          `${owner}, object ${object}`,
          `${file} takes another type`,
          taken,
          `null! as ${compiler.typeOf(object)}`,
        ),
    fits(
      entry.at("settings"),
      `${owner}, settings`,
      `${file} takes other settings`,
      `$Argument<typeof ${run}, 2>`,
      settings,
    ),
    senders.map(({ from, place, body }) =>
      fits(
        place,
        `flow ${from}, to ${owner}`,
        `the process takes ${object ?? "another type"}`,
        object === undefined ? taken : compiler.inputOf(object, true),
        `null! as (${body})`,
      ),
    ),
  ];
}
