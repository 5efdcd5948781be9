import { HubError, quote } from "../../message/errors.ts";
import { conflictId } from "../../sync/ledger/conflict.ts";
import type { Head } from "../../sync/ledger/head.ts";
import type { Id } from "../../sync/link.ts";
import { needOf, owedPaths, type Need } from "../../sync/need.ts";
import { disputeOf, holds, isDead, type HubRecord, type Presence } from "../../sync/record.ts";
import type { Member } from "../../sync/sync.ts";
import { NOTHING, overlaps, stepOf, type Path } from "../../sync/values.ts";
import type { RecordPage, SyncRecord, Xref } from "../shapes/syncs.ts";
import { columnOf, compare, labelOf, type Column } from "./comparison.ts";
import { detailsOf } from "./conflicts.ts";
import type { Dossier } from "./dossier.ts";

const ROUNDS_MAX = 100;

const PRESENCES: Partial<Record<Presence, string>> = {
  unjoined: "has it, but is not merged with the others",
  missing: "has deleted it, which the others have yet to follow",
  leaving: "no longer wants it, by its where",
  apart: "has taken it out of its where, and keeps it",
};

const NEEDS: Record<Need, string> = {
  create: "is yet to be given it",
  update: "is owed a change",
  delete: "is yet to have it deleted",
  look: "is to be read again",
};

/** The ids of the members that have the record. */
export function idsOf({ sync }: Dossier, { holdings }: HubRecord): Record<string, Id> {
  return Object.fromEntries(
    sync.members.flatMap(({ name }) => (holds(holdings[name]) ? [[name, holdings[name].id]] : [])),
  );
}

function xrefOf(dossier: Dossier, record: HubRecord): Xref {
  return { hub: record.key, ids: dossier.veil.ids(idsOf(dossier, record)), deleted: isDead(record) };
}

/** An id of several parts may also be typed as one: a JSON list, or with commas, bars or slashes. */
export function idFrom({ plan }: Member, typed: string[]): Id | undefined {
  if (typed.length === plan.id.length) return typed;
  if (typed.length > 1) return undefined;
  const listed = /^\s*\[(.*)\]\s*$/s.exec(typed[0])?.[1].match(/"(?:\\["\\]|[^"\\\p{Cc}])*"|[^\s,"]+/gu);
  const ways = [
    listed?.map((part) => (part.startsWith('"') ? (JSON.parse(part) as string) : part)),
    ...[",", "|", "/"].map((sign) => typed[0].split(sign).map((part) => part.trim())),
  ];
  return ways.find((parts) => parts?.length === plan.id.length);
}

export function needId(member: Member, typed: string[]): Id {
  const { name, plan } = member;
  const id = idFrom(member, typed);
  if (id) return id;
  throw new HubError("xref.wrong_id", `the id of ${name} is ${plan.id.join(" and ")}`, {
    remedy: plan.id.length > 1 ? "Give each part, in that order." : "Give one value.",
  });
}

/** The record that a member has, or had, under an id. */
export async function xref(dossier: Dossier, name: string, typed: string[]): Promise<Xref> {
  const { sync, ledger, veil } = dossier;
  const id = needId(sync.member(name), typed);
  if (veil.hidesId(name)) {
    throw new HubError("auth.forbidden", `the ids of ${name} are sensitive`, {
      remedy: 'It takes the right "sensitive", or for a command --reveal.',
    });
  }
  const [record] = await ledger.recordsOf(name, [id]);
  if (record) return xrefOf(dossier, record);
  const ready = (await ledger.head()).members[name]?.ready;
  throw new HubError("xref.unknown", `the sync ${sync.name} knows no record ${id.map(quote).join(", ")} of ${name}`, {
    remedy: ready
      ? `If ${name} has it, see why with: crossdock reconcile ${sync.name}`
      : `${name} has not been read yet. To do that: crossdock run ${sync.name}`,
  });
}

async function search(
  { sync, ledger, veil }: Dossier,
  text: string,
  only?: string,
): Promise<(HubRecord | undefined)[]> {
  const byId = (only === undefined ? sync.members : [sync.member(only)]).map(async (member) => {
    const id = veil.hidesId(member.name) ? undefined : idFrom(member, [text]);
    return id ? ledger.recordsOf(member.name, [id]) : [];
  });
  if (only !== undefined) return byId[0];
  const parts = sync.match.length > 1 ? text.split(",") : [text];
  const match = veil.hidesMatch
    ? undefined
    : sync.matchOf(Object.fromEntries(sync.match.map((step, at) => [step, parts[at]])));
  const matched = match === undefined ? [] : await ledger.records((await ledger.matching([match]))[0].slice(0, 100));
  return [
    ...(await Promise.all(byId)).flat(),
    ...matched.filter((record) => record && sync.matchOf(record.values) === match),
    ...(/^#?\d{1,15}$/.test(text) ? await ledger.records([Number(text.replace("#", ""))]) : []),
  ];
}

/** Leaves out those of which nothing is left. So that it is quick, it may give fewer than there are. */
async function newest({ ledger }: Dossier, before: number, limit: number) {
  const records: HubRecord[] = [];
  let key = Math.min(before, (await ledger.head()).lastKey + 1);
  for (let rounds = 0; key > 1 && records.length < limit && rounds < ROUNDS_MAX; rounds++) {
    for (const record of await ledger.records(
      Array.from({ length: Math.min(key - 1, 100) }, (_, at) => key - 1 - at),
    )) {
      if (records.length === limit) break;
      key--;
      if (record && (!isDead(record) || Object.values(record.holdings).some(holds))) records.push(record);
    }
  }
  return { records, next: key > 1 ? key : null };
}

/** Those that a text names: a member's id, a `match` value or a hub key. Without one, the newest. */
export async function findRecords(
  dossier: Dossier,
  { text, member, before = Infinity, limit }: { text?: string; member?: string; before?: number; limit: number },
): Promise<RecordPage> {
  const { records, next } = text
    ? { records: await search(dossier, text.trim(), member), next: null }
    : await newest(dossier, before, limit);
  const distinct = new Map(records.flatMap((record) => (record ? [[record.key, record]] : [])));
  return {
    records: Array.from(distinct.values(), (record) => ({
      ...xrefOf(dossier, record),
      label: labelOf(dossier, record),
      conflicts: record.disputes.length,
      shared: !record.dormant,
      owed: dossier.sync.members.flatMap((member) => (needOf(record, member) ? member.name : [])),
    })),
    next,
  };
}

function standingOf(record: HubRecord, member: Member): SyncRecord["members"][number] {
  const holding = record.holdings[member.name];
  const owed = needOf(record, member) ?? null;
  const trouble =
    (holding?.doubt && "was sent a write whose outcome is not known yet") ??
    (holding?.waits && "names a parent that is not known yet") ??
    (record.disputes.some(({ parties }) => parties.includes(member.name)) ? "is in conflict" : undefined) ??
    (holding && PRESENCES[holding.state]) ??
    (owed && NEEDS[owed]);
  const absence =
    record.deleted && holding
      ? "has it no longer"
      : !record.deleted && !disputeOf(record, "match") && member.wants(record.values) === false
        ? "does not want it, by its where"
        : "does not have it";
  return {
    member: member.name,
    standing: trouble ?? (holds(holding) ? "is up to date" : absence),
    owed,
    agrees: !trouble,
  };
}

function isDisputed({ disputes }: HubRecord, path: Path, party?: string): boolean {
  const own = disputes.filter(
    ({ kind, parties }) => kind === "field" && (party === undefined || parties.includes(party)),
  );
  return own.some((one) => overlaps(one.path, path));
}

function columnFor({ veil }: Dossier, record: HubRecord, member: Member, { members }: Head): Column {
  const unshown = member.plan.assumed.map(stepOf).filter((step) => !members[member.name]?.has.includes(step));
  const holding = record.holdings[member.name];
  const owed = holding?.state === "present" && !record.deleted ? owedPaths(record, member, holding) : [];
  return {
    member: member.name,
    hub: record.key,
    id: holding?.id ? veil.id(member.name, holding.id) : null,
    absent: !holds(holding) || holding.state === "missing",
    values: holding?.held ?? NOTHING,
    base: holding?.state === "unjoined" ? undefined : holding?.base,
    fields: member.reads.filter((step) => !unshown.includes(step)),
    noteOf: (path) =>
      isDisputed(record, path, member.name) ? "conflict" : owed.some((one) => overlaps(one, path)) ? "owed" : undefined,
  };
}

/** One record across all members, as the hub last saw each. */
export async function showRecord(dossier: Dossier, hub: number): Promise<SyncRecord> {
  const { sync, ledger, veil } = dossier;
  const [record] = Number.isSafeInteger(hub) && hub > 0 ? await ledger.records([hub]) : [];
  if (!record) throw new HubError("xref.unknown", `the sync ${sync.name} has no record with this hub key`);
  const conflicts = await ledger.conflictsById(record.disputes.map(({ number }) => conflictId(sync.name, number)));
  const own: Column = {
    ...columnOf(dossier, record),
    noteOf: (path) => (isDisputed(record, path) ? "undecided" : undefined),
  };
  const head = await ledger.head();
  const columns = [own, ...sync.members.map((member) => columnFor(dossier, record, member, head))];
  return {
    ...xrefOf(dossier, record),
    sync: sync.name,
    label: labelOf(dossier, record),
    sight: veil.extent,
    members: sync.members.map((member) => standingOf(record, member)),
    comparison: compare(dossier, columns),
    conflicts: await detailsOf(
      dossier,
      conflicts.filter((conflict) => conflict !== undefined),
    ),
  };
}
