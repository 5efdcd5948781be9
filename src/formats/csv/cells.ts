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

const PLAIN = 0;
/** Plain, except at the start of a cell. */
const WARY = 1;
const SPECIAL = 2;

/** Writes single cells: guarded, quoted where they must be, and as UTF-8. */
export class CellWriter {
  readonly delimiter: string;
  readonly lineEnd: string;
  private readonly options: CsvOptions;
  private readonly quote: string;
  /** What each ASCII character asks for. */
  private readonly kinds = new Uint8Array(128);

  constructor(options: CsvOptions, usualDelimiter: string) {
    this.options = options;
    this.delimiter = options.delimiter ?? usualDelimiter;
    this.lineEnd = options.lineEnd === "crlf" ? "\r\n" : "\n";
    this.quote = quoteOf(options);
    for (const char of `=+-@ \t\v\f\x1a${options.comment ?? ""}`) this.kinds[byteOf(char)] = WARY;
    for (const char of `\r\n${this.delimiter}${this.quote}`) this.kinds[byteOf(char)] = SPECIAL;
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
    const { quoteAll, comment } = this.options;
    const padded = /^\s|\s$/.test(text) || text[0] === "\x1a";
    const needed = quoteAll || splits || padded || text.includes(this.quote) || (comment && text[0] === comment);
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
    const { bytes } = sink;
    let end = sink.length;
    const first = length > 0 ? text.charCodeAt(0) : 48;
    // Text with a space or a sign at either end is rare, and left to the general rules.
    let simple = (first < 0x80 ? kinds[first] === PLAIN : isLetter(first)) && !this.options.quoteAll;
    if (length > 1) {
      const last = text.charCodeAt(length - 1);
      simple &&= last < 0x80 ? last > 32 : isLetter(last);
    }
    let quoted = false;
    for (let at = 0; simple && at < length; at++) {
      const char = text.charCodeAt(at);
      if (char < 0x80) {
        if (kinds[char] === SPECIAL) {
          quoted = true;
          simple = this.quote !== "" && char !== byteOf(this.quote);
        }
        bytes[end++] = char;
      } else if (char < 0x800) {
        bytes[end++] = 0xc0 | (char >> 6);
        bytes[end++] = 0x80 | (char & 0x3f);
      } else {
        simple = char < 0xd800 || char > 0xdfff;
        bytes[end++] = 0xe0 | (char >> 12);
        bytes[end++] = 0x80 | ((char >> 6) & 0x3f);
        bytes[end++] = 0x80 | (char & 0x3f);
      }
    }
    if (!simple) return this.putSpelled(this.spell(text), sink);
    if (quoted) {
      for (let at = end; at > sink.length; at--) bytes[at] = bytes[at - 1];
      bytes[sink.length] = bytes[end + 1] = byteOf(this.quote);
      end += 2;
    }
    sink.length = end;
  }

  putSpelled(cell: string, sink: Sink): void {
    if (/\p{Surrogate}/u.test(cell)) sink.append(encode(cell));
    else sink.text(cell);
  }
}

/** A quick test for characters beyond ASCII that are surely no kind of space. */
function isLetter(char: number): boolean {
  return (char > 0xa0 && char < 0x1680) || (char > 0x3000 && char < 0xfeff);
}
