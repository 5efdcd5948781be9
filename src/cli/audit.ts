import { auditPageOf, type AuditFilter } from "../admin/access/audit-list.ts";
import type { Office } from "../admin/office.ts";
import type { AuditRow } from "../admin/shapes/access.ts";
import { withOffice } from "./office.ts";
import { harmless, print, printError, table, write, type Common } from "./output.ts";

const SHOWN = 100;

async function* recordsOf(office: Office, filter: AuditFilter, limit: number): AsyncGenerator<AuditRow> {
  for (let left = limit, before: string | null | undefined; left > 0 && before !== null;) {
    const { records, next } = await auditPageOf(office, { ...filter, limit: Math.min(left, 1000), before });
    yield* records;
    left -= records.length;
    before = next;
  }
}

function cellsOf({ at, by, action, subject, detail = {} }: AuditRow): string[] {
  const facts = Object.entries(detail).map(([name, value]) => `${name}=${JSON.stringify(value).replaceAll('"', "")}`);
  const who = by.kind === "user" ? by.name : `${by.name} (${by.kind})`;
  return [at, who || "-", by.from ?? "-", action, subject ?? "-", facts.join(" ")];
}

export function audit(options: Common & AuditFilter & { limit?: number }): Promise<void> {
  const { json, limit } = options;
  return withOffice(options, async (office) => {
    if (json) {
      let opening = "[";
      for await (const record of recordsOf(office, options, limit ?? Infinity)) {
        await write(`${opening}\n${harmless(JSON.stringify(record))}`);
        opening = ",";
      }
      return print(opening === "[" ? "[]" : "\n]");
    }
    const rows: string[][] = [];
    for await (const record of recordsOf(office, options, limit ?? SHOWN)) rows.push(cellsOf(record));
    if (rows.length === 0) return print("Nothing is recorded that matches.");
    print(table([["WHEN", "WHO", "FROM", "ACTION", "SUBJECT", "DETAIL"], ...rows]));
    if (!limit && rows.length === SHOWN) printError(`Those are the last ${SHOWN}. For more, give --limit or --json.`);
  });
}
