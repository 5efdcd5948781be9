import type { Change } from "../store/store.ts";
import { ALERTS_FLOW } from "./alerts/names.ts";
import type { World } from "./context.ts";
import { checkFit, checkOrder, checkTriggers, checkWiring, unfinishedOf } from "./fit.ts";
import type { Release } from "./release.ts";

/** What the store must record of a release. Throws if the release does not fit what is unfinished there. */
export async function changesToFit(
  release: Release,
  world: Pick<World, "store" | "clock" | "residences">,
): Promise<Change[]> {
  const { store, clock, residences = {} } = world;
  const [logs, all] = await Promise.all([store.logs(), store.load()]);
  // No alert keeps its rule from being changed. See `endStrays`.
  const load = all.filter(({ flow }) => flow !== ALERTS_FLOW);
  const open = unfinishedOf(logs, load).filter(({ flow }) => flow !== ALERTS_FLOW);
  checkFit(release, open);
  const [wiring] = await Promise.all([
    checkWiring(release, store, open),
    checkOrder(release, store, load),
    checkTriggers(release, store),
  ]);
  const more = await Promise.all(
    Object.values(residences).map(async (each) => each.fit?.(release, store, clock.now()) ?? []),
  );
  return wiring.concat(more.flat());
}

/** Makes a release the store's, while no stage is at work. */
export async function admit(release: Release, world: World, also: Change[]): Promise<void> {
  const { store, clock } = world;
  const [fitting, load] = await Promise.all([changesToFit(release, world), store.load()]);
  await store.commit([
    ...fitting,
    ...also,
    // Whoever starts or deploys has most likely mended something, so no retry waits out its delay.
    ...load.flatMap(({ flow, stage, state }) =>
      state === "due" ? { op: "hasten" as const, flow, stage, due: clock.now() } : [],
    ),
  ]);
}
