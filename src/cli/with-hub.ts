import type { Host } from "../admin/host.ts";
import type { Hub } from "../engine/hub.ts";
import { HubError } from "../message/errors.ts";
import { createStore, dataFolderOf, lockStore, storePath } from "../store/sqlite/open.ts";
import { openStoreThread } from "../store/sqlite/thread.ts";
import { projectFolder } from "./project-folder.ts";
import type { StartOptions } from "./start-hub.ts";

// Long enough for a command that holds the lock for a moment, or a hub that is just exiting.
const LOCK_WAIT_MS = 1500;
const DRAIN_MS = 10_000;

/**
 * Runs a hub on the project's store for as long as `work` takes. `interrupted` resolves on SIGTERM or SIGINT; a
 * second one ends the process at once, which loses nothing either. `finish` runs once the hub has stopped.
 */
export async function withHub(
  folder: string,
  options: StartOptions,
  work: (host: Host, interrupted: Promise<void>) => Promise<void>,
  finish?: (hub: Hub) => Promise<void>,
): Promise<void> {
  const root = projectFolder(folder);
  const dataFolder = dataFolderOf(root);
  let signalled = false;
  const interrupted = new Promise<void>((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT"]) {
      process.on(signal, () => (signalled ? process.exit(130) : resolve(void (signalled = true))));
    }
  });
  createStore(dataFolder);
  const unlock = lockStore(dataFolder, LOCK_WAIT_MS);
  if (!unlock) {
    throw new HubError("store.locked", "another hub is already running on this project's store", {
      remedy: "Stop it first. The messages commands work beside it.",
    });
  }
  // The store's thread starts while the project is compiled.
  const store = openStoreThread(storePath(dataFolder));
  try {
    const { startHub } = await import("./start-hub.ts");
    const { host, closeDesk } = await startHub(root, store, options);
    try {
      host.watch.start();
      await work(host, interrupted);
    } finally {
      await closeDesk();
      await host.stop(signalled ? DRAIN_MS : 0);
    }
    await finish?.(host.hub);
  } finally {
    await store.close().catch(() => {});
    unlock();
  }
}
