import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HubError } from "../message/errors.ts";
import { storeOf } from "./calls.ts";
import type { Site } from "./postgres/wire.ts";
import { createDataFolder, createStore, lockStore, openStore, storePath } from "./sqlite/open.ts";
import { syncFolder } from "./sqlite/spool.ts";
import type { Store } from "./store.ts";
import { openStoreThread } from "./thread.ts";

// Long enough for a command that holds the lock for a moment, or a hub that is just exiting.
const LOCK_WAIT_MS = 1500;

/** Where a project's store is. */
export interface Place {
  /** The hub's own folder, which it has with either kind of store. */
  folder: string;
  /** Absent for an embedded one. */
  site?: Site;
}

/** Tries to take the store's lock, and answers what gives it up. */
export type Lock = () => (() => void) | undefined;

/** How nodes tell each other to look at the store. A text may be lost, and is under 7,000 bytes. */
export interface Signals {
  send(text: string): void;
  /** `hear` is given the texts of other nodes, and nothing when some may have been missed. */
  listen(hear: (text: string | undefined) => void): void;
  close(): Promise<void>;
}

const LOCKED = new HubError("store.locked", "another hub is already running on this project's store", {
  remedy: "Stop it first. The messages commands work beside it.",
});

/** It is there once the folder's store is on PostgreSQL. */
function signpostIn(folder: string): string {
  return join(folder, "store.postgres");
}

export function isOnPostgres(folder: string): boolean {
  return existsSync(signpostIn(folder));
}

export function markAsOnPostgres(folder: string): void {
  if (isOnPostgres(folder)) return;
  createDataFolder(folder);
  writeFileSync(signpostIn(folder), "", { flush: true });
  syncFolder(folder);
}

/** A hub that began afresh in the wrong place would leave the waiting messages behind. */
function check({ folder, site }: Place): void {
  if (site && existsSync(storePath(folder))) {
    throw new HubError(
      "store.unmoved",
      "`store` names PostgreSQL, but this project's messages are in its embedded store",
      {
        remedy: "Stop the hub, and move them: crossdock store move",
      },
    );
  }
  if (!site && isOnPostgres(folder)) {
    throw new HubError(
      "store.moved",
      "this project's store is on PostgreSQL, but `store` in crossdock.yaml is empty or missing",
      {
        remedy: `Put it back, or set its variable. To begin afresh with an empty store, remove ${signpostIn(folder)}.`,
      },
    );
  }
}

/** The store on this thread, for a command. `create` makes an embedded one if there is none. */
export async function visit(place: Place, create = false): Promise<{ store: Store; lock: Lock }> {
  const { folder, site } = place;
  check(place);
  if (site) {
    const { Session, servePostgres } = await import("./postgres/open.ts");
    const session = new Session(site);
    return { store: storeOf(servePostgres(session)), lock: () => session.lock(0) };
  }
  if (create) createStore(folder);
  return { store: openStore(folder), lock: () => (existsSync(storePath(folder)) ? lockStore(folder, 0) : () => {}) };
}

/**
 * The store on a thread, for its one hub, whose `lost` is told if another has taken it. On PostgreSQL, a `node` shares
 * it with other nodes instead, never loses it, and has `signals`.
 */
export async function occupy(
  place: Place,
  lost: (error: HubError) => void,
  { node = false } = {},
): Promise<{ store: Store; unlock: () => void; signals?: Signals }> {
  const { folder, site } = place;
  check(place);
  if (!site) {
    createStore(folder);
    // The thread starts meanwhile, and opens the store only at its first call.
    const { store } = openStoreThread(storePath(folder));
    const unlock = lockStore(folder, LOCK_WAIT_MS);
    if (!unlock) throw LOCKED;
    return { store, unlock };
  }
  const { store, lock } = openStoreThread(site, lost);
  if (!(await lock(LOCK_WAIT_MS, node))) throw LOCKED;
  markAsOnPostgres(folder);
  const signals = node ? new (await import("./postgres/signals.ts")).PostgresSignals(site) : undefined;
  return { store, unlock() {}, signals };
}
