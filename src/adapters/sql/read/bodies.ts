import type { Chunk, Expectation } from "../../../formats/format.ts";
import { lineOf, type Cell, type Field } from "../../../formats/rows/cells.ts";
import { refuseTwins } from "../../../formats/rows/names.ts";
import { RowReader } from "../../../formats/rows/reader.ts";
import { RowScanner } from "../../../formats/rows/scanner.ts";
import { cellOf } from "../../../formats/rows/writer.ts";
import type { Result, Slot } from "../dialect.ts";

export type Rows = Pick<Result, "fields" | "rows">;

export function linesOf({ rows }: Rows): Buffer {
  return Buffer.from(rows.map(lineOf).join(""));
}

/** What they would be as messages. */
export function bodiesOf(result: Rows, expectation: Expectation): Record<string, unknown>[] {
  const { fields, rows } = result;
  refuseTwins(fields);
  const reader = new RowReader(
    { data: linesOf(result), count: rows.length, line: 1, context: { fields } },
    expectation,
  );
  return rows.map(() => reader.next());
}

/** The same for what `Connection.read` gives, a page at a time. */
export async function* pagesOf(
  fields: Field[],
  content: AsyncIterable<Buffer>,
  expectation: Expectation,
): AsyncGenerator<Record<string, unknown>[]> {
  const scanner = new RowScanner({ fields }, expectation);
  const pageOf = (chunk: Chunk) => {
    const reader = new RowReader(chunk, expectation);
    return Array.from({ length: chunk.count }, () => reader.next());
  };
  for await (const piece of content) for (const chunk of scanner.push(piece)) yield pageOf(chunk);
  for (const chunk of scanner.end()) yield pageOf(chunk);
}

/** Values as the cells and slots of a statement. */
export function boundOf(values: unknown[]): [Cell[], Slot[]] {
  const made = values.map(cellOf);
  return [made.map(([cell]) => cell), made.map(([, kind]) => ({ kind }))];
}
