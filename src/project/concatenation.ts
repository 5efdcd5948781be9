import type { AnyNode } from "acorn";
import type { Compiler } from "../steps/compiler/compiler.ts";

// A Decimal cannot tell `price + 1` from `"Total: " + price`, and must refuse the first. So where one side of a + is
// plainly text, the other is turned into text before the + sees it.

const TEXT_LITERAL = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;

/** Whether an expression may join text and a decimal. It saves loading a parser for `body.name + " " + body.city`. */
export function mayJoinDecimal(compiler: Compiler): boolean {
  return compiler.expressions.some(({ text, shape }) => {
    if (!text.includes("+") || !/["'`]/.test(text)) return false;
    const fields = shape.checked ? compiler.objects[shape.object!].fields : [];
    const isPlain = (operand: string) =>
      operand === "" ||
      fields.some(
        ({ name, type }) =>
          operand === `body.${name}` && "scalar" in type && !/decimal|any|integer|number/.test(type.scalar),
      );
    return !text
      .replace(TEXT_LITERAL, "")
      .split("+")
      .every((operand) => isPlain(operand.trim()));
  });
}

export function isText(node: AnyNode): boolean {
  if (node.type === "BinaryExpression") return node.operator === "+" && (isText(node.left) || isText(node.right));
  return node.type === "TemplateLiteral" || (node.type === "Literal" && typeof node.value === "string");
}

/** Makes each node of `source` the last argument of a call, which is given up to that argument. */
export function wrapNodes(source: string, wraps: [node: AnyNode, call: string][]): string {
  const insertions = wraps.flatMap(([node, call]) => [
    { at: node.start, text: `${call}(`, order: -node.end },
    { at: node.end, text: "))", order: -Infinity },
  ]);
  insertions.sort((a, b) => a.at - b.at || a.order - b.order);
  let done = 0;
  const pieces = insertions.map(({ at, text }) => source.slice(done, (done = at)) + text);
  return pieces.join("") + source.slice(done);
}

/** Rewrites a CommonJS module so that a decimal can be joined to text. */
export async function allowJoining(code: string): Promise<string> {
  const [{ parse }, { simple }] = await Promise.all([import("acorn"), import("acorn-walk")]);
  const wraps: [AnyNode, string][] = [];
  simple(parse(code, { ecmaVersion: "latest" }), {
    BinaryExpression({ operator, left, right }) {
      if (operator === "+" && isText(left) !== isText(right)) wraps.push([isText(left) ? right : left, "$joinable("]);
    },
  });
  return `const { Decimal: $Joinable } = require("crossdock");
const $joinable = (value) => (value instanceof $Joinable ? value.toString() : value);
${wrapNodes(code, wraps)}`;
}
