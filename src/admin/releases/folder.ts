import { statSync } from "node:fs";
import { surveyFolder } from "../../project/load.ts";
import { mask } from "../../project/snapshot-mask.ts";
import { digestOf, ProjectFiles } from "../../project/snapshot.ts";
import { hashesOf, type Hashes } from "./records.ts";

/** Changes when a file does that the loader has asked for, even in vain. So what the hub writes goes unnoticed. */
export async function stampOf(files: ProjectFiles): Promise<string> {
  const { root, asked, patterns } = files;
  const matching = await Promise.all([...patterns].map((pattern) => new ProjectFiles(root).glob(pattern)));
  return [...new Set([".env", ...asked, ...matching.flat()])]
    .map((path) => {
      try {
        const stat = statSync(files.onDisk(path));
        return stat.isFile() ? `${path} ${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
      } catch {
        return "";
      }
    })
    .join();
}

let last: { files: ProjectFiles; stamp: string; digest: string; hashes: Hashes } | undefined;

/** Of the folder's masked files. An open console asks often, so they are compiled again only if one has changed. */
export async function hashesOfFolder(root: string): Promise<{ digest: string; hashes: Hashes }> {
  const known = last?.files.root === root ? last : undefined;
  // Before they are read, so that a change meanwhile is noticed the next time.
  const stamp = known ? await stampOf(known.files) : "unknown";
  if (known?.stamp === stamp) return known;
  const files = await surveyFolder(root);
  const masked = mask(root, files.taken);
  files.taken.clear();
  last = { files, stamp, digest: digestOf(masked), hashes: hashesOf(masked) };
  return last;
}
