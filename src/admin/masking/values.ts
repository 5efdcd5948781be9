import { bufferOf } from "../../message/bytes.ts";
import { MASK } from "../../message/discreet.ts";

// A shorter value would be found by chance inside most others.
const SHORT = 4;
// As much as an error quotes of a value.
const QUOTED = 60;
const WORD = /[\p{L}\p{N}]/u;

/** In lower case, with every character where it was. */
function fold(text: string): string {
  const lower = text.toLowerCase();
  return lower.length === text.length ? lower : text.replace(/[^İ]+/g, (part) => part.toLowerCase());
}

function pairAt(text: string, at: number): number {
  return ((text.charCodeAt(at) & 255) << 8) | (text.charCodeAt(at + 1) & 255);
}

/** How the formats, and those who answer, write a text. */
function spellingsOf(text: string): string[] {
  const json = JSON.stringify(text).slice(1, -1);
  const xml = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const closed = xml.replaceAll(">", "&gt;");
  const form = new URLSearchParams({ "": text }).toString().slice(1);
  const ascii = json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return [
    ...[text, text.trim(), text.replace(/\s+/g, " "), text.replace(/\s+/g, "")],
    ...[json, ascii].flatMap((one) => [one, one.replaceAll("/", "\\/"), JSON.stringify(one).slice(1, -1)]),
    ...[xml, closed].flatMap((one) => [one, one.replaceAll('"', "&quot;")]),
    ...[text.replaceAll('"', '""'), text.replaceAll("'", "''")],
    ...[form, encodeURIComponent(Buffer.from(text).toString())],
    ...(/^-?\d+\.\d+$/.test(text) ? [text.replace(".", ","), text.replace(/\.?0+$/, "")] : []),
  ];
}

/** Values that are not to be shown, and their like in any text. The time that takes does not grow with their number. */
export class Values {
  readonly #spellings = new Set<string>();
  /** Of the spellings that start with these characters. */
  readonly #lengths = new Map<string, Set<number>>();
  /** By the low bytes of two characters, whether a spelling may start so. Most places need no closer look. */
  #starts?: Uint8Array;
  readonly #added = new Set<string>();

  get empty(): boolean {
    return this.#added.size === 0;
  }

  add(value: string | Uint8Array): void {
    if (typeof value !== "string")
      return ["base64", "hex", "utf8"].forEach((as) => this.add(bufferOf(value).toString(as as "hex")));
    if (this.#added.has(value) || value.trim() === "" || value === MASK) return;
    this.#added.add(value);
    const texts = value.length > QUOTED ? [value, value.slice(0, QUOTED)] : [value];
    for (const spelling of new Set(texts.flatMap(spellingsOf).map(fold))) {
      const start = spelling.slice(0, SHORT);
      const pair = pairAt(spelling, 0);
      (this.#starts ??= new Uint8Array(1 << 16)).fill(1, pair, pair + (spelling.length === 1 ? 256 : 1));
      this.#spellings.add(spelling);
      this.#lengths.set(start, (this.#lengths.get(start) ?? new Set()).add(spelling.length));
    }
  }

  /** With `short`, also the values of a few characters, where they stand as words of their own. */
  hide(text: string, short = true): string {
    const starts = this.#starts;
    if (!starts) return text;
    const folded = fold(text);
    let hidden = "";
    // All before this is in `hidden`.
    let done = 0;
    for (let at = 0; at < text.length; at++) {
      if (!starts[pairAt(folded, at)]) continue;
      const end = this.#endOfLong(folded, at) || (short ? this.#endOfShort(folded, at) : 0);
      if (end <= done) continue;
      if (at > done || done === 0) hidden += text.slice(done, at) + MASK;
      done = end;
    }
    return hidden + text.slice(done);
  }

  #endOfLong(text: string, at: number): number {
    const start = text.slice(at, at + SHORT);
    let end = 0;
    for (const length of (start.length === SHORT && this.#lengths.get(start)) || []) {
      // An error that was cut short may end in the middle of a value.
      const cut = at + length >= text.length && text.endsWith("…");
      if (cut || this.#spellings.has(text.slice(at, at + length)))
        end = Math.max(end, Math.min(at + length, text.length));
    }
    return end;
  }

  #endOfShort(text: string, at: number): number {
    if (WORD.test(text[at - 1] ?? "")) return 0;
    for (let end = Math.min(at + SHORT - 1, text.length); end > at; end--)
      if (!WORD.test(text[end] ?? "") && this.#spellings.has(text.slice(at, end))) return end;
    return 0;
  }
}
