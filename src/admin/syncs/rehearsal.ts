import type { Conflict, Settlement } from "../../sync/ledger/conflict.ts";
import type { Id } from "../../sync/link.ts";
import { notFound, takeDelete } from "../../sync/merge/deletes.ts";
import { observe } from "../../sync/merge/observe.ts";
import { review } from "../../sync/merge/review.ts";
import type { Scene, Seen } from "../../sync/merge/scene.ts";
import { owedPaths, writeFor } from "../../sync/need.ts";
import { holdingOf, holds, NO_DISPUTES, type HubRecord, type Presence } from "../../sync/record.ts";
import type { Member, Sync } from "../../sync/sync.ts";
import { differences, pathText, plain, valueAt, type Path, type Values } from "../../sync/values.ts";
import { DIFFERENCE_KINDS, type Difference, type DifferenceKind } from "../shapes/syncs.ts";
import type { Dossier } from "./dossier.ts";
import { idsOf } from "./records.ts";

/** A member's record that is not as the ledger has it. */
export interface Sighting extends Seen {
  member: string;
  id: Id;
}

/** What is to be said of one record. Its `difference` is made only for those that are shown. */
export interface Finding {
  kind: DifferenceKind;
  /** Something would be written, or needs a person. */
  differs: boolean;
  difference(): Difference;
}

/** What all rehearsals of one comparison share. */
export interface Setting extends Dossier {
  now: number;
  /** False for a field that the project has not named, and that the member's records do not have. */
  has(member: Member, step: string): boolean;
}

const HUB = "(hub)";

const listed = (paths: Path[], { veil }: Dossier) =>
  [...new Set(paths.map((path) => veil.field(pathText(path))))].join(", ");

/** Whether the others would be told of a record that only this member has. */
export function tells(sync: Sync, { member, values }: Sighting): boolean {
  return sync.member(member).plan.direction !== "out" && sync.member(member).wants(values) !== false;
}

/** Puts one record through the sync's own merge, in memory, and notes what comes of that. */
export class Rehearsal implements Scene {
  readonly sync: Sync;
  readonly now: number;
  readonly #setting: Setting;
  readonly #record: HubRecord;
  /** What each has now, and what the hub had before. */
  readonly #held = new Map<string, Values>();
  readonly #clauses: [DifferenceKind, () => string][] = [];
  readonly #paths: Path[] = [];
  readonly #lost: Record<string, Id> = {};
  #kind?: DifferenceKind;
  #differs = false;

  /** `from`: a copy of the ledger's record, which this changes; or the first of some that the ledger does not have. */
  constructor(setting: Setting, from: HubRecord | Sighting) {
    this.#setting = setting;
    this.sync = setting.sync;
    this.now = setting.now;
    if ("key" in from) {
      this.#record = from;
      this.#held.set(HUB, from.values);
      for (const { kind, path, number } of from.disputes) {
        this.#say(
          kind === "match" ? "doubtful" : "conflict",
          [path],
          () => `conflict ${this.sync.name}-${number} is open`,
        );
      }
    } else {
      const { member, id, values, at } = from;
      const holdings = { [member]: holdingOf(id, "present", values) };
      this.#record = {
        key: 0,
        values,
        holdings,
        edits: [{ by: member, at, path: [] }],
        disputes: NO_DISPUTES,
        counted: [],
      };
      this.#kind = "new";
    }
  }

  nextConflict(): number {
    return 0;
  }

  has(member: Member, step: string): boolean {
    return this.#setting.has(member, step);
  }

  isTold(step: string, apartFrom?: Member): boolean {
    return this.sync.members.some((one) => one !== apartFrom && one.plan.direction !== "out" && this.has(one, step));
  }

  note(
    _: HubRecord,
    { number, kind, path }: { number: number; kind: Conflict["kind"]; path: Path },
    settled?: Settlement,
  ): void {
    if (number > 0) return;
    const about = () => (kind === "delete" ? "the delete" : listed([path], this.#setting));
    const end = settled?.member ? `, and be settled for ${settled.member}` : "";
    this.#say("conflict", [path], () => `${about()} would be in conflict${end}`);
  }

  /** Takes in what a member has now. */
  see(sighting: Sighting): void {
    const { member: name, id, values } = sighting;
    const [record, member] = [this.#record, this.sync.member(name)];
    const known = record.holdings[name];
    this.#held.set(name, values);
    if (!holds(known)) record.holdings[name] = holdingOf(id, "unjoined");
    const { state, held } = record.holdings[name]!;
    if (record.dormant) {
      if (!tells(this.sync, sighting) || record.disputes.length > 0) return;
      // As an imported pair is, or a record that has come within its member's `where`.
      this.#held.delete(HUB);
      Object.assign(record, { dormant: undefined, values, edits: [{ by: name, at: sighting.at, path: [] }] });
      record.holdings[name] = holdingOf(id, "present", values);
      return void (this.#kind = "new");
    }
    const said = this.#clauses.length;
    observe(this, record, member, sighting);
    const consequences = this.#clauses.splice(said);
    this.#describe(sighting, state, held);
    this.#clauses.push(...consequences);
  }

  #describe({ member: name, values, lacking = [] }: Sighting, state: Presence, held: Values): void {
    const [record, member] = [this.#record, this.sync.member(name)];
    const after = record.holdings[name]!.state;
    if (after === "apart" || after === "unjoined") return;
    if (state === "unjoined") return void (this.#kind = "join");
    const steps = member.reads.filter((step) => !lacking.includes(step));
    const changed = differences(held, values, steps);
    if (changed.length > 0)
      this.#say("changed", changed, () => `${name} has changed ${listed(changed, this.#setting)}`);
    else if (state === "missing") this.#say("changed", [], () => `${name} has it again`);
    if (lacking.length > 0) this.#say("owed", [], () => `${name} names a parent that is not known`);
  }

  /** The ledger says that the member has the record, and it has not. */
  miss(member: Member): void {
    const record = this.#record;
    this.#lost[member.name] = record.holdings[member.name]!.id!;
    this.#say("missing", [], () => `${member.name} has deleted it`);
    notFound(this, record, member, this.now);
    if (record.holdings[member.name]!.state === "missing") takeDelete(this, record, member);
  }

  /** Nothing if all is as it should be. */
  finish(): Finding | undefined {
    const record = this.#record;
    review(this, record);
    for (const member of this.sync.members) this.#foresee(member);
    const kinds = [this.#kind, ...this.#clauses.map(([kind]) => kind)];
    // What is owed follows from whatever else there is.
    const kind = DIFFERENCE_KINDS.find((one) => one !== "owed" && kinds.includes(one)) ?? kinds[1];
    return kind && { kind, differs: this.#differs, difference: () => this.#difference(kind) };
  }

  #foresee(member: Member): void {
    const need = writeFor(this.#record, member);
    const { name } = member;
    if (need === "update") {
      const paths = owedPaths(this.#record, member, this.#record.holdings[name]!).filter(
        ([step]) => !member.reads.includes(step) || this.has(member, step),
      );
      const fields = paths.map(([step]) => [step]);
      if (paths.length > 0) this.#say("owed", paths, () => `${name} is to be given ${listed(fields, this.#setting)}`);
    } else if (need) {
      const words = {
        create: "it is to be created at",
        delete: "it is to be deleted at",
        look: "it fails the where of",
      };
      this.#say("owed", [], () => `${words[need]} ${name}`);
    }
  }

  #say(kind: DifferenceKind, paths: Path[], words: () => string): void {
    this.#clauses.push([kind, words]);
    this.#paths.push(...paths.filter((path) => path.length > 0));
    this.#differs = true;
  }

  #difference(kind: DifferenceKind): Difference {
    const [record, { veil }] = [this.#record, this.#setting];
    const ids = idsOf(this.#setting, record);
    for (const name of Object.keys(ids)) if (!this.#held.has(name)) this.#held.set(name, record.holdings[name]!.held);
    const sides = [...this.#held];
    const show = veil.of(sides.map(([, values]) => plain(values)));
    const values = this.#paths.map((leaf) => {
      const having = sides.filter(([name]) => name === HUB || this.has(this.sync.member(name), leaf[0]));
      // An item that one of them lacks is shown whole.
      const end = leaf.findIndex((_, at) =>
        having.some(([, all]) => valueAt(all, leaf.slice(0, at + 1)) === undefined),
      );
      const path = end < 0 ? leaf : leaf.slice(0, end + 1);
      const field = pathText(path);
      return [
        veil.field(field),
        Object.fromEntries(having.map(([name, all]) => [name, show(field, plain(valueAt(all, path)))])),
      ];
    });
    const words = [
      ...(this.#kind === "join" ? ["they would be joined"] : []),
      ...this.#clauses.map(([, words]) => words()),
    ];
    return {
      kind,
      hub: record.key || null,
      ids: veil.ids({ ...ids, ...this.#lost }),
      words: words.join("; ") || "no other member wants it",
      values: Object.fromEntries(values),
    };
  }
}
