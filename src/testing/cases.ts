import { isOwnFlow } from "../admin/control.ts";
import { adapters } from "../adapters/registry.ts";
import type { TableSourceOptions } from "../adapters/sql/read/declaration.ts";
import { isPolled } from "../engine/runs/triggers.ts";
import type { FlowPlan, Release, SourcePlan } from "../engine/release.ts";
import { ROWS } from "../formats/rows/cells.ts";
import type { Entry } from "../project/entry.ts";
import { readYamlFile } from "../project/yaml-file.ts";
import { castOf, type Cast, type Role } from "./cast.ts";
import { testFile, type Written } from "./schema.ts";

export interface Case extends Omit<Written, "flow"> {
  flow: FlowPlan;
  cast: Cast;
  /** Where its parts stand in its file. */
  entry: Entry;
}

const CONTENT = ["file", "text", "body", "bodies"];

/** The keys of an input, by the kind of source. `page` is an `http` source that is read, and `changes` a table's. */
const INPUT_KEYS: Record<string, string[] | undefined> = {
  file: [...CONTENT, "name", "params"],
  http: [...CONTENT, "headers", "params", "query"],
  page: [...CONTENT, "params"],
  soap: ["body", "bodies", "headers", "query", "soap"],
  schedule: ["body", "bodies", "params"],
  table: ["body", "bodies", "primaryKey", "params"],
  changes: ["body", "bodies", "primaryKey", "verb"],
  query: ["body", "bodies", "params"],
  topic: ["body", "bodies", "headers", "key", "verb"],
  flow: ["body", "bodies", "headers", "key", "verb"],
};

export function kindOf(source: SourcePlan): string {
  if (source.kind === "table" && (source.options as TableSourceOptions).changes) return "changes";
  return source.kind === "http" && isPolled(source) ? "page" : source.kind;
}

/** The tests of one file. Throws a `ProjectError` with all that is wrong with it. */
export function readCases(release: Release, file: string): Case[] {
  const { value, entry } = readYamlFile(release.root, file, testFile);
  const cases = value.tests.flatMap((test, index) => {
    const place = entry.at("tests").at(index);
    const flow = flowOf(release, test, place);
    return flow ? { ...test, flow, cast: castOf(release, flow), entry: place } : [];
  });
  // A key that a flow has no use for would otherwise be passed over in silence.
  for (const test of cases) for (const check of [checkInputs, checkAnswers, checkExpectations]) check(test);
  entry.file.context.settle();
  return cases;
}

function flowOf(release: Release, test: Written, entry: Entry): FlowPlan | undefined {
  const flows = release.flows.filter(isOwnFlow);
  const names = flows.map(({ name }) => name);
  if (test.flow !== undefined)
    return flows[names.indexOf(test.flow)] ?? entry.at("flow").unknown("flow", test.flow, names);
  if (flows.length === 1) return flows[0];
  return entry.fault("project.missing_key", 'this test needs "flow"', `The flows are: ${names.join(", ") || "none"}.`);
}

function misfit(entry: Entry | undefined, why: string): void {
  entry?.label.fault("project.invalid", `${entry.name} does not apply here: ${why}`);
}

/** The members of a mapping, each with the kind of the endpoint that it names. */
function named(holder: Entry | undefined, thing: string, roles: Role<{ kind: string }>[]) {
  const names = roles.map(({ name }) => name);
  return (holder?.members() ?? []).flatMap((entry) => {
    const role = roles[names.indexOf(entry.name)] ?? entry.label.unknown(thing, entry.name, [...new Set(names)]);
    return role ? { entry, kind: role.plan.kind } : [];
  });
}

function checkInputs({ flow, entry }: Case): void {
  const kind = kindOf(flow.source);
  const keys = INPUT_KEYS[kind];
  if (!keys) return entry.fault("test.unsupported", `a test cannot stand in for a ${kind} source`);
  for (const input of entry.at("given").items()) {
    if (input.get("wait")) continue;
    const others = input.members().filter(({ name }) => !keys.includes(name));
    for (const other of others) misfit(other, `an input of the flow ${flow.name} takes ${keys.join(", ")}`);
    // A request may say all that it has to say in its URL.
    if (kind === "http" || input.members().some(({ name }) => CONTENT.includes(name))) continue;
    const content = CONTENT.filter((name) => keys.includes(name));
    input.label.fault("project.invalid", `${input.name} needs exactly one of ${content.join(", ")}`);
  }
}

function checkAnswers({ cast, entry: test }: Case): void {
  const thing = cast.calls.length > 0 ? "endpoint" : "destination";
  for (const { entry, kind } of named(test.get("answers"), thing, [...cast.calls, ...cast.destinations])) {
    if (kind === "file") misfit(entry, "this is no http endpoint");
    for (const answer of entry.items()) {
      if (adapters[kind].format === ROWS) checkDatabaseAnswer(answer);
      else if (kind !== "soap") misfit(answer.get("fault"), "this is no soap endpoint");
    }
  }
}

function checkDatabaseAnswer(answer: Entry): void {
  for (const key of ["url", "headers", "file"]) misfit(answer.get(key), "this is a database");
  const status = answer.get("status") ?? answer;
  if (typeof status.value === "number")
    status.fault("project.invalid", "a database answers with no status", "Give down, timeout, a body or a fault.");
  const code = answer.get("fault")?.get("code");
  const codes = ["refused", "duplicate", "busy"];
  if (code && !codes.includes(String(code.value))) code.unknown("fault", String(code.value), codes);
}

function checkExpectations({ flow, cast, entry: test }: Case): void {
  const expect = test.at("expect");
  for (const { entry, kind } of named(expect.get("delivered"), "destination", cast.destinations)) {
    const rows = adapters[kind].format === ROWS;
    misfit(entry.get(rows ? "urls" : "verbs"), rows ? "this is a database" : "this is no database");
    if (kind !== "file") misfit(entry.get("files"), "this is no file endpoint");
    else for (const key of ["urls", "attempts"]) misfit(entry.get(key), "this is no http endpoint");
  }
  named(expect.get("called"), "call", cast.calls);
  for (const { name, label } of expect.get("published")?.members() ?? []) {
    if (!cast.topics.includes(name)) label.unknown("topic", name, cast.topics);
  }
  if (!flow.reply) misfit(expect.get("reply"), `the flow ${flow.name} does not reply`);
}
