import { diffLines } from "diff";
import type { Snapshot } from "../../project/snapshot.ts";
import { decodeText } from "../../project/text-file.ts";
import type { FileChange, FileStatus } from "../shapes/releases.ts";

// A lookup can be far bigger than anybody would read, and comparing holds up the hub's thread.
const SHOWN_BYTES_MAX = 2 ** 20;
const COMPARING_MS = 200;

/** Nothing for a file that is big or binary. */
export function textOf(content: Buffer): string | undefined {
  const text = content.length > SHOWN_BYTES_MAX ? undefined : decodeText(content);
  return text?.includes("\0") ? undefined : text?.replaceAll("\r\n", "\n");
}

/** The snapshots are masked, and need only have the files that differ. */
export function changesOf(statuses: FileStatus[], from: Snapshot, to: Snapshot): FileChange[] {
  return statuses.map((file) => {
    const [before, after] = [from, to].map((snapshot) => textOf(snapshot.get(file.path) ?? Buffer.alloc(0)));
    if (before === undefined || after === undefined) return { ...file, added: null, removed: null };
    const parts = diffLines(before, after, { timeout: COMPARING_MS });
    const count = (kind: "added" | "removed") =>
      parts?.reduce((sum, part) => sum + (part[kind] ? part.count : 0), 0) ?? null;
    return { ...file, added: count("added"), removed: count("removed"), before, after };
  });
}
