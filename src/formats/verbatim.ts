import type { Sink } from "./sink.ts";

const TEXTS_MAX = 64;
// A shorter text is as quick to encode.
const SHORTEST = 6;
// A value that is computed is never in the input, and looking for it costs more than writing it.
const REST_VALUES = 100;

/** Where in a record a field's value was last found, and for how many values not to look there or elsewhere. */
export interface Hint {
  slot: number;
  rest: number;
}

/**
 * The texts of the records last read that lie in the input as plain UTF-8. Most of them reach the output unchanged,
 * and a writer that meets an equal text can copy its bytes, which is faster than encoding it again. A text and its
 * place always belong together, however old, so this decides only speed.
 */
export class Verbatim {
  /** A word can be read at every fourth byte from a text's start to its end. */
  readonly view: DataView;
  /** Appends a value as JSON if it is the whole record last read, and its reader can spell that faster. */
  json: ((value: unknown, sink: Sink) => boolean) | undefined = undefined;
  /** The place of the text last found. */
  start = 0;
  end = 0;
  private texts = Array<string>(TEXTS_MAX).fill("");
  private places = new Int32Array(2 * TEXTS_MAX);
  private readonly lastEnd: number;
  /** The current record's first slot. */
  private base = 0;

  constructor(view: DataView) {
    this.view = view;
    this.lastEnd = (view.byteLength - 4) | 0;
  }

  /** For a caller that reads so many records before it writes them. It comes before the first is read. */
  keep(records: number): void {
    this.texts = Array<string>(records * TEXTS_MAX).fill("");
    this.places = new Int32Array(2 * this.texts.length);
  }

  /** Says which of those is being read or written. */
  turnTo(record: number): void {
    this.base = record * TEXTS_MAX;
  }

  set(slot: number, text: string, start: number, end: number): void {
    if (end - start < SHORTEST || slot >= TEXTS_MAX || end > this.lastEnd) return;
    const at = this.base + slot;
    this.texts[at] = text;
    this.places[2 * at] = start;
    this.places[2 * at + 1] = end;
  }

  /** Whether the record has this text where the hint says. If not, the hint learns from that. */
  find(text: string, hint: Hint): boolean {
    if (text.length < SHORTEST) return false;
    const at = this.base + hint.slot;
    if (hint.rest > 0 || this.texts[at] !== text) return this.miss(text, hint);
    this.start = this.places[2 * at];
    this.end = this.places[2 * at + 1];
    return true;
  }

  private miss(text: string, hint: Hint): false {
    if (hint.rest-- > 0) return false;
    let slot = 0;
    while (slot < TEXTS_MAX && this.texts[this.base + slot] !== text) slot++;
    hint.rest = slot < TEXTS_MAX ? 0 : REST_VALUES;
    if (slot < TEXTS_MAX) hint.slot = slot;
    return false;
  }
}
