import assert from "node:assert/strict";
import { FIELDS, tidyValue, type Card, type Field, type Value } from "./cards.ts";
import type { Chronicle, Edit, Rules, Shown } from "./chronicle.ts";
import type { Place } from "./users.ts";

function fieldsOf({ field }: Shown): readonly Field[] {
  return FIELDS.filter(
    (name) => field === null || field.includes(name) || (field === "phones" && /home|work/.test(name)),
  );
}

/** A field's value in what a conflict shows of one member: a record, a list of phones, a phone or the value itself. */
function valueIn(shown: any, field: Field): Value {
  if (shown === null || shown === undefined) return null;
  if (Array.isArray(shown))
    return valueIn(
      shown.find(({ kind }) => kind === field),
      field,
    );
  if (typeof shown !== "object" || !("email" in shown || "number" in shown)) return String(shown);
  return valueIn(shown.number ?? (/home|work/.test(field) ? shown.phones : shown[field]), field);
}

const follows = (edit: Edit | undefined, earlier: Edit): boolean =>
  edit !== undefined && (edit === earlier || follows(edit.over, earlier));

/** What became of one customer. */
export class Case {
  readonly #chronicle: Chronicle;
  readonly #thing: number;
  readonly #places: Place[];
  readonly #cards: Map<Place, Card>;
  readonly #conflicts: Shown[];
  readonly #rules: Rules;
  readonly #twinned: boolean;
  readonly #edits: Edit[];
  readonly #deletions: Chronicle["deletions"];

  constructor(
    chronicle: Chronicle,
    thing: number,
    places: Place[],
    cards: Map<Place, Card>,
    conflicts: Shown[],
    rules: Rules,
  ) {
    this.#chronicle = chronicle;
    this.#thing = thing;
    this.#places = places;
    this.#cards = cards;
    this.#conflicts = conflicts;
    this.#rules = rules;
    this.#twinned = chronicle.twins.has(thing);
    this.#edits = chronicle.edits.filter((edit) => edit.thing === thing && edit.made);
    this.#deletions = chronicle.deletions.filter((deletion) => deletion.thing === thing);
  }

  check(): void {
    const open = this.#conflicts.filter(({ settled }) => !settled);
    if (!open.some(({ field }) => field === null)) {
      this.#checkPresence();
      if (this.#deletions.length === 0) this.#checkParent();
      for (const field of FIELDS) if (!open.some((one) => fieldsOf(one).includes(field))) this.#checkAgreement(field);
    }
    for (const edit of this.#edits) this.#checkFate(edit, open);
    for (const conflict of this.#conflicts) this.#checkCause(conflict);
  }

  #checkPresence(): void {
    const lacking = this.#places.filter((place) => !this.#cards.has(place)).map(({ name }) => name);
    if (this.#cards.size === 0) return this.#need(this.#deletions.length > 0, "lost: nobody deleted it");
    this.#need(lacking.length === 0, `apart: it is not in ${lacking.join(" or ")}`);
    // A twin that the hub had yet to read is a new record to it.
    const contested = this.#twinned || this.#conflicts.some(({ kind }) => kind !== "field");
    this.#need(contested || this.#deletions.every(({ unseen }) => unseen), "undeleted: it is back, with no conflict");
  }

  #checkParent(): void {
    const { of } = this.#chronicle.parents.get(this.#thing) ?? {};
    for (const [{ name }, { parent }] of this.#cards) {
      const right = of === undefined ? parent === null : this.#chronicle.thingAt(name, parent) === of;
      this.#need(right, `astray: its parent in ${name} is not customer ${of}`);
    }
  }

  #checkAgreement(field: Field): void {
    const edits = new Set<Edit>();
    for (const [place, card] of this.#cards) {
      const edit = this.#behind(field, card[field]);
      this.#need(edit !== undefined, `invented: nobody gave it the ${field} that ${place.name} has`);
      const [typed, tidied] = [edit!.value, tidyValue(field, edit!.value)];
      const spelling = place.tidies || edit!.place.tidies ? tidied : typed;
      // Twins had it in both spellings.
      const either = this.#twinned && !edit!.over && [typed, tidied].includes(card[field]);
      this.#need(either || card[field] === spelling, `respelled: the ${field} in ${place.name}`);
      edits.add(edit!);
    }
    this.#need(edits.size <= 1, `apart: the members differ in ${field}`);
  }

  #checkFate(edit: Edit, open: Shown[]): void {
    const { field, place, value } = edit;
    const replaced =
      this.#edits.some(({ over }) => over === edit) || this.#deletions.some(({ seen }) => seen.includes(edit));
    // An empty value yields to that of a twin which is joined later.
    if (replaced || edit.overrun || (value === null && this.#twinned)) return;
    const kept = [...this.#cards.values()].map((card) => this.#behind(field, card[field]) === edit);
    const disputed = open.some((one) => fieldsOf(one).includes(field));
    if (disputed ? kept.includes(true) : kept.length > 0 && !kept.includes(false)) return;
    const what = `${place.name}'s ${field} ${JSON.stringify(value)}`;
    this.#need(
      this.#conflicts.some((one) => this.#editsIn(one, field).includes(edit)),
      `lost: ${what}`,
    );
    const preferred =
      this.#rules.conflicts === place.name && !this.#rules.owners[field] && this.#deletions.length === 0;
    this.#need(!preferred || this.#twinned, `not preferred: ${what}`);
  }

  /** A hub that called everything a conflict would lose nothing either. */
  #checkCause(conflict: Shown): void {
    const { id, kind } = conflict;
    // Twins may have come apart before the hub joined them.
    if (this.#twinned) return;
    if (kind === "match") return this.#need(!this.#rules.match, `needless: ${id}, since its email tells which it is`);
    if (kind === "delete") return this.#need(this.#deletions.length > 0, `needless: ${id}, since nobody deleted it`);
    if (kind === "forbidden") {
      const { owners } = this.#rules;
      const trespass = ({ field, place }: Edit) => (owners[field] ?? place.name) !== place.name;
      return this.#need(this.#edits.some(trespass), `needless: ${id}, since only owners edited it`);
    }
    const rivals = (field: Field) => {
      const edits = this.#edits.filter((edit) => edit.field === field);
      // Where the answer to a write was lost, an edit on top of it cannot be told from one beside it.
      const unsure = edits.some(({ place, over }) => place.name === "shop" && over && over.place !== place);
      return unsure || edits.some((a) => edits.some((b) => !follows(a, b) && !follows(b, a)));
    };
    this.#need(
      kind === "field" && fieldsOf(conflict).some(rivals),
      `needless: ${id}, since each edit followed the last`,
    );
  }

  #editsIn(conflict: Shown, field: Field): (Edit | undefined)[] {
    if (!fieldsOf(conflict).includes(field)) return [];
    const shown = Object.values(conflict.values).filter((value) => value !== null || conflict.field !== null);
    return shown.map((value) => this.#behind(field, valueIn(value, field)));
  }

  #behind(field: Field, value: Value): Edit | undefined {
    return this.#chronicle.editBehind(this.#thing, field, value);
  }

  #need(holds: boolean, what: string): void {
    if (holds) return;
    const { edits } = this.#chronicle;
    const lines = [
      ...this.#edits.map((one) => {
        const over = one.over ? ` over ${edits.indexOf(one.over)}` : "";
        return `edit ${edits.indexOf(one)} in ${one.place.name}: ${one.field} ${JSON.stringify(one.value)}${over}`;
      }),
      ...this.#deletions.map(
        ({ place, seen }) => `delete in ${place.name} over ${seen.map((one) => edits.indexOf(one)).join()}`,
      ),
      ...[...this.#cards].map(([{ name }, card]) => `${name} has ${JSON.stringify(card)}`),
      ...this.#conflicts.map(({ id, kind, field, values, settled }) =>
        JSON.stringify({ id, kind, field, values, settled }),
      ),
    ];
    assert.fail(`${what} (customer ${this.#thing})\n  ${lines.join("\n  ")}`);
  }
}
