import { groupBy } from "../../message/group.ts";
import { awaited, findInstances } from "../../process/read.ts";
import type { Instance } from "../../process/records.ts";
import type { Store } from "../../store/store.ts";
import type { Inspector } from "../inspector.ts";
import { isoTime } from "../list.ts";
import type { Sight } from "../masking/sight.ts";
import type { InstanceGroup, InstancePage, InstanceRow } from "../shapes/processes.ts";
import { AT_ONCE, Selection, type Course, type Filter } from "./select.ts";
import type { OriginOf } from "./versions.ts";
import { roughLens, rowOf } from "./view.ts";

const WAITS_LISTED = 3;
const EXAMPLES_READ = 20;
// A filter that no index serves has a page end early, after so many looks.
const LOOKS_MAX = 20;

export function rowsOf(store: Store, instances: Instance[], sight: Sight, originOf: OriginOf): Promise<InstanceRow[]> {
  return Promise.all(
    instances.map(async (instance) => {
      const steps = await awaited(store, { ...instance, open: instance.open.slice(0, WAITS_LISTED) });
      return rowOf(instance, steps, originOf(instance).release, roughLens(sight, instance.process));
    }),
  );
}

export async function pageOf(
  store: Store,
  filter: Filter,
  sight: Sight,
  course: Course & { limit: number },
): Promise<InstancePage> {
  const selection = await Selection.open(store, filter, sight);
  const { newest, limit } = course;
  const found: (Instance & { place?: number })[] = [];
  let { after } = course;
  for (let looks = 0; looks < LOOKS_MAX && found.length <= limit; looks++) {
    const some = await selection.some({ newest, after }, looks === 0 ? limit + 1 : AT_ONCE);
    found.push(...some.found);
    after = some.after;
    if (after === undefined) break;
  }
  if (found.length > limit) after = found[limit - 1].place;
  return {
    instances: await rowsOf(store, found.slice(0, limit), sight, selection.originOf),
    next: after?.toString() ?? null,
  };
}

/** The suspended instances, by their process and cause. It costs the same however many there are. */
export async function summary(inspector: Inspector, sight: Sight): Promise<InstanceGroup[]> {
  const { store } = inspector;
  const suspended = (await store.instanceCounts()).filter(({ state, count }) => state === "suspended" && count > 0);
  const groups: InstanceGroup[] = [];
  for (const kinds of groupBy(suspended, ({ process, code }) => `${code} ${process}`).values()) {
    const [{ process, code }] = kinds;
    const [example] = await findInstances(store, { process, code, states: ["suspended"], oldestFirst: true, limit: 1 });
    if (!example) continue;
    // With its history at hand, only the sensitive values need be taken out of an error.
    const closely = sight.bodies && sight.masksAny && groups.length < EXAMPLES_READ;
    const lens = closely
      ? await (await import("./mask.ts")).lensOf(inspector, example, sight)
      : roughLens(sight, process);
    const { error = null, remedy = null } = lens.cause(example.problem ?? {});
    const count = kinds.reduce((sum, kind) => sum + kind.count, 0);
    const oldest = isoTime(example.updatedAt);
    groups.push({ process, code, count, example: example.id, oldest, error, remedy });
  }
  return groups.sort((a, b) => b.count - a.count);
}
