import { expressionsIn, fill } from "../adapters/template.ts";
import type { DestinationPlan } from "../engine/release.ts";
import { HubError } from "../message/errors.ts";
import { js } from "../steps/compiler/code.ts";
import { applyMap, conform } from "../steps/compiler/maps.ts";
import { guarded, withBody, type Shape } from "../steps/compiler/shape.ts";
import { readEndpoint, type Endpoint } from "./endpoints.ts";
import type { Entry } from "./entry.ts";
import { withoutDefaults } from "./environment.ts";
import { impliedFormat, readFormat } from "./formats.ts";
import { destinationOptions } from "./schemas.ts";
import { withoutPasswords } from "./secrets.ts";
import type { FlowContext } from "./sources.ts";

type Common = ReturnType<ReturnType<typeof destinationOptions>["parse"]>;

export interface CompiledDestination {
  entry: Entry;
  plan: DestinationPlan;
  /** JavaScript for its `DestinationProgram`. */
  program: string;
}

/** What a destination takes from its flow and that flow's source. */
interface Inherited {
  ordered: boolean;
  format?: string;
}

/** Undefined if it has faults. */
export function compileDestination(
  entry: Entry,
  input: Shape,
  { ordered, format: read }: Inherited,
  flow: FlowContext,
) {
  const { common, endpoint } = readEndpoint(entry, "destination", destinationOptions, flow.systems);
  if (!common) return undefined;
  const { compiler } = flow;
  const name = common.name ?? (endpoint && defaultName(entry, endpoint)) ?? "a destination";
  const owner = `${flow.owner}, to ${name}`;
  const program: string[] = [];

  let shape = input;
  if (common.where !== undefined) {
    const place = entry.at("where");
    const site = { code: "where.failed", what: `${owner}, where`, place };
    program.push(
      `where: ($m) => ${compiler.evaluate(shape, common.where, site, (value) => js`$truth(${value})`)}($m.body, $m)`,
    );
    shape = guarded(shape, { text: common.where, place });
  }
  const { run, object } = compileBody(entry, common, shape, { ...flow, owner });
  if (run) program.push(`map: ($m) => ${run}`);
  if (!endpoint) return undefined;

  const expressions = [...new Set(endpoint.declaration.templates(endpoint.options).flatMap(expressionsIn))];
  if (expressions.length > 0) {
    const values = compiler.define(shape, (frame) => {
      const texts = expressions.map((text) => {
        const place = holderOf(entry, text) ?? entry;
        const site = { code: "template.failed", what: `${flow.owner}, {{ ${text} }}`, place };
        return js`${frame.at(site, js`$text(${frame.expression(text, place)})`)}, `;
      });
      return js`[${texts}]`;
    });
    program.push(`values: ($m) => ${values}($m.body, $m)`);
  }

  const format = findFormat(entry, endpoint, read);
  if (!format) return undefined;
  const { kind, options, system } = endpoint;
  const { otherwise, retry, timeout, concurrency, once } = common;
  const plan: DestinationPlan = {
    kind,
    options,
    system,
    object,
    name,
    format,
    expressions,
    otherwise,
    retry: { attempts: retry.attempts, delayMs: retry.delay, maxDelayMs: retry.maxDelay },
    timeoutMs: timeout,
    concurrency,
    once,
    ordered: ordered || common.ordered,
  };
  return { entry, plan, program: `{ ${program.join(", ")} }` } satisfies CompiledDestination;
}

/** JavaScript on `$m` for the body to write, if it is not the message's own, and the object that this body is. */
function compileBody(entry: Entry, common: Common, input: Shape, { compiler, owner }: FlowContext) {
  const map = common.map === undefined ? undefined : applyMap(compiler, common.map, entry.at("map"), owner, input);
  const shape = map?.shape ?? input;
  const mapped = map && `${map.run}($m.body, $m)`;
  const place = entry.at("object");
  const object = compiler.object(common.object, place);
  if (object === undefined || (object === shape.object && shape.checked)) return { run: mapped, object: shape.object };
  const site = { code: "map.failed", what: `${owner}, object ${object}`, place };
  const check = compiler.define(withBody(shape, "any"), () => conform(compiler, "$copy(body)", object, site));
  return { run: mapped ? `$then(${mapped}, (body) => ${check}(body, $m))` : `${check}($m.body, $m)`, object };
}

function findFormat(entry: Entry, { declaration, options, target }: Endpoint<"destination">, read?: string) {
  const hinted = impliedFormat(declaration.formatHint(options));
  // Content that was never parsed is passed on as it is.
  const fallback = read === "bytes" || read === "text" ? read : target.standIn && "json";
  const implied = hinted instanceof HubError && fallback ? { type: fallback } : hinted;
  const given = entry.get("format");
  if (given) return readFormat(given, implied);
  return implied instanceof HubError ? target.fault(implied.code, implied.message, implied.remedy) : implied;
}

/** The text that has this `{{ }}` in it. */
function holderOf(entry: Entry, expression: string): Entry | undefined {
  if (typeof entry.value === "string") return expressionsIn(entry.value).includes(expression) ? entry : undefined;
  return entry
    .members()
    .map((member) => holderOf(member, expression))
    .find(Boolean);
}

/** Waiting messages belong to the name, so it holds nothing that differs between environments, and no secret. */
function defaultName(entry: Entry, { kind, target }: Endpoint<"destination">): string {
  const typed = withoutPasswords(withoutDefaults(target.typed ?? ""));
  // A ? inside {{ }} does not start a query.
  const query =
    kind === "file"
      ? -1
      : fill(typed, (_, offset) => " ".repeat(typed.indexOf("}}", offset) + 2 - offset)).indexOf("?");
  const system = entry.get("system")?.typed;
  return (system === undefined ? "" : `${withoutDefaults(system)} `) + (query < 0 ? typed : typed.slice(0, query));
}

/** Makes the names of one flow's destinations distinct, or reports that they are not. */
export function distinguish(destinations: CompiledDestination[]): void {
  const names = destinations.map(({ plan }) => plan.name);
  for (const { entry, plan } of destinations) {
    if (entry.get("name") || names.indexOf(plan.name) === names.lastIndexOf(plan.name)) continue;
    for (const option of ["where", "map"]) {
      const value = entry.get(option);
      if (value) plan.name += ` ${option} ${withoutDefaults(typedText(value))}`;
    }
    if (plan.otherwise) plan.name += " otherwise";
  }
  const seen = new Map<string, Entry>();
  for (const { entry, plan } of destinations) {
    const first = seen.get(plan.name);
    if (!first) seen.set(plan.name, entry);
    else {
      const message = `two destinations of this flow are called "${plan.name}": at ${first.where} and at ${entry.where}`;
      entry.fault("project.duplicate", message, "Give each its own `name`.");
    }
  }
}

function typedText(entry: Entry): string {
  if (!entry.children) return (entry.typed ?? "").trim().replace(/\s+/g, " ");
  return `{ ${[...entry.children].map(([name, child]) => `${name}: ${typedText(child)}`).join(", ")} }`;
}
