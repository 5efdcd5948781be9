import type { Comparison, ShownId } from "../admin/shapes/syncs.ts";
import type { SyncPlan } from "../engine/sync-plan.ts";
import { stringifyJson } from "../formats/json/write.ts";
import type { Store } from "../store/store.ts";
import { findingsOf } from "../sync/alerts.ts";
import { table } from "./output.ts";

const VALUE_MAX = 60;

/** What waits for a person in these syncs. The words are empty if nothing does. */
export async function undecided(store: Store, syncs: SyncPlan[]) {
  const findings = (await Promise.all(syncs.map((plan) => findingsOf(store, plan)))).flat();
  const conflicts = findings.filter(({ code }) => code === "sync.conflict");
  return {
    counts: {
      conflicts: conflicts.reduce((sum, { count }) => sum + count, 0),
      confirmations: findings.length - conflicts.length,
    },
    words: findings.map(({ title, remedy }) => `${title}.\n  ${remedy}`).join("\n"),
  };
}

export function idInWords(id: ShownId): string {
  return [id].flat().join(",");
}

/** As `crm 17, erp 5001`. */
export function idsInWords(ids: Record<string, ShownId>): string {
  return Object.entries(ids)
    .map(([member, id]) => `${member} ${idInWords(id)}`)
    .join(", ");
}

function cut(text: string): string {
  return text.length > VALUE_MAX ? `${text.slice(0, VALUE_MAX)}…` : text;
}

/** As `crm: "Ann", erp: null`. */
export function valuesInWords(values: Record<string, unknown>): string {
  return Object.entries(values)
    .map(([member, value]) => `${member}: ${cut(stringifyJson(value))}`)
    .join(", ");
}

function cellInWords(cell: Comparison["rows"][number]["cells"][number]): string {
  if (!cell || cell.note === "undecided") return cell ? "?" : "";
  // Quotes show the spaces that may be all the difference.
  return cell.text === null ? "-" : /^\s|\s$|^[-?]?$/.test(cell.text) ? `"${cell.text}"` : cell.text;
}

/** A star marks each row whose values differ. */
export function sideBySide({ sides, rows }: Comparison): string {
  const heads = sides.map(({ member, hub, id, absent }) =>
    member === null ? `HUB #${hub}` : [member, id && idInWords(id), absent && "(has none)"].filter(Boolean).join(" "),
  );
  const lines = rows.map(({ field, differs, cells }) => [differs ? "*" : "", field, ...cells.map(cellInWords)]);
  return table([["", "FIELD", ...heads], ...lines]);
}
