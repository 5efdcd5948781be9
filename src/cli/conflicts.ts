import type { ConflictDetail, ConflictRow } from "../admin/shapes/syncs.ts";
import {
  conflictById,
  cursorAfter,
  findConflicts,
  rowsOf,
  showConflict,
  type Wanted,
} from "../admin/syncs/conflicts.ts";
import { choiceOf, resolveConflicts } from "../admin/syncs/orders.ts";
import type { Office } from "../admin/office.ts";
import { stringifyJson } from "../formats/json/write.ts";
import type { Revealing } from "./office.ts";
import { examples, indent, plural, print, table, writeList, type Common } from "./output.ts";
import { idsInWords, sideBySide, valuesInWords } from "./sync-words.ts";
import { withSight } from "./with-sight.ts";

type Options = Common & Revealing & Wanted;

const ROWS_SHOWN = 100;

const KINDS = {
  field: "Two members have changed one field",
  delete: "One member has changed a record that another has deleted",
  match: "It is in doubt which record this is",
  forbidden: "A member has changed what it may not",
};

function filterOf({ sync, kind, field, member, hub, until }: Wanted) {
  return { sync, kind, field, member, hub, until };
}

async function* pagesOf(office: Office, options: Options & { after?: string }, limit: number) {
  const { state, after } = options;
  const last = after === undefined ? undefined : (await conflictById(office, after)).conflict;
  // It may have been settled since it was listed.
  const cursor = last && (state === "all" ? cursorAfter(last) : `${state}:${last.id}`);
  for await (const { dossier, conflicts } of findConflicts(office, { ...filterOf(options), state }, cursor)) {
    if (conflicts.length > 0) yield rowsOf(dossier, conflicts.slice(0, limit));
    if ((limit -= conflicts.length) <= 0) return;
  }
}

function settlementOf({ settled }: ConflictRow): string {
  if (!settled) return "open";
  return [settled.how, settled.member && `(${settled.member})`, settled.by && `by ${settled.by}`]
    .filter(Boolean)
    .join(" ");
}

function summaryOf({ kind, values, candidates = [] }: ConflictRow): string {
  if (kind === "match") return `may be ${candidates.map((key) => `#${key}`).join(" or ")}`;
  if (kind !== "delete") return valuesInWords(values);
  return Object.entries(values)
    .map(([member, value]) => `${member}: ${value === null ? "deleted" : "has it"}`)
    .join(", ");
}

export function list(options: Options & { limit?: number; after?: string }): Promise<void> {
  return withSight(options, async (office) => {
    const { state, json, limit = json ? Infinity : ROWS_SHOWN } = options;
    if (json) return writeList(pagesOf(office, options, limit), stringifyJson);
    const rows: ConflictRow[] = [];
    for await (const more of pagesOf(office, options, limit + 1)) rows.push(...more);
    if (rows.length === 0) return print(`No ${state === "all" ? "" : `${state} `}conflict matches.`);
    const cells = rows
      .slice(0, limit)
      .map((row) => [
        row.id,
        row.since,
        settlementOf(row),
        idsInWords(row.ids),
        row.field ?? `(${row.kind})`,
        summaryOf(row),
      ]);
    print(table([["ID", "SINCE", "STATE", "RECORD", "FIELD", "VALUES"], ...cells]));
    if (rows.length > limit) print(`There are more. To go on, add --after ${rows[limit - 1].id}`);
  });
}

function choicesOf({ id, kind, values, comparison }: ConflictDetail): string[][] {
  const order = `crossdock conflicts resolve ${id}`;
  const candidates = comparison.sides.flatMap(({ hub, taken }) => (taken === false ? hub : []));
  if (kind === "match")
    return [
      ...candidates.map((key) => [`${order} --join ${key}`, `it is #${key}`]),
      [`${order} --separate`, "it is a record of its own; if it is a duplicate, delete it in its member instead"],
    ];
  return Object.entries(values).map(([member, value]) => [
    `${order} --take ${member}`,
    kind !== "delete"
      ? ""
      : value === null
        ? "it is deleted everywhere"
        : "it is kept, and made again where it was deleted",
  ]);
}

export function show(id: string, options: Common & Revealing): Promise<void> {
  return withSight(options, async (office) => {
    const conflict = await showConflict(office, id);
    if (options.json) return print(stringifyJson(conflict));
    const { kind, sync, hub, since, settled, comparison } = conflict;
    print(`${KINDS[kind]}: #${hub} of sync ${sync}, since ${since}.\n\n${sideBySide(comparison)}\n`);
    print(
      settled
        ? `Settled at ${settled.at}: ${settlementOf(conflict)}.`
        : `To settle it:\n${indent(table(choicesOf(conflict)))}`,
    );
  });
}

export function resolve(
  ids: string[],
  options: Options & { take?: string; join?: number; separate?: boolean; all?: boolean; dryRun?: boolean },
): Promise<void> {
  return withSight(options, async (office) => {
    const { all, dryRun = false } = options;
    const order = { ids: ids.length > 0 ? ids : undefined, filter: filterOf(options), all, dryRun };
    const outcome = await resolveConflicts(office, { ...order, choice: choiceOf(options) });
    if (options.json) return print(JSON.stringify({ dryRun, ...outcome }));
    print(`${plural(outcome.count, "conflict")} ${dryRun ? "would be " : ""}settled${examples(outcome)}`);
    if (outcome.skipped > 0) print(`${plural(outcome.skipped, "conflict")} left alone: that choice does not apply.`);
    if (office.stopped && outcome.count > 0)
      print("No hub is running. To have it written to the members: crossdock run");
  });
}
