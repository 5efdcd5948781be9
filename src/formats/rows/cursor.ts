import { viewOf } from "../../message/bytes.ts";
import { HIGH_BITS, LF, ONES } from "../csv/signs.ts";
import { Slicer } from "../slicer.ts";
import { Verbatim } from "../verbatim.ts";
import { unspell, type Cell } from "./cells.ts";
import { VALUE_OF } from "./values.ts";

const TAB = 9;

/** Walks the cells of whole rows. */
export class Cursor {
  readonly verbatim: Verbatim;
  /** A cell has been undefined since this was last cleared. */
  lacking = false;
  private readonly bytes: Buffer;
  private readonly view: DataView;
  private readonly slicer: Slicer;
  private readonly lastWord: number;
  private at = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.view = viewOf(bytes);
    this.slicer = new Slicer(bytes);
    this.lastWord = (bytes.length - 4) | 0;
    this.verbatim = new Verbatim(this.view);
  }

  /** `slot` is its place in `verbatim`, if it should have one. */
  cell(slot = -1): Cell | undefined {
    const { bytes, view, lastWord, at: start } = this;
    let bits = 0;
    // The end of the usual cell, with no escape in it, is sought four bytes at a time.
    for (let at = start; at <= lastWord; at += 4) {
      const word = view.getInt32(at, true);
      const special = (((word ^ 0x5c5c5c5c) - ONES) | (word - 0x0b0b0b0b)) & ~word & HIGH_BITS;
      if (special === 0) {
        bits |= word;
        continue;
      }
      const before = (special - 1) & ~special;
      const end = at + ((32 - Math.clz32(before)) >>> 3);
      if (bytes[end] !== TAB && bytes[end] !== LF) break;
      this.at = end + 1;
      const text =
        (bits | (word & before)) & HIGH_BITS ? bytes.toString("utf8", start, end) : this.slicer.ascii(start, end);
      if (slot >= 0) this.verbatim.set(slot, text, start, end);
      return text;
    }
    return this.anyCell();
  }

  /** The value of an `integer` cell, with no text made for the usual one. */
  integer(): unknown {
    const { bytes, at: start } = this;
    let value = 0;
    let at = start;
    for (let digit; (digit = bytes[at] - 48) >= 0 && digit <= 9; at++) value = value * 10 + digit;
    if (at > start && at - start <= 15 && (bytes[at] === TAB || bytes[at] === LF)) {
      this.at = at + 1;
      return value;
    }
    const cell = this.cell();
    return typeof cell === "string" ? VALUE_OF.integer(cell) : cell;
  }

  skipRow(): void {
    this.at = this.bytes.indexOf(LF, this.at) + 1;
  }

  private anyCell(): Cell | undefined {
    const { bytes, at: start } = this;
    let end = start;
    while (end < bytes.length && bytes[end] !== TAB && bytes[end] !== LF) end++;
    this.at = end + 1;
    if (end === start + 2 && bytes[start] === 92 && bytes[start + 1] === 78) return null;
    const cell = unspell(bytes.toString("utf8", start, end));
    if (cell === undefined) this.lacking = true;
    return cell;
  }
}
