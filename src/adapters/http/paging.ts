import { Decimal } from "../../message/decimal.ts";
import { HubError } from "../../message/errors.ts";
import { shortHash } from "../../message/hash.ts";
import { describeValue } from "../../objects/breach.ts";
import type { Client } from "./client.ts";
import { follow, PathStore, withParameter } from "./links.ts";
import type { Page, PageContext } from "./pages.ts";
import type { ReadOptions } from "./read-declaration.ts";

/** Some services give a few empty pages on the way to more. */
const EMPTY_IN_A_ROW = 100;
const VISITED_STORED = 16;

/** Where a read that has not ended goes on. This is a stored format. */
export interface Position {
  /** Hashes of the URL and of `page`, as they were when the read began. */
  of: [url: string, paging: string];
  /** The page's folded path, unless it is the first. */
  path?: string;
  page: number;
  /** The records on the pages before it. */
  offset: number;
  /** The records that were accepted: more than `offset` if pages are being read again. */
  taken: number;
  /** Hashes of the first path and the latest ones, to catch a loop after a restart. */
  visited: string[];
  /** The digest of the page before, and how many in a row had it. */
  before?: [digest: string, times: number];
}

export const hashOf = (text: string) => shortHash(text, 16);

function loop(message: string): HubError {
  return new HubError("http.page_loop", message, {
    remedy: "Make page.next give nothing on the last page, and check that the service knows page.param.",
  });
}

/** Finds the way from each page to the next. */
export class Paging {
  readonly #options: ReadOptions["page"];
  readonly #context: PageContext;
  readonly #origin: string;
  readonly #paths: PathStore;
  readonly #of: Position["of"];
  readonly #visited = new Set<string>();

  constructor(options: ReadOptions["page"], { target, auth }: Client, context: PageContext) {
    const { path, headers } = target.place({});
    this.#options = options;
    this.#context = context;
    this.#origin = target.origin;
    this.#paths = new PathStore(path, { ...headers, bearer: auth.bearer, password: auth.basic?.password });
    this.#of = [hashOf(target.origin + path), hashOf(JSON.stringify(options ?? null))];
  }

  /** The first `taken` records are passed over. */
  start(taken = 0): Position {
    return { of: this.#of, page: 1, offset: 0, taken, visited: [] };
  }

  /** Where to go on, now that the project may have changed. */
  resume(stored: Position | undefined): Position {
    if (stored?.of[0] !== this.#of[0]) return this.start();
    const usable = stored.of[1] === this.#of[1] && this.#paths.unfold(stored.path ?? "") !== undefined;
    return usable ? stored : this.start(stored.taken);
  }

  pathOf(position: Position, first: string): string {
    return position.path === undefined ? first : this.#paths.unfold(position.path)!;
  }

  /**
   * The position after a page of `count` records; none after the last. With `trouble`, the page is good but its link
   * is not, and the position is its own again. It throws if the page must not be taken.
   */
  async after(
    position: Position,
    first: string,
    page: Page,
    count: number,
  ): Promise<{ position?: Position; trouble?: unknown }> {
    if (!this.#options) return {};
    const number = position.page;
    const digest = count > 0 ? page.digest() : "";
    const times = position.before?.[0] === digest ? position.before[1] + 1 : 1;
    if (count > 0 && times > 1) throw loop(`page ${number} is the same as the page before it`);
    if (position.path === undefined) this.#visited.clear();
    const visited = [...new Set([...position.visited, hashOf(this.pathOf(position, first)), hashOf(page.path)])];
    for (const hash of visited) this.#visited.add(hash);
    visited.splice(2, visited.length - VISITED_STORED);
    const offset = position.offset + count;
    const here = { ...position, taken: Math.max(position.taken, offset), visited };
    try {
      const next = await this.#next(first, page, { page: number, count, offset });
      if (next === undefined) return {};
      if (times >= EMPTY_IN_A_ROW) throw loop(`${EMPTY_IN_A_ROW} pages in a row were empty`);
      if (this.#visited.has(hashOf(next))) {
        visited.push(hashOf(next));
        throw loop(`page ${number} leads to a page that was read before`);
      }
      return { position: { ...here, path: this.#paths.fold(next), page: number + 1, offset, before: [digest, times] } };
    } catch (trouble) {
      return { position: here, trouble };
    }
  }

  async #next(first: string, page: Page, counts: object): Promise<string | undefined> {
    const { next, param } = this.#options!;
    const body = await page.body?.();
    // An empty answer has no link in its body.
    const value = body === null ? null : this.#context.evaluate(next, body, { ...page.headers, ...counts });
    if (value === undefined || value === null || value === false || value === "" || value === 0) return undefined;
    const scalar = typeof value === "string" || Number.isFinite(value) || value instanceof Decimal;
    if (param !== undefined && scalar) return withParameter(first, param, String(value as string));
    if (typeof value === "string" && /[/?.]/.test(value))
      return follow(value, this.#origin, page.path, "the next page's link");
    throw new HubError(
      "http.bad_next",
      `page.next gave ${describeValue(value)}, which is not a ${param ? "cursor" : "URL"}`,
      {
        remedy: "For a cursor, a page number or an offset, name its query parameter in page.param.",
      },
    );
  }
}
