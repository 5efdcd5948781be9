import type { Transaction } from "./ledger/transaction.ts";
import type { Found, Id, Link } from "./link.ts";
import { isAnother, lostId, notFound } from "./merge/deletes.ts";
import { isEcho, observe } from "./merge/observe.ts";
import type { Seen } from "./merge/scene.ts";
import { isFree, Placer, vacate } from "./placing.ts";
import { hasId, holds, idText, isDead, type HubRecord, type Stamp } from "./record.ts";
import { awaitsParent, type Reading } from "./refs.ts";
import type { Outcome, Station } from "./station.ts";
import type { Member } from "./sync.ts";
import { isEmpty } from "./values.ts";

/** One record of a member that is to be looked into. */
export interface Subject {
  id: Id;
  /** When the hub was told. */
  at: number;
  /** What is said of it, or has been read. Null: there is no such record. */
  reading?: Reading | null;
  outcome?: Outcome;
  /** It was said to be deleted, whatever was said of it next. */
  deleted?: boolean;
  /** A child's flow has told of it, which the word of its delete may have passed in the member's own. */
  byChild?: boolean;
}

export function isSeen(reading: Subject["reading"]): reading is Seen {
  return reading !== null && reading !== undefined && !reading.failure;
}

/** Gives each subject what was found of it. */
export async function interpret(station: Station, subjects: Subject[], found: Found[]): Promise<void> {
  const there = subjects.flatMap((subject, at) => {
    const one = found[at];
    subject.reading = one.failure ? one : null;
    if (!one.failure) station.answers++;
    return !one.failure && one.record ? { subject, record: one.record } : [];
  });
  const readings = await station.refs.inward(
    there.map(({ record }) => record),
    there.map(({ subject }) => subject.at),
  );
  there.forEach(({ subject }, at) => (subject.reading = readings[at]));
}

export async function read(station: Station, link: Link, subjects: Subject[]): Promise<void> {
  const found = subjects.length > 0 ? await link.read(subjects.map(({ id }) => id)) : [];
  await interpret(station, subjects, found);
}

/**
 * What a source tells is a hint. An echo is dropped, and the record of an id that the ledger has never had is taken at
 * its word, if no delete can have passed that. All else is read again, so a hint that is stale, repeated or out of
 * order does no harm.
 */
export async function hear(station: Station, link: Link, subjects: Subject[]): Promise<void> {
  const { member } = station;
  let unsure = await station.transact((transaction) => sift(transaction, member, subjects));
  for (let first = true; unsure.length > 0; first = false) {
    const batch = unsure;
    await read(station, link, batch);
    await station.transact((transaction) => takeIn(transaction, member, batch));
    // A parent may have been among them.
    unsure = first ? batch.filter(({ reading }) => isSeen(reading) && reading.lacking && refersToItself(station)) : [];
  }
}

function refersToItself({ refs, keeper }: Station): boolean {
  return refs.refs.some(({ sync }) => sync === keeper.sync.name);
}

/** Gives those that must be read. */
async function sift(transaction: Transaction, member: Member, subjects: Subject[]): Promise<Subject[]> {
  const records = await transaction.find(
    member,
    subjects.map(({ id }) => id),
  );
  const unsure: Subject[] = [];
  const fresh: Subject[] = [];
  const imported: Subject[] = [];
  // An unknown id may then be that of an earlier try of a create, which somebody has deleted since.
  const inDoubt = transaction.head.members[member.name].doubts.length > 0;
  subjects.forEach((subject, at) => {
    const { id, reading } = subject;
    const holding = records[at]?.holdings[member.name];
    const known = holds(holding) && hasId(holding, id);
    if (
      reading === null
        ? !known || holding.state === "missing"
        : known && isSeen(reading) && isEcho(holding, member, reading)
    )
      subject.outcome = "nothing";
    else if (!isSeen(reading) || reading.lacking) unsure.push(subject);
    // An imported id, whose record is told for the first time.
    else if (known && holding.state === "unjoined" && isEmpty(holding.held)) imported.push(subject);
    else (records[at] || inDoubt || subject.byChild ? unsure : fresh).push(subject);
  });
  if (imported.length > 0) await takeIn(transaction, member, imported);
  if (fresh.length === 0) return unsure;
  const placer = await Placer.expecting(transaction, member, valuesOf(fresh));
  const rivals = new Map<string, Subject>();
  for (const subject of fresh) {
    const { id } = subject;
    const seen = subject.reading as Seen;
    subject.outcome = "done";
    if (placer.adopt(id, seen)) continue;
    const candidates = placer.candidates(seen.values);
    if (candidates.length === 0 || (candidates.length === 1 && isFree(candidates[0], member))) {
      placer.place(id, seen, undefined, candidates);
      continue;
    }
    // What makes its match doubtful may have been edited or deleted since.
    unsure.push(subject);
    for (const { holdings } of candidates) {
      const rival = holdings[member.name];
      if (holds(rival)) rivals.set(idText(rival.id), { id: rival.id, at: subject.at });
    }
  }
  for (const { id } of unsure) rivals.delete(idText(id));
  return [...rivals.values(), ...unsure];
}

function valuesOf(subjects: Subject[]) {
  return subjects.map(({ reading }) => (reading as Seen).values);
}

/** Takes in what has just been read, and gives each subject its outcome. `known`: the records of their ids. */
export async function takeIn(
  transaction: Transaction,
  member: Member,
  subjects: Subject[],
  known?: HubRecord[],
): Promise<void> {
  const ids = subjects.map(({ id }) => id);
  const records = known ?? (await transaction.find(member, ids));
  const homeless = new Map<Subject, HubRecord | undefined>();
  const revived = new Map<Subject, [HubRecord, deleted: Stamp]>();
  subjects.forEach((subject, at) => {
    const { id, reading } = subject;
    const holding = records[at]?.holdings[member.name];
    const record = holds(holding) && hasId(holding, id) ? records[at] : undefined;
    const lacking = isSeen(reading) ? reading.lacking : undefined;
    subject.outcome = lacking
      ? awaitsParent(`${lacking[0].slice(1)} names a record that the hub does not know`)
      : "done";
    if (reading === null) {
      if (record) notFound(transaction, transaction.edit(record), member, subject.at);
      else subject.outcome = "nothing";
    } else if (!isSeen(reading)) {
      subject.outcome = reading!.failure!;
    } else if (record && isEcho(holding, member, reading)) {
      subject.outcome = "nothing";
    } else if (
      record &&
      (subject.deleted || holding!.state === "missing") &&
      isAnother(transaction, member, holding!.held, reading.values)
    ) {
      lostId(transaction, transaction.edit(record), member, subject.at);
      homeless.set(subject, undefined);
    } else if (record && !record.dormant && !(isDead(record) && holding!.state === "unjoined")) {
      const deleted = isDead(record) && record.deleted;
      observe(transaction, transaction.edit(record), member, reading);
      if (deleted && !isDead(record)) revived.set(subject, [record, deleted]);
    } else if (!lacking?.some((step) => transaction.sync.match.includes(step))) {
      if (record && !record.dormant) vacate(transaction, record, member, { how: "void" });
      homeless.set(subject, record?.dormant && transaction.edit(record));
    }
  });
  if (homeless.size + revived.size === 0) return;
  const placer = await Placer.expecting(transaction, member, valuesOf([...homeless.keys(), ...revived.keys()]));
  for (const [{ id, reading }, [own, deleted]] of revived) placer.joinSuccessor(id, reading as Seen, own, deleted);
  for (const [{ id, reading }, own] of homeless) {
    if (own) placer.placeAgain(id, reading as Seen, own);
    else if (!placer.adopt(id, reading as Seen)) placer.place(id, reading as Seen);
  }
}
