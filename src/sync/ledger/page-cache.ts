import type { Ledger } from "./ledger.ts";
import { Page, pageOf } from "./pages.ts";

// A visit comes back to its records twice, while another member's batch or two may come between.
const CACHED_BYTES = 2 ** 19;

/** The pages that were last used, for the one writer of a ledger. */
export class PageCache {
  readonly #pages = new Map<number, { page: Page; bytes: number }>();
  #bytes = 0;

  /** Adds the pages of these keys. */
  async fill(pages: Map<number, Page>, keys: (number | undefined)[], ledger: Ledger): Promise<void> {
    const lacking = new Set<number>();
    let last = -1;
    for (const key of keys) {
      if (key === undefined || pageOf(key) === last || pages.has((last = pageOf(key)))) continue;
      const cached = this.#pages.get(last);
      if (cached) pages.set(last, this.#keep(last, cached.page, cached.bytes));
      else lacking.add(last);
    }
    if (lacking.size === 0) return;
    const numbers = [...lacking];
    for (const [at, text] of (await ledger.pageTexts(numbers)).entries())
      pages.set(numbers[at], this.#keep(numbers[at], new Page(text), text?.length ?? 0));
  }

  blank(number: number): Page {
    return this.#keep(number, new Page(undefined), 0);
  }

  /** Of a page that has changed. */
  textOf(number: number, page: Page): string {
    const { text } = page;
    this.#keep(number, page, text.length);
    return text;
  }

  clear(): void {
    this.#pages.clear();
    this.#bytes = 0;
  }

  #keep(number: number, page: Page, bytes: number): Page {
    this.#drop(number);
    this.#pages.set(number, { page, bytes });
    this.#bytes += bytes;
    while (this.#bytes > CACHED_BYTES) this.#drop(this.#pages.keys().next().value!);
    return page;
  }

  #drop(number: number): void {
    this.#bytes -= this.#pages.get(number)?.bytes ?? 0;
    this.#pages.delete(number);
  }
}
