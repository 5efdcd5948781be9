import type { FileChange, Folder } from "../../../../../src/admin/shapes/project.ts";
import { merge, type Stretch } from "../text/merge.ts";

/** One file of a draft. A text is null where there is no file. */
export interface Edited extends FileChange {
  /** The text of the version that it is based on. */
  baseText: string | null;
  /** What somebody else changed in it meanwhile, and was merged: the text from before that. */
  mergedFrom?: string;
}

export type Draft = Edited[];

/** A file that somebody else changed in the lines that the draft did. */
export interface Clash {
  path: string;
  mine: string | null;
  theirs: string | null;
  stretches: Stretch[];
}

function inFolder(folder: Folder, path: string): Pick<Edited, "base" | "baseText"> {
  const file = folder.files.find((one) => one.path === path);
  return { base: file?.version ?? null, baseText: file?.text ?? null };
}

/** A secret that the draft replaces may have been changed in the file too, unseen. So both sides count as changing it. */
function doubtingSecrets(base: string, mine: string): string {
  return base.replace(/<SECRET\w*>/g, (placeholder) => (mine.includes(placeholder) ? placeholder : "\0"));
}

/** Brings a draft up to the folder as it now is. A file that clashes keeps its old base, so the hub refuses it. */
export function rebase(draft: Draft, folder: Folder): { draft: Draft; clashes: Clash[] } {
  const clashes: Clash[] = [];
  const rebased = draft.flatMap((edited): Edited | [] => {
    const { path, text: mine, baseText, mergedFrom } = edited;
    const now = inFolder(folder, path);
    const theirs = now.baseText;
    if (mine === theirs) return [];
    if (now.base === edited.base) return edited;
    const whole = baseText === null || mine === null || theirs === null;
    const stretches = whole
      ? [{ mine: mine ?? "", theirs: theirs ?? "" }]
      : merge(doubtingSecrets(baseText, mine), mine, theirs);
    if (!stretches.every((stretch) => typeof stretch === "string")) {
      clashes.push({ path, mine, theirs, stretches });
      return edited;
    }
    const text = stretches.join("");
    return text === theirs ? [] : { path, text, ...now, mergedFrom: mergedFrom ?? baseText! };
  });
  return { draft: rebased, clashes };
}

/** With `settled`, the text takes account of the file as it now is. */
export function withText(draft: Draft, folder: Folder, path: string, text: string | null, settled = false): Draft {
  const edited = (!settled && draft.find((one) => one.path === path)) || { path, ...inFolder(folder, path) };
  const others = draft.filter((one) => one.path !== path);
  if (text === edited.baseText) return others;
  return [...others, { ...edited, text }].sort((a, b) => a.path.localeCompare(b.path));
}

/** The files as the draft has them. */
export function textsOf(draft: Draft, folder: Folder): Map<string, string> {
  const texts = new Map([...folder.files, ...draft].map(({ path, text }) => [path, text]));
  return new Map([...texts].filter((file): file is [string, string] => file[1] !== null));
}

export function changesOf(draft: Draft): FileChange[] {
  return draft.map(({ path, base, text }) => ({ path, base, text }));
}
