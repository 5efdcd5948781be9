import type { EndpointState } from "../../adapters/adapter.ts";
import { withParameter } from "../../adapters/http/links.ts";
import { Pages, type Page, type PageContext } from "../../adapters/http/pages.ts";
import { Paging, type Position } from "../../adapters/http/paging.ts";
import type { ReadOptions } from "../../adapters/http/read-declaration.ts";
import { Since } from "../../adapters/http/since.ts";
import { memberFlow, type ApiCallPlan } from "../../engine/sync-plan.ts";
import { nextSound } from "../../formats/format.ts";
import { formatFor } from "../../formats/registry.ts";
import { chunksOf } from "../../formats/scan.ts";
import type { Problem } from "../../message/errors.ts";
import type { Fields } from "../../message/message.ts";
import type { Line } from "./line.ts";

const BY_LINK = { next: "headers.links.next" };

/** Reads the pages of a member's `list` or `search`. */
export class Lister {
  readonly #line: Line;
  readonly #plan: ApiCallPlan;
  readonly #options: ReadOptions;
  readonly #context: PageContext;
  readonly #pages: Pages;

  constructor(line: Line, name: "list" | "search", options?: ReadOptions) {
    const { hub, sync, member, program, signal } = line;
    const plan = (this.#plan = line.plan.calls[name]!);
    const next = program.next[name];
    const flow = memberFlow(sync, "from", member.name);
    this.#line = line;
    this.#options = { ...(options ?? plan.options), timeout: plan.timeoutMs };
    this.#context = {
      ...line.context(plan),
      format: plan.format?.type,
      signal,
      warn: (problem: Problem) => hub.log({ level: "warn", message: "", flow, ...hub.redactor.problem(problem) }),
      evaluate: (_, body, headers) => (next ? next(body, headers) : (headers.links as Fields).next),
    };
    this.#pages = new Pages(this.#options, this.#context);
  }

  /** Every record. Where `state` has no position yet, this gives it one. */
  async *all(state?: EndpointState): AsyncGenerator<Fields[]> {
    const { since } = this.#options;
    const kept = since && state && (await Since.load(since, true, state));
    const fresh = kept && kept.asked === since.start ? kept : undefined;
    for await (const records of this.#read(() => since?.start, fresh, state)) {
      for (const [at, record] of fresh ? records.entries() : []) fresh!.takes(record, at + 1);
      yield records;
    }
  }

  /** The records that are new by `since`. The position moves past a page once the caller asks for more. */
  async *recent(state: EndpointState): AsyncGenerator<Fields[]> {
    const since = await Since.load(this.#options.since!, true, state);
    for await (const records of this.#read(() => since.asked, since, state))
      yield records.filter((record, at) => since.takes(record, at + 1));
  }

  /** Throws unless the first page can be had. */
  async probe(): Promise<void> {
    await this.#line.turn();
    (await this.#pages.fetch(this.#first(this.#options.since?.start), undefined)).drop();
  }

  close(): Promise<void> {
    return this.#pages.close();
  }

  #first(asked: string | undefined): string {
    const { path } = this.#pages.client.target.place({});
    const param = this.#options.since?.param;
    return param && asked !== undefined ? withParameter(path, param, asked) : path;
  }

  async *#read(asked: () => string | undefined, since?: Since, state?: EndpointState): AsyncGenerator<Fields[]> {
    const paging = new Paging(this.#options.page ?? BY_LINK, this.#pages.client, this.#context);
    for (let position: Position | undefined = paging.start(); position;) {
      const first = this.#first(asked());
      await this.#line.turn();
      const page = await this.#pages.fetch(paging.pathOf(position, first), undefined);
      let count = 0;
      try {
        for await (const records of this.#recordsOn(page, position.page)) {
          count += records.length;
          yield records;
        }
      } finally {
        page.drop();
      }
      const after: Awaited<ReturnType<Paging["after"]>> = await paging.after(position, first, page, count);
      if (after.trouble) throw after.trouble;
      const end = since?.endPage(!after.position);
      if (end) await state!.set(end.changes);
      position = end?.again ? paging.start() : after.position;
    }
  }

  async *#recordsOn({ input, headers }: Page, number: number): AsyncGenerator<Fields[]> {
    if (!input) return;
    const { expectation, warn } = this.#context;
    const { content, contentType, encoding } = input;
    const format = { ...(this.#plan.format ?? formatFor({ contentType })), ...(encoding && { encoding }) };
    const paged = number > 1 || this.#options.page !== undefined || (headers.links as Fields).next !== undefined;
    const bytes = Buffer.isBuffer(content) ? [content] : content;
    for await (const { chunk, codec } of chunksOf(bytes, format, false, { expectation, warn })) {
      const reader = codec.reader(chunk, expectation);
      const items = Array.from({ length: chunk.count }, () => nextSound(reader));
      yield items.flatMap((item) => this.#line.shape.recordsIn(item, paged));
    }
  }
}
