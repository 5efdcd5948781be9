import { dirname, join } from "node:path";
import type { Database } from "better-sqlite3";
import { codeOf, HubError, messageOf } from "../../message/errors.ts";
import type { Change, Store } from "../store.ts";
import { heapReads } from "./heap-reads.ts";
import { instanceReads } from "./instance-reads.ts";
import { keyReads } from "./key-index.ts";
import { logReads } from "./log-reads.ts";
import { LogWrites } from "./log-writes.ts";
import { lots } from "./lots.ts";
import { reads } from "./reads.ts";
import { LOG_BYTES, prepare } from "./schema.ts";
import { skim } from "./skim.ts";
import { diskSpool, MemorySpool, type Spool } from "./spool.ts";
import { Sql } from "./sql.ts";
import { stateReads } from "./state-reads.ts";
import { tallyReads } from "./tallies.ts";
import { apply } from "./writes.ts";

export type Method = Exclude<keyof Store, "aside">;
export type Call = (method: Method, args: unknown[]) => unknown;

export function storeError(error: unknown): HubError {
  if (error instanceof HubError) return error;
  const code = codeOf(error) ?? "";
  if (code === "SQLITE_FULL" || code === "ENOSPC") {
    return new HubError("store.full", "the store's disk is full", { remedy: "Free some space; the hub then goes on." });
  }
  const damaged = code === "SQLITE_NOTADB" || code.startsWith("SQLITE_CORRUPT");
  return new HubError(damaged ? "store.damaged" : "store.failed", `the store failed: ${messageOf(error)}`, {
    remedy: damaged
      ? "Restore .crossdock from a backup."
      : "Check the disk that holds .crossdock, and who may write to it.",
    cause: error,
  });
}

/** The store's methods, run at once on this thread. */
export function serveCalls(
  db: Database,
  spool: Spool = db.memory ? new MemorySpool() : diskSpool(join(dirname(db.name), "uploads")),
): Call {
  try {
    prepare(db);
  } catch (error) {
    db.close();
    throw storeError(error);
  }
  const sql = new Sql(db);
  const transaction = db.transaction((changes: Change[]) => {
    const log = new LogWrites(sql, spool);
    apply(sql, log, changes);
    log.sync();
    return log;
  });
  const bytesOf = (pages: string) =>
    sql.value<number>(`select ${pages} * page_size from pragma_${pages}, pragma_page_size`)!;
  const size = () => bytesOf("page_count");
  let shrunk = false;
  const methods: { [M in Method]: (...args: Parameters<Store[M]>) => Awaited<ReturnType<Store[M]>> } = {
    ...logReads(sql, spool),
    ...reads(sql),
    ...stateReads(sql),
    ...instanceReads(sql),
    ...heapReads(sql),
    ...keyReads(sql),
    ...tallyReads(sql),
    lots: (query) => lots(sql, query),
    skim: (query) => skim(sql, spool, query),
    slack: () => bytesOf("freelist_count"),
    commit(changes) {
      const before = changes.some(({ op }) => op === "reclaim") ? size() : undefined;
      try {
        transaction.immediate(changes).tidy();
      } catch (error) {
        if (codeOf(error) !== "SQLITE_FULL") throw error;
        // The log may hold much that a checkpoint frees.
        checkpoint(db, "restart");
        transaction.immediate(changes).tidy();
      }
      // Only a checkpoint makes the file smaller. A log that need not grow is quicker to sync, so a large store keeps it.
      if (before !== undefined && (shrunk || size() < before))
        shrunk = !checkpoint(db, size() < LOG_BYTES ? "truncate" : "passive");
    },
    close: () => void db.close(),
  };
  const direct: Call = (method, args) => (methods[method] as (...args: unknown[]) => unknown)(...args);
  // Another connection may commit between two statements of one read.
  const inSnapshot = db.transaction(direct);
  return (method, args) => {
    try {
      return method === "commit" || method === "close" ? direct(method, args) : inSnapshot(method, args);
    } catch (error) {
      throw storeError(error);
    }
  };
}

/** False if it has left some of the log. It waits for no reader, because a backup may read for minutes. */
function checkpoint(db: Database, mode: "passive" | "restart" | "truncate"): boolean {
  const patience = db.pragma("busy_timeout", { simple: true }) as number;
  db.pragma("busy_timeout = 0");
  try {
    const [{ busy, log, checkpointed }] = db.pragma(`wal_checkpoint(${mode})`) as Record<string, number>[];
    return busy === 0 && log === checkpointed;
  } catch {
    // What is committed stands.
    return false;
  } finally {
    db.pragma(`busy_timeout = ${patience}`);
  }
}

/** A `Store` whose every method goes through `call`. */
export function storeOf(call: Call, aside?: Store): Store {
  return new Proxy({} as Store, {
    get(_, method, self) {
      if (method === "aside") return aside ?? self;
      // Without this exception, a store could not be the value of a promise.
      return method === "then" ? undefined : async (...args: unknown[]) => call(method as Method, args);
    },
  });
}
