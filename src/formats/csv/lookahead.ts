import { Verbatim } from "../verbatim.ts";
import { CellDecoder } from "./decoder.ts";
import { mayBeTyped, typedValue } from "./grid.ts";
import { HIGH_BITS, ONES } from "./signs.ts";
import type { Tokenizer } from "./tokenizer.ts";

// About how much is read ahead. More would not stay in the processor's cache.
const CELLS = 2048;
const BYTES = 16 * 1024;

/** The cells of a table's rows. They are found some rows ahead, so that all which need decoding are decoded at once. */
export class Lookahead {
  readonly verbatim: Verbatim;
  /** The current row's line, and its start in the bytes. */
  line = 0;
  start = 0;
  private readonly tokens: Tokenizer;
  private readonly width: number;
  /**
   * Four numbers for each row, which begin with its start and line, and then four for each of its cells. The first two
   * of these are its place in the bytes, which is empty if it has doubled quotes. The others are its place in `decoded`;
   * or for plain ASCII its first byte, be that a quote, and 0.
   */
  private readonly places: Int32Array;
  private readonly decoder = new CellDecoder();
  private decoded = "";
  /** Where in `places` the current row is, and where the last one ends. */
  private at = 0;
  private end = 0;

  constructor(tokens: Tokenizer, width: number, rows: number) {
    this.tokens = tokens;
    this.width = width;
    this.verbatim = new Verbatim(tokens.view);
    this.places = new Int32Array(4 * (width + 1) * Math.min(rows, Math.ceil(CELLS / width)));
  }

  nextRow(): void {
    this.at += 4 * (this.width + 1);
    if (this.at >= this.end) this.fill();
    this.start = this.places[this.at];
    this.line = this.places[this.at + 1];
  }

  /** Empty if the row is too short. */
  cell(column: number): string {
    const { places } = this;
    const at = this.at + 4 * (column + 1);
    const start = places[at];
    const end = places[at + 1];
    const to = places[at + 3];
    const text = to === 0 ? this.tokens.slicer.ascii(start, end) : this.decoded.slice(places[at + 2], to);
    this.verbatim.set(column, text, start, end);
    return text;
  }

  /** A cell of a grid, with its type. */
  value(column: number): unknown {
    const text = this.cell(column);
    const at = this.at + 4 * (column + 1);
    return text === "" ? null : this.places[at + 3] === 0 && mayBeTyped(this.places[at + 2]) ? typedValue(text) : text;
  }

  private fill(): void {
    const { tokens, places, width } = this;
    const stop = tokens.at + BYTES;
    const room = places.length;
    let at = 0;
    for (; at < room && tokens.at < stop && tokens.nextRow(); at += 4 * (width + 1)) {
      places[at] = tokens.at;
      places[at + 1] = tokens.line;
      const last = at + 4 * width;
      for (let cell = at + 4; (cell = this.notePlain(cell, last)) <= last; cell += 4) this.note(cell);
    }
    this.decoded = this.decoder.units > 0 ? this.decoder.take() : "";
    this.at = 0;
    this.end = at;
  }

  /**
   * Does what `note` does for as long as cells are plain ASCII and not the row's last, and gives the first that is not.
   * It decides only speed.
   */
  private notePlain(cell: number, last: number): number {
    const { tokens, places } = this;
    if (!tokens.more || tokens.trim) return cell;
    const { bytes, view, delimiter, quote, delimiters, quotes } = tokens;
    // Leaves room to look at the byte after any that is found.
    const lastWord = tokens.length - 5;
    let { at } = tokens;
    for (; cell < last && at < lastWord; cell += 4) {
      const first = bytes[at];
      const quoted = first === quote ? 1 : 0;
      const signs = quoted ? quotes : delimiters;
      let end = at + quoted;
      let special = 0;
      for (; special === 0 && end <= lastWord; end += 4) {
        const word = view.getInt32(end, true);
        special = (((word ^ signs) - ONES) | (word - 0x0e0e0e0e) | word) & HIGH_BITS;
      }
      if (special === 0) break;
      end -= 1 + (Math.clz32(special ^ (special - 1)) >>> 3);
      if (bytes[end + quoted] !== delimiter || (quoted && bytes[end] !== quote)) break;
      places[cell] = at + quoted;
      places[cell + 1] = end;
      places[cell + 2] = first;
      places[cell + 3] = 0;
      at = end + quoted + 1;
    }
    tokens.at = at;
    return cell;
  }

  private note(at: number): void {
    const { tokens, places } = this;
    places[at + 3] = 0;
    if (!tokens.more) return void (places[at] = places[at + 1] = tokens.end);
    places[at + 2] = tokens.at < tokens.length ? tokens.bytes[tokens.at] : 0;
    tokens.pass();
    places[at] = tokens.start;
    places[at + 1] = tokens.escaped ? tokens.start : tokens.end;
    if (tokens.ascii && !tokens.escaped) return;
    const { decoder } = this;
    places[at + 2] = decoder.units;
    decoder.add(tokens);
    places[at + 3] = decoder.units;
  }
}
