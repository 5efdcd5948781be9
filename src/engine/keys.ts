import { writeJson } from "../formats/json/write.ts";
import { Sink } from "../formats/sink.ts";
import { codeAt } from "../message/chars.ts";
import type { Batch } from "../store/store.ts";

export type Key = string | null;

/** What all messages are held by where a flow or destination is `ordered`. No message has it as its own key. */
export const ONE_KEY = "";

export const NO_KEYS = new Uint8Array();

const parsed = new WeakMap<Batch, Key[]>();

/** Parsed on first use: most batches pass without anyone asking. */
export function keyIn(batch: Batch, index: number): Key {
  let keys = parsed.get(batch);
  if (!keys) parsed.set(batch, (keys = JSON.parse(new TextDecoder().decode(batch.keys) || "[]") as Key[]));
  return keys[index] ?? null;
}

export function packKeys(keys: Key[]): Uint8Array {
  if (keys.every((key) => key === null)) return NO_KEYS;
  const sink = new Sink(keys.length * 16);
  writeJson(keys, sink);
  return new Uint8Array(sink.written());
}

/** FNV-1a of each key's UTF-16 units, little-endian. It is stored, so it must never change. */
export function hashKeys(keys: Key[]): Uint8Array {
  const hashes = new DataView(new ArrayBuffer(keys.length * 4));
  keys.forEach((key, place) => {
    if (key === null) return;
    let hash = 0x811c9dc5 | 0;
    for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ codeAt(key, at), 0x01000193);
    hashes.setInt32(place * 4, hash, true);
  });
  return new Uint8Array(hashes.buffer);
}
