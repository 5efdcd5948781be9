import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Project } from "../support/cli.ts";

const PROJECT = `
objects:
  Row:
    key: ref
    fields: { ref: string, qty: { type: integer, min: 1 }, city: string, note: string? }
flows:
  rows:
    from: { file: in/*.csv, object: Row }
    steps:
      - filter: body.qty !== 7
      - code: label.ts
    to: [{ file: out.ndjson }, { file: out.csv, format: { type: csv, formulas: keep } }]
`;

// It waits now and then, and gives the same object each time.
const LABEL = `
const out: any = {};
const label = ({ ref, qty, city, note }: any) => {
  if (qty === 13) throw new Error("unlucky");
  return Object.assign(out, { ref, qty, city, note, label: city + "/" + note });
};
export default ({ body }: any) => (body.qty % 5 === 0 ? Promise.resolve(body).then(label) : label(body));
`;

test("a file of many jobs gives what its records would, one at a time", { timeout: 120_000 }, async () => {
  const unit = fc.constantFrom("plain text", "a", " ", ",", '"', "\\", "\n", "\t", "\x01", "é", "東京", "📦", "\ufeff");
  const texts = fc.sample(fc.string({ unit, minLength: 1 }), { seed: 1, numRuns: 499 }).map((text) => `x${text}`);
  // Each key comes again about two jobs later, and some fail a rule or a step.
  const rows = Array.from({ length: 60_000 }, (_, at) => ({
    ref: `ré-${at % 9973}`,
    qty: at % 1201 === 0 ? 0 : at % 1303 === 0 ? 13 : 1 + (at % 12),
    city: texts[at % 499],
    note: texts[(at * 7) % 491],
  }));
  const cell = (text: string) => (/[",\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const lines = rows.map(({ ref, qty, city, note }) => `${ref},${qty},${cell(city)},${cell(note)}\n`);
  const project = new Project(PROJECT, { "label.ts": LABEL, "in/a.csv": `ref,qty,city,note\n${lines.join("")}` });

  const failed = new Set<string>();
  const counts = { waiting: 0, filtered: 0 };
  const expected = [];
  for (const row of rows) {
    if (failed.has(row.ref)) counts.waiting++;
    else if (row.qty === 0 || row.qty === 13) failed.add(row.ref);
    else if (row.qty === 7) counts.filtered++;
    else expected.push({ ...row, label: `${row.city}/${row.note}` });
  }
  expect(await project.run()).toMatchObject({ ...counts, suspended: failed.size, delivered: 2 * expected.length });
  const linesOf = (records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
  expect(project.read("out.ndjson") === linesOf(expected)).toBe(true);
  const written = parse(project.read("out.csv"), { columns: true }).map((row: any) => ({ ...row, qty: +row.qty }));
  expect(linesOf(written) === linesOf(expected)).toBe(true);
});
