import type { Workspace } from "../draft/workspace.ts";
import { keysOf, membersOf, type Path, textAt, type Tree, treeAt } from "../text/tree.ts";

// What the draft's objects say, as far as the forms need it. The hub's check has the last word.

export interface ObjectField {
  name: string;
  /** As `Line[]`, with no `?` at its end. */
  type: string;
  optional: boolean;
  rules: Tree;
}

export function fieldOf(name: string, rules: Tree): ObjectField {
  const type = rules.is === "scalar" ? rules.text : textAt(rules, "type");
  const optional = type.endsWith("?") || /^(true|yes|on)$/i.test(textAt(rules, "optional"));
  return { name, type: type.replace(/\?$/, ""), optional, rules };
}

export function fieldsOf({ find }: Pick<Workspace, "find">, object: string): ObjectField[] {
  const fields = treeAt(find("objects", object)?.tree, ["fields"]);
  return membersOf(fields).map(({ key, value }) => fieldOf(String(key), value));
}

/** `Line` of `Line[]`. */
export const itemType = (type: string) => type.replace(/[?[\]]+$/, "");

export function accessOf(name: string): string {
  return /^[\p{L}_$][\p{L}\d_$]*$/u.test(name) ? `.${name}` : `[${JSON.stringify(name)}]`;
}

const KEEP_THE_BODY = ["filter", "set", "headers", "dedupe", "xref"];

/** The object that `body` is in the expressions at a path, if that is plain to see. */
export function bodyAt({ find }: Workspace, root: Tree | undefined, path: Path): string {
  const [section, name, part, index] = path;
  const definition = treeAt(root, [section, name]);
  if (section === "objects") return String(name);
  if (section === "syncs") return path[4] === "where" || path[4] === "out" ? textAt(definition, "object") : "";
  if (section !== "flows") return textAt(definition, "from");
  const steps = membersOf(treeAt(definition, ["steps"])).slice(
    0,
    part === "from" ? 0 : part === "steps" ? Number(index) : undefined,
  );
  return steps.reduce(
    (object, { value: step }) => {
      if (keysOf(step).some((key) => KEEP_THE_BODY.includes(key))) return object;
      return textAt(step, "validate") || textAt(find("maps", textAt(step, "map"))?.tree ?? treeAt(step, ["map"]), "to");
    },
    textAt(definition, "from", "object"),
  );
}

const SAMPLES: Record<string, string> = {
  integer: "1",
  number: "1.5",
  decimal: "19.90",
  boolean: "true",
  date: "2027-01-31",
  datetime: "2027-01-31T08:00:00Z",
  bytes: "aGk=",
};

/** JSON that keeps an object's rules, but for `pattern` and `check`. */
export function sampleOf(workspace: Pick<Workspace, "find">, object: string, within: string[] = []): string {
  const indent = "  ".repeat(within.length);
  const lines = fieldsOf(workspace, object).map(({ name, type, rules }) => {
    const item = itemType(type);
    const inner = [...within, object];
    const ruled = [["equals"], ["in", 0], ["default"], ["min"], ["max"]]
      .map((path) => textAt(rules, ...path))
      .find(Boolean);
    const plain = name
      .padEnd(Number(textAt(rules, "minLength")), "x")
      .slice(0, Number(textAt(rules, "maxLength")) || undefined);
    const text = ruled ?? SAMPLES[item] ?? plain;
    const bare = /^(integer|number|decimal|boolean)$/.test(item) && /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/.test(text);
    const nested = workspace.find("objects", item) && (inner.includes(item) ? "" : sampleOf(workspace, item, inner));
    const value = nested ?? (bare ? text : JSON.stringify(text));
    return `${indent}  ${JSON.stringify(name)}: ${type.endsWith("]") ? `[${value}]` : value || "null"}`;
  });
  return lines.length > 0 ? `{\n${lines.join(",\n")}\n${indent}}` : "{}";
}
