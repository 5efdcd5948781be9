import type { Program, Release } from "../engine/release.ts";
import type { MemberPlan, MemberProgram, SyncPlan } from "../engine/sync-plan.ts";
import { HubError } from "../message/errors.ts";
import type { Fields } from "../message/message.ts";
import { folded } from "./likeness.ts";
import { Shape } from "./shape.ts";
import { decimalIn, stepOf, textOf, type Values } from "./values.ts";

/** One member's rules. Its lists of fields hold the steps of `Values`. */
export class Member {
  readonly name: string;
  readonly plan: MemberPlan;
  readonly program: MemberProgram;
  readonly reads: string[];
  readonly writes: string[];
  readonly owns: string[];
  /** All that it reads or writes. */
  readonly fields: string[];
  /** Of its fields only. */
  readonly shape: Shape;
  readonly #whole: Shape;

  constructor(plan: MemberPlan, program: MemberProgram, whole: Shape, part: Shape) {
    this.name = plan.name;
    this.plan = plan;
    this.program = program;
    this.reads = plan.reads.map(stepOf);
    this.writes = plan.direction === "in" ? [] : plan.writes.map(stepOf);
    this.owns = plan.owns.map(stepOf);
    this.fields = [...new Set([...this.reads, ...this.writes])];
    this.shape = part;
    this.#whole = whole;
  }

  /** Its `ref` fields still hold the member's ids. See `Refs`. */
  valuesOf(record: Fields): Values {
    return this.shape.valuesOf(this.program.in(record));
  }

  /** Whether these are within its `where`. Throws if that fails. */
  selects(values: Values): boolean {
    return this.program.where?.(this.#whole.bodyOf(values)) ?? true;
  }

  /** Likewise, but undefined if it fails. */
  wants(values: Values): boolean | undefined {
    try {
      return this.selects(values);
    } catch {
      return undefined;
    }
  }

  /** When its record was last changed, if it says. */
  timeOf(record: Fields): number | undefined {
    const given = this.program.modified?.(record) as string | number | Date | null | undefined;
    if (given === undefined || given === null) return undefined;
    const number = given instanceof Date ? given.getTime() : Number(String(given));
    // No count of milliseconds is this small, and no count of seconds this large.
    return (Number.isNaN(number) ? Date.parse(String(given)) : number * (number < 1e11 ? 1000 : 1)) || undefined;
  }
}

/** A sync's plan, in the form in which it is applied. It holds no state. */
export class Sync {
  readonly name: string;
  readonly plan: SyncPlan;
  readonly shape: Shape;
  readonly fields: string[];
  readonly match: string[];
  readonly members: Member[];

  constructor({ syncs, objects }: Pick<Release, "syncs" | "objects">, program: Pick<Program, "syncs">, name: string) {
    const plan = (this.plan = named(syncs, name, "sync"));
    this.name = name;
    this.shape = new Shape(objects, plan.object);
    this.fields = objects[plan.object].fields.map((field) => stepOf(field.name));
    this.match = plan.match.map(stepOf);
    this.members = plan.members.map(
      (one) => new Member(one, program.syncs[name][one.name], this.shape, new Shape(objects, plan.object, one.reads)),
    );
  }

  member(name: string): Member {
    return named(this.members, name, "member");
  }

  ownerOf(step: string): Member | undefined {
    return this.members.find(({ owns }) => owns.includes(step));
  }

  /** What records that belong together have in common. Nothing, if a part of it is empty. */
  matchOf(values: Values, match = this.match): string | undefined {
    let text: string | undefined;
    for (const step of match) {
      const value = values[step];
      if (value === undefined) return undefined;
      const exact = typeof value !== "string" || value[10] === "T" || decimalIn(value);
      const part = folded(exact ? textOf(value).replace(/^"/, "") : value);
      if (part === "") return undefined;
      text = text === undefined ? part : `${text}\n${part}`;
    }
    return text;
  }
}

function named<T extends { name: string }>(all: T[], name: string, thing: string): T {
  const found = all.find((one) => one.name === name);
  if (found) return found;
  const remedy = all.length > 0 ? `The ${thing}s are: ${all.map((one) => one.name).join(", ")}.` : undefined;
  throw new HubError(`sync.unknown${thing === "sync" ? "" : `_${thing}`}`, `there is no ${thing} ${name}`, { remedy });
}
