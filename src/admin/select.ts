import { groupBy } from "../message/group.ts";
import type { Criteria, Filter } from "./filter.ts";
import type { Inspector } from "./inspector.ts";
import { match, narrow, receivedAt, type Found, type Standing } from "./match.ts";
import { Trail } from "./trail.ts";
import { selectionsAt, viewOf } from "./view.ts";
import { Walk } from "./walk.ts";

export { receivedAt, type Filter, type Found, type Standing };

/** The messages that match, oldest first, a batch at a time. What arrives or is resubmitted meanwhile is left out. */
export async function* select(inspector: Inspector, criteria: Criteria): AsyncGenerator<Found[]> {
  if (!criteria.ids) return yield* (await Walk.open(inspector, criteria)).batches();
  const trail = new Trail(inspector);
  const places: { log: string; position: number }[] = [];
  for (const id of criteria.ids) {
    const { view, index } = (await trail.stops(id)).at(-1)!;
    places.push({ log: view.batch.flow, position: view.batch.first + index });
  }
  for (const [log, those] of groupBy(places, ({ log }) => log)) {
    const positions = [...new Set(those.map(({ position }) => position))].sort((a, b) => a - b);
    for (const all of await selectionsAt(inspector, log, positions)) {
      const selection = await narrow(inspector, all, criteria);
      const found =
        selection.indexes.length > 0 && (await match(inspector, await viewOf(inspector, selection), criteria));
      if (found && found.length > 0) yield found;
    }
  }
}
