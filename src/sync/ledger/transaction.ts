import { Onward } from "../../engine/junctions/onward.ts";
import { memberFlow } from "../../engine/sync-plan.ts";
import { exactText } from "../../formats/json/write.ts";
import { shortHash } from "../../message/hash.ts";
import type { Change } from "../../store/store.ts";
import { folded } from "../likeness.ts";
import type { Id } from "../link.ts";
import { review } from "../merge/review.ts";
import type { Scene } from "../merge/scene.ts";
import { needOf, type Need } from "../need.ts";
import { Counted, holds, idText, isDead, NO_DISPUTES, type HubRecord, type Stamp } from "../record.ts";
import type { Member, Sync } from "../sync.ts";
import { pathText, plain, textOf, WHOLE, type Values } from "../values.ts";
import { conflictId, type Conflict } from "./conflict.ts";
import { sortable, type Head } from "./head.ts";
import type { KeyIndex } from "./key-index.ts";
import type { Ledger } from "./ledger.ts";
import { Page, pageOf, slotsOf, type Slots } from "./pages.ts";
import type { PageCache, Pages } from "./page-cache.ts";

const SETTLED_KEPT_MS = 90 * 24 * 3600_000;

const shift = (before: number, after: number, bit: number) => Math.sign(after & bit) - Math.sign(before & bit);

/** A record that is being changed, and how it stood before. */
interface Edited {
  record: HubRecord;
  alive: boolean;
  /** The values under which the match index has it. */
  indexed: Values | undefined;
  /** All that are owed something of it are to be told, and not only those that were owed nothing. */
  news: boolean;
}

/** Hub keys whose deletes wait for a guard. This is a stored format. */
export interface GuardList {
  number: number;
  keys: number[];
}

/** One reading and changing of a ledger. The `Keeper` sees to it that there is one at a time. */
export class Transaction implements Scene {
  readonly sync: Sync;
  readonly now: number;
  readonly head: Head;
  readonly ledger: Ledger;
  /** What else is to be committed. */
  readonly onward: Onward;
  readonly #cache: PageCache;
  readonly #keptMs: number;
  readonly #pages = new Map<number, Page>();
  readonly #edited = new Map<number, Edited>();
  readonly #indexes = new Map<Member | undefined, KeyIndex>();
  readonly #conflicts = new Map<number, Conflict>();
  readonly #calls = new Map<Member, Map<number, Need | undefined>>();
  #slots?: Slots;

  constructor(sync: Sync, ledger: Ledger, cache: PageCache, head: Head, now: number, retentionMs: number) {
    this.sync = sync;
    this.ledger = ledger;
    this.#cache = cache;
    this.head = head;
    this.now = now;
    this.#keptMs = Math.max(retentionMs, SETTLED_KEPT_MS);
    this.onward = new Onward(() => now);
  }

  async load(keys: (number | undefined)[]): Promise<(HubRecord | undefined)[]> {
    const known = keys.map((key) => (Number.isInteger(key) && key! > 0 && key! <= this.head.lastKey ? key : undefined));
    await this.#cache.fill(this.#pages, known, this.ledger);
    return known.map((key) => (key === undefined ? undefined : this.get(key)));
  }

  /** See `PageCache.holding`. */
  keepIn(pages: Pages): void {
    for (const [number, page] of this.#pages) pages.set(number, page);
  }

  /** Of a key that is loaded. */
  get(key: number): HubRecord | undefined {
    return this.#pages.get(pageOf(key))!.get(key, (this.#slots ??= slotsOf(this.head)));
  }

  /** The records that have had these ids. */
  async find(member: Member, ids: Id[]): Promise<(HubRecord | undefined)[]> {
    const index = this.#index(member);
    const texts = ids.map(idText);
    await index.load(texts);
    return this.load(texts.map((text) => index.keysOf(text).at(0)));
  }

  /** Comes before `add` and `matching`, for these values. */
  async expect(all: Values[]): Promise<void> {
    // A record that has been edited is a candidate by its new values.
    for (const edited of this.#edited.values()) this.#reindex(edited);
    const index = this.#index();
    const texts = all.map((values) => this.matchOf(values)).filter((text) => text !== undefined);
    await index.load(texts);
    await this.load([this.head.lastKey, ...texts.flatMap((text) => index.keysOf(text))]);
  }

  matchOf(values: Values): string | undefined {
    const { likeBy } = this.head;
    if (!likeBy) return this.sync.matchOf(values);
    return shortHash(likeBy.map((step) => folded(textOf(values[step]).replace(/^"/, ""))).join("\n"), 24);
  }

  matching(values: Values): HubRecord[] {
    const text = this.matchOf(values);
    if (text === undefined) return [];
    const records = this.#index()
      .keysOf(text)
      .map((key) => this.get(key)!);
    return records.filter((record) => !isDead(record) && this.matchOf(record.values) === text);
  }

  add(values: Values, { by, at }: Stamp): HubRecord {
    const key = ++this.head.lastKey;
    const record = { key, values, holdings: {}, edits: [{ by, at, path: WHOLE }], disputes: NO_DISPUTES, counted: [] };
    if (!this.#pages.has(pageOf(key))) this.#pages.set(pageOf(key), new Page(undefined));
    this.#pages.get(pageOf(key))!.put(record);
    const edited = { record, alive: false, indexed: undefined, news: true };
    this.#edited.set(key, edited);
    this.#reindex(edited);
    return record;
  }

  /** Comes before any change to the record. */
  edit(record: HubRecord, news = true): HubRecord {
    const edited = this.#edited.get(record.key);
    const alive = !isDead(record);
    if (edited) edited.news ||= news;
    else this.#edited.set(record.key, { record, alive, indexed: alive ? record.values : undefined, news });
    return record;
  }

  /** Draws now the consequences of what has been done to it, as the commit would. */
  review(record: HubRecord): void {
    if (this.#edited.has(record.key)) review(this, record);
  }

  /** Puts a record that is being edited under its values now, for `matching`. */
  reindex({ key }: HubRecord, afresh = false): void {
    const edited = this.#edited.get(key)!;
    if (afresh) edited.indexed = undefined;
    this.#reindex(edited);
  }

  register(member: Member, id: Id, { key }: HubRecord): void {
    this.#index(member).change(idText(id), key, "set");
  }

  /** Puts a message about the record into the member's `to` flow. One that is not ready is called when it is, in order. */
  call(member: Member, key: number, need: Need | undefined): void {
    const { ready, filled = key } = this.head.members[member.name];
    if (!ready || key > filled) return;
    (this.#calls.get(member) ?? this.#calls.set(member, new Map()).get(member)!).set(key, need);
  }

  nextConflict(): number {
    this.head.conflicts++;
    return ++this.head.lastConflict;
  }

  note: Scene["note"] = (record, { number, kind, path, values, at, candidates }, settled) => {
    const { name: sync } = this.sync;
    const ids = Object.entries(record.holdings).flatMap(([name, one]) => (one?.id ? [[name, one.id] as const] : []));
    if (settled) this.head.conflicts--;
    this.#conflicts.set(number, {
      id: conflictId(sync, number),
      sync,
      kind,
      hub: record.key,
      field: path.length > 0 ? pathText(path) : null,
      values: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, plain(value)])),
      ids: Object.fromEntries(ids),
      at,
      candidates,
      settled,
    });
  };

  isTold(step: string, apartFrom?: Member): boolean {
    return this.sync.members.some((one) => one !== apartFrom && one.plan.direction !== "out" && this.has(one, step));
  }

  /** All that it has changed, but for the head. */
  async changes(): Promise<Change[]> {
    const { ledger, onward, head } = this;
    const guarded = new Map<Member, number[]>();
    const slots = this.sync.members.map(({ name }) => head.slots.members.indexOf(name));
    const dirty = new Set<number>();
    if (this.#conflicts.size > 0 || head.conflicts > 0) await this.#clearSuspects();
    for (const edited of this.#edited.values()) {
      const { record } = edited;
      review(this, record);
      this.#reindex(edited);
      head.records += Number(!isDead(record)) - Number(edited.alive);
      for (let at = 0; at < slots.length; at++) this.#count(edited, this.sync.members[at], slots[at], guarded);
      this.#pages.get(pageOf(record.key))!.store(record, (this.#slots ??= slotsOf(head)));
      dirty.add(pageOf(record.key));
    }
    const { changes } = onward;
    const { scope } = ledger.state("pages");
    let bytes = 0;
    for (const number of dirty) {
      const value = this.#pages.get(number)!.text;
      changes.push({ op: "setState", scope, key: sortable(number), value });
      bytes += value.length;
    }
    if (dirty.size > 0) head.pageBytes = Math.ceil(Math.max(bytes / dirty.size, head.pageBytes * 0.99));
    for (const index of this.#indexes.values()) changes.push(...(await index.changes()));
    for (const [member, keys] of guarded) this.#enlist(member, keys);
    for (const [member, calls] of this.#calls) this.#append(member, calls);
    const [open, settled] = [ledger.state("open").scope, ledger.state("settled").scope];
    for (const [number, conflict] of this.#conflicts) {
      const row = { op: "setState", key: sortable(number), value: exactText(conflict) } as const;
      changes.push({ ...row, scope: open, ...(conflict.settled && { value: undefined }) });
      if (conflict.settled) changes.push({ ...row, scope: settled, expires: this.now + this.#keptMs });
    }
    return onward.finish();
  }

  has({ name, reads, plan }: Member, step: string): boolean {
    return (
      reads.includes(step) && (!plan.assumed.includes(step.slice(1)) || this.head.members[name].has.includes(step))
    );
  }

  /** A create in doubt goes on once the records that it may have made have proved to be others. */
  async #clearSuspects(): Promise<void> {
    for (const [name, { doubts }] of Object.entries(this.head.members)) {
      for (const record of doubts.length > 0 ? await this.load(doubts) : []) {
        const holding = record!.holdings[name]!;
        const { doubt } = holding;
        if (!doubt?.suspects) continue;
        const left = (await this.load(doubt.suspects)).flatMap((one) =>
          one!.dormant && !one!.deleted ? one!.key : [],
        );
        if (left.length === doubt.suspects.length) continue;
        this.edit(record!);
        holding.doubt = { ...doubt, suspects: left.length > 0 ? left : undefined };
      }
    }
  }

  /** That of a member's ids, or else that of `match`. */
  #index(member?: Member): KeyIndex {
    let index = this.#indexes.get(member);
    if (!index) this.#indexes.set(member, (index = this.ledger.index(...(member ? ["ids", member.name] : ["match"]))));
    return index;
  }

  #reindex(edited: Edited): void {
    const { record, indexed } = edited;
    const values = (edited.indexed = isDead(record) ? undefined : record.values);
    if (values === indexed) return;
    const before = indexed && this.matchOf(indexed);
    const after = values && this.matchOf(values);
    if (before === after) return;
    if (before !== undefined) this.#index().change(before, record.key, "remove");
    if (after !== undefined) this.#index().change(after, record.key, "add");
  }

  #count({ record, news }: Edited, member: Member, slot: number, guarded: Map<Member, number[]>): void {
    const { key, counted } = record;
    const holding = record.holdings[member.name];
    const need = needOf(record, member);
    const before = counted[slot] ?? 0;
    const after =
      (holds(holding) ? Counted.records : 0) |
      (need ? Counted.owed : 0) |
      (holding?.state === "missing" ? Counted.missing : holding?.state === "leaving" ? Counted.leaving : 0) |
      (holding?.doubt?.verb === "create" ? Counted.doubt : 0);
    const gained = after & ~before;
    // One that is owed nothing any more is told too, since its message may be suspended.
    if (gained & Counted.owed || (news && (before | after) & Counted.owed)) this.call(member, key, need);
    if (before === after) return;
    counted[slot] = after;
    const totals = this.head.members[member.name];
    totals.records += shift(before, after, Counted.records);
    totals.owed += shift(before, after, Counted.owed);
    totals.missing += shift(before, after, Counted.missing);
    totals.leaving += shift(before, after, Counted.leaving);
    if (gained & Counted.doubt) totals.doubts.push(key);
    else if (before & ~after & Counted.doubt) totals.doubts = totals.doubts.filter((other) => other !== key);
    if (gained & (Counted.missing | Counted.leaving))
      (guarded.get(member) ?? guarded.set(member, []).get(member)!).push(key);
  }

  #enlist({ name }: Member, keys: number[]): void {
    const { guard } = this.head.members[name];
    const list: GuardList = { number: ++guard.lists, keys };
    guard.since ??= this.now;
    guard.lastAt = this.now;
    this.onward.changes.push(this.ledger.state("guard", name).change([sortable(list.number), list]));
  }

  #append({ name }: Member, calls: Map<number, Need | undefined>): void {
    let lines = "";
    for (const [key, need = "look"] of calls)
      lines += `\t{"key":"${key}","verb":"${need === "look" ? "retrieve" : need}","headers":{},"body":{"hub":${key}}}\n`;
    const data = Buffer.from(lines, "latin1");
    const records = { data, start: 0, end: data.length, count: calls.size };
    this.onward.add(memberFlow(this.sync.name, "to", name), records, false);
  }
}
