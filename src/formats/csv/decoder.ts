import { transcode } from "node:buffer";
import { Sink } from "../sink.ts";
import { HIGH_BITS, ONES } from "./signs.ts";
import type { Tokenizer } from "./tokenizer.ts";

/** Gathers cells to decode them in one call, which costs a third of a call for each. */
export class CellDecoder {
  /** How long the text of the cells so far is. */
  units = 0;
  private readonly sink = new Sink(64);

  /** Adds the cell that was last passed, with its doubled quotes made single. */
  add({ bytes, view: from, length, start, end, escaped, quotes }: Tokenizer): void {
    const { sink } = this;
    sink.reserve(end - start + 4);
    const { view } = sink;
    let { units } = this;
    let to = sink.length;
    for (let at = start; at < end;) {
      const word = at + 4 <= length ? from.getInt32(at, true) : bytes.readIntLE(at, length - at);
      view.setInt32(to, word, true);
      const found = escaped ? ((word ^ quotes) - ONES) & ~word & HIGH_BITS : 0;
      if (found === 0 && at + 4 <= end) {
        units += unitsIn(word, ONES);
        to += 4;
        at += 4;
      } else {
        // Up to the cell's end, or to a quote, whose twin is left out.
        const count = Math.min(end - at, found === 0 ? 4 : (32 - Math.clz32(found ^ (found - 1))) >>> 3);
        units += unitsIn(word, ONES >>> (32 - 8 * count));
        to += count;
        at += count + 1;
      }
    }
    sink.length = to;
    this.units = units;
  }

  /** The text of all that were added. It then begins anew. */
  take(): string {
    const bytes = this.sink.written();
    this.sink.length = this.units = 0;
    // On Node 20, `toString` takes three times as long for UTF-8.
    return transcode(bytes, "utf8", "utf16le").toString("utf16le");
  }
}

/** How many units of UTF-16 begin in those bytes of the word that `ones` has a 1 in. Four bytes of UTF-8 make two. */
function unitsIn(word: number, ones: number): number {
  const leads = word & (word << 1);
  const begins = ((~word | leads) >>> 7) & ones;
  const doubles = ((leads & (leads << 2)) >>> 7) & ones;
  return Math.imul(begins + doubles, ONES) >>> 24;
}
