import { HubError } from "../../message/errors.ts";
import { isFields } from "../../message/message.ts";
import { syncOfConflict, type Conflict } from "../../sync/ledger/conflict.ts";
import { holds, type HubRecord } from "../../sync/record.ts";
import { NOTHING, plain } from "../../sync/values.ts";
import { isoTime } from "../list.ts";
import type { Office } from "../office.ts";
import type { Comparison, ConflictDetail, ConflictFilter, ConflictRow } from "../shapes/syncs.ts";
import { columnOf, compare, labelOf, refAt, textFor, type Column } from "./comparison.ts";
import { dossierOf, type Dossier } from "./dossier.ts";

type State = "open" | "settled";

export interface Wanted extends ConflictFilter {
  state?: State | "all";
  /** Only those that began by then. */
  until?: number;
}

/** Some conflicts of one sync, and the cursor after each. */
export interface Found {
  dossier: Dossier;
  conflicts: Conflict[];
  /** After all that was looked at. */
  reached: string;
}

const AT_ONCE = 1000;

export function cursorAfter({ settled, id }: Conflict): string {
  return `${settled ? "settled" : "open"}:${id}`;
}

function matches({ kind, field, member, hub, until }: Wanted, one: Conflict): boolean {
  const within = (path: string) => path.startsWith(field!) && /^($|[.[])/.test(path.slice(field!.length));
  return (
    (kind === undefined || one.kind === kind) &&
    (field === undefined || within(one.field ?? "")) &&
    (member === undefined || Object.hasOwn(one.values, member)) &&
    (hub === undefined || one.hub === hub) &&
    (until === undefined || one.at <= until)
  );
}

/** The open ones before the settled, then sync by sync, and each sync's newest first. A piece may be empty. */
export async function* findConflicts(office: Office, wanted: Wanted, cursor?: string): AsyncGenerator<Found> {
  const { state = "open", sync, member, field } = wanted;
  const names = sync === undefined ? (await office.release()).syncs.map(({ name }) => name) : [sync];
  const dossiers = await Promise.all(names.map((name) => dossierOf(office, name)));
  if (member !== undefined) needMember(dossiers, member);
  const states: State[] = state === "all" ? ["open", "settled"] : [state];
  let lists = states.flatMap((state) => dossiers.map((dossier) => ({ state, dossier })));
  const [, from, last] = /^(\w+):(.+)$/.exec(cursor ?? "") ?? [];
  let before: string | undefined = last;
  if (cursor !== undefined) {
    const at = lists.findIndex(({ state, dossier }) => state === from && dossier.sync.name === syncOfConflict(last));
    if (at < 0) throw new HubError("api.invalid", "the cursor is not of this list", { remedy: "Begin again." });
    lists = lists.slice(at);
  }
  for (const { state, dossier } of lists) {
    // The key of an item is a value, which must not be guessed at.
    if (field !== undefined && dossier.veil.field(field) !== field) continue;
    for (let some; (some = await dossier.ledger.conflicts(state, AT_ONCE, before)).length > 0;) {
      before = some.at(-1)!.id;
      yield { dossier, conflicts: some.filter((one) => matches(wanted, one)), reached: cursorAfter(some.at(-1)!) };
    }
    before = undefined;
  }
}

/** Throws unless one of these syncs has it. */
export function needMember(dossiers: Dossier[], member: string): void {
  if (!dossiers.some(({ sync }) => sync.members.some(({ name }) => name === member))) dossiers[0]?.sync.member(member);
}

export async function conflictById(office: Office, id: string): Promise<{ dossier: Dossier; conflict: Conflict }> {
  const sync = (await office.release()).syncs.find(({ name }) => name === syncOfConflict(id));
  const dossier = sync && (await dossierOf(office, sync.name));
  const [conflict] = (await dossier?.ledger.conflictsById([id])) ?? [];
  if (dossier && conflict) return { dossier, conflict };
  throw new HubError("conflict.unknown", `there is no conflict ${id}`, {
    remedy: "crossdock conflicts list has the ids of those that are open.",
  });
}

function rowOf({ sync: { members }, veil }: Dossier, conflict: Conflict, record: HubRecord | undefined): ConflictRow {
  const { id, sync, field, kind, hub, at, candidates, settled } = conflict;
  const held = Object.values(record?.holdings ?? {}).map((holding) => plain(holding?.held));
  const place = ([name]: [string, unknown]) => members.findIndex((member) => member.name === name);
  const values = Object.entries(conflict.values);
  // Each member keeps its side from one conflict to the next. A doubtful match begins with the one in doubt.
  if (kind !== "match") values.sort((a, b) => place(a) - place(b));
  const show = veil.of([plain(record?.values), ...held, ...Object.values(conflict.values)]);
  return {
    id,
    sync,
    field: field === null ? null : veil.field(field),
    values: Object.fromEntries(values.map(([member, value]) => [member, show(field, value)])),
    kind,
    state: settled ? "settled" : "open",
    hub,
    ids: veil.ids(conflict.ids),
    since: isoTime(at),
    candidates,
    settled: settled && { ...settled, at: isoTime(settled.at) },
  };
}

export async function rowsOf(dossier: Dossier, conflicts: Conflict[]): Promise<ConflictRow[]> {
  const masks = dossier.veil.extent === "masked";
  const records = masks ? await dossier.ledger.records(conflicts.map(({ hub }) => hub)) : [];
  return conflicts.map((conflict, at) => rowOf(dossier, conflict, records[at]));
}

async function comparisonOf(dossier: Dossier, conflict: Conflict, row: ConflictRow): Promise<Comparison> {
  const { sync, ledger } = dossier;
  const { hub, field, ids } = row;
  const sides = Object.keys(row.values).map((member) => ({ member, hub, id: ids[member] ?? null, absent: false }));
  if (field !== null) {
    const cells = Object.values(row.values).map((value) => ({ text: textFor(value) }));
    const ref = refAt(dossier, field.replace(/\[.*\]/s, "").split("."));
    return { sides, rows: [{ field, ref, differs: true, cells }] };
  }
  const columns = sides.map((side): Column => {
    const body = conflict.values[side.member];
    const fields = sync.members.find(({ name }) => name === side.member)?.reads ?? sync.fields;
    return { ...side, absent: !isFields(body), values: isFields(body) ? sync.shape.valuesOf(body) : NOTHING, fields };
  });
  if (conflict.kind !== "match") return compare(dossier, columns);
  // The first is the record that is in doubt.
  const [own] = columns;
  const candidates = (await ledger.records(conflict.candidates ?? [])).flatMap((record) => {
    const holding = record?.holdings[own.member!];
    return record ? { ...columnOf(dossier, record), taken: holds(holding) && holding.state !== "missing" } : [];
  });
  return compare(dossier, [own, ...candidates]);
}

export async function detailsOf(dossier: Dossier, conflicts: Conflict[]): Promise<ConflictDetail[]> {
  const records = await dossier.ledger.records(conflicts.map(({ hub }) => hub));
  const details = conflicts.map(async (conflict, at) => {
    const [record, row] = [records[at], rowOf(dossier, conflict, records[at])];
    return {
      ...row,
      label: record ? labelOf(dossier, record) : null,
      comparison: await comparisonOf(dossier, conflict, row),
    };
  });
  return Promise.all(details);
}

export async function showConflict(office: Office, id: string): Promise<ConflictDetail> {
  const { dossier, conflict } = await conflictById(office, id);
  return (await detailsOf(dossier, [conflict]))[0];
}

// So that no request takes long, however rare what it asks for.
const PIECES_MAX = 50;

export async function pageOfConflicts(office: Office, wanted: Wanted, limit: number, cursor?: string) {
  const page: ConflictDetail[] = [];
  let [pieces, next] = [0, ""];
  for await (const { dossier, conflicts, reached } of findConflicts(office, wanted, cursor)) {
    const taken = conflicts.slice(0, limit - page.length);
    page.push(...(await detailsOf(dossier, taken)));
    if (taken.length < conflicts.length)
      return { conflicts: page, next: taken.length > 0 ? cursorAfter(taken.at(-1)!) : next };
    next = reached;
    if (++pieces === PIECES_MAX) return { conflicts: page, next };
  }
  return { conflicts: page, next: null };
}
