import { openDesk } from "../admin/desk.ts";
import { Host } from "../admin/host.ts";
import { Pool } from "../engine/pool.ts";
import { loadProject } from "../project/load.ts";
import { dataFolderOf } from "../store/sqlite/open.ts";
import type { Store } from "../store/store.ts";
import { realClock } from "../world/clock.ts";
import { realDisk } from "../world/disk.ts";
import { keepHeapsSmall } from "../world/memory.ts";
import { realNetwork } from "../world/network.ts";
import type { Logger } from "./log.ts";

export async function startHub(root: string, store: Store, { flows, log, levels }: Logger & { flows?: string[] }) {
  const { release } = await loadProject(root);
  await levels.recall(store);
  keepHeapsSmall();
  const world = {
    store,
    clock: realClock,
    disk: realDisk,
    network: realNetwork,
    dataFolder: dataFolderOf(root),
    log,
    levels,
  };
  const host = await Host.start(release, world, { flows, compute: (local) => new Pool(local) });
  return { host, closeDesk: openDesk(host) };
}
