import { diffArrays } from "diff";

/** A stretch of a merged text: lines that are settled, or that both sides changed. */
export type Stretch = string | { mine: string; theirs: string };

interface Hunk {
  side: "mine" | "theirs";
  /** The lines of the base that it replaces. */
  from: number;
  to: number;
  lines: string[];
}

const linesOf = (text: string) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

function hunksOf(base: string[], changed: string, side: Hunk["side"]): Hunk[] {
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of diffArrays(base, linesOf(changed))) {
    if ((added || removed) && hunks.at(-1)?.to !== at) hunks.push({ side, from: at, to: at, lines: [] });
    if (added) hunks.at(-1)!.lines.push(...value);
    else at += value.length;
    if (removed) hunks.at(-1)!.to = at;
  }
  return hunks.flatMap(byLine);
}

/** Lines that were changed one for one clash each alone, so that a choice about one does not undo its neighbour. */
function byLine(hunk: Hunk): Hunk[] {
  const { side, from, to, lines } = hunk;
  if (lines.length !== to - from) return [hunk];
  return lines.map((line, index) => ({ side, from: from + index, to: from + index + 1, lines: [line] }));
}

/** Lines that are added just where the other side changed some have no certain place. */
function touches(group: Hunk[], next: Hunk): boolean {
  return group.some(({ from, to }) => next.from < to || (next.from === to && (from === to || next.from === next.to)));
}

/** Merges two texts that were both made from `base`, by lines. */
export function merge(base: string, mine: string, theirs: string): Stretch[] {
  const lines = linesOf(base);
  const hunks = [...hunksOf(lines, mine, "mine"), ...hunksOf(lines, theirs, "theirs")];
  const groups: Hunk[][] = [];
  for (const hunk of hunks.sort((a, b) => a.from - b.from || a.to - b.to)) {
    if (groups.length > 0 && touches(groups.at(-1)!, hunk)) groups.at(-1)!.push(hunk);
    else groups.push([hunk]);
  }
  const stretches: Stretch[] = [];
  let done = 0;
  for (const group of groups) {
    const [start, end] = [group[0].from, Math.max(...group.map(({ to }) => to))];
    const version = (side: Hunk["side"]) => {
      const changed = lines.slice(start, end);
      for (const hunk of group.filter((one) => one.side === side).reverse())
        changed.splice(hunk.from - start, hunk.to - hunk.from, ...hunk.lines);
      return changed.join("");
    };
    const both = { mine: version("mine"), theirs: version("theirs") };
    const agreed = group.length === 1 || both.mine === both.theirs;
    stretches.push(lines.slice(done, start).join(""), agreed ? both[group[0].side] : both);
    done = end;
  }
  return [...stretches, lines.slice(done).join("")];
}
