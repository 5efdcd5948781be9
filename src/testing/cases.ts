import type { z } from "zod";
import type { FlowPlan, Release } from "../engine/release.ts";
import type { Kit } from "../message/declaration.ts";
import type { Entry } from "../project/entry.ts";
import { readYamlFile } from "../project/yaml-file.ts";

function testFile({ z, text }: Kit) {
  const count = z.number().int().min(0);
  const texts = z.record(z.string(), text());
  const many = <T extends z.ZodType>(item: T) =>
    z.union([z.array(item), item.transform((one) => [one])]) as unknown as z.ZodType<z.output<T>[]>;
  const status = z.number().int().min(200).max(599);
  const answer = z.union([
    status.transform((status) => ({ status, body: undefined, headers: undefined })),
    z.enum(["down", "timeout"]),
    z.strictObject({ status, body: z.unknown().optional(), headers: texts.optional() }),
  ]);
  const cause = { code: text().optional(), error: text().optional() };
  const messages = z.union([
    count,
    many(z.strictObject({ ...cause, key: text().optional(), to: text().optional(), count: count.optional() })),
  ]);
  const delivery = z.strictObject({
    records: z.array(z.unknown()).optional(),
    count: count.optional(),
    files: many(text()).optional(),
    urls: many(text()).optional(),
    text: many(text()).optional(),
    attempts: count.optional(),
  });
  const given = z
    .strictObject({
      file: text().optional(),
      text: text().optional(),
      body: z.unknown().optional(),
      bodies: z.array(z.unknown()).optional(),
      name: text().optional(),
      headers: texts.optional(),
      params: texts.optional(),
      query: z.record(z.string(), z.union([z.array(text()), text()])).optional(),
    })
    .refine(({ file, text, body, bodies }) => [file, text, body, bodies].filter((v) => v !== undefined).length === 1, {
      error: "needs exactly one of file, text, body and bodies",
    });
  const test = z.strictObject({
    name: text(),
    flow: text().optional(),
    given,
    answers: z.record(z.string(), many(answer)).optional(),
    expect: z.strictObject({
      delivered: z.record(z.string(), z.union([z.array(z.unknown()), delivery])).optional(),
      filtered: count.optional(),
      suspended: messages.optional(),
      waiting: messages.optional(),
      refused: messages.optional(),
    }),
  });
  return z.strictObject({ tests: z.array(test).min(1) });
}

type Written = z.output<ReturnType<typeof testFile>>["tests"][number];
export type Given = Written["given"];
export type Expected = Written["expect"];
export type Answer = "down" | "timeout" | { status: number; body?: unknown; headers?: Record<string, string> };

export interface Case extends Omit<Written, "flow"> {
  flow: FlowPlan;
  /** Where its parts stand in its file. */
  entry: Entry;
}

export function lowerCased(headers: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

/** The tests of one file. Throws a `ProjectError` with all that is wrong with it. */
export function readCases(release: Release, file: string): Case[] {
  const { value, entry } = readYamlFile(release.root, file, testFile);
  const cases = value.tests.flatMap((test, index) => {
    const place = entry.at("tests").at(index);
    const flow = flowOf(release, test, place);
    if (flow) checkFit(flow, place);
    return flow ? { ...test, flow, entry: place } : [];
  });
  entry.file.context.settle();
  return cases;
}

function flowOf({ flows }: Release, test: Written, entry: Entry): FlowPlan | undefined {
  const names = flows.map(({ name }) => name);
  if (test.flow !== undefined)
    return flows[names.indexOf(test.flow)] ?? entry.at("flow").unknown("flow", test.flow, names);
  if (flows.length === 1) return flows[0];
  return entry.fault("project.missing_key", 'this test needs "flow"', `The flows are: ${names.join(", ") || "none"}.`);
}

/** A key that this flow has no use for would otherwise be passed over in silence. */
function checkFit({ source, destinations }: FlowPlan, test: Entry): void {
  const onlyFor = (kind: string, actual: string, entries: (Entry | undefined)[]) => {
    for (const entry of actual === kind ? [] : entries) {
      entry?.label.fault("project.invalid", `${entry.name} does not apply here: this is no ${kind} endpoint`);
    }
  };
  const named = (holder: Entry | undefined) =>
    (holder?.members() ?? []).flatMap((entry) => {
      const names = destinations.map(({ name }) => name);
      const plan = destinations[names.indexOf(entry.name)] ?? entry.label.unknown("destination", entry.name, names);
      return plan ? { entry, kind: plan.kind } : [];
    });
  const given = test.at("given");
  onlyFor("http", source.kind, [given.get("headers"), given.get("params"), given.get("query")]);
  onlyFor("file", source.kind, [given.get("name")]);
  for (const { entry, kind } of named(test.get("answers"))) onlyFor("http", kind, [entry]);
  for (const { entry, kind } of named(test.at("expect").get("delivered"))) {
    onlyFor("http", kind, [entry.get("urls"), entry.get("attempts")]);
    onlyFor("file", kind, [entry.get("files")]);
  }
}
