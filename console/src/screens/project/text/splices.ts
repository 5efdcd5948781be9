import {
  columnOf,
  endOfLine,
  lineEndOf,
  splice,
  startOfLine,
  startOfNextLine,
  startsLine,
  withCommentsAbove,
  withCommentsBelow,
} from "./lines.ts";
import { isEmpty, type Member, type Tree } from "./tree.ts";
import { blockLines, blockScalar, indented, inlineText, keyText, memberLines, type Value } from "./write.ts";

// Each changes as few bytes as it can. `parent` is the collection that `member` is written in.

function stepOf(text: string): number {
  return /^\w+:.*\r?\n(?:\s*#.*\r?\n|\r?\n)*( +)[^\s#-]/m.exec(text)?.[1].length ?? 2;
}

/** Lines to put at the end of another. */
function below(text: string, lines: string[], column: number): string {
  return indented(lines, column)
    .map((line) => lineEndOf(text) + line)
    .join("");
}

/** Takes a value out. Answers where the next may go, which is before the comment on its first line. */
function emptied(text: string, member: Member): [text: string, at: number] {
  const { start, end, flow, is, alias, style } = member.value;
  if (alias || flow || (is === "scalar" && !style!.startsWith("BLOCK"))) return [splice(text, start, end), start];
  if (is === "scalar") {
    const header = /^\S+/.exec(text.slice(start))![0].length;
    return [splice(splice(text, endOfLine(text, start), end), start, start + header), start];
  }
  if (!startsLine(text, start)) return [splice(text, start, endOfLine(text, end)), start];
  const props = /^(?: +[&!]\S*)*/.exec(text.slice(member.opened))![0].length;
  const above = endOfLine(text, startOfLine(text, startOfLine(text, start) - 1));
  return [splice(text, above, endOfLine(text, end)), member.opened + props];
}

/** With `block`, a collection is written on lines of its own where that can be done. */
export function replace(source: string, parent: Tree, member: Member, value: Value, block = false): string {
  const [text, at] = emptied(source, member);
  const [step, column] = [stepOf(source), columnOf(source, member.start)];
  const lines = block && !parent.flow ? blockLines(value, step) : [];
  if (lines.length > 0) {
    const end = withCommentsBelow(text, at, column);
    const gap = / *$/.exec(text.slice(startOfLine(text, at), at))![0].length;
    if (parent.is === "map" || at !== member.opened + 1 || end !== at)
      return splice(splice(text, end, end, below(source, lines, column + step)), at - gap, at);
    return splice(text, at, at, lines[0] + below(source, lines.slice(1), column + 2));
  }
  const [first, ...rest] = (!parent.flow && blockScalar(value)) || [inlineText(value, parent.flow === true)];
  const end = endOfLine(text, at);
  // A block would swallow the indented comments that follow it.
  const swallows = rest.length > 0 && /^\s*\n +#/.test(text.slice(end));
  const written = swallows ? inlineText(value, false) : first;
  const inner =
    member.value.style?.startsWith("BLOCK") && /\n( +)\S/.exec(source.slice(at, member.value.end))?.[1].length;
  const whole = swallows ? text : splice(text, end, end, below(source, rest, inner || column + step));
  const before = /[\s[,]/.test(text[at - 1]) ? "" : " ";
  return splice(whole, at, at, before + written + (text[at] === "#" ? " " : ""));
}

/** Adds a member after another, or with none, at the top. */
export function insert(text: string, parent: Tree, after: Member | undefined, key: string | number, value: Value) {
  const [first] = parent.members;
  if (parent.flow) {
    const written = (typeof key === "number" ? "" : `${keyText(key)}: `) + inlineText(value, true);
    if (!first) return splice(text, parent.start + 1, parent.start + 1, parent.is === "map" ? ` ${written} ` : written);
    if (!after) return splice(text, first.start, first.start, `${written}, `);
    const { end } = after.value;
    const rest = endOfLine(text, after.comma ?? end);
    if (!startsLine(text, after.start) || !/^,?\s*(#.*)?$/.test(text.slice(end, rest)))
      return splice(text, end, end, `, ${written}`);
    const line = below(text, [written + (after.comma ? "," : "")], columnOf(text, after.start));
    return splice(splice(text, rest, rest, line), end, end, after.comma ? "" : ",");
  }
  const column = columnOf(text, first.start);
  const like = (after ?? first).value;
  const lines = memberLines(key, value, stepOf(text), parent.is === "list" && like.flow);
  const last = parent.members.at(-1)!;
  const gapAbove = /\n\r?\n *$/.test(text.slice(0, withCommentsAbove(text, last.start)));
  const gap = lines.length > 1 && (column === 0 ? parent.is === "map" : last !== first && gapAbove) ? [""] : [];
  if (!after) {
    // Comments at the very top are about the file.
    const above = withCommentsAbove(text, first.start);
    const at = above === 0 ? first.start : above;
    return splice(
      text,
      at,
      at,
      lines[0] + below(text, [...lines.slice(1), ...gap], column) + lineEndOf(text) + " ".repeat(column),
    );
  }
  const end = withCommentsBelow(text, after.value.end, column);
  return splice(text, end, end, below(text, [...gap, ...lines], column));
}

/** Takes out one of several members, with the comment on its line. */
export function cut(text: string, parent: Tree, member: Member): string {
  const index = parent.members.indexOf(member);
  const [previous, next] = [parent.members[index - 1], parent.members[index + 1]];
  const { start } = member;
  const end = parent.flow && member.comma ? member.comma + 1 : member.value.end;
  const ownLines = startsLine(text, start) && /^\s*(#.*)?$/.test(text.slice(end, endOfLine(text, end)));
  if (ownLines) {
    const from = startOfLine(text, start);
    const to = startOfNextLine(text, end);
    // Two empty lines are not to meet, nor one to end the file.
    const gap = /^(\r?\n|$)/.test(text.slice(to)) ? (/(?<=\n)\r?\n$/.exec(text.slice(0, from))?.[0].length ?? 0) : 0;
    return splice(text, from - gap, to);
  }
  if (!parent.flow) {
    const rest = endOfLine(text, end);
    return splice(text, start, text.slice(rest, next.start).trim() === "" ? next.start : rest);
  }
  if (next) return splice(text, start, end + /^ *(?![ #])|/.exec(text.slice(end))![0].length);
  const between = text.slice(previous.value.end, start);
  return splice(text, between.includes("#") ? start : previous.value.end, end);
}

/** Exchanges two items of a list. In a block, their comments go with them. */
export function exchange(text: string, parent: Tree, upper: Member, lower: Member): string {
  const span = ({ start, value: { end } }: Member) =>
    parent.flow ? [start, end] : [withCommentsAbove(text, start), withCommentsBelow(text, end, columnOf(text, start))];
  const [[a, b], [c, d]] = [span(upper), span(lower)];
  return text.slice(0, a) + text.slice(c, d) + text.slice(b, c) + text.slice(a, b) + text.slice(d);
}

/** Makes a mapping the one item of a list, with all its comments. */
export function enlist(text: string, parent: Tree, member: Member): string {
  const { start, end, flow, alias } = member.value;
  const props = text.slice(member.opened, start).search(/(?<=^\s*)[&!]/);
  const from = props < 0 ? start : member.opened + props;
  if (parent.flow || parent.is === "list") return splice(splice(text, end, end, "]"), from, from, "[");
  const column = columnOf(text, member.start) + stepOf(text);
  const deeper = (lines: string, by: number) => lines.replace(/\n(?=.)/g, `\n${" ".repeat(by)}`);
  if (startsLine(text, from)) return splice(text, from, end, `- ${deeper(text.slice(from, end), 2)}`);
  const moved = deeper(text.slice(from, end), flow || alias ? stepOf(text) : stepOf(text) + 2);
  return splice(text, member.opened, end, below(text, [`- ${moved}`], column));
}

/** The first member of a file that has only comments. */
export function begin(text: string, root: Tree, value: Value): string {
  const kept = isEmpty(root) ? text : splice(text, root.start, root.end);
  const end = lineEndOf(text);
  return kept + (/(^|\n)$/.test(kept) ? "" : end) + blockLines(value, 2).join(end) + end;
}
