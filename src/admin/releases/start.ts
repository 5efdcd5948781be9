import type { LogEntry } from "../../engine/context.ts";
import type { Release } from "../../engine/release.ts";
import { HubError, problemOf } from "../../message/errors.ts";
import { loadProject, readSnapshot, type Project } from "../../project/load.ts";
import { mask } from "../../project/snapshot-mask.ts";
import { digestOf } from "../../project/snapshot.ts";
import type { Change, Store } from "../../store/store.ts";
import type { Actor } from "../access/audit.ts";
import type { Host } from "../host.ts";
import { placed } from "./misfit.ts";
import { Releases } from "./records.ts";
import { loadStored, runningFiles } from "./stored.ts";

export interface Starting {
  root: string;
  store: Store;
  by: Actor;
  at: number;
  log: (entry: LogEntry) => void;
  /** If the folder is refused, the current release runs. */
  fallBack: boolean;
  launch: (release: Release, also: Change[]) => Promise<Host>;
}

/** Whether another release might start. */
function isRefusal(error: unknown): boolean {
  return error instanceof HubError && !/^(store\.|serve\.|flow\.unknown)/.test(error.code);
}

/** Starts a hub on the folder if that has changed since it was last deployed, and otherwise on the current release. */
export async function startOnRelease({ root, store, by, at, log, fallBack, launch }: Starting): Promise<Host> {
  const releases = new Releases(store);
  async function run(project: Project, also: Change[]): Promise<Host> {
    const host = await launch(project.release, also).catch((error: unknown) => Promise.reject(placed(error, project)));
    runningFiles.set(host, project.snapshot);
    return host;
  }

  let rolledBack = true;
  try {
    const project = await loadProject(root);
    const masked = mask(root, project.snapshot);
    const digest = digestOf(masked);
    const [current, deployed] = await Promise.all([releases.current(), releases.folderDigest()]);
    if (digest === current?.digest)
      return await run(project, digest === deployed ? [] : [releases.folderDeployed(digest)]);
    if (digest !== deployed) return await run(project, await releases.add(masked, { by, at, how: "start" }));
  } catch (error) {
    const current = isRefusal(error) ? await releases.current() : undefined;
    if (!current) throw error;
    const digest = digestOf(mask(root, await readSnapshot(root)));
    rolledBack = digest === (await releases.folderDigest());
    if (digest === current.digest || !(rolledBack || fallBack)) throw error;
    const message = `the folder is refused, so release ${current.release} runs`;
    if (!rolledBack) log({ level: "error", message, ...problemOf(error, "project.invalid") });
  }
  const current = (await releases.current())!;
  const message = `release ${current.release} runs, and not the folder, which was rolled back. To end that: crossdock deploy`;
  if (rolledBack) log({ level: "info", message });
  return run((await loadStored(root, store, current)).project, []);
}
