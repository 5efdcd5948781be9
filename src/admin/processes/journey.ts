import { processFlow } from "../../engine/process-plan.ts";
import { instanceLedTo } from "../../process/read.ts";
import type { Store } from "../../store/store.ts";
import { realClock } from "../../world/clock.ts";
import type { Sight } from "../masking/sight.ts";
import type { Journey } from "../shapes/journey.ts";
import { rowsOf } from "./list.ts";
import { originsOf } from "./versions.ts";

const FOLLOWED_MAX = 20;

/** Follows a message into the instances that took it or its copies, and back to the one that made it. */
export async function instancesOf(
  store: Store,
  sight: Sight,
  { id, flow, parent, children }: Pick<Journey, "id" | "flow" | "parent" | "children">,
): Promise<Pick<Journey, "instances" | "madeBy">> {
  const inInbox = [{ id, flow }, ...children].filter(({ flow }) => flow.startsWith(processFlow("")));
  const keeper = { store, clock: realClock };
  const led = await Promise.all(inInbox.slice(0, FOLLOWED_MAX).map(({ id }) => instanceLedTo(keeper, id)));
  const instances = [...new Map(led.flatMap((instance) => (instance ? [[instance.id, instance]] : []))).values()];
  return {
    instances: instances.length > 0 ? await rowsOf(store, instances, sight, await originsOf(store)) : [],
    madeBy: (parent !== null && (await instanceLedTo(keeper, parent))?.id) || null,
  };
}
