import type { Release } from "../engine/release.ts";
import { gathers } from "../engine/renderer.ts";
import { loadCodec } from "../formats/registry.ts";
import { HubError, messageOf } from "../message/errors.ts";
import type { Entry } from "../project/entry.ts";
import type { Case, Expected } from "./cases.ts";
import { differences, show, type Difference } from "./compare.ts";
import type { Outcome, Stopped } from "./play.ts";
import type { StandIn } from "./stand-in.ts";

/** One way in which what happened is not what the test expects. */
export interface Finding {
  /** The nearest part of the test. */
  entry: Entry;
  message: string;
}

type Delivery = NonNullable<Expected["delivered"]>[string];

/** What a test does not mention must not have happened. */
export async function judge(release: Release, { expect, entry }: Case, outcome: Outcome): Promise<Finding[]> {
  const place = entry.at("expect");
  // What stopped a message comes first, since it explains the deliveries that are missing.
  const findings = (["refused", "suspended", "waiting"] as const).flatMap((state) =>
    judgeStopped(state, expect[state] ?? 0, outcome[state], place.at(state)),
  );
  findings.push(...compare("filtered", expect.filtered ?? 0, outcome.filtered, place.at("filtered")));
  for (const standIn of outcome.destinations) {
    const { name } = standIn.plan;
    const expected = expect.delivered?.[name];
    const at = place.at("delivered").at(name);
    findings.push(...(await judgeDelivery(release, expected ?? [], standIn, at)));
  }
  return findings;
}

function compare(what: string, expected: unknown, actual: unknown, entry: Entry, textual = false): Finding[] {
  if (expected === undefined) return [];
  return differences(expected, actual, textual).map((difference) => ({
    entry: difference.path.reduce((at, step) => at.at(step), entry),
    message: describe(what, difference),
  }));
}

/** As `invoices: record 2, lines[0].qty: expected 3, got 4`. */
function describe(what: string, { path: [index, ...steps], expected, actual }: Difference): string {
  const field = steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
  const subject = `${what}${index === undefined ? "" : ` ${Number(index) + 1}`}${field.replace(/^\./, ", ")}`;
  if (typeof expected === "string" && typeof actual === "string" && /\n./.test(expected + actual)) {
    const [wanted, got] = [expected, actual].map((text) => text.split(/(?<=\n)/));
    const [line] = differences(wanted, got, false);
    return `${subject}, line ${Number(line.path[0]) + 1}: expected ${show(line.expected)}, got ${show(line.actual)}`;
  }
  return `${subject}: expected ${show(expected)}, got ${show(actual)}`;
}

async function judgeDelivery(release: Release, delivery: Delivery, standIn: StandIn, entry: Entry): Promise<Finding[]> {
  const expected = Array.isArray(delivery) ? { records: delivery } : delivery;
  const { plan, delivered, files, attempts } = standIn;
  const requests = delivered.flatMap(({ request }) => request ?? []);
  // The host often comes from the environment, so a test may leave it out.
  const urls = requests.map(({ origin, path }, at) => (expected.urls?.[at]?.startsWith("/") ? path : origin + path));
  const paths = files.map(({ path }) => path);
  const texts = [...files.map(({ content }) => content), ...requests.map(({ body }) => body)].map(String);
  const records = expected.records && (await recordsOf(release, standIn));
  const textual = !plan.format.type.endsWith("json");
  return [
    ...compare(`${plan.name}: count`, expected.count, delivered.length, entry.at("count")),
    ...compare(`${plan.name}: record`, expected.records, records, entry.at("records"), textual),
    ...compare(`${plan.name}: file`, expected.files, paths, entry.at("files")),
    ...compare(`${plan.name}: URL`, expected.urls, urls, entry.at("urls")),
    ...compare(`${plan.name}: text`, expected.text, texts, entry.at("text")),
    ...compare(`${plan.name}: attempts`, expected.attempts, attempts, entry.at("attempts")),
  ];
}

/** Reads back what was written, so that a test sees what the other system would. */
async function recordsOf({ objects, limits }: Release, { plan, delivered }: StandIn): Promise<unknown[]> {
  if (plan.format.type === "bytes") return delivered.map(({ content }) => content.toString("base64"));
  const codec = await loadCodec(plan.format.type);
  const expectation = { objects, limits };
  // A batch of XML has a root of its own around its records.
  const format = plan.format.type === "xml" && gathers(plan) ? { records: "/*/*", ...plan.format } : plan.format;
  try {
    return delivered.flatMap(({ content }) => {
      const scanner = codec.scanner(format, expectation);
      return [...scanner.push(content), ...scanner.end()].flatMap((chunk) => {
        const reader = codec.reader(chunk, expectation);
        return Array.from({ length: chunk.count }, () => reader.next());
      });
    });
  } catch (error) {
    const message = `${plan.name} was sent what cannot be read back as records (${messageOf(error)}): expect its text`;
    throw new HubError("test.unreadable", message);
  }
}

function judgeStopped(
  state: string,
  expected: NonNullable<Expected["suspended"]>,
  actual: Stopped[],
  entry: Entry,
): Finding[] {
  const wanted = typeof expected === "number" ? [{ count: expected }] : expected;
  const left = new Set(actual);
  const findings: Finding[] = [];
  const terms = (pattern: object) => Object.keys(pattern).filter((name) => name !== "count").length;
  // The most exact first, so that a loose one does not take its message.
  for (const [index, { count = 1, ...pattern }] of [...wanted.entries()].sort(([, a], [, b]) => terms(b) - terms(a))) {
    const found = [...left].filter((message) => matches(pattern, message)).slice(0, count);
    for (const message of found) left.delete(message);
    if (found.length === count) continue;
    const like = terms(pattern) > 0 ? ` like ${show(pattern)}` : "";
    findings.push({ entry: entry.at(index), message: `${state}: expected ${count}${like}, got ${found.length}` });
  }
  for (const { key, to, code, error = "not sent yet" } of left) {
    const which = `${key === undefined ? "" : `, key ${key}`}${to === undefined ? "" : `, to ${to}`}`;
    findings.push({ entry, message: `${state}, but not expected${which}: ${error}${code ? ` [${code}]` : ""}` });
  }
  return findings;
}

function matches({ error = "", ...exact }: Stopped, message: Stopped): boolean {
  const same = Object.entries(exact).every(([name, value]) => message[name as keyof Stopped] === value);
  return same && (message.error ?? "").includes(error);
}
