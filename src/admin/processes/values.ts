import { parseExact } from "../../formats/json/exact.ts";
import { readHistory, readInstance } from "../../process/read.ts";
import { childId, type Instance } from "../../process/records.ts";
import type { Store } from "../../store/store.ts";
import type { Mask } from "../masking/mask.ts";

// So many parents and children are read, to learn what to mask in one instance.
const KIN_MAX = 100;
const ENTRIES_AT_ONCE = 5000;

/** An instance, and then its parents, as far as they are kept. */
export async function lineOf(store: Store, instance: Instance): Promise<Instance[]> {
  const parent = instance.parent && (await readInstance(store, instance.parent.id));
  return parent ? [instance, ...(await lineOf(store, parent))] : [instance];
}

/** Has a mask learn the values that instances and their children have seen. Their code may copy any into any field. */
export async function teachHistories(mask: Mask, store: Store, line: Instance[]): Promise<void> {
  if (line.at(-1)!.parent) mask.goBlind();
  const family = new Set(line.map(({ id }) => id));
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
}
