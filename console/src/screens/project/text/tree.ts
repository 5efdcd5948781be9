import { type CST, isAlias, isMap, isScalar, type ParsedNode, parseDocument, type Scalar } from "yaml";

export type Path = (string | number)[];

/** A value of a YAML text, and where it is written. Numbers are never read: a scalar is the text that was typed. */
export interface Tree {
  is: "scalar" | "map" | "list";
  /** Of the value alone, with no anchor, tag or comment. */
  start: number;
  end: number;
  text: string;
  style?: Scalar.Type;
  /** A collection in brackets. */
  flow?: boolean;
  members: Member[];
  /** The anchor that it repeats. Its members are then written there. */
  alias?: string;
}

export interface Member {
  key: string | number;
  value: Tree;
  /** Of its key or its dash. */
  start: number;
  keyEnd: number;
  /** Just after its colon or dash. */
  opened: number;
  /** In brackets: the comma after it. */
  comma?: number;
  /** It comes from `<<`, and is written elsewhere. */
  inherited?: boolean;
}

const scalar = (start: number, end: number, text = "", style: Scalar.Type = "PLAIN"): Tree => ({
  is: "scalar",
  start,
  end,
  text,
  style,
  members: [],
});

const TREES_KEPT = 30;
const trees = new Map<string, Tree | undefined>();

/** Undefined if the text is not YAML. Each key that is typed has its file read several times, so trees are kept. */
export function readTree(source: string): Tree | undefined {
  const tree = trees.has(source) ? trees.get(source) : parseTree(source);
  trees.delete(source);
  trees.set(source, tree);
  if (trees.size > TREES_KEPT) trees.delete(trees.keys().next().value!);
  return tree;
}

function parseTree(source: string): Tree | undefined {
  const document = parseDocument(source, { keepSourceTokens: true, prettyErrors: false });
  if (document.errors.length > 0) return undefined;
  const anchors = new Map<string, Tree>();
  let sound = true;

  function read(node: ParsedNode | null, at: number): Tree {
    if (!node) return scalar(at, at);
    const [start, end] = node.range;
    if (isAlias(node)) {
      sound &&= anchors.has(node.source);
      return { ...(anchors.get(node.source) ?? scalar(at, at)), start, end, alias: node.source };
    }
    const tree = isScalar(node) ? readScalar(node, at) : readCollection(node);
    if (node.anchor) anchors.set(node.anchor, tree);
    return tree;
  }

  function readScalar({ range: [start, end], source: text, type, anchor, tag }: Scalar.Parsed, at: number): Tree {
    if (start === end && !anchor && !tag) return scalar(at, at);
    const written = source.slice(start, end);
    // The empty lines after a block are not its own, unless it says so.
    const own = /^[|>]\d?\+/.test(written) ? written.replace(/\r?\n$/, "") : written.replace(/(\r?\n *)+$/, "");
    return scalar(start, start + own.length, text, type);
  }

  function readCollection(node: Exclude<ParsedNode, Scalar.Parsed | { source: string }>): Tree {
    const tokens = ((node.srcToken as CST.FlowCollection | undefined)?.items ?? []) as CST.CollectionItem[];
    const offsets = (type: string) =>
      tokens.flatMap(({ start }) => start.filter((token) => token.type === type).map(({ offset }) => offset));
    const dashes = offsets("seq-item-ind");
    const members = isMap(node)
      ? node.items.map(({ key, value, srcToken }): Member => {
          const [start, keyEnd] = key?.range ?? node.range;
          const opened = (srcToken?.sep?.find(({ type }) => type === "map-value-ind")?.offset ?? keyEnd - 1) + 1;
          return { key: read(key, start).text, value: read(value, opened), start, keyEnd, opened };
        })
      : node.items.map((item, key): Member => {
          const props = tokens[key]?.start.find(({ type }) => type === "anchor" || type === "tag");
          const start = dashes[key] ?? props?.offset ?? item.range[0];
          const opened = node.flow ? start : start + 1;
          return { key, value: read(item, opened), start, keyEnd: start, opened };
        });
    offsets("comma").forEach((comma, index) => (members[index].comma = comma));
    const [start, end] = node.flow ? node.range : [members[0].start, members.at(-1)!.value.end];
    return { is: isMap(node) ? "map" : "list", start, end, text: "", flow: node.flow, members };
  }

  const tree = read(document.contents, source.length);
  return sound ? tree : undefined;
}

/** What it holds, with what `<<` brings in. */
export function membersOf(tree: Tree | undefined): Member[] {
  const members = tree?.members.filter(({ key }) => key !== "<<") ?? [];
  const merged = tree?.members.find(({ key }) => key === "<<")?.value;
  for (const source of merged?.is === "list" ? merged.members.map(({ value }) => value) : [merged].filter(Boolean))
    for (const member of membersOf(source))
      if (!members.some(({ key }) => key === member.key)) members.push({ ...member, inherited: true });
  return members;
}

export function keysOf(tree: Tree | undefined): string[] {
  return tree?.is === "map" ? membersOf(tree).map(({ key }) => String(key)) : [];
}

export function memberOf(tree: Tree | undefined, key: string | number): Member | undefined {
  return membersOf(tree).find((member) => member.key === key);
}

export function treeAt(tree: Tree | undefined, path: Path): Tree | undefined {
  return path.reduce((at, key) => memberOf(at, key)?.value, tree);
}

/** The text of the scalar at a path, or none. */
export function textAt(tree: Tree | undefined, ...path: Path): string {
  return treeAt(tree, path)?.text ?? "";
}

export function isEmpty(tree: Tree | undefined): boolean {
  return !tree || (tree.style === "PLAIN" && tree.text === "");
}

export function startsWith(path: Path, start: Path): boolean {
  return start.every((key, index) => path[index] === key);
}

/** The innermost member that is written at an offset. */
export function pathAt(tree: Tree, offset: number): Path {
  const member = tree.alias ? undefined : tree.members.findLast(({ start }) => start <= offset);
  if (!member || (tree.flow && offset > member.value.end)) return [];
  return [member.key, ...pathAt(member.value, offset)];
}
