import { isScalar, parseDocument, type Scalar, type YAMLMap } from "yaml";
import { membersOf, type Tree } from "./tree.ts";

/** A scalar in the style that it is to keep. A `literal` may be one that YAML reads as null. */
export class Typed {
  readonly text: string;
  readonly style?: Scalar.Type;
  readonly literal: boolean;

  constructor(text: string, style?: Scalar.Type, literal = false) {
    this.text = text;
    this.style = style;
    this.literal = literal;
  }
}

export type Value = string | Typed | Value[] | Map<string, Value>;

/** A mapping that reads best on one line. */
export class Inline extends Map<string, Value> {}

export const mapOf = (...members: [string, Value][]) => new Map(members);

export function isCollection(value: Value): value is Value[] | Map<string, Value> {
  return Array.isArray(value) || value instanceof Map;
}

export function valueOf(tree: Tree): Value {
  if (tree.is === "list") return tree.members.map(({ value }) => valueOf(value));
  if (tree.is === "map")
    return mapOf(...membersOf(tree).map(({ key, value }): [string, Value] => [`${key}`, valueOf(value)]));
  return new Typed(tree.text, tree.style, true);
}

/** The scalar that YAML finds under the one key of a sample, if it finds no fault. */
function readBack(sample: string): Scalar | undefined {
  const { errors, warnings, contents } = parseDocument(sample);
  const value = (contents as YAMLMap | null)?.items?.[0]?.value;
  return errors.length + warnings.length === 0 && isScalar(value) ? value : undefined;
}

// What YAML may not hold as it is, and what no reader would see.
const UNSEEN = /[\p{Cc}\p{Cs}\u2028\u2029\ufeff]/u;

/** On one line, and in quotes only if it was, or if YAML would take it apart. */
function scalarText(value: string | Typed, inFlow: boolean): string {
  const { text, style, literal } = typeof value === "string" ? new Typed(value) : value;
  if (style === "QUOTE_DOUBLE" || UNSEEN.test(text)) return doubleQuoted(text);
  const read = style === "QUOTE_SINGLE" ? undefined : readBack(inFlow ? `{ k: ${text} }` : `k: ${text}`);
  // The loader takes the last two for slips of a word processor.
  const plain = read?.type === "PLAIN" && read.source === text && !/^(---|\.\.\.|[“‘„]|\w+:\u00a0)/.test(text);
  if (plain && (read.value !== null || literal)) return text;
  return style !== "QUOTE_SINGLE" && !/["\\]/.test(text) ? `"${text}"` : `'${text.replaceAll("'", "''")}'`;
}

function doubleQuoted(text: string): string {
  const escape = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(new RegExp(UNSEEN, "gu"), escape);
}

export function keyText(key: string, style?: Scalar.Type): string {
  return scalarText(new Typed(key, style ?? (key === "<<" ? "QUOTE_DOUBLE" : undefined)), true);
}

export function inlineText(value: Value, inFlow: boolean): string {
  if (!isCollection(value)) return scalarText(value, inFlow);
  if (Array.isArray(value)) return `[${value.map((item) => inlineText(item, true) || "null").join(", ")}]`;
  const members = [...value].map(([key, item]) => `${keyText(key)}: ${inlineText(item, true)}`);
  return members.length > 0 ? `{ ${members.join(", ")} }` : "{}";
}

/** The header and the lines of a block, for text of several lines or that was a block. */
export function blockScalar(value: Value): string[] | undefined {
  if (isCollection(value)) return undefined;
  const { text, style } = typeof value === "string" ? new Typed(value) : value;
  if (style?.startsWith("QUOTE") || !(text.includes("\n") || style?.startsWith("BLOCK"))) return undefined;
  const lines = text.replace(/\n$/, "").split("\n");
  if (lines.some((line) => UNSEEN.test(line)) || !/^\S/.test(text) || lines.at(-1)!.trim() === "") return undefined;
  const header = (style === "BLOCK_FOLDED" && lines.length === 1 ? ">" : "|") + (text.endsWith("\n") ? "" : "-");
  return [header, ...lines];
}

export const indented = (lines: string[], by: number) => lines.map((line) => line && " ".repeat(by) + line);

/** The lines of a block collection, or none for what stays on its key's line. */
export function blockLines(value: Value, step: number): string[] {
  if (!isCollection(value) || value instanceof Inline) return [];
  return [...value.entries()].flatMap(([key, item]) => memberLines(key, item, step));
}

/** A member of a block collection. `step` is the file's indentation. */
export function memberLines(key: string | number, value: Value, step: number, inline = false): string[] {
  const opening = typeof key === "number" ? "-" : `${keyText(key)}:`;
  const words = Array.isArray(value) && !value.some(isCollection);
  const block = inline || words ? [] : blockLines(value, step);
  if (block.length > 0 && typeof key === "number") return [`- ${block[0]}`, ...indented(block.slice(1), 2)];
  if (block.length > 0) return [opening, ...indented(block, step)];
  const [first, ...rest] = blockScalar(value) ?? [inlineText(value, false)];
  return [first ? `${opening} ${first}` : opening, ...indented(rest, step)];
}
