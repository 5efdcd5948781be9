import { exactText } from "../../formats/json/write.ts";
import { Decimal } from "../../message/decimal.ts";
import { HubError, quote } from "../../message/errors.ts";
import { isFields, setField, type Fields } from "../../message/message.ts";
import { textOf } from "../../runtime/values.ts";
import type { Id } from "../link.ts";

/** What APIs call the field that says that a list goes on. */
const MORE =
  /^(next|next_?(page|cursor|link|url|token|page_?token|page_?url)|has_?(more|next|next_?page)|@odata\.nextLink)$/i;
const TOTAL = /^total_?(count|items|records|results|elements)?$/i;

const own = (fields: Fields, name: string) => (Object.hasOwn(fields, name) ? fields[name] : undefined);
const isPart = (value: unknown) =>
  (typeof value === "string" && value !== "") || typeof value === "number" || value instanceof Decimal;

function namesIn(value: unknown): string {
  const names = isFields(value) ? Object.keys(value).slice(0, 12).map(quote).join(", ") : "";
  return names && `: it has ${names}`;
}

export function same(a: unknown, b: unknown): boolean {
  return exactText(a ?? null) === exactText(b ?? null);
}

/** `given` over `held`, keeping what the API has in nested records that the hub knows nothing of. */
export function overlay(held: unknown, given: unknown): unknown {
  if (Array.isArray(held) && Array.isArray(given)) {
    const left = [...(held as unknown[])];
    return given.map((item: unknown) => {
      const at = left.findIndex((one) => same(overlay(one, item), one));
      return at < 0 ? item : left.splice(at, 1)[0];
    });
  }
  if (!isFields(held) || !isFields(given)) return given ?? null;
  const all = { ...held };
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined && (value !== null || Object.hasOwn(held, name)))
      setField(all, name, overlay(own(held, name), value));
  }
  return all;
}

/** Finds an API's records in its answers. */
export class Shape {
  readonly #id: string[];
  readonly #wrap?: string;

  constructor(id: string[], wrap: string | undefined) {
    this.#id = id;
    this.#wrap = wrap;
  }

  hasId(value: unknown): boolean {
    return isFields(value) && this.#id.every((name) => isPart(own(value, name)));
  }

  idOf(record: unknown): Id {
    if (this.hasId(record)) return this.#id.map((name) => textOf((record as Fields)[name]));
    throw new HubError("sync.no_id", `a record has no ${this.#id.map(quote).join(" and ")}${namesIn(record)}`, {
      remedy:
        "Set the member's id to the field that identifies a record. If the records lie deeper, set records or wrap.",
    });
  }

  /** The record, with these as its id unless it has one. */
  withId(record: Fields, id: Id): Fields {
    return this.hasId(record)
      ? record
      : { ...record, ...Object.fromEntries(this.#id.map((name, at) => [name, id[at]])) };
  }

  wrapped(body: Fields): Fields {
    return this.#wrap === undefined ? body : { [this.#wrap]: body };
  }

  /** The answer itself, or the one thing in it that has an id. */
  recordIn(answer: unknown, depth = 2): Fields | undefined {
    if (Array.isArray(answer)) return answer.length === 1 ? this.recordIn(answer[0], depth) : undefined;
    if (!isFields(answer)) return undefined;
    const named = this.#wrap === undefined ? undefined : own(answer, this.#wrap);
    if (this.hasId(named)) return named as Fields;
    if (this.hasId(answer)) return answer;
    // A record that lacks its id must not be taken for a wrapper of its owner or its address.
    const values = Object.values(answer);
    if (depth === 0 || values.filter((value) => typeof value !== "object").length > 4) return undefined;
    const found = values.flatMap<Fields>((value) => this.recordIn(value, depth - 1) ?? []);
    return found.length === 1 ? found[0] : undefined;
  }

  /** The records in what a page's format gave as one: that itself, or the one list in it. */
  recordsIn(item: unknown, paged: boolean): Fields[] {
    const lists = this.hasId(item) ? [] : listsIn(item, 2);
    const filled = lists.filter((list) => list.some((one) => this.recordIn(one)));
    if (filled.length !== 1 && (lists.length === 0 || lists.some((list) => list.length > 0))) {
      const record = filled.length === 0 ? this.recordIn(item) : undefined;
      return [this.#checked(record ?? (lists.length === 1 ? lists[0][0] : item))];
    }
    const more = paged ? undefined : moreIn(item as Fields, filled[0]?.length ?? Infinity, 2);
    if (more !== undefined) {
      throw new HubError("sync.more_pages", `the list goes on, by its ${quote(more)}, but has no page`, {
        remedy: "Say how to read on, as list: { http: GET /customers, page: { next: body.next } }.",
      });
    }
    return (filled[0] ?? []).map((one) => this.#checked(this.recordIn(one) ?? one));
  }

  #checked(record: unknown): Fields {
    if (!this.hasId(record)) this.idOf(record);
    return record as Fields;
  }
}

function listsIn(value: unknown, depth: number): unknown[][] {
  if (depth === 0 || !isFields(value)) return [];
  return Object.values(value).flatMap((one) => (Array.isArray(one) ? [one as unknown[]] : listsIn(one, depth - 1)));
}

function moreIn(value: Fields, count: number, depth: number): string | undefined {
  for (const [name, one] of Object.entries(value)) {
    const deeper = depth > 1 && isFields(one) ? moreIn(one, count, depth - 1) : undefined;
    const more = TOTAL.test(name) ? Number(one) > count : MORE.test(name) && one;
    if (deeper !== undefined || more) return deeper ?? name;
  }
  return undefined;
}
