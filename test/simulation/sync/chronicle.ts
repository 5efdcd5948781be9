import assert from "node:assert/strict";
import { editOf, FIELDS, thingOf, valueOf, type Card, type Field, type Value } from "./cards.ts";
import { Case } from "./case.ts";
import type { Place } from "./users.ts";

export interface Edit {
  thing: number;
  field: Field;
  /** As it was typed. */
  value: Value;
  place: Place;
  made?: boolean;
  /** The edit whose value its user saw, and replaced. */
  over?: Edit;
  /** It was made between the hub's read and its write, at an API that has no ETags. */
  overrun?: boolean;
}

interface Deletion {
  thing: number;
  place: Place;
  seen: Edit[];
  /** The hub never heard that it had created this record, so it could not know of the delete. */
  unseen?: boolean;
}

/** A conflict, as an operator is shown it. */
export interface Shown {
  id: string;
  kind: string;
  field: string | null;
  values: Record<string, any>;
  ids: Record<string, unknown>;
  candidates?: number[];
  settled?: unknown;
}

export interface Rules {
  conflicts: string;
  /** Whether records are joined by their email. */
  match: boolean;
  /** Which member owns which field. */
  owners: Partial<Record<Field, string>>;
}

/**
 * What users did, and what they saw as they did it. It is held against what the members have in the end, and against
 * the conflicts that operators are shown. It knows nothing else of the hub.
 */
export class Chronicle {
  things = 0;
  /** The things that two members had before the sync began. */
  readonly twins = new Map<number, string[]>();
  /** Each thing's parent, which only the users of one member set. */
  readonly parents = new Map<number, { place: Place; of?: number }>();
  readonly edits: Edit[] = [];
  readonly deletions: Deletion[] = [];
  /** The thing that each member's id has stood for. */
  readonly #things = new Map<string, number>();

  /** A field is emptied once at most, so that an empty value too tells which edit it is. */
  edit(thing: number, field: Field, place: Place, empty: boolean): Edit {
    const value = empty && !this.editBehind(thing, field, null) ? null : valueOf(field, this.edits.length);
    return this.edits[this.edits.push({ thing, field, value, place }) - 1];
  }

  made(edit: Edit, seen?: Card): void {
    edit.made = true;
    edit.over = seen && this.editBehind(edit.thing, edit.field, seen[edit.field]);
  }

  deleted(place: Place, id: number, card: Card): void {
    const thing = thingOf(card);
    this.name(place.name, id, card);
    this.deletions.push({
      thing,
      place,
      seen: FIELDS.flatMap((field) => this.editBehind(thing, field, card[field]) ?? []),
    });
  }

  name(member: string, id: number, card: Card): void {
    this.#things.set(`${member} ${id}`, thingOf(card));
  }

  thingAt(member: string, id: unknown): number | undefined {
    return this.#things.get(`${member} ${String(id)}`);
  }

  editBehind(thing: number, field: Field, value: Value): Edit | undefined {
    const isOf = (edit: Edit | undefined) => edit?.thing === thing && edit.field === field;
    const edit = value === null ? this.edits.find((one) => isOf(one) && one.value === null) : this.edits[editOf(value)];
    return isOf(edit) ? edit : undefined;
  }

  async check(places: Place[], conflicts: Shown[], rules: Rules): Promise<void> {
    const held = new Map<Place, Card[]>();
    for (const place of places) {
      const cards = await place.cards();
      for (const [id, card] of cards) this.name(place.name, id, card);
      held.set(
        place,
        cards.map(([, card]) => card),
      );
    }
    const open = conflicts.find(({ settled, kind }) => !settled && kind !== "match");
    assert.ok(rules.conflicts === "hold" || !open, `unsettled: ${JSON.stringify(open)}`);
    for (let thing = 1; thing <= this.things; thing++) {
      const cards = new Map<Place, Card>();
      for (const [place, all] of held) {
        const own = all.filter((card) => thingOf(card) === thing);
        assert.ok(own.length <= 1, `doubled: ${place.name} has customer ${thing} ${own.length} times`);
        if (own.length > 0) cards.set(place, own[0]);
      }
      const own = conflicts.filter(({ ids }) =>
        Object.entries(ids).some(([member, id]) => this.thingAt(member, id) === thing),
      );
      new Case(this, thing, places, cards, own, rules).check();
    }
  }
}
