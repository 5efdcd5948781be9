import { bufferOf } from "../message/bytes.ts";
import { Decimal } from "../message/decimal.ts";
import { isFields } from "../message/message.ts";
import type { Batch } from "../store/store.ts";
import type { Inspector } from "./inspector.ts";

/** The indexes of the messages that have this text, in any letter case, in a value of their body or headers. */
export async function searchBatch(inspector: Inspector, batch: Batch, text: string): Promise<Set<number>> {
  const needle = text.toLowerCase();
  // No format escapes these characters, so bytes that lack the text need no parsing.
  const plain = /^[\w .,:@-]+$/.test(needle) ? new RegExp(needle.replaceAll(".", "\\."), "i") : undefined;
  const found = new Set<number>();
  for (const run of await inspector.runs(batch)) {
    const { part, data, position } = run;
    const all = holds(part.headers, needle);
    if (!all && plain?.test(bufferOf(data).toString("latin1")) === false) continue;
    for (let offset = 0; offset < part.count; offset++) {
      if (all || holds(run.open().message(offset).body, needle)) found.add(position + offset - batch.first);
    }
  }
  return found;
}

function holds(value: unknown, needle: string): boolean {
  if (Array.isArray(value) || isFields(value)) return Object.values(value).some((inner) => holds(inner, needle));
  const textual =
    typeof value === "string" || typeof value === "number" || value instanceof Decimal || Buffer.isBuffer(value);
  return textual && String(value).toLowerCase().includes(needle);
}
