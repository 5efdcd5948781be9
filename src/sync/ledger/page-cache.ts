import type { Ledger } from "./ledger.ts";
import { Page, pageOf } from "./pages.ts";

export type Pages = Map<number, Page>;

/**
 * The pages of the visits that are under way, since each comes back to its records twice. No others are kept: they would
 * outlive the young generation, and cost more to collect than to parse again.
 */
export class PageCache {
  readonly #held = new Set<Pages>();

  /** Until `work` has ended, the pages that a transaction puts into this map are the ones that all others use. */
  async holding<T>(work: (pages: Pages) => Promise<T>): Promise<T> {
    const pages: Pages = new Map();
    this.#held.add(pages);
    return work(pages).finally(() => this.#held.delete(pages));
  }

  /** Adds the pages of these keys. */
  async fill(pages: Pages, keys: (number | undefined)[], ledger: Ledger): Promise<void> {
    const lacking = new Set<number>();
    let last = -1;
    for (const key of keys) {
      if (key === undefined || pageOf(key) === last || pages.has((last = pageOf(key)))) continue;
      for (const held of this.#held) if (held.has(last)) pages.set(last, held.get(last)!);
      if (!pages.has(last)) lacking.add(last);
    }
    if (lacking.size === 0) return;
    const numbers = [...lacking];
    for (const [at, text] of (await ledger.pageTexts(numbers)).entries()) pages.set(numbers[at], new Page(text));
  }

  /** After a transaction that has failed, and may have changed them. */
  clear(): void {
    for (const pages of this.#held) pages.clear();
  }
}
