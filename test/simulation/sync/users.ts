import type { Random } from "../random.ts";
import { FIELDS, thingOf, type Card, type Field } from "./cards.ts";
import type { Chronicle, Edit } from "./chronicle.ts";

/** A member, as its own users reach it. */
export interface Place {
  name: string;
  /** It trims, upper-cases and rounds. */
  tidies: boolean;
  cards(): Promise<[id: number, card: Card][]>;
  create(card: Card): Promise<void>;
  /** Without `fields`, it deletes. Gives the card as it was at that very moment, if it was there. */
  change(id: number, fields?: Partial<Card>): Promise<Card | undefined>;
}

/** People who create, edit and delete customers in each member, knowing nothing of the hub or of each other. */
export class Users {
  readonly #places: Place[];
  readonly #chronicle: Chronicle;
  readonly #random: Random;
  /** The thing and field of the last edit, which the next often goes for too. */
  #last?: Pick<Edit, "thing" | "field">;

  constructor(places: Place[], chronicle: Chronicle, random: Random) {
    this.#places = places;
    this.#chronicle = chronicle;
    this.#random = random;
  }

  /** What the members hold before the sync begins. Some customers are in two of them, alike or nearly. */
  async settle(count: number, twins: boolean): Promise<void> {
    const random = this.#random;
    for (; count > 0; count--) {
      const [place, other] = [random.pick(this.#places), random.pick(this.#places)];
      const card = await this.#create(place);
      if (!twins || other === place || random.chance(0.4)) continue;
      const thing = thingOf(card);
      this.#chronicle.twins.set(thing, [place.name, other.name]);
      const own = random.chance(0.3) && this.#chronicle.edit(thing, "city", other, false);
      await other.create(own ? { ...card, city: own.value } : card);
      if (own) this.#chronicle.made(own);
    }
  }

  async act(): Promise<void> {
    const random = this.#random;
    const chronicle = this.#chronicle;
    const place = random.pick(this.#places);
    const cards = await place.cards();
    if (cards.length === 0 || random.chance(0.15)) return void (await this.#create(place));
    const again = random.chance(0.5) ? cards.find(([, card]) => thingOf(card) === this.#last?.thing) : undefined;
    const [id, card] = again ?? random.pick(cards);
    const thing = thingOf(card);
    // Until the hub has joined two records, neither a delete nor an empty field says anything of the other.
    const joined = !chronicle.twins.get(thing)?.includes(place.name);
    if (joined && random.chance(0.12)) {
      const seen = await place.change(id);
      return seen && chronicle.deleted(place, id, seen);
    }
    const fields = new Set<Field>([again && random.chance(0.6) ? this.#last!.field : random.pick(FIELDS)]);
    if (random.chance(0.2)) fields.add(random.pick(FIELDS));
    const edits = [...fields].map((field) =>
      chronicle.edit(thing, field, place, joined && field !== "name" && card[field] !== null && random.chance(0.15)),
    );
    this.#last = edits[0];
    const seen = await place.change(id, Object.fromEntries(edits.map(({ field, value }) => [field, value])));
    if (seen) for (const edit of edits) chronicle.made(edit, seen);
  }

  async #create(place: Place): Promise<Card> {
    const chronicle = this.#chronicle;
    const thing = ++chronicle.things;
    const edits = FIELDS.map((field) =>
      chronicle.edit(thing, field, place, field === "work" && this.#random.chance(0.6)),
    );
    const values = Object.fromEntries(edits.map(({ field, value }) => [field, value]));
    const card = { email: `c${thing}@example.com`, ...values } as Card;
    await place.create(card);
    for (const edit of edits) chronicle.made(edit);
    return card;
  }
}
