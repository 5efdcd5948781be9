import { processFlow } from "../../engine/process-plan.ts";
import type { Instance } from "../../process/records.ts";
import type { Inspector } from "../inspector.ts";
import { Lens } from "../journey/lens.ts";
import { maskOf, storyIfKept } from "../journey/story.ts";
import type { Sight } from "../masking/sight.ts";
import { lineOf, teachHistories } from "./values.ts";

/** It masks all that the project marks, wherever in the instance's family or on the way there that had its name. */
export async function lensOf(inspector: Inspector, instance: Instance, sight: Sight): Promise<Lens> {
  const flow = processFlow(instance.process);
  if (!sight.masksAny) return new Lens(sight, flow, sight.mask([]));
  const line = await lineOf(inspector.store, instance);
  const story = await storyIfKept(inspector, line.at(-1)!.id);
  const mask = story ? await maskOf(inspector, story, sight, sight.everywhere) : sight.mask(sight.everywhere);
  await teachHistories(mask, inspector.store, line);
  return new Lens(sight, flow, story ? mask : mask.goBlind());
}
