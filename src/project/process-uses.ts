import { parse, type AnyNode, type CallExpression } from "acorn";
import { full } from "acorn-walk";
import type { ProcessPlan } from "../engine/process-plan.ts";
import { isFields, mapLeaves } from "../message/message.ts";
import type { Position } from "../steps/compiler/place.ts";
import { REFUSED_GLOBALS } from "../engine/process-plan.ts";
import type { ProcessCode } from "./process-code.ts";

export type Method = keyof ProcessPlan["uses"];

/** A piece of text in a process's code. */
export interface Mention {
  text: string;
  at: Position;
}

export interface Use extends Mention {
  method: Method;
  /** Otherwise it counts only if the project has such a name: `x.start("a")` need not be the hub's. */
  sure: boolean;
  /** Whether it gives a key of its own. */
  keyed?: boolean;
}

export interface Findings {
  uses: Use[];
  /** Names that are put together, as `ship-${carrier}`. */
  patterns: { method: Method; pattern: RegExp; at: Position }[];
  durations: Mention[];
  globals: Mention[];
  /** Steps that are statements of their own, with no `await`, and each `forEach` of an async function. */
  dropped: Mention[];
}

const METHODS = ["call", "waitFor", "publish", "start", "child"];

function nameOf(node: AnyNode | undefined): string | undefined {
  if (node?.type === "Identifier") return node.name;
  return node?.type === "MemberExpression" && !node.computed ? nameOf(node.property) : undefined;
}

function optionOf(node: AnyNode | undefined, name: string): AnyNode | undefined {
  if (node?.type !== "ObjectExpression") return undefined;
  return node.properties
    .filter((property) => property.type === "Property")
    .find(({ key }) => (key.type === "Literal" ? key.value : nameOf(key)) === name)?.value;
}

function textOf(node: AnyNode): string | undefined {
  if (node.type === "Literal") return typeof node.value === "string" ? node.value : undefined;
  return node.type === "TemplateLiteral" && node.expressions.length === 0 ? node.quasis[0].value.cooked! : undefined;
}

function choicesOf(node: AnyNode | undefined): AnyNode[] {
  if (!node || nameOf(node) === "undefined" || (node.type === "UnaryExpression" && node.operator === "void")) return [];
  return node.type === "ConditionalExpression" ? [node.consequent, node.alternate].flatMap(choicesOf) : [node];
}

/** The parts of text that is put together. Undefined stands for one that is computed. */
function partsOf(node: AnyNode): (string | undefined)[] {
  if (node.type === "BinaryExpression" && node.operator === "+") return [node.left, node.right].flatMap(partsOf);
  if (node.type !== "TemplateLiteral") return [textOf(node)];
  return node.quasis.flatMap(({ value, tail }) => (tail ? [value.cooked!] : [value.cooked!, undefined]));
}

/** Notes which parts of the settings a parameter's names stand for. */
function bind(pattern: AnyNode | undefined, value: unknown, constants: Map<string, unknown>): void {
  if (pattern?.type === "Identifier") constants.set(pattern.name, value);
  for (const part of pattern?.type === "ObjectPattern" ? pattern.properties : [])
    if (part.type === "Property" && !part.computed) bind(part.value, fieldOf(value, nameOf(part.key)), constants);
}

function fieldOf(value: unknown, name = ""): unknown {
  return isFields(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** The value of an expression such as `settings.flows.ship`. */
function settingAt(node: AnyNode, constants: Map<string, unknown>): { known: boolean; value?: unknown } {
  if (node.type === "Identifier") return { known: constants.has(node.name), value: constants.get(node.name) };
  if (node.type !== "MemberExpression" || node.computed) return { known: false };
  const { known, value } = settingAt(node.object, constants);
  return { known, value: fieldOf(value, nameOf(node)) };
}

/**
 * What a process's own files name. Where a step is given a name in a variable, any text in them or in the settings that no step is given
 * directly may be that name.
 */
export function findUses({ code, originOf }: ProcessCode, settings: unknown): Findings {
  const found: Findings = { uses: [], patterns: [], durations: [], globals: [], dropped: [] };
  const placeOf = ({ loc }: AnyNode) => originOf(loc!.start.line, loc!.start.column);
  const hubs = new Set(["hub"]);
  const constants = new Map([["settings", settings]]);
  const calls: CallExpression[] = [];
  const loose = new Map<AnyNode, Mention>();
  const statements = new Set<AnyNode>();
  full(parse(code, { ecmaVersion: "latest", locations: true }), (node) => {
    if (node.type === "ExpressionStatement") statements.add(node.expression);
    const text = textOf(node);
    const at = (text !== undefined || /^(Call|Member)Expression$/.test(node.type)) && placeOf(node);
    if (!at) return;
    if (text !== undefined) loose.set(node, { text, at });
    if (node.type === "MemberExpression" && nameOf(node.object) === "globalThis" && REFUSED_GLOBALS.has(nameOf(node)!))
      found.globals.push({ text: nameOf(node)!, at });
    if (node.type !== "CallExpression") return;
    calls.push(node);
    const { callee, arguments: given } = node;
    const defines = nameOf(callee.type === "SequenceExpression" ? callee.expressions[1] : callee) === "defineProcess";
    if (!defines || !given[0] || !("params" in given[0])) return;
    hubs.add(nameOf(given[0].params[1]) ?? "hub");
    bind(given[0].params[2], settings, constants);
  });

  const open = new Set<Method>();
  const take = (given: AnyNode | undefined, use: Omit<Use, keyof Mention>) => {
    for (const node of choicesOf(given)) {
      const [mention, parts, at] = [loose.get(node), partsOf(node), placeOf(node)];
      loose.delete(node);
      const { known, value } = settingAt(node, constants);
      if (mention) found.uses.push({ ...mention, ...use });
      else if (known && at) found.uses.push(...(typeof value === "string" ? [{ text: value, at, ...use }] : []));
      else if (!parts.some(Boolean) || !at) open.add(use.method);
      else {
        const source = parts.map((part) => part?.replace(/[^\w]/g, "\\$&") ?? ".*").join("");
        found.patterns.push({ method: use.method, pattern: new RegExp(`^${source}$`), at });
      }
    }
  };
  for (const call of calls) {
    const { callee, arguments: given } = call;
    const method = nameOf(callee) as Method | "sleep" | "next";
    const sure = callee.type === "MemberExpression" && hubs.has(nameOf(callee.object)!);
    const time = method === "sleep" ? given[0] : optionOf(given[method === "next" ? 0 : 1], "timeout");
    if (sure && /^(sleep|next|waitFor)$/.test(method))
      found.durations.push(...choicesOf(time).flatMap((node) => loose.get(node) ?? []));
    if (sure && statements.has(call) && /^(call|waitFor|next|sleep)$/.test(method))
      found.dropped.push({ text: method, at: placeOf(call)! });
    if (nameOf(callee) === "forEach" && given[0] && "async" in given[0] && given[0].async)
      found.dropped.push({ text: "forEach", at: placeOf(call)! });
    if (!METHODS.includes(method)) continue;
    const use = { method: method as Method, sure };
    take(given[0], { ...use, keyed: method === "waitFor" && optionOf(given[1], "key") !== undefined });
    if (method !== "call") continue;
    for (const options of choicesOf(given[2])) {
      if (options.type !== "ObjectExpression" || options.properties.some(({ type }) => type !== "Property"))
        open.add(method);
      for (const undo of choicesOf(optionOf(options, "undo"))) take(optionOf(undo, "flow") ?? undo, use);
    }
  }
  const [first] = calls.flatMap((call) => placeOf(call) ?? []);
  const texts = [...loose.values()];
  mapLeaves(settings, (text) => (typeof text === "string" && texts.push({ text, at: first }), text));
  for (const method of open) for (const mention of texts) found.uses.push({ ...mention, method, sure: false });
  return found;
}
