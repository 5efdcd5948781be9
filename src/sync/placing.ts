import type { Transaction } from "./ledger/transaction.ts";
import { couldBecome } from "./likeness.ts";
import type { Id } from "./link.ts";
import { closeDispute, openDispute, type Ruling } from "./merge/disputes.ts";
import { observe } from "./merge/observe.ts";
import type { Seen } from "./merge/scene.ts";
import { disputeOf, holdingOf, holds, type Dispute, type HubRecord, type Stamp } from "./record.ts";
import type { Member } from "./sync.ts";
import { NOTHING, textOf, type Values } from "./values.ts";

const DOUBT_KEPT_MS = 24 * 3600_000;
const CANDIDATES_SHOWN = 10;
// As an address, a phone number or a code is, and a country or a currency is not.
const TELLING = /^(?=.*[\d@]).{8}/s;

/** Whether the member has no record in it, or one that may just have been given a new id. */
export function isFree(record: HubRecord, member: Member): boolean {
  const holding = record.holdings[member.name];
  return !holds(holding) || holding.state === "missing";
}

/** Finds the hub's record for those of a member that have none, or whose own is `dormant`. It follows `expect`. */
export class Placer {
  readonly #transaction: Transaction;
  readonly #member: Member;
  #doubted: HubRecord[];

  /** `doubted`: the records whose create at this member is of unknown outcome. */
  constructor(transaction: Transaction, member: Member, doubted: HubRecord[]) {
    this.#transaction = transaction;
    this.#member = member;
    // One that was sent again has its id, and is in doubt only of its values.
    this.#doubted = doubted.filter(({ holdings }) => !holds(holdings[member.name]));
  }

  static async expecting(transaction: Transaction, member: Member, values: Values[]): Promise<Placer> {
    await transaction.expect(values);
    const doubted = (await transaction.load(transaction.head.members[member.name].doubts)) as HubRecord[];
    for (const record of doubted) {
      const { doubt } = record.holdings[member.name]!;
      if (doubt?.searched && doubt.at + DOUBT_KEPT_MS < transaction.now)
        transaction.edit(record, false).holdings[member.name]!.doubt = undefined;
    }
    return new Placer(transaction, member, doubted);
  }

  /** True if the record is what a create of unknown outcome has made. */
  adopt(id: Id, seen: Seen): boolean {
    if (this.#doubted.length === 0) return false;
    const { name } = this.#member;
    this.#doubted = this.#doubted.filter(({ holdings }) => holdings[name]!.doubt?.verb === "create");
    const scores = this.#doubted.map(({ holdings }) => this.#resemblance(holdings[name]!.doubt!.given, seen.values));
    const best = Math.max(0, ...scores);
    if (best === 0) return false;
    this.join(id, seen, this.#doubted[scores.indexOf(best)]);
    return true;
  }

  /** Where `match` cannot tell: the creates of unknown outcome that may have made it, before somebody edited it. */
  suspects(values: Values, own?: HubRecord): HubRecord[] {
    const { sync } = this.#transaction;
    return this.#doubted.filter(({ holdings }) => {
      const { verb, given = NOTHING, searched, suspects } = holdings[this.#member.name]!.doubt ?? {};
      if (own) return suspects?.includes(own.key);
      if (verb !== "create" || searched || (sync.matchOf(given) && sync.matchOf(values))) return false;
      const { alike, unlike } = this.#compare(given, values);
      return alike.length > unlike || alike.some((step) => TELLING.test(textOf(given[step])));
    });
  }

  /** The records that it might be. `own`: the dormant one that it has. */
  candidates(values: Values, own?: HubRecord): HubRecord[] {
    const all = this.#transaction.matching(values);
    if (all.length === 0) return all;
    const others = all.filter((record) => record !== own);
    const told = others.filter((record) => !record.dormant || disputeOf(record, "match"));
    return told.length > 0 ? told : others.filter((record) => isFree(record, this.#member));
  }

  /** Joins it to the one record that matches, or else gives it one of its own. */
  place(id: Id, seen: Seen, own?: HubRecord, candidates = this.candidates(seen.values, own)): void {
    const transaction = this.#transaction;
    const member = this.#member;
    if (candidates.length === 1 && isFree(candidates[0], member)) return this.join(id, seen, candidates[0], own);
    const suspects = candidates.length === 0 && this.#tells(seen.values) ? this.suspects(seen.values, own) : [];
    const record = own ?? transaction.add(seen.values, { by: member.name, at: seen.at });
    for (const suspect of own ? [] : suspects) {
      const holding = transaction.edit(suspect).holdings[member.name]!;
      holding.doubt = { ...holding.doubt!, suspects: [...(holding.doubt!.suspects ?? []), record.key] };
    }
    if (suspects.length > 0) candidates = suspects;
    if (!own) transaction.register(member, id, record);
    if (candidates.length === 0 && this.#tells(seen.values)) return this.separate(id, seen, record);
    this.#park(id, seen, record);
    record.values = seen.values;
    transaction.reindex(record);
    const dispute = disputeOf(record, "match");
    if (this.#tells(seen.values)) this.#doubt(record, dispute, candidates);
    else if (dispute) closeDispute(transaction, record, dispute, { how: "void" });
  }

  /** For a record of the member that is dormant already. */
  placeAgain(id: Id, seen: Seen, record: HubRecord): void {
    const { name } = this.#member;
    const alone = Object.entries(record.holdings).every(([other, holding]) => other === name || !holds(holding));
    if (alone) this.place(id, seen, record);
    else this.join(id, seen, record);
  }

  /**
   * For an edit that has just brought `own` back from a delete. Nothing could match it meanwhile, so another record may
   * have taken its place, and each member would get both. The edit then goes to that one, and `own` stays deleted.
   */
  joinSuccessor(id: Id, seen: Seen, own: HubRecord, deleted: Stamp): void {
    const [successor, ...others] = this.candidates(seen.values, own);
    if (!successor || others.length > 0 || !isFree(successor, this.#member)) return;
    // Its create there may have made another record.
    if (successor.holdings[this.#member.name]?.doubt) return;
    const dispute = disputeOf(own, "delete");
    if (dispute) closeDispute(this.#transaction, own, dispute, { how: "joined" });
    own.deleted = deleted;
    this.join(id, seen, successor, own);
  }

  /** `own`, if given, is left empty. */
  join(id: Id, seen: Seen, record: HubRecord, own?: HubRecord, ruling: Ruling = { how: "joined" }): void {
    const transaction = this.#transaction;
    const member = this.#member;
    if (own) vacate(transaction, own, member, ruling);
    const holding = transaction.edit(record).holdings[member.name];
    transaction.register(member, id, record);
    if (record.dormant)
      return this.#tells(seen.values) ? this.separate(id, seen, record) : this.#park(id, seen, record);
    record.holdings[member.name] =
      holding?.state === "missing" ? { ...holding, id, reused: undefined } : holdingOf(id, "unjoined");
    if (holding?.doubt?.verb === "create")
      record.holdings[member.name] = { ...holdingOf(id, "present"), doubt: holding.doubt };
    else if (record.deleted?.by === member.name) record.deleted = undefined;
    observe(transaction, record, member, seen);
  }

  /** Makes a new or dormant record one that all are given, with these values. */
  separate(id: Id, { values, at, lacking }: Seen, record: HubRecord): void {
    const { name } = this.#member;
    const holding = (record.holdings[name] = holdingOf(id, "present", values));
    if (lacking) holding.waits = true;
    if (!record.dormant) return;
    Object.assign(record, { values, edits: [{ by: name, at, path: [] }], dormant: undefined });
    this.#transaction.reindex(record);
  }

  #park(id: Id, { values, lacking }: Seen, record: HubRecord): void {
    record.dormant = true;
    record.holdings[this.#member.name] = { ...holdingOf(id, "unjoined", NOTHING, values), waits: lacking && true };
  }

  #tells(values: Values): boolean {
    return this.#member.plan.direction !== "out" && this.#member.wants(values) !== false;
  }

  #doubt(record: HubRecord, dispute: Dispute | undefined, candidates: HubRecord[]): void {
    const { name } = this.#member;
    const values: Dispute["values"] = { [name]: record.values };
    for (const candidate of candidates) {
      for (const [other, holding] of Object.entries(candidate.holdings))
        if (holds(holding)) values[other] ??= holding.held;
    }
    const facts = { values, candidates: candidates.slice(0, CANDIDATES_SHOWN).map(({ key }) => key) };
    if (dispute) this.#transaction.note(record, Object.assign(dispute, facts));
    else openDispute(this.#transaction, record, { kind: "match", path: [], parties: [name], ...facts });
  }

  /** How many fields are as they were given; or 0 if it is another record. Somebody may have edited it already. */
  #resemblance(given: Values, held: Values): number {
    const { match } = this.#transaction.sync;
    const { alike, unlike } = this.#compare(given, held);
    const matches = match.length > 0 && match.every((step) => alike.includes(step));
    return matches || unlike === 0 || (unlike === 1 && alike.length >= 3 && match.length > 0) ? alike.length : 0;
  }

  #compare(given: Values, held: Values): { alike: string[]; unlike: number } {
    const { reads, writes } = this.#member;
    const compared = writes.filter(
      (step) => reads.includes(step) && given[step] !== undefined && held[step] !== undefined,
    );
    const alike = compared.filter((step) => couldBecome(given[step], held[step]));
    return { alike, unlike: compared.length - alike.length };
  }
}

/** Takes a member's record out of the hub's, because it belongs to another. */
export function vacate(transaction: Transaction, record: HubRecord, { name }: Member, ruling: Ruling): void {
  const dispute = disputeOf(transaction.edit(record), "match");
  if (dispute) closeDispute(transaction, record, dispute, ruling);
  record.holdings[name] = holdingOf(undefined, "gone");
  if (record.dormant && !Object.values(record.holdings).some(holds)) record.deleted = { by: name, at: transaction.now };
}
