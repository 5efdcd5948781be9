import type { AnyNode } from "acorn";
import { isFields } from "../message/message.ts";

/** The name of a variable, or the last of `a.b.c`. */
export function nameOf(node: AnyNode | undefined): string | undefined {
  if (node?.type === "Identifier") return node.name;
  return node?.type === "MemberExpression" && !node.computed ? nameOf(node.property) : undefined;
}

export function optionOf(node: AnyNode | undefined, name: string | undefined): AnyNode | undefined {
  if (node?.type !== "ObjectExpression") return undefined;
  return node.properties
    .filter((property) => property.type === "Property")
    .find(({ key }) => (key.type === "Literal" ? key.value : nameOf(key)) === name)?.value;
}

export function textOf(node: AnyNode): string | undefined {
  if (node.type === "Literal") return typeof node.value === "string" ? node.value : undefined;
  return node.type === "TemplateLiteral" && node.expressions.length === 0 ? node.quasis[0].value.cooked! : undefined;
}

/** The parts of text that is put together. Undefined stands for one that is computed. */
export function partsOf(node: AnyNode): (string | undefined)[] {
  if (node.type === "BinaryExpression" && node.operator === "+") return [node.left, node.right].flatMap(partsOf);
  if (node.type !== "TemplateLiteral") return [textOf(node)];
  return node.quasis.flatMap(({ value, tail }) => (tail ? [value.cooked!] : [value.cooked!, undefined]));
}

function fieldOf(value: unknown, name = ""): unknown {
  return isFields(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** What can be told of a process's values without running it: its constants, and its settings. */
export class Constants {
  readonly #given = new Map<string, AnyNode>();
  readonly #bindings = new Map<string, number>();
  readonly #settings: Map<string, unknown>;

  constructor(settings: unknown) {
    this.#settings = new Map([["settings", settings]]);
  }

  /** Each node, with the type that the walk gives it. */
  see(node: AnyNode, type: string): void {
    if (type === "VariablePattern") this.#bindings.set(nameOf(node)!, (this.#bindings.get(nameOf(node)!) ?? 0) + 1);
    if (node.type !== "VariableDeclarator" || !node.init) return;
    if (node.id.type === "Identifier") this.#given.set(node.id.name, node.init);
    const { known, value } = this.settingAt(node.init);
    if (known && node.id.type === "ObjectPattern") this.bind(node.id, value);
  }

  /** Notes which parts of the settings a pattern's names stand for. */
  bind(pattern: AnyNode | undefined, value: unknown): void {
    if (pattern?.type === "Identifier") this.#settings.set(pattern.name, value);
    for (const part of pattern?.type === "ObjectPattern" ? pattern.properties : [])
      if (part.type === "Property" && !part.computed) this.bind(part.value, fieldOf(value, nameOf(part.key)));
  }

  /** The value of an expression such as `settings.flows.ship`. */
  settingAt(node: AnyNode): { known: boolean; value?: unknown } {
    if (node.type === "Identifier")
      return { known: this.#settings.has(node.name), value: this.#settings.get(node.name) };
    if (node.type !== "MemberExpression" || node.computed) return { known: false };
    const { known, value } = this.settingAt(node.object);
    return { known, value: fieldOf(value, nameOf(node)) };
  }

  /** The expressions that one may come to. A variable is followed if its name is given a value in one place only. */
  choicesOf(node: AnyNode | undefined, followed: string[] = []): AnyNode[] {
    if (!node || nameOf(node) === "undefined" || (node.type === "UnaryExpression" && node.operator === "void"))
      return [];
    if (node.type === "ConditionalExpression")
      return [node.consequent, node.alternate].flatMap((choice) => this.choicesOf(choice, followed));
    if (node.type === "Identifier") {
      const given = this.#bindings.get(node.name) === 1 && !followed.includes(node.name) && this.#given.get(node.name);
      return given ? this.choicesOf(given, [...followed, node.name]) : [node];
    }
    if (node.type !== "MemberExpression" || node.computed) return [node];
    const fields = this.choicesOf(node.object, followed).map((holder) => optionOf(holder, nameOf(node)));
    const known = fields.length > 0 && fields.every((field) => field && textOf(field));
    return known ? (fields as AnyNode[]) : [node];
  }
}
