import { versionsOf } from "../../process/versions.ts";
import { isLive, type InstanceKind } from "../../store/instances.ts";
import type { Store } from "../../store/store.ts";
import { Releases, RELEASES_KEPT } from "../releases/records.ts";

/** Of the code that an instance runs. `release` is the one that brought it, while that is on record. */
export type OriginOf = (of: Pick<InstanceKind, "process" | "version">) => { release: number | null; current: boolean };

export async function originsOf(store: Store): Promise<OriginOf> {
  const versions = await versionsOf(store);
  const releases = versions.length > 0 ? await new Releases(store).last(RELEASES_KEPT) : [];
  const origins = new Map(
    versions.map(({ process, version, since, current }) => [
      `${version} ${process}`,
      { release: releases.find(({ at }) => at <= since)?.release ?? null, current },
    ]),
  );
  return ({ process, version }) => origins.get(`${version} ${process}`) ?? { release: null, current: false };
}

/** By release: how many unfinished instances run its code. */
export async function instancesByRelease(store: Store): Promise<Map<number | null, number>> {
  const [originOf, kinds] = await Promise.all([originsOf(store), store.instanceCounts()]);
  const counts = new Map<number | null, number>();
  for (const kind of kinds.filter(({ state }) => isLive(state))) {
    const { release } = originOf(kind);
    counts.set(release, (counts.get(release) ?? 0) + kind.count);
  }
  return counts;
}
