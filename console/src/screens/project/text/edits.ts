import { splice } from "./lines.ts";
import { begin, cut, enlist, exchange, insert, replace } from "./splices.ts";
import { type Member, memberOf, type Path, readTree, type Tree, treeAt } from "./tree.ts";
import { keyText, mapOf, type Value, valueOf } from "./write.ts";

/** Changes a YAML text in place: all that it is not about stays, byte for byte. */
export type Edit = (text: string) => string;

/** The order in which the keys of the mapping at a path are best written. */
export type Order = (path: Path) => string[] | undefined;

function treeOf(text: string): Tree {
  const tree = readTree(text);
  if (tree) return tree;
  throw new Error("That would leave the file unreadable, as when an alias loses its anchor. Make the change as text.");
}

/** An edit whose result is certain to be YAML. */
function edit(change: (text: string, root: Tree) => string): Edit {
  return (text) => {
    const changed = change(text, treeOf(text));
    treeOf(changed);
    return changed;
  };
}

/** Where a path leads through an alias or `<<`, writes a copy there, so that what others share is left alone. */
function owning(path: Path): Edit {
  return edit((text, root) => {
    let parent = root;
    for (const key of path) {
      const member = memberOf(parent, key);
      if (!member) break;
      const copy = () => valueOf(member.value);
      if (member.inherited) return owning(path)(insert(text, parent, parent.members.at(-1), key, copy()));
      if (member.value.alias) return owning(path)(replace(text, parent, member, copy(), true));
      parent = member.value;
    }
    return text;
  });
}

/** An edit of one member, which is there. */
function editAt(path: Path, change: (text: string, parent: Tree, member: Member) => string): Edit {
  const above = path.slice(0, -1);
  const there = edit((text, root) => {
    const parent = treeAt(root, above);
    const member = memberOf(parent, path.at(-1)!);
    if (member?.inherited) throw new Error(`"${member.key}" comes from an anchor, by <<. Change it there, as text.`);
    return member ? change(text, parent!, member) : text;
  });
  return (text) => there(owning(above)(text));
}

function nested([key, ...rest]: Path, value: Value): Value {
  if (key === undefined) return value;
  return typeof key === "number" ? [nested(rest, value)] : mapOf([key, nested(rest, value)]);
}

/** The member that a new one is to follow. */
function predecessor({ members }: Tree, key: string | number, order: string[] = []): Member | undefined {
  const rank = order.indexOf(key as string);
  return members.findLast((member) => rank < 0 || order.indexOf(member.key as string) < rank);
}

/** Makes what is missing on the way. An index just past the end of a list adds an item. */
export function set(path: Path, value: Value, order?: Order): Edit {
  const there = edit((text, root) => {
    if (root.members.length === 0) return begin(text, root, nested(path, value));
    let parent = root;
    for (const [depth, key] of path.entries()) {
      const member = memberOf(parent, key);
      const rest = path.slice(depth + 1);
      if (!member || member.inherited)
        return insert(text, parent, predecessor(parent, key, order?.(path.slice(0, depth))), key, nested(rest, value));
      if (rest.length === 0) return replace(text, parent, member, value, isBlock(member.value));
      const { is, members, start, end } = member.value;
      const fits = is === (typeof rest[0] === "number" ? "list" : "map");
      const bare = members.length === 0 && !text.slice(start, end).includes("#");
      if (!fits || bare) return replace(text, parent, member, nested(rest, value), true);
      parent = member.value;
    }
    return text;
  });
  return (text) => there(owning(path.slice(0, -1))(text));
}

function isBlock({ is, flow, alias }: Tree): boolean {
  return is !== "scalar" && !flow && !alias;
}

export function remove(path: Path): Edit {
  return editAt(path, (text, parent, member) => {
    if (parent.members.length > 1 || (path.length === 1 && !parent.flow)) return cut(text, parent, member);
    const none = parent.is === "map" ? mapOf() : [];
    return path.length === 1 ? splice(text, parent.start, parent.end) : set(path.slice(0, -1), none)(text);
  });
}

/** Removes a member, and then each collection above it that is left empty, up to the depth of `keep`. */
export function prune(path: Path, keep: number): Edit {
  return (text) => {
    const above = path.slice(0, -1);
    const parent = treeAt(treeOf(text), above);
    const last = parent?.members.length === 1 && parent.members[0].key === path.at(-1);
    return (last && above.length > keep ? prune(above, keep) : remove(path))(text);
  };
}

export function rename(path: Path, name: string): Edit {
  return editAt(path, (text, parent, { start, keyEnd, key }) => {
    if (name !== key && memberOf(parent, name)) throw new Error(`There is a "${name}" already.`);
    const style = ({ '"': "QUOTE_DOUBLE", "'": "QUOTE_SINGLE" } as const)[text[start]];
    return splice(text, start, keyEnd, keyText(name, style));
  });
}

/** Exchanges a member with the one before it or after it. */
export function move(path: Path, by: -1 | 1): Edit {
  return editAt(path, (text, parent, member) => {
    const other = parent.members[parent.members.indexOf(member) + by];
    if (!other) return text;
    return by < 0 ? exchange(text, parent, other, member) : exchange(text, parent, member, other);
  });
}

/** Turns a short form into its long one: a value becomes the first item of a list, or stands under a key. */
export function wrap(path: Path, key: string | 0): Edit {
  const there = editAt(path, (text, parent, member) =>
    member.value.is === "map" && key === 0
      ? enlist(text, parent, member)
      : replace(text, parent, member, nested([key], valueOf(member.value))),
  );
  return (text) =>
    there(memberOf(treeAt(treeOf(text), path.slice(0, -1)), path.at(-1)!)?.inherited ? owning(path)(text) : text);
}

export function all(...edits: Edit[]): Edit {
  return (text) => edits.reduce((changed, next) => next(changed), text);
}
