import { writeString } from "../formats/json/write.ts";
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

/** A batch's keys as they are stored. Each is written as it comes, so that none outlives its message. */
export class KeyList {
  readonly #json = new Sink();
  readonly #hashes = new Sink();
  #keyed = 0;

  add(key: Key): void {
    const json = this.#json;
    const hashes = this.#hashes;
    json.byte(json.length === 0 ? 91 : 44);
    if (key === null) json.ascii("null");
    else writeString(key, json);
    this.#keyed += key === null ? 0 : 1;
    hashes.reserve(4);
    hashes.view.setInt32(hashes.length, key === null ? 0 : hashOf(key), true);
    hashes.length += 4;
  }

  get keys(): Uint8Array {
    if (this.#keyed === 0) return NO_KEYS;
    const keys = new Uint8Array(this.#json.length + 1).fill(93, -1);
    keys.set(this.#json.written());
    return keys;
  }

  get hashes(): Uint8Array {
    return new Uint8Array(this.#hashes.written());
  }
}

export function keyListOf(keys: Key[]): KeyList {
  const list = new KeyList();
  for (const key of keys) list.add(key);
  return list;
}

/** FNV-1a of its UTF-16 units. It is stored, so it must never change. */
function hashOf(key: string): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ codeAt(key, at), 0x01000193);
  return hash;
}
