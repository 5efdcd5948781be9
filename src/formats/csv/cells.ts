import { codeAt } from "../../message/chars.ts";
import { HubError, quote } from "../../message/errors.ts";
import { isNumeral } from "../../objects/numbers.ts";
import { encode } from "../encoding.ts";
import type { Sink } from "../sink.ts";
import type { CsvOptions } from "./declaration.ts";
import { byteOf, quoteOf } from "./tokenizer.ts";

/** Whether a spreadsheet would run the text. A sign before a number, a phone number or plain words runs nothing. */
function isFormula(text: string): boolean {
  const start = text.trimStart();
  if (!/^[=+\-@]./s.test(start)) return false;
  return start[0] === "=" || !(isNumeral(start) || /^.(?:[\d ()./-]+|[\p{L}\p{M}\d .,'’_/%?-]+)$/u.test(start));
}

/** A character that asks for no more than quotes around its cell. */
const SPLITS = 1;
/** One that is left to the general rules at either end of a cell. */
const WARY = 2;
/** One that is left to them anywhere. */
const UNUSUAL = 4;

/** Writes single cells: guarded, quoted where they must be, and as UTF-8. */
export class CellWriter {
  readonly delimiter: string;
  readonly lineEnd: string;
  private readonly options: CsvOptions;
  private readonly quote: string;
  private readonly quoteAll: boolean;
  /** What each byte asks for. */
  private readonly kinds = new Uint8Array(256);

  constructor(options: CsvOptions, usualDelimiter: string) {
    this.options = options;
    this.delimiter = options.delimiter ?? usualDelimiter;
    this.lineEnd = options.lineEnd === "crlf" ? "\r\n" : "\n";
    this.quote = quoteOf(options);
    this.quoteAll = options.quoteAll === true && this.quote !== "";
    for (const char of `=+-@ \t\v\f\r\n\x1a${options.comment ?? ""}`) this.kinds[byteOf(char)] = WARY;
    for (const char of `\r\n${this.delimiter}`) this.kinds[byteOf(char)] |= this.quote ? SPLITS : UNUSUAL;
    if (this.quote) this.kinds[byteOf(this.quote)] = UNUSUAL;
  }

  /** A cell as the file has it. */
  spell(value: string, guard = this.options.formulas !== "keep"): string {
    const text = guard && isFormula(value) ? `'${value}` : value;
    const splits = text.includes(this.delimiter) || /[\r\n]/.test(text);
    if (this.quote === "") {
      if (!splits) return text;
      throw new HubError("csv.unwritable", `${quote(value)} has a delimiter or a line break, so it must be quoted`, {
        remedy: "Take out quote: none, or replace the character in a map.",
      });
    }
    const { comment } = this.options;
    const padded = /^\s|\s$/.test(text) || text[0] === "\x1a";
    const needed = this.quoteAll || splits || padded || text.includes(this.quote) || (comment && text[0] === comment);
    return needed ? this.quote + text.replaceAll(this.quote, () => this.quote + this.quote) + this.quote : text;
  }

  /** A whole row of cells that are already spelled. */
  row(cells: string[]): string {
    return (cells.join(this.delimiter) || this.quote + this.quote) + this.lineEnd;
  }

  /** Appends what `spell` gives, but builds no string for the usual cell. */
  put(text: string, sink: Sink): void {
    const { length } = text;
    const { kinds } = this;
    sink.reserve(3 * length + 2);
    const { bytes, length: start } = sink;
    let end = start;
    let seen = 0;
    for (let at = 0; at < length; at++) {
      const char = codeAt(text, at);
      if (char < 0x80) {
        seen |= kinds[char];
        bytes[end++] = char;
      } else if (char < 0x800) {
        if (char === 0xa0) seen |= UNUSUAL;
        bytes[end++] = 0xc0 | (char >> 6);
        bytes[end++] = 0x80 | (char & 0x3f);
      } else {
        if (isSpaceOrSurrogate(char)) seen |= UNUSUAL;
        bytes[end++] = 0xe0 | (char >> 12);
        bytes[end++] = 0x80 | ((char >> 6) & 0x3f);
        bytes[end++] = 0x80 | (char & 0x3f);
      }
    }
    if (seen & UNUSUAL || (seen & WARY && (kinds[bytes[start]] | kinds[bytes[end - 1]]) & WARY)) {
      const cell = this.spell(text);
      // Only `encode` refuses half a surrogate pair.
      return /\p{Surrogate}/u.test(cell) ? sink.append(encode(cell)) : sink.text(cell);
    }
    if (seen & SPLITS || this.quoteAll) {
      for (let at = end; at > start; at--) bytes[at] = bytes[at - 1];
      bytes[start] = bytes[end + 1] = byteOf(this.quote);
      end += 2;
    }
    sink.length = end;
  }
}

function isSpaceOrSurrogate(char: number): boolean {
  return char <= 0x3000 ? char === 0x1680 || char >= 0x2000 : (char >= 0xd800 && char <= 0xdfff) || char === 0xfeff;
}
