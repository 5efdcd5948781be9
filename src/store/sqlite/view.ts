import { closeSync, fdatasyncSync, openSync } from "node:fs";
import type { Database } from "better-sqlite3";
import { HubError } from "../../message/errors.ts";
import { storeError } from "./database.ts";
import { openDatabase } from "./open.ts";

// Each step is synced, or the hub's next fsync could have to wait for gigabytes of this.
const STEP_PAGES = 2048;

export interface StateRow<T> {
  scope: string;
  key: string;
  value: T;
}

/** A store as it was at one moment, while a hub goes on changing it. */
export class StoreView {
  readonly #db: Database;

  /** `meanwhile` runs at that moment, while nothing can be committed, and so must be brief. */
  constructor(path: string, meanwhile?: (view: StoreView) => void) {
    this.#db = openDatabase(path);
    const writer = meanwhile && openDatabase(path);
    try {
      writer?.exec("begin immediate");
      this.#db.exec("begin; select count(*) from sqlite_schema");
      meanwhile?.(this);
    } catch (error) {
      this.#db.close();
      throw storeError(error);
    } finally {
      writer?.close();
    }
  }

  get format(): number {
    return this.#db.pragma("user_version", { simple: true }) as number;
  }

  get bytes(): number {
    const [count, size] = ["page_count", "page_size"].map((name) => this.#db.pragma(name, { simple: true }) as number);
    return count * size;
  }

  /** Those that a published segment names. */
  uploads(): string[] {
    const select = "select distinct upload from segments where upload is not null and +log is not null";
    return this.#db.prepare<[], string>(select).pluck().all();
  }

  /** The entries with this prefix, in every scope whose first name is `kind`. */
  states<T>(kind: string, prefix = ""): StateRow<T>[] {
    const start = JSON.stringify([kind]).slice(0, -1);
    const select = "select scope, key, value from state where scope > ? and scope < ? and substr(key, 1, ?) = ?";
    const rows = this.#db.prepare<unknown[], StateRow<string>>(select).all(start, `${start}~`, prefix.length, prefix);
    return rows.map((row) => ({ ...row, value: JSON.parse(row.value) as T }));
  }

  /** Into an empty file, which is then a sound database by itself. */
  async copyTo(path: string): Promise<void> {
    const fd = openSync(path, "r+");
    try {
      // The open transaction keeps the copy from beginning again at each commit of the hub's.
      await this.#db.backup(path, { progress: () => (fdatasyncSync(fd), STEP_PAGES) });
    } finally {
      closeSync(fd);
    }
  }

  close(): void {
    this.#db.close();
  }
}

/** So that a copy of a damaged store does not take the place of a good one. */
export function checkCopy(path: string): void {
  const db = openDatabase(path);
  try {
    db.pragma("journal_mode = delete");
    const verdict = db.pragma("quick_check(1)", { simple: true }) as string;
    if (verdict === "ok") return;
    throw new HubError("store.damaged", `the store is damaged: ${verdict.split("\n").at(-1)}`, {
      remedy: "Keep the backups that you have, and check the disk.",
    });
  } catch (error) {
    throw storeError(error);
  } finally {
    db.close();
  }
}
