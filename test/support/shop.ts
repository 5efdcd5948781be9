export type Row = Record<string, any>;

/** The ways in which real APIs differ. */
export interface Manners {
  /** `bare`: a create gives only a `Location`, and an update 204. */
  answers?: "plain" | "wrapped" | "bare";
  etags?: boolean;
  /** It gives the first answer again to a create with the same `Idempotency-Key`. */
  remembersKeys?: boolean;
  /** The list shows the records as they were this long ago. */
  lagMs?: number;
  pageSize?: number;
  /** What it makes of a record that it is given. */
  tidy?: (row: Row) => Row;
  refuses?: (row: Row) => boolean;
}

export interface ShopRequest {
  method: string;
  url: string;
  headers: Record<string, unknown>;
  body?: Row;
}

export interface ShopAnswer {
  status: number;
  headers?: Record<string, string>;
  body?: string;
}

/** An API of customers, with no transport. It numbers them, and stamps each write in `modified`. */
export class Shop {
  readonly rows = new Map<number, Row>();
  /** The requests that changed something. */
  writes = 0;
  manners: Manners;
  readonly #now: () => number;
  readonly #past: { at: number; id: number; before: Row | undefined }[] = [];
  readonly #answered = new Map<unknown, ShopAnswer>();
  readonly #versions = new WeakMap<Row, number>();
  #ids = 500;

  constructor(manners: Manners = {}, now = Date.now) {
    this.manners = manners;
    this.#now = now;
  }

  /** As one of its own users would. Undefined deletes. */
  put(row: Row | undefined, id = ++this.#ids): Row {
    const at = this.#now();
    this.#past.push({ at, id, before: this.rows.get(id) });
    const stored = row && { ...(this.manners.tidy?.(row) ?? row), id, modified: new Date(at).toISOString() };
    if (!stored) this.rows.delete(id);
    else this.#versions.set(this.rows.set(id, stored).get(id)!, this.#past.length);
    return stored!;
  }

  edit(id: number, fields: Row): Row {
    return this.put({ ...this.rows.get(id), ...fields }, id);
  }

  handle({ method, url, headers, body }: ShopRequest): ShopAnswer {
    const { pathname, searchParams } = new URL(url, "http://shop");
    const [, collection, id] = pathname.split("/");
    const given: Row | undefined = this.manners.answers === "wrapped" ? body?.customer : body;
    if (collection !== "customers") return { status: 404 };
    if (id === undefined && method === "GET") return this.#list(searchParams);
    if (id === undefined) return this.#create(given!, headers["idempotency-key"]);
    const row = this.rows.get(Number(id));
    if (!row) return { status: Number(id) % 2 ? 404 : 410 };
    if (method === "GET") return this.#answer(200, row);
    if (this.manners.etags && headers["if-match"] !== this.#etagOf(row)) return { status: 412 };
    const next = method === "DELETE" ? undefined : { ...(method === "PATCH" && row), ...given };
    if (next && this.manners.refuses?.(next)) return { status: 422, body: "not like that" };
    this.writes++;
    const stored = this.put(next, row.id);
    return !next || this.manners.answers === "bare" ? { status: 204 } : this.#answer(200, stored);
  }

  #create(given: Row, key: unknown): ShopAnswer {
    const first = this.manners.remembersKeys && this.#answered.get(key);
    if (first) return first;
    if (this.manners.refuses?.(given)) return { status: 422, body: "not like that" };
    this.writes++;
    const row = this.put(given);
    const bare = { status: 201, headers: { location: `https://shop.internal/customers/${row.id}` } };
    const answer = this.manners.answers === "bare" ? bare : this.#answer(201, row);
    this.#answered.set(key, answer);
    return answer;
  }

  /** It pages by offset, so records shift under a reader. */
  #list(query: URLSearchParams): ShopAnswer {
    const { lagMs = 0, pageSize = Infinity, answers } = this.manners;
    const shown = new Map<number, Row | undefined>(this.rows);
    for (const { at, id, before } of this.#past.toReversed()) {
      if (at <= this.#now() - lagMs) break;
      shown.set(id, before);
    }
    const [email, since] = [query.get("email"), query.get("since") ?? ""];
    const all = [...shown.values()]
      .filter(
        (row): row is Row => row !== undefined && row.modified >= since && (email === null || row.email === email),
      )
      .sort((a, b) => a.id - b.id);
    const offset = Number(query.get("offset"));
    const page = all.slice(offset, offset + pageSize);
    query.set("offset", String(offset + pageSize));
    const link = offset + pageSize < all.length && { link: `</customers?${query.toString()}>; rel="next"` };
    const body = answers === "wrapped" ? { customers: page, errors: [], total: all.length } : page;
    return { status: 200, headers: { "content-type": "application/json", ...link }, body: JSON.stringify(body) };
  }

  #answer(status: number, row: Row): ShopAnswer {
    const { answers, etags } = this.manners;
    const headers = { "content-type": "application/json", ...(etags && { etag: this.#etagOf(row) }) };
    return { status, headers, body: JSON.stringify(answers === "wrapped" ? { customer: row } : row) };
  }

  #etagOf(row: Row): string {
    return `"${this.#versions.get(row)}"`;
  }
}
