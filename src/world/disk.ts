import * as fs from "node:fs";
import { promisify } from "node:util";
import { newBlock } from "../message/blocks.ts";
import { codeOf } from "../message/errors.ts";

export interface FileStat {
  /** Names the file itself, whatever its path. */
  identity: string;
  size: number;
  modifiedMs: number;
  isFile: boolean;
}

export interface FolderEntry {
  name: string;
  isFolder: boolean;
}

export interface OpenFile {
  stat(): FileStat;
  /** Fewer bytes than asked only at the end of the file. A scanner may take their memory: see `newBlock`. */
  read(position: number, length: number): Promise<Buffer>;
  /** Adds to the end of the file. */
  append(parts: Uint8Array[]): Promise<void>;
  truncate(length: number): void;
  sync(): Promise<void>;
  close(): void;
}

/**
 * The local disk, passed in so that tests can cut its power. Errors carry Node's codes. Calls that only touch names
 * are synchronous, because they cost less than a trip to the thread pool.
 */
export interface Disk {
  /** `append` makes the file if it is missing; `create` fails if it exists. */
  open(path: string, mode: "read" | "append" | "create"): OpenFile;
  stat(path: string): FileStat | undefined;
  list(folder: string): FolderEntry[];
  makeFolder(path: string): void;
  syncFolder(path: string): Promise<void>;
  rename(from: string, to: string): void;
  /** Fails if `to` exists. */
  link(from: string, to: string): void;
  /** With its permissions. It is not synced. */
  copy(from: string, to: string): Promise<void>;
  remove(path: string): void;
  /** Fails unless it is there and empty. */
  removeFolder(path: string): void;
  space(path: string): { free: number; total: number };
}

const fsync = promisify(fs.fsync);
const fdatasync = promisify(fs.fdatasync);
const read = promisify(fs.read);
const writev = promisify(fs.writev);
// Below this size a read or write of the page cache is over before the thread pool would have begun it.
const SMALL_BYTES = 64 * 1024;

/** Asks again, for the slower answer in bigints, only where a double cannot hold the inode's number. */
function toStat(stat: fs.Stats, exact: () => fs.BigIntStats): FileStat {
  const identity = String(Number.isSafeInteger(stat.ino) ? stat.ino : exact().ino);
  return { identity, size: stat.size, modifiedMs: stat.mtimeMs, isFile: stat.isFile() };
}

function openFile(fd: number): OpenFile {
  return {
    stat: () => toStat(fs.fstatSync(fd), () => fs.fstatSync(fd, { bigint: true })),
    async read(position, length) {
      const buffer = length < SMALL_BYTES ? Buffer.allocUnsafe(length) : newBlock(length);
      let filled = 0;
      for (let count = 1; count > 0 && filled < length; filled += count) {
        const range = [filled, length - filled, position + filled] as const;
        count = length < SMALL_BYTES ? fs.readSync(fd, buffer, ...range) : (await read(fd, buffer, ...range)).bytesRead;
      }
      return buffer.subarray(0, filled);
    },
    async append(parts) {
      for (let left = parts.reduce((sum, part) => sum + part.length, 0); left > 0;) {
        const written = left < SMALL_BYTES ? fs.writevSync(fd, parts) : (await writev(fd, parts)).bytesWritten;
        left -= written;
        if (left > 0) parts = [Buffer.concat(parts).subarray(written)];
      }
    },
    truncate: (length) => fs.ftruncateSync(fd, length),
    sync: () => fdatasync(fd),
    close: () => fs.closeSync(fd),
  };
}

export const realDisk: Disk = {
  open: (path, mode) => openFile(fs.openSync(path, { read: "r", append: "a+", create: "ax" }[mode])),
  stat(path) {
    try {
      const stat = fs.statSync(path, { throwIfNoEntry: false });
      return stat && toStat(stat, () => fs.statSync(path, { bigint: true }));
    } catch (error) {
      if (codeOf(error) === "ENOTDIR") return undefined;
      throw error;
    }
  },
  list: (folder) =>
    fs
      .readdirSync(folder, { withFileTypes: true })
      .map((entry) => ({ name: entry.name, isFolder: entry.isDirectory() })),
  makeFolder: (path) => void fs.mkdirSync(path, { recursive: true }),
  async syncFolder(path) {
    // Windows cannot open a folder, and journals names by itself.
    if (process.platform === "win32") return;
    const fd = fs.openSync(path, "r");
    await fsync(fd).finally(() => fs.closeSync(fd));
  },
  rename: fs.renameSync,
  link: fs.linkSync,
  copy: (from, to) => fs.promises.copyFile(from, to, fs.constants.COPYFILE_FICLONE),
  remove: (path) => fs.rmSync(path, { force: true }),
  removeFolder: (path) => fs.rmdirSync(path),
  space(path) {
    const { bavail, blocks, bsize } = fs.statfsSync(path);
    return { free: bavail * bsize, total: blocks * bsize };
  },
};
