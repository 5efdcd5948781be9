import { parse, type AnyNode, type CallExpression } from "acorn";
import { full } from "acorn-walk";
import { REFUSED_GLOBALS, type ProcessPlan } from "../engine/process-plan.ts";
import { mapLeaves } from "../message/message.ts";
import type { Position } from "../steps/compiler/place.ts";
import { Constants, nameOf, optionOf, partsOf, textOf } from "./constants.ts";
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
  /** It is only some text of a process that computes such names. */
  guessed?: boolean;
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

/**
 * What a process's own files name. Where a step is given a name that cannot be worked out, any text in them or in the
 * settings that no step is given directly may be that name.
 */
export function findUses({ code, originOf }: ProcessCode, settings: unknown): Findings {
  const found: Findings = { uses: [], patterns: [], durations: [], globals: [], dropped: [] };
  const placeOf = ({ loc }: AnyNode) => originOf(loc!.start.line, loc!.start.column);
  const hubs = new Set(["hub"]);
  const constants = new Constants(settings);
  const calls: CallExpression[] = [];
  const texts = new Map<AnyNode, Mention>();
  const statements = new Set<AnyNode>();
  full(parse(code, { ecmaVersion: "latest", locations: true }), (node, _, type) => {
    const [text, at] = [textOf(node), placeOf(node)];
    if (!at) return;
    constants.see(node, type);
    if (text !== undefined) texts.set(node, { text, at });
    if (node.type === "ExpressionStatement") statements.add(node.expression);
    if (node.type === "MemberExpression" && nameOf(node.object) === "globalThis" && REFUSED_GLOBALS.has(nameOf(node)!))
      found.globals.push({ text: nameOf(node)!, at });
    if (node.type !== "CallExpression") return;
    calls.push(node);
    const { callee, arguments: given } = node;
    const defines = nameOf(callee.type === "SequenceExpression" ? callee.expressions[1] : callee) === "defineProcess";
    if (!defines || !given[0] || !("params" in given[0])) return;
    hubs.add(nameOf(given[0].params[1]) ?? "hub");
    constants.bind(given[0].params[2], settings);
  });

  const open = new Set<Method>();
  const loose = new Map(texts);
  const take = (given: AnyNode | undefined, use: Omit<Use, keyof Mention>) => {
    if (given) loose.delete(given);
    for (const node of constants.choicesOf(given)) {
      const [mention, parts, at] = [texts.get(node), partsOf(node), placeOf(node)];
      const { known, value } = constants.settingAt(node);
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
    const name = nameOf(callee) ?? "";
    const sure = callee.type === "MemberExpression" && hubs.has(nameOf(callee.object)!);
    const time = name === "sleep" ? given[0] : optionOf(given[name === "next" ? 0 : 1], "timeout");
    if (sure && /^(sleep|next|waitFor)$/.test(name))
      found.durations.push(...constants.choicesOf(time).flatMap((node) => texts.get(node) ?? []));
    const dropped = sure && statements.has(call) && /^(call|waitFor|next|sleep)$/.test(name);
    if (dropped || (name === "forEach" && given[0] && "async" in given[0] && given[0].async))
      found.dropped.push({ text: name, at: placeOf(call)! });
    if (!METHODS.includes(name)) continue;
    const use = { method: name as Method, sure };
    take(given[0], { ...use, keyed: name === "waitFor" && optionOf(given[1], "key") !== undefined });
    for (const options of name === "call" ? constants.choicesOf(given[2]) : []) {
      if (options.type !== "ObjectExpression" || options.properties.some(({ type }) => type !== "Property"))
        open.add("call");
      for (const undo of constants.choicesOf(optionOf(options, "undo"))) take(optionOf(undo, "flow") ?? undo, use);
    }
  }
  const guesses = [...loose.values()];
  mapLeaves(settings, (text) => {
    if (typeof text === "string" && open.size > 0) guesses.push({ text, at: placeOf(calls[0])! });
    return text;
  });
  for (const method of open)
    for (const guess of guesses) found.uses.push({ ...guess, method, sure: false, guessed: true });
  return found;
}
