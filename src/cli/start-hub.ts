import { openDesk } from "../admin/desk.ts";
import { Host } from "../admin/host.ts";
import { startOnRelease } from "../admin/releases/start.ts";
import { Pool } from "../engine/pool.ts";
import { dataFolderOf } from "../store/sqlite/open.ts";
import type { Store } from "../store/store.ts";
import { realClock } from "../world/clock.ts";
import { realDisk } from "../world/disk.ts";
import { keepHeapsSmall } from "../world/memory.ts";
import { realNetwork } from "../world/network.ts";
import type { Logger } from "./log.ts";
import { commandLogin } from "./office.ts";

export interface StartOptions extends Logger {
  flows?: string[];
  /** If the folder is refused, the current release runs. */
  fallBack?: boolean;
}

export async function startHub(root: string, store: Store, { flows, log, levels, fallBack = false }: StartOptions) {
  const world = {
    store,
    clock: realClock,
    disk: realDisk,
    network: realNetwork,
    dataFolder: dataFolderOf(root),
    log,
    levels,
  };
  const host = await startOnRelease({
    root,
    store,
    by: commandLogin(),
    at: realClock.now(),
    log,
    fallBack,
    async launch(release, also) {
      await levels.recall(store);
      keepHeapsSmall();
      return Host.start(release, world, { flows, compute: (local) => new Pool(local) }, also);
    },
  });
  return { host, closeDesk: openDesk(host) };
}
