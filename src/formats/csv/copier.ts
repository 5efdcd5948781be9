import type { Sink } from "../sink.ts";
import type { Hint, Verbatim } from "../verbatim.ts";
import type { CsvOptions } from "./declaration.ts";
import { HIGH_BITS, ONES } from "./signs.ts";
import { byteOf, quoteOf } from "./tokenizer.ts";

/** Writes a plain cell from the bytes that it arrived as, four at a time. It decides only speed. */
export class Copier {
  private readonly delimiters: number;
  private readonly quotes: number;
  /** Which bytes may begin and end a cell that needs no quotes or guard for it. */
  private readonly edges = new Uint8Array(256);

  constructor(options: CsvOptions, delimiter: string) {
    this.delimiters = Math.imul(byteOf(delimiter), ONES);
    this.quotes = Math.imul(byteOf(quoteOf(options) || delimiter), ONES);
    if (options.quoteAll) return;
    this.edges.fill(1, 33, 128);
    for (const char of `=+-@${options.comment ?? ""}`) this.edges[byteOf(char)] = 0;
  }

  /** False if the text is not there, or is not plain. */
  copy(text: string, hint: Hint, verbatim: Verbatim, sink: Sink): boolean {
    if (!verbatim.find(text, hint)) return false;
    const { start, view: from } = verbatim;
    const count = verbatim.end - start;
    if (!this.edges[from.getUint8(start)] || !this.edges[from.getUint8(start + count - 1)]) return false;
    sink.reserve(count + 4);
    const { view, length } = sink;
    const { delimiters, quotes } = this;
    let special = 0;
    for (let at = 0; at < count; at += 4) {
      let word = from.getInt32(start + at, true);
      view.setInt32(length + at, word, true);
      // Bytes past the end become ones that no sign is.
      if (count - at < 4) word |= -1 << (8 * (count - at));
      special |= ((word - 0x0e0e0e0e) | ((word ^ delimiters) - ONES) | ((word ^ quotes) - ONES)) & ~word;
    }
    if ((special & HIGH_BITS) !== 0) return false;
    sink.length = length + count;
    return true;
  }
}
