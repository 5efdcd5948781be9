import { storedKey, type KeyedState } from "../../engine/keyed-state.ts";
import type { Change } from "../../store/store.ts";

/** Pairs of a place and a hub key, one after another. */
type Bucket = number[];

const isDigit = (char: number) => char >= 48 && char <= 57;

/**
 * Texts that differ only in their last two digits share a row, so ids that count up cost a hundredth of one. This is a
 * stored format.
 */
function split(text: string): [bucket: string, place: number] {
  let end = text.length;
  while (end > 0 && !isDigit(text.charCodeAt(end - 1))) end--;
  if (end === 0) return [`${text}:`, 0];
  const two = isDigit(text.charCodeAt(end - 2));
  const place = text.charCodeAt(end - 1) - 48 + (two ? 10 * (text.charCodeAt(end - 2) - 48) : 100);
  const start = text.slice(0, end - (two ? 2 : 1));
  return [end === text.length ? start + "#" : `${start}${text.slice(end)}:${text.length - end}`, place];
}

/** From texts to hub keys, for the length of one read or transaction. What it gives must be checked against the record. */
export class KeyIndex {
  readonly #state: KeyedState;
  readonly #buckets = new Map<string, Bucket>();
  readonly #changed = new Set<string>();
  #later: [text: string, key: number, change: "set" | "add" | "remove"][] = [];

  constructor(state: KeyedState) {
    this.#state = state;
  }

  async load(texts: string[]): Promise<void> {
    const wanted = new Set<string>();
    for (const text of texts) wanted.add(split(text)[0]);
    for (const [text] of this.#later) wanted.add(split(text)[0]);
    const names = [...wanted].filter((name) => !this.#buckets.has(name));
    const rows = await this.#state.get(names.map(storedKey));
    rows.forEach((row, at) => this.#buckets.set(names[at], row === undefined ? [] : (JSON.parse(row) as Bucket)));
    for (const change of this.#later.splice(0)) this.change(...change);
  }

  /** Of a text that is loaded. */
  keysOf(text: string): number[] {
    const [name, place] = split(text);
    const bucket = this.#buckets.get(name)!;
    const keys = [];
    for (let at = 0; at < bucket.length; at += 2) if (bucket[at] === place) keys.push(bucket[at + 1]);
    return keys;
  }

  /** `set` takes the place of the text's other keys. */
  change(text: string, key: number, change: "set" | "add" | "remove"): void {
    const [name, place] = split(text);
    const bucket = this.#buckets.get(name);
    if (!bucket) return void this.#later.push([text, key, change]);
    for (let at = bucket.length - 2; at >= 0; at -= 2)
      if (bucket[at] === place && (change === "set" || bucket[at + 1] === key)) bucket.splice(at, 2);
    if (change !== "remove") bucket.push(place, key);
    this.#changed.add(name);
  }

  async changes(): Promise<Change[]> {
    if (this.#later.length > 0) await this.load([]);
    const entries = Array.from(this.#changed, (name): [string, string | null] => {
      const bucket = this.#buckets.get(name)!;
      return [storedKey(name), bucket.length > 0 ? `[${bucket.join()}]` : null];
    });
    return entries.length > 0 ? [this.#state.change(entries)] : [];
  }
}
