import { randomBytes } from "node:crypto";
import { accessSync, constants, readFileSync, renameSync, rmSync } from "node:fs";
import { mkdir, open, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf, HubError } from "../../message/errors.ts";
import { ProjectFiles, type Snapshot } from "../../project/snapshot.ts";
import { realDisk } from "../../world/disk.ts";
import { conflict, type Edits } from "./folder.ts";
import { isTaken, realPath } from "./paths.ts";

export function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch (error) {
    return codeOf(error) === "ENOENT";
  }
}

function unwritable(path: string, code: string | undefined): HubError {
  const readOnly = ["EACCES", "EPERM", "EROFS"].includes(code!);
  const why = readOnly ? "is read-only to the hub" : `cannot be written (${code})`;
  return new HubError(
    readOnly ? "project.read_only" : "project.unwritable",
    `${path} ${why}, so nothing was deployed`,
    {
      remedy: "Let the hub's user write to the project's folder, or change the files there and run crossdock deploy.",
    },
  );
}

function holds(root: string, path: string, bytes: Buffer | null): boolean {
  const file = new ProjectFiles(root).onDisk(path);
  return isTaken(file, "") ? bytes?.equals(readFileSync(file)) === true : bytes === null;
}

/** Writes the content beside its file, with that file's mode. */
async function stage(target: string, staged: string, bytes: Buffer): Promise<void> {
  const old = await stat(target).catch(() => undefined);
  await mkdir(dirname(target), { recursive: true });
  const file = await open(staged, "wx", old ? 0o600 : 0o666);
  try {
    await file.writeFile(bytes);
    // Only root may give a file away.
    if (old) await file.chown(old.uid, old.gid).catch(() => {});
    if (old) await file.chmod(old.mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Replaces files, if all of `expected` are still as they were. All that can fail for want of room or rights is first. */
async function replace(root: string, edits: Edits, expected: Edits): Promise<void> {
  const moves = [...edits].map(([path, bytes]) => {
    const target = bytes ? realPath(join(root, path)) : join(root, path);
    return { path, bytes, target, staged: join(dirname(target), `.crossdock-${randomBytes(6).toString("hex")}.tmp`) };
  });
  try {
    for (const { path, bytes, target, staged } of moves) {
      if (!isWritable(target) || !isWritable(dirname(target))) throw unwritable(path, "EACCES");
      if (bytes) await stage(target, staged, bytes).catch((error) => Promise.reject(unwritable(path, codeOf(error))));
    }
    // With nothing awaited between the last look and the renames.
    const changed = [...expected].filter(([path, bytes]) => !holds(root, path, bytes));
    if (changed.length > 0) throw conflict(changed.map(([path]) => path));
    for (const { bytes, target, staged } of moves) {
      if (bytes) renameSync(staged, target);
      else rmSync(target, { force: true });
    }
  } finally {
    for (const { staged } of moves) if (isTaken(staged, "")) rmSync(staged);
  }
  for (const folder of new Set(moves.map(({ target }) => dirname(target)))) await realDisk.syncFolder(folder);
}

/** Writes a draft's files, unless the folder is no longer as in `based`. Answers how to take that back. */
export async function save(root: string, edits: Edits, based: Snapshot): Promise<() => Promise<void>> {
  const before: Edits = new Map([...edits.keys()].map((path) => [path, based.get(path) ?? null]));
  await replace(root, edits, new Map([...based, ...before]));
  return () => replace(root, before, edits);
}
