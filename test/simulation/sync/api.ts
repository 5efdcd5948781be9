import { Shop, type Manners, type ShopAnswer, type ShopRequest } from "../../support/shop.ts";
import { cardOf, FIELDS, NAMES, rowOf, thingOf, tidy, type Card } from "./cards.ts";
import type { Chronicle } from "./chronicle.ts";
import type { Place } from "./users.ts";

const names = NAMES.shop;
// The hub reads a record again if it would write it later than 250 ms after it was read.
const OVERRUN_MS = 400;
const READ_BACK_MS = 100;

/** The shop, as its users and the hub reach it. It allows for the losses that no hub could prevent. */
export class Api implements Place {
  readonly name = "shop";
  readonly tidies: boolean;
  readonly shop: Shop;
  /** What the hub has done that it must not. */
  readonly faults: string[] = [];
  /** Told the id of each record that has changed. */
  changed?: (id: number) => void;
  readonly #chronicle: Chronicle;
  readonly #now: () => number;
  /** What `get` has given. */
  readonly #given: { id: number; card: Card; at: number }[] = [];
  /** By id: until when the hub may be reading back a write. An edit just then would pass for the shop's own doing. */
  readonly #unread = new Map<number, number>();
  readonly #keys = new Set<unknown>();

  constructor(manners: Manners, tidies: boolean, chronicle: Chronicle, now: () => number) {
    this.shop = new Shop({ ...manners, tidy: tidies ? (row) => tidy(row, names) : undefined }, now);
    this.tidies = tidies;
    this.#chronicle = chronicle;
    this.#now = now;
  }

  async cards(): Promise<[number, Card][]> {
    return [...this.shop.rows].map(([id, row]) => [id, cardOf(row, names)]);
  }

  async create(card: Card): Promise<void> {
    const { id } = this.shop.put({ ...rowOf(card, names), loyalty: "gold" });
    this.#noteChange(id);
  }

  async change(id: number, fields?: Partial<Card>): Promise<Card | undefined> {
    const seen = this.#card(id);
    if (!seen || this.#now() < (this.#unread.get(id) ?? 0)) return undefined;
    if (fields) this.shop.edit(id, rowOf({ ...seen, ...fields }, names));
    else this.shop.put(undefined, id);
    this.#noteChange(id);
    return seen;
  }

  handle(request: ShopRequest): ShopAnswer {
    const { shop } = this;
    const { method, url, headers } = request;
    const id = Number(url.split("/")[2]);
    const [before, loyalty, writes] = [this.#card(id), shop.rows.get(id)?.loyalty, shop.writes];
    const answer = shop.handle(request);
    if (method === "GET" && before) this.#given.push({ id, card: before, at: this.#now() });
    if (shop.writes === writes) return answer;
    if (before && !shop.manners.etags) this.#excuseOverrun(id, before);
    if (shop.rows.has(id) && shop.rows.get(id)!.loyalty !== loyalty) this.faults.push(`dropped: a field of ${url}`);
    const written = before ? id : [...shop.rows.keys()].at(-1)!;
    if (!before) this.#excuseDelete(this.#card(written)!, headers["idempotency-key"]);
    if (shop.manners.answers === "bare") this.#unread.set(written, this.#now() + READ_BACK_MS);
    this.#noteChange(written);
    return answer;
  }

  #excuseOverrun(id: number, before: Card): void {
    const given = this.#given.filter((one) => one.id === id && this.#now() - one.at <= OVERRUN_MS);
    for (const field of FIELDS.filter((one) => given.some(({ card }) => card[one] !== before[one]))) {
      const edit = this.#chronicle.editBehind(thingOf(before), field, before[field]);
      if (edit?.place === this) edit.overrun = true;
    }
  }

  /** A create that comes again with its key found nothing of its first try, since a user had deleted that. */
  #excuseDelete(card: Card, key: unknown): void {
    for (const deletion of this.#keys.has(key) ? this.#chronicle.deletions : [])
      if (deletion.place === this && deletion.thing === thingOf(card)) deletion.unseen = true;
    this.#keys.add(key);
  }

  #noteChange(id: number): void {
    const card = this.#card(id);
    if (card) this.#chronicle.name(this.name, id, card);
    this.changed?.(id);
  }

  #card(id: number): Card | undefined {
    const row = this.shop.rows.get(id);
    return row && cardOf(row, names);
  }
}
