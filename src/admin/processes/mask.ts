import { parseExact } from "../../formats/json/exact.ts";
import { readHistory, readInstance } from "../../process/read.ts";
import { childId, type Instance } from "../../process/records.ts";
import type { Inspector } from "../inspector.ts";
import { maskOf, storyIfKept } from "../journey/story.ts";
import type { Mask } from "../masking/mask.ts";
import type { Sight } from "../masking/sight.ts";

// So many parents and children are read, to learn what to mask in one instance.
const KIN_MAX = 100;
const ENTRIES_AT_ONCE = 5000;

/**
 * A mask that knows an instance's values. Its code may copy any of them into any field, so all that the project marks
 * is masked, wherever in the history, in the family or on the way to the process it had the marked name.
 */
export async function maskOfInstance(inspector: Inspector, instance: Instance, sight: Sight): Promise<Mask> {
  const { store } = inspector;
  if (!sight.masksAny) return sight.mask([]);
  const parents = [instance];
  for (let parent; (parent = parents.at(-1)!.parent && (await readInstance(store, parents.at(-1)!.parent!.id)));)
    parents.push(parent);
  const story = await storyIfKept(inspector, parents.at(-1)!.id);
  const mask = story ? await maskOf(inspector, story, sight, sight.everywhere) : sight.mask(sight.everywhere).goBlind();
  const family = new Set(parents.map(({ id }) => id));
  for (const id of family) {
    for (let from = 0, more = true; more; from += ENTRIES_AT_ONCE) {
      const entries = await readHistory(store, id, from, ENTRIES_AT_ONCE);
      more = entries.length === ENTRIES_AT_ONCE;
      for (const entry of entries) {
        if ("body" in entry) mask.learn(parseExact(entry.body));
        if ("error" in entry) mask.learn([entry.error, entry.answer]);
        if (entry.type !== "child") continue;
        if (family.size < KIN_MAX) family.add(childId(id, entry.step));
        else mask.goBlind();
      }
    }
  }
  return mask;
}
