import type { Office } from "../office.ts";
import type { AuditPage, AuditRow } from "../shapes/access.ts";
import { auditOf } from "./audit.ts";
import { keyOf } from "./names.ts";

export interface AuditFilter {
  since?: number;
  /** A user's or token's name. */
  by?: string;
  /** As `users.add`, or `users` for all of those. */
  action?: string;
}

// What one page may read, so that a filter that matches little is as quick on a long record.
const SCANNED_MAX = 2000;

/** Newest first. */
export async function auditPageOf(
  { store }: Pick<Office, "store">,
  { since, by, action, limit, before }: AuditFilter & { limit: number; before?: string },
): Promise<AuditPage> {
  const wanted = by || action ? Math.max(SCANNED_MAX, limit + 1) : limit + 1;
  const values = await store.lastStates(auditOf(store).scope, wanted, before);
  const records: AuditRow[] = [];
  let last: string | null = null;
  for (const value of values) {
    const record = JSON.parse(value) as AuditRow;
    if (since !== undefined && Date.parse(record.at) < since) return { records, next: null };
    if (records.length === limit) return { records, next: last };
    last = record.id;
    if (by && keyOf(record.by.name) !== keyOf(by)) continue;
    if (!action || `${record.action}.`.startsWith(`${action}.`)) records.push(record);
  }
  return { records, next: values.length < wanted ? null : last };
}
