import type { ChangeSet, Text } from "@codemirror/state";

/** Makes the editor's changes in the text itself, because the editor's own copy has lost the line endings. */
export function withChanges(text: string, before: Text, changes: ChangeSet): string {
  const ends = [...text.matchAll(/\r\n?|\n/g)];
  const offsetOf = (position: number) => {
    const line = before.lineAt(position);
    const end = ends[line.number - 2];
    return (end ? end.index + end[0].length : 0) + position - line.from;
  };
  let changed = "";
  let done = 0;
  changes.iterChanges((from, to, _from, _to, inserted) => {
    changed += text.slice(done, offsetOf(from)) + inserted.sliceString(0, inserted.length, ends[0]?.[0]);
    done = offsetOf(to);
  });
  return changed + text.slice(done);
}
