import { idIn } from "../engine/ids.ts";
import { keyIn } from "../engine/keys.ts";
import { Decimal } from "../message/decimal.ts";
import { isFields } from "../message/message.ts";
import { Redactor } from "../message/redactor.ts";
import { membersOf } from "../store/members.ts";
import { flowOf } from "../store/names.ts";
import { Sniffer } from "../store/sniffer.ts";
import type { Inspector } from "./inspector.ts";
import type { Sight } from "./masking/sight.ts";
import type { Selection } from "./view.ts";

/** Those that have this text, in any letter case, in their id, key or error, or in a value of their body or headers. */
export async function searchAmong(
  inspector: Inspector,
  selection: Selection,
  text: string,
  sight?: Sight,
): Promise<number[]> {
  const { batch, indexes, unread } = selection;
  const flow = flowOf(batch.flow);
  const masked = sight && (!sight.bodies || sight.masks(flow)) ? sight : undefined;
  const sniffer = new Sniffer(text);
  const { needle } = sniffer;
  const [processor, runs, parcels] = await Promise.all([
    inspector.processor(),
    inspector.runs(batch, indexes[0], indexes.at(-1)),
    unread ? [] : inspector.store.parcelsSaying(batch.flow, batch.first, text),
  ]);
  const redactor = new Redactor(processor?.release.secrets ?? []);
  const found = new Set<number>();
  let at = 0;
  for (const run of runs) {
    const first = run.position - batch.first;
    const inHeaders = holds(run.part.headers, needle, redactor);
    const worthReading = inHeaders || sniffer.inBytes(run.data);
    for (; indexes[at] < first + run.part.count; at++) {
      if (indexes[at] < first || !worthReading) continue;
      const message = inHeaders && !masked ? undefined : run.open().message(indexes[at] - first);
      if (
        !message ||
        holds(masked ? masked.searchable(flow, message) : message.body, needle, redactor) ||
        sniffer.inId(message.id)
      )
        found.add(indexes[at]);
    }
  }
  for (const parcel of parcels) {
    const told = { flow, ...(await inspector.cause(parcel)) };
    if (holds((masked?.row(told) ?? told).error, needle)) for (const index of membersOf(parcel)) found.add(index);
  }
  const inKeys = !masked?.hidesKey(flow) && sniffer.inBytes(batch.keys);
  const inIds = batch.segments.some(({ token }) => sniffer.inToken(token));
  if (found.size === 0 && !inKeys && !inIds) return [];
  return indexes.filter(
    (index) =>
      found.has(index) || (inKeys && holds(keyIn(batch, index), needle)) || (inIds && sniffer.inId(idIn(batch, index))),
  );
}

/** With a `redactor`, not in a secret, which could otherwise be guessed letter by letter. */
function holds(value: unknown, needle: string, redactor?: Redactor): boolean {
  if (Array.isArray(value) || isFields(value))
    return Object.values(value).some((inner) => holds(inner, needle, redactor));
  const textual =
    typeof value === "string" || typeof value === "number" || value instanceof Decimal || Buffer.isBuffer(value);
  if (!textual || !String(value).toLowerCase().includes(needle)) return false;
  return !redactor || holds(redactor.hide(String(value)), needle);
}
