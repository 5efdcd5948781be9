import type { Release } from "../../engine/release.ts";
import { MASK } from "../../message/discreet.ts";
import { fieldsIn, plainName, sensitiveNames } from "../../objects/sensitive.ts";
import type { Id } from "../../sync/link.ts";
import type { Sync } from "../../sync/sync.ts";
import type { Rights } from "../access/rights.ts";
import { mapValues, Mask } from "../masking/mask.ts";
import type { ShownId } from "../shapes/syncs.ts";

/** What one login may see of a sync's records. Ids are to them what keys are to messages. */
export class Veil {
  readonly extent: "all" | "masked" | "none";
  /** If so, no search by a `match` value may find a record either. */
  readonly hidesMatch: boolean;
  readonly #secrets: string[];
  /** The canonical fields that are sensitive to it, at any depth. */
  readonly #fields: string[];
  readonly #names: string[];
  readonly #hidesItemKeys: boolean;
  readonly #hiddenIds: string[];

  constructor({ objects, flows, secrets }: Release, { plan }: Sync, { bodies, sensitive }: Rights) {
    const marked = sensitive ? [] : fieldsIn(objects, [plan.object]).filter((field) => field.sensitive);
    this.extent = !bodies ? "none" : marked.length > 0 ? "masked" : "all";
    this.#secrets = secrets;
    this.#fields = marked.map(({ name }) => name);
    this.#names = sensitiveNames(marked);
    this.hidesMatch = plan.match.some((field) => this.#hides(field));
    const keys = Object.values(objects).flatMap(({ name, key }) => (name === plan.object ? [] : key));
    this.#hidesItemKeys = !bodies || keys.some((field) => this.#hides(field));
    this.#hiddenIds = plan.members.flatMap(({ name, id, flows: own }) => {
      const known = sensitive ? undefined : flows.find((flow) => flow.name === own[0])?.sensitive;
      const names = [...this.#names, ...(known?.names ?? []), ...(known?.derived ?? [])];
      return id.some((part) => names.includes(plainName(part))) ? name : [];
    });
  }

  hidesId(member: string): boolean {
    return this.#hiddenIds.includes(member);
  }

  id(member: string, id: Id): ShownId {
    if (this.hidesId(member)) return MASK;
    return id.length === 1 ? id[0] : id;
  }

  ids(ids: Record<string, Id>): Record<string, ShownId> {
    return Object.fromEntries(Object.entries(ids).map(([member, id]) => [member, this.id(member, id)]));
  }

  /** A field's path, in which the key of a list's item is a value too. */
  field(field: string): string {
    return this.#hidesItemKeys || this.#hides(field.split("[")[0]) ? field.replace(/\[.*\]/s, `[${MASK}]`) : field;
  }

  /** Masks the values of one record. `bodies` are what is known of it, so that a copy in another field is found. */
  of(bodies: unknown[]): (field: string | null, value: unknown) => unknown {
    const mask = new Mask(this.#names.length > 0 ? { names: this.#names, derived: [] } : undefined, this.#secrets);
    mask.learn(bodies);
    return (field, value) => {
      if (this.#hides(field ?? "")) return mapValues(value, () => MASK);
      return (mask.body({ value }) as { value: unknown }).value;
    };
  }

  #hides(field: string): boolean {
    const path = `.${field}.`;
    return (
      this.extent === "none" || this.#fields.some((name) => path.includes(`.${name}.`) || path.includes(`.${name}[`))
    );
  }
}
