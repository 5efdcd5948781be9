import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse, parseDocument, visit } from "yaml";
import {
  all,
  type Edit,
  move,
  prune,
  remove,
  rename,
  set,
  wrap,
} from "../../console/src/screens/project/text/edits.ts";
import { merge } from "../../console/src/screens/project/text/merge.ts";
import { type Path, readTree, type Tree, treeAt } from "../../console/src/screens/project/text/tree.ts";
import { mapOf, Typed, type Value } from "../../console/src/screens/project/text/write.ts";

const PROJECT = `# the head

x-retry: &patient { attempts: 020, delay: '1s' }   # shared

systems:
  erp: \${ERP_URL}   # aligned
  crm: { url: "https://crm.example.com", auth: { bearer: "\${TOKEN}" } }

# about objects
objects:
  Order:
    key: [id, 'line']
    fields:
      id: string # keeps zeros
      "the price": { type: decimal, min: 1.10 }

      code: {
        type: string, # in brackets
        in: [007, DE,FR],
        default: 007
      }
      later:   # nothing yet
flows:
  orders:
    from:
      # above from
      query: |  # the header
        select *
          from orders

      schedule: >-
        every
        5m
    steps:
    # first
    - filter: body.qty > 0 # positive
    - set:
        a: body.a
        # between
        b: "body.b"
    -
      split: body.lines
    - dedupe: body.id
      # its name
      name: once
    to:
      - { file: out/a.csv, retry: *patient }
      - http: POST /x
        retry:
          <<: *patient
          maxDelay: 5s
      # - { file: unused }

  other: { from: { topic: t }, steps: [], to: { flow: orders } }
  third:
    to:
      file: b.csv # one
      # more
      once: true
`;

/** By the library alone, with every scalar as its text. */
const dataOf = (text: string) => JSON.parse(JSON.stringify(parse(text, { schema: "failsafe", merge: true })));

function plain(value: Value): unknown {
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, plain(item)]));
  return Array.isArray(value) ? value.map(plain) : value instanceof Typed ? value.text : value;
}

function commentsOf(text: string): string[] {
  const found: string[] = [];
  const add = (node: any) => void found.push(...`${node?.commentBefore ?? ""}\n${node?.comment ?? ""}`.split("\n"));
  const document = parseDocument(text);
  add(document);
  visit(document, (_, node) => add(node));
  return found.map((line) => line.trim()).filter(Boolean);
}

function pathsOf(tree: Tree, path: Path = []): Path[] {
  return tree.members.flatMap(({ key, value }) =>
    key === "<<" || key === "x-retry" ? [] : [[...path, key], ...(value.alias ? [] : pathsOf(value, [...path, key]))],
  );
}

const awkward = [
  "007",
  "1.10",
  "null",
  "",
  " ",
  "!body.x",
  "a ? \"b\" : 'c'",
  "a, b",
  "x #y",
  "{{ key }}",
  "${A}",
  "*a",
  "- a",
  "a\nb\n",
  "a\n  b",
  "k:",
  "\\d+",
  "é\t😀",
];
const words = fc.oneof(fc.constantFrom(...awkward), fc.string(), fc.string({ unit: "binary", maxLength: 4 }));
const names = words.filter((name) => name !== "<<" && name !== "__proto__").map((name) => name.slice(0, 20));
const { value: values } = fc.letrec<{ value: Value }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    words,
    fc.array(tie("value"), { maxLength: 2 }),
    fc.array(fc.tuple(names, tie("value")), { maxLength: 2 }).map((members) => mapOf(...members)),
  ),
}));
const deeds = fc.record({
  verb: fc.constantFrom("set", "add", "remove", "rename", "move", "wrap"),
  pick: fc.nat(),
  name: names,
  value: values,
});

/** Does a deed to plain data, and answers the edit that should do the same to the text. */
function perform({ verb, name, value }: any, data: any, path: Path): Edit | undefined {
  const parent = path.slice(0, -1).reduce((at, key) => at[key], data);
  const key = path.at(-1)!;
  const old = parent[key];
  const overrides = path.at(-2) === "retry" && key !== "maxDelay";
  if (verb === "set") return ((parent[key] = plain(value)), set(path, value));
  if (verb === "add" && typeof old === "object") {
    const added = Array.isArray(old) ? old.length : name;
    return ((old[added] = plain(value)), set([...path, added], value));
  }
  if (verb === "remove" && !overrides && path.length > 1)
    return (typeof key === "number" ? parent.splice(key, 1) : delete parent[key], remove(path));
  if (verb === "rename" && typeof key === "string" && !(name in parent) && !overrides)
    return (delete parent[key], (parent[name] = old), rename(path, name));
  if (verb === "move" && typeof key === "number" && key > 0)
    return (parent.splice(key - 1, 2, old, parent[key - 1]), move(path, -1));
  if (verb === "wrap" && typeof key === "string" && !Array.isArray(old) && old !== "")
    return ((parent[key] = [old]), wrap(path, 0));
}

test("any edits give the data that was meant, and leave all other lines and comments as they were", () => {
  const sources = [PROJECT, PROJECT.replaceAll("\n", "\r\n"), PROJECT.trimEnd(), `\ufeff${PROJECT}`];
  const property = fc.property(
    fc.constantFrom(...sources),
    fc.array(deeds, { minLength: 1, maxLength: 4 }),
    (source, list) => {
      let text = source;
      for (const deed of list) {
        const root = readTree(text)!;
        const paths = pathsOf(root);
        const path = paths[deed.pick % paths.length];
        const expected = dataOf(text);
        const changed = perform(deed, expected, path)?.(text);
        if (changed === undefined) continue;
        expect(dataOf(changed)).toEqual(expected);
        expect(changed).not.toMatch(source.includes("\r") ? /(?<!\r)\n/ : /\r/);

        const parent = treeAt(root, path.slice(0, -1))!;
        const member = parent.members.find(({ key }) => key === path.at(-1))!;
        const wide = deed.verb === "move" || (deed.verb === "remove" && parent.members.length === 1);
        const [start, end] = wide ? [parent.start, parent.end] : [member.start, member.value.end];
        const lines = text.split(/\r?\n/);
        const [first, last] = [start, end].map((offset) => text.slice(0, offset).split("\n").length - 1);
        const outside = lines.filter(
          (_, index) => index < first - (deed.verb === "remove" ? 1 : 0) || index > last + 1,
        );
        const after = changed.split(/\r?\n/);
        let at = 0;
        for (const line of outside.filter((one) => !(wide && one.trim().startsWith("#"))))
          expect((at = after.indexOf(line, at) + 1), `the line "${line}"`).toBeGreaterThan(0);
        const drops = deed.verb === "remove" || (deed.verb === "set" && member.value.is !== "scalar");
        const own = drops ? lines.slice(first, last + 1).join("\n") : "";
        const kept = commentsOf(text).filter((comment) => !own.includes(`# ${comment}`));
        for (const comment of kept) expect(changed).toContain(`# ${comment}`);
        text = changed;
      }
    },
  );
  fc.assert(property, { seed: Number(process.env.SEED ?? 5), numRuns: Number(process.env.RUNS ?? 100) });
}, 600_000);

describe("an edit writes what a person would", () => {
  const order = () => ["systems", "objects", "flows"];
  test.each<[string, string, Edit, string]>([
    ["digits", "a:  1 # c\n", set(["a"], "007"), "a:  007 # c\n"],
    ["a decimal", "a: { b: 1 }\n", set(["a", "b"], "1.10"), "a: { b: 1.10 }\n"],
    ["a negation", "a: x\n", set(["a"], "!body.ok"), 'a: "!body.ok"\n'],
    ["a comma", "a: { b: x }\n", set(["a", "b"], 'f("x", 2)'), `a: { b: 'f("x", 2)' }\n`],
    ["its quotes", "a: 'x'\n", set(["a"], new Typed("y", "QUOTE_SINGLE")), "a: 'y'\n"],
    ["an anchor", "a: &n x\nb: *n\n", set(["a"], "y"), "a: &n y\nb: *n\n"],
    [
      "an alias",
      "a: &n { x: 1, y: 02 }\nb: *n\n",
      set(["b", "x"], "3"),
      "a: &n { x: 1, y: 02 }\nb:\n  x: 3\n  y: 02\n",
    ],
    ["a merge", "a: &n { x: 1 }\nb: { <<: *n }\n", set(["b", "x"], "3"), "a: &n { x: 1 }\nb: { <<: *n, x: 3 }\n"],
    ["a block", "a: | # c\n    x\n\nb: 1\n", set(["a"], "x\ny\n"), "a: | # c\n    x\n    y\n\nb: 1\n"],
    ["an empty file", "# c", set(["a", "b"], "x"), "# c\na:\n  b: x\n"],
    ["wide indents", "a:\n    b: {}\n", set(["a", "b", "c"], "x"), "a:\n    b:\n        c: x\n"],
    [
      "a section",
      "# top\n\n# f\nflows: {}\n",
      set(["systems", "a"], "x", order),
      "# top\n\nsystems:\n  a: x\n\n# f\nflows: {}\n",
    ],
    [
      "a long form",
      "a: string # c\n",
      all(wrap(["a"], "type"), set(["a", "min"], "1")),
      "a: { type: string, min: 1 } # c\n",
    ],
    [
      "a second item",
      "to: { a: 1 } # c\n",
      all(wrap(["to"], 0), set(["to", 1], mapOf(["b", "2"]))),
      "to:\n  - { a: 1 } # c\n  - { b: 2 }\n",
    ],
    ["a move", "s:\n  # one\n  - a # 1\n  - b\n", move(["s", 0], 1), "s:\n  - b\n  # one\n  - a # 1\n"],
    ["the last one", "a: 1\nb:\n  c:\n    - x\n", prune(["b", "c", 0], 0), "a: 1\n"],
  ])("%s", (_, before, edit, after) => expect(edit(before)).toBe(after));

  test("an anchor that is in use is not removed", () => {
    expect(() => remove(["a"])("a: &n x\nb: *n\n")).toThrow(/anchor/);
  });
});

test("a merge takes both sides' lines, and keeps both where they overlap", () => {
  const merged = (mine: string, theirs: string) =>
    merge("a\nb\nc\nd\n", mine, theirs)
      .map((stretch) => (typeof stretch === "string" ? stretch : `<${stretch.mine}|${stretch.theirs}>`))
      .join("");
  expect(merged("A\nb\nc\nd\n", "a\nB\nc\nd\ne\n")).toBe("A\nB\nc\nd\ne\n");
  expect(merged("a\nX\nc\nd\n", "a\nX\nc\n")).toBe("a\nX\nc\n");
  expect(merged("a\nX\nc\nd\n", "a\nY\nZ\nd\n")).toBe("a\n<X\n|Y\n>Z\nd\n");
  expect(merged("a\nX\nc\nd\n", "a\nd\n")).toBe("a\n<X\nc\n|>d\n");
  expect(merged("a\nb\nc\nd\nx\n", "a\nb\nc\nd\ny\n")).toBe("a\nb\nc\nd\n<x\n|y\n>");
});
