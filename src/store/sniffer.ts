import { bufferOf } from "../message/bytes.ts";

// A shorter text, such as an order's number, would be in many ids by chance.
const ID_PART_MIN = 9;

/** Tells whether what is stored may hold a text, in any letter case, far sooner than parsing it would. */
export class Sniffer {
  /** The text, in lower case. */
  readonly needle: string;
  /** Its longest run of the characters that no format escapes, which must therefore be there as it is. */
  readonly plain: string;
  readonly #pattern?: RegExp;

  constructor(text: string) {
    this.needle = text.toLowerCase();
    this.plain = this.needle
      .split(/[^\w .,:@-]/)
      .reduce((longest, run) => (run.length > longest.length ? run : longest));
    this.#pattern = /[a-z]/.test(this.plain) ? new RegExp(this.plain.replaceAll(".", "\\."), "i") : undefined;
  }

  /** For SQL's `like`, with `!` as its escape. */
  get like(): string {
    return `%${this.plain.replaceAll("_", "!_")}%`;
  }

  inBytes(bytes: Uint8Array): boolean {
    const buffer = bufferOf(bytes);
    return this.#pattern ? this.#pattern.test(buffer.toString("latin1")) : buffer.includes(this.plain, 0, "latin1");
  }

  /** Whether it may be in the id of a message of the segment that has this token. */
  inToken(token: string): boolean {
    return this.needle.length >= ID_PART_MIN && token.includes(this.needle.split("-")[0]);
  }

  inId(id: string): boolean {
    return this.needle.length >= ID_PART_MIN && id.includes(this.needle);
  }
}
