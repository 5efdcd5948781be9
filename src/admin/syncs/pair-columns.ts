import { looseName } from "../../formats/csv/columns.ts";
import { HubError, quote } from "../../message/errors.ts";
import type { Fields } from "../../message/message.ts";
import type { BusinessObject } from "../../objects/object.ts";
import type { Member, Sync } from "../../sync/sync.ts";
import { textFor } from "./comparison.ts";
import type { Pair } from "./pairs.ts";
import { idFrom } from "./records.ts";

/** What a column holds: one part of a member's id, or else all of it. */
interface Meaning {
  member: Member;
  part?: number;
}

/** Reads the rows of a file of pairs. Its other columns are passed over. */
export class PairColumns {
  /** Has a field for each name that a column may have, by which a header is found below a title. */
  readonly object: BusinessObject;
  readonly #sync: Sync;
  /** By `looseName`. One that two members could claim means nothing. */
  readonly #meanings = new Map<string, Meaning | undefined>();

  constructor(sync: Sync) {
    this.#sync = sync;
    for (const member of sync.members) {
      member.plan.id.forEach((field, part) => {
        const name = looseName(field);
        this.#meanings.set(name, this.#meanings.has(name) ? undefined : { member, part });
      });
    }
    for (const member of sync.members) {
      const { name, plan } = member;
      for (const whole of [name, `${name} id`]) this.#meanings.set(looseName(whole), { member });
      plan.id.forEach((field, part) => this.#meanings.set(looseName(name + field), { member, part }));
    }
    const fields = [...this.#meanings.keys()].map((name) => ({
      name,
      type: { scalar: "any" as const },
      optional: true,
    }));
    this.object = { name: "Pair", key: [], verbs: ["create"], fields };
  }

  /** Throws unless these columns can give the ids of two members. */
  need(columns: string[]): void {
    const meanings = columns.flatMap((name) => this.#meanings.get(looseName(name)) ?? []);
    const given = this.#sync.members.filter((member) => meanings.some((one) => one.member === member));
    if (given.length >= 2) return;
    const wanted = this.#sync.members.flatMap(({ name, plan: { id } }) =>
      id.length > 1 ? id.map((part) => `${name}.${part}`) : name,
    );
    const found = columns.slice(0, 20).map(quote).join(", ");
    throw new HubError("xref.no_columns", `the file must have columns for two members or more, and has ${found}`, {
      remedy: `Name them in its first row, as: ${wanted.join(",")}`,
    });
  }

  pairOf(row: Fields, line: number): Pair {
    const parts = new Map<Member, (string | undefined)[]>();
    const faulty = (error: string): Pair => ({ line, ids: {}, fault: { code: "xref.wrong_id", error } });
    for (const [column, value] of Object.entries(row)) {
      const { member, part } =
        (this.#meanings.has(column) ? this.#meanings.get(column) : this.#meanings.get(looseName(column))) ?? {};
      const typed = [value ?? ""].flat().map((one) => (textFor(one) ?? "").trim());
      if (!member || typed.join("") === "") continue;
      const id = parts.get(member) ?? Array.from(member.plan.id, () => undefined);
      const given = part === undefined ? idFrom(member, typed) : id.with(part, typed[0]);
      if (!given)
        return faulty(`the id of ${member.name} has ${member.plan.id.length} parts: ${member.plan.id.join(", ")}`);
      if (id.some((known, at) => known !== undefined && known !== given[at]))
        return faulty(`it has two ids of ${member.name}`);
      parts.set(member, given);
    }
    for (const [{ name, plan }, id] of parts)
      if (id.includes(undefined)) return faulty(`the id of ${name} lacks its ${plan.id[id.indexOf(undefined)]}`);
    return { line, ids: Object.fromEntries(Array.from(parts, ([{ name }, id]) => [name, id as string[]])) };
  }
}
