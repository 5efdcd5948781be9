import type { HubContext } from "../../engine/context.ts";
import { withoutValues } from "../../message/discreet.ts";
import { problemOf, type Problem } from "../../message/errors.ts";
import type { Fields } from "../../message/message.ts";
import { Sorter } from "../../store/sqlite/sorter.ts";
import { batchFor, Ledger } from "../../sync/ledger/ledger.ts";
import type { Head } from "../../sync/ledger/head.ts";
import type { Id, Link } from "../../sync/link.ts";
import { isEcho } from "../../sync/merge/observe.ts";
import { needOf } from "../../sync/need.ts";
import { isFree } from "../../sync/placing.ts";
import { hasId, holds, isDead, type HubRecord } from "../../sync/record.ts";
import { Refs } from "../../sync/refs.ts";
import type { Member } from "../../sync/sync.ts";
import { stepOf } from "../../sync/values.ts";
import type { Difference } from "../shapes/syncs.ts";
import type { Dossier } from "./dossier.ts";
import { Links } from "./links.ts";
import { Rehearsal, tells, type Finding, type Setting, type Sighting } from "./rehearsal.ts";

/** What the sync would have to look at again. */
export interface Suspects {
  hub?: number;
  ids: { member: string; id: Id }[];
}

export type Tell = (finding: Finding, suspects: Suspects) => void;

/**
 * Reads every member whole, and compares it with the ledger. It keeps a bit for each record, and what is not as the
 * ledger has it goes to disk, so that it can meet its like from the other members.
 */
export class Survey {
  /** How many records each member has. */
  readonly sizes: Record<string, number> = {};
  readonly #hub: HubContext;
  readonly #dossier: Setting;
  readonly #head: Head;
  readonly #tell: Tell;
  /** By member: a bit for each hub key whose record it has shown. */
  readonly #seen = new Map<string, Uint8Array>();
  /** By member: the `assumed` fields that none of its records has. */
  readonly #unshown = new Map<string, string[]>();
  readonly #byKey = new Sorter<Sighting>();
  readonly #byMatch = new Sorter<Sighting>();

  constructor(hub: HubContext, dossier: Dossier, head: Head, tell: Tell) {
    this.#hub = hub;
    const has = ({ name, reads }: Member, step: string) =>
      reads.includes(step) && !this.#unshown.get(name)?.includes(step);
    this.#dossier = { ...dossier, now: hub.clock.now(), has };
    this.#head = head;
    this.#tell = tell;
  }

  async run(progress: (member: string, records: number) => void): Promise<void> {
    const links = new Links(this.#hub, this.#dossier.sync);
    try {
      for (const member of this.#dossier.sync.members)
        await links.use(member, (link) => this.#read(member, link, progress));
      await this.#walk();
      let count = 0;
      for (const [, sightings] of this.#byMatch.groups()) {
        this.#rehearse(undefined, sightings);
        // A hub that serves has other things to do.
        if (++count % 1000 === 0) await new Promise(setImmediate);
      }
    } finally {
      this.#byKey.close();
      this.#byMatch.close();
      await links.close();
    }
  }

  async #read(member: Member, link: Link, progress: (member: string, records: number) => void): Promise<void> {
    const { sync, ledger } = this.#dossier;
    const refs = new Refs((name) => new Ledger(ledger.store, name), sync, member);
    const size = batchFor(this.#head);
    this.sizes[member.name] = 0;
    this.#seen.set(member.name, new Uint8Array((this.#head.lastKey >> 3) + 1));
    for await (const page of link.scan()) {
      for (let at = 0; at < page.length; at += size) await this.#take(member, link, refs, page.slice(at, at + size));
      progress(member.name, (this.sizes[member.name] += page.length));
    }
    const unshown = member.plan.assumed.map(stepOf).filter((step) => !refs.shown.has(step));
    if (this.sizes[member.name] > 0) this.#unshown.set(member.name, unshown);
  }

  async #take(member: Member, link: Link, refs: Refs, page: Fields[]): Promise<void> {
    const { name } = member;
    const ids: Id[] = [];
    const named = page.filter((record) => {
      try {
        return ids.push(link.idOf(record));
      } catch (error) {
        return this.#invalid(name, undefined, undefined, problemOf(error, "sync.no_id"));
      }
    });
    const [readings, records] = await Promise.all([
      refs.inward(named, this.#hub.clock.now()),
      this.#dossier.ledger.recordsOf(name, ids),
    ]);
    const seen = this.#seen.get(name)!;
    const strangers: Sighting[] = [];
    readings.forEach((reading, at) => {
      const record = holds(records[at]?.holdings[name]) ? records[at] : undefined;
      if (record) seen[record.key >> 3] |= 1 << (record.key & 7);
      if (reading.failure) this.#invalid(name, ids[at], record?.key, reading.failure);
      else if (!record) strangers.push({ member: name, id: ids[at], ...reading });
      else if (!isEcho(record.holdings[name], member, reading))
        this.#byKey.add(record.key, { member: name, id: ids[at], ...reading });
    });
    await this.#place(strangers);
  }

  /** Sorts records that the ledger does not have by those that they match. */
  async #place(strangers: Sighting[]): Promise<void> {
    const { sync, ledger } = this.#dossier;
    const texts = strangers.map(({ values }) => sync.matchOf(values));
    const keys = this.#head.lastKey > 0 ? await ledger.matching(texts.map((text) => text ?? "")) : [];
    const known = new Map((await ledger.records(keys.flat())).map((record) => [record?.key, record]));
    strangers.forEach((sighting, at) => {
      const text = texts[at];
      if (text === undefined) return this.#rehearse(undefined, [sighting]);
      const candidates = (keys[at] ?? []).filter((key) => {
        const record = known.get(key);
        return record && !isDead(record) && !record.dormant && sync.matchOf(record.values) === text;
      });
      if (candidates.length === 0) this.#byMatch.add(text, sighting);
      else if (candidates.length === 1) this.#byKey.add(candidates[0], sighting);
      else this.#doubt(sighting);
    });
  }

  async #walk(): Promise<void> {
    const { sync, ledger } = this.#dossier;
    const groups = this.#byKey.groups();
    try {
      let group = groups.next().value;
      for await (const records of ledger.walk()) {
        for (const record of records) {
          const sightings: Sighting[] = [];
          for (; group?.[0] === record.key; group = groups.next().value) sightings.push(...group[1]);
          const missing = sync.members.filter(({ name }) => this.#lacks(name, record));
          const calm = record.disputes.length === 0 && !sync.members.some((member) => needOf(record, member));
          if (!calm || sightings.length + missing.length > 0) this.#rehearse(record, sightings, missing);
        }
      }
    } finally {
      groups.return(undefined);
    }
  }

  /** One that the sync has made meanwhile may have come too late to be seen. */
  #lacks(member: string, record: HubRecord): boolean {
    const { key, holdings, dormant } = record;
    if (key > this.#head.lastKey || dormant || isDead(record) || !holds(holdings[member])) return false;
    return holdings[member].state !== "apart" && !(this.#seen.get(member)![key >> 3] & (1 << (key & 7)));
  }

  /** These belong together, unless some member has more than one of them. */
  #rehearse(record: HubRecord | undefined, all: Sighting[], missing: Member[] = []): void {
    const { sync } = this.#dossier;
    const telling = all.filter((sighting) => tells(sync, sighting));
    const first = record ?? telling.at(0);
    if (!first) return;
    const rehearsal = new Rehearsal(this.#dossier, first);
    const taken = "key" in first ? [] : [first];
    for (const sighting of new Set([...telling, ...all])) {
      if (sighting === first) continue;
      const { member, id } = sighting;
      const its = !record || hasId(record.holdings[member], id) || isFree(record, sync.member(member));
      if (!its || taken.some((other) => other.member === member)) {
        this.#doubt(sighting);
      } else {
        taken.push(sighting);
        rehearsal.see(sighting);
      }
    }
    for (const member of missing) rehearsal.miss(member);
    const finding = rehearsal.finish();
    if (finding) this.#tell(finding, { hub: record?.key, ids: taken.map(({ member, id }) => ({ member, id })) });
  }

  #doubt(sighting: Sighting): void {
    const { sync } = this.#dossier;
    const words = `it has the same ${sync.plan.match.join(" and ")} as more than one record, or as one that is taken`;
    if (tells(sync, sighting)) this.#single("doubtful", sighting.member, sighting.id, undefined, words);
  }

  #invalid(member: string, id: Id | undefined, hub: number | undefined, { code, error }: Problem): void {
    const words = this.#dossier.veil.extent === "all" ? error : withoutValues(code, error);
    this.#single("invalid", member, id, hub, `${this.#hub.redactor.hide(words)} [${code}]`);
  }

  #single(kind: Difference["kind"], member: string, id: Id | undefined, hub: number | undefined, words: string): void {
    const difference = () => ({
      kind,
      hub: hub ?? null,
      ids: this.#dossier.veil.ids(id ? { [member]: id } : {}),
      words,
      values: {},
    });
    this.#tell({ kind, differs: true, difference }, { ids: id && kind !== "invalid" ? [{ member, id }] : [] });
  }
}
