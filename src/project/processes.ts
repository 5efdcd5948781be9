import {
  INSTANCES,
  processFlow,
  REFUSED_GLOBALS,
  type InboxOptions,
  type ProcessPlan,
} from "../engine/process-plan.ts";
import type { FlowPlan } from "../engine/release.ts";
import { isPolled } from "../engine/runs/triggers.ts";
import { readDuration } from "../message/duration.ts";
import { quote } from "../message/errors.ts";
import { isFields } from "../message/message.ts";
import { didYouMean } from "../message/nearest.ts";
import type { Position } from "../steps/compiler/place.ts";
import { UNKNOWN, withBody } from "../steps/compiler/shape.ts";
import { Entry } from "./entry.ts";
import type { CompiledFlow } from "./flows.ts";
import { innerPlan } from "./legs.ts";
import type { Link } from "./links.ts";
import { withBundler } from "./module.ts";
import { bundleProcess } from "./process-code.ts";
import { objectNamedIn, processTypes } from "./process-types.ts";
import type { Findings, Method, Use } from "./process-uses.ts";
import { processOptions } from "./schemas.ts";
import { takeCode } from "./snapshot-links.ts";
import { projectPath } from "./snapshot.ts";
import { NO_SOURCE, writeAdmit, type FlowContext } from "./sources.ts";

type Shared = Omit<FlowContext, "owner" | "name">;

interface Draft {
  entry: Entry;
  plan: ProcessPlan;
  flow: CompiledFlow;
  findings: Findings;
}

const LINKS: Record<Exclude<Method, "waitFor">, Link["kind"]> = {
  call: "call",
  publish: "topic",
  start: "trigger",
  child: "process",
};

/** Each process's plan, and the flow that is its inbox. `flows` are the project's own. */
export async function compileProcesses(
  entries: Entry[],
  flows: FlowPlan[],
  project: Shared,
): Promise<{ processes: ProcessPlan[]; flows: CompiledFlow[] }> {
  if (entries.length === 0) return { processes: [], flows: [] };
  const drafts: Draft[] = [];
  await withBundler(async (esbuild) => {
    for (const entry of entries) {
      const draft = await readProcess(esbuild, entry, project);
      if (draft) drafts.push(draft);
    }
  });
  const topicOf = ({ source }: FlowPlan) =>
    source.kind === "topic" ? (source.options as { topic: string }).topic : [];
  const sureOf = (wanted: Method) =>
    drafts.flatMap(({ findings }) =>
      findings.uses.flatMap(({ method, sure, text }) => (method === wanted && sure ? text : [])),
    );
  const published = () => project.links.flatMap(({ kind, place }) => (kind === "topic" ? String(place.value) : []));
  const known: Record<keyof typeof LINKS, string[]> = {
    call: flows.filter(({ outline }) => outline).map(({ name }) => name),
    start: flows.filter(({ source, outline }) => outline && isPolled(source)).map(({ name }) => name),
    publish: [...flows.flatMap(topicOf), ...sureOf("waitFor")],
    child: entries.map(({ name }) => name),
  };
  for (const draft of drafts) {
    for (const method of Object.keys(LINKS) as (keyof typeof LINKS)[]) {
      for (const { text, at } of settle(draft, method, known[method]))
        project.links.push({ from: draft.flow.plan.name, kind: LINKS[method], place: placeAt(draft.entry, at, text) });
    }
  }
  const topics = published();
  for (const draft of drafts) {
    // Were it guessed to wait for what it publishes, each of those messages would end as an unclaimed signal.
    const { findings, plan } = draft;
    const foreign = (topic: string) =>
      project.links.some(
        ({ from, kind, place }) => kind === "topic" && place.value === topic && from !== processFlow(plan.name),
      );
    findings.uses = findings.uses.filter(({ guessed, text }) => !guessed || foreign(text));
    const waits = settle(draft, "waitFor", topics);
    (draft.flow.plan.source.options as InboxOptions).topics = draft.plan.uses.waitFor;
    doubt(draft, waits, topics, entries.length === drafts.length, project);
  }
  project.compiler.functions.push({ types: processTypes(drafts, flows, project.links, project.compiler) });
  return { processes: drafts.map(({ plan }) => plan), flows: drafts.map(({ flow }) => flow) };
}

async function readProcess(
  esbuild: typeof import("esbuild"),
  entry: Entry,
  project: Shared,
): Promise<Draft | undefined> {
  const { name } = entry;
  const { root, files } = entry.file.context;
  if (!/^[^\p{Cc}]+$/u.test(name)) entry.label.fault("project.invalid", "a process's name must be one line of text");
  const options = entry.parse(processOptions, isFields(entry.value) ? entry.value : { code: entry.value });
  if (!options) return undefined;
  const place = entry.at("code");
  const file = projectPath(root, options.code);
  if (place.standIn) return place.requireVariables();
  if (options.code === "") return place.fault("project.missing_key", `${name} needs its TypeScript file`);
  if (!files.has(file)) return place.fault("project.missing_file", `there is no file ${file}`);
  takeCode(files, [file]);
  const settings = JSON.stringify(entry.get("settings")?.exact ?? {});
  const bundle = await bundleProcess(esbuild, place, file);
  if (!bundle) return undefined;

  const { compiler } = project;
  const object = compiler.object(
    options.object ?? objectNamedIn(String(files.read(file)), compiler),
    entry.at("object"),
  );
  const flow = { ...project, name: processFlow(name), owner: `process ${name}` };
  const admit = writeAdmit(entry, options, UNKNOWN, withBody(UNKNOWN, compiler.typeOf(object), object), flow);
  const inbox: InboxOptions = { process: name, topics: [] };
  const plan: FlowPlan = {
    name: flow.name,
    source: { ...NO_SOURCE.plan!, kind: "process", options: inbox, object },
    destinations: [{ ...innerPlan(INSTANCES, INSTANCES, false), options: { process: name } }],
    ordered: false,
    later: [],
    log: options.log,
  };
  const program = `{ admit: ${admit}, steps: () => true, destinations: [{}] }`;
  const { findUses } = await import("./process-uses.ts");
  const { unclaimed, unclaimedAfter: unclaimedMs, computeTime: computeMs } = options;
  const uses = { waitFor: [], publish: [], call: [], start: [], child: [] };
  return {
    entry,
    plan: {
      name,
      file,
      object,
      code: bundle.code,
      sourceMap: bundle.sourceMap,
      settings,
      uses,
      unclaimed,
      unclaimedMs,
      computeMs,
    },
    flow: { plan, programs: [[flow.name, program]] },
    findings: findUses(bundle, entry.get("settings")?.exact),
  };
}

/** Notes in the plan which names one kind of step is given. `known` are those that the project has for it. */
function settle({ plan, findings }: Draft, wanted: Method, known: string[]): Use[] {
  const matched = findings.patterns.flatMap(({ method, pattern, at }) =>
    known.filter((text) => pattern.test(text)).map((text) => ({ method, text, at, sure: false })),
  );
  const uses = [...findings.uses, ...matched].filter(
    ({ method, sure, text }) => method === wanted && (sure || known.includes(text)),
  );
  plan.uses[wanted] = [...new Set(uses.map(({ text }) => text))].sort();
  return uses;
}

/** A place in a process's code, which takes faults as one in its YAML does. */
function placeAt({ file: { context } }: Entry, { file, line, column }: Position, value: string): Entry {
  return new Entry({ name: file, lines: { linePos: () => ({ line, col: column }) }, context }, 0, value);
}

/** `whole`: all that publishes is known. */
function doubt(
  { entry, findings }: Draft,
  waits: Use[],
  topics: string[],
  whole: boolean,
  { compiler, links }: Shared,
): void {
  const add = (at: Position, code: string, message: string, remedy?: string) =>
    compiler.doubts.push({ place: placeAt(entry, at, ""), code, message, remedy });
  for (const { text, at, keyed } of whole ? waits : []) {
    const publishers = links.filter(({ kind, place }) => kind === "topic" && place.value === text);
    if (keyed && publishers.length > 0 && publishers.every(({ from }) => compiler.signatures.get(from)?.keyless)) {
      const message = `this waits for a key, and flow ${publishers[0].from} publishes to ${text} without one`;
      add(at, "process.keyless_topic", message, "Give that flow's source a key, as key: body.order.");
    }
    if (publishers.length > 0) continue;
    const guess = didYouMean(text, topics);
    const remedy = guess ? undefined : `Add a flow with to: { topic: ${text} }.`;
    add(at, "process.unknown_topic", `nothing publishes to the topic ${quote(text)}${guess}`, remedy);
  }
  for (const { text, at } of findings.durations) {
    if (readDuration(text) === undefined)
      add(at, "process.bad_duration", `${quote(text)} is not a duration`, "Write it as 250ms, 10s, 5m, 2h or 7d.");
  }
  for (const { text, at } of findings.dropped) {
    const remedy = text === "forEach" ? "Use a for loop, or await Promise.all(items.map(…))." : "Put await before it.";
    add(at, "process.not_awaited", `nothing waits for this ${text}`, remedy);
  }
  for (const { text, at } of findings.globals)
    add(
      at,
      "process.forbidden",
      `a process cannot use ${text}, which a replay could not repeat`,
      REFUSED_GLOBALS.get(text),
    );
}
