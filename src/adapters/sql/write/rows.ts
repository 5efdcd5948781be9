import { lineOf, rowsIn, unspell, type Cell } from "../../../formats/rows/cells.ts";
import { RowWriter } from "../../../formats/rows/writer.ts";
import { Sink } from "../../../formats/sink.ts";
import { bufferOf } from "../../../message/bytes.ts";
import { HubError } from "../../../message/errors.ts";
import type { Outgoing } from "../../adapter.ts";
import { SqlError, type Connection } from "../dialect.ts";

/** The most rows in one `write` that runs a statement for each, so that it ends well within the timeout. */
export const EACH_MAX = 200;

/** What is done with rows of one shape. */
export interface Plan {
  /** To do it twice would not come to the same, so it needs the ledger. */
  readonly once: boolean;
  /** The most rows in one `write`. */
  readonly most: number;
  /** Only what befalls a single row is a verdict. Several may fail together although each would pass. */
  write(connection: Connection, rows: Row[]): Promise<void>;
  /** Whether its `write` would just now take rows of that plan too. */
  joins?(other: Plan): boolean;
}

/** A line, fit for its plan. */
export interface Row {
  /** That of its message, among the messages of a send. */
  place: number;
  plan: Plan;
  data: Uint8Array;
  start: number;
  end: number;
  /** The items of each of its plan's children. */
  lists: unknown[][] | undefined;
}

/** How lines of one head become rows. */
export interface Reading {
  plan: Plan;
  /** Lines that match, read as Latin-1, go untouched. It is sticky. */
  clean?: RegExp;
  /** For the others, which may need another plan. Throws a `HubError`. */
  mend(cells: Cell[]): { plan?: Plan; cells: Cell[]; lists?: unknown[][] };
}

/** Adds a row for each of its messages, or the reason why there is none. */
export function addRows(
  { data, start, end, ends }: Pick<Outgoing, "data" | "start" | "end" | "ends">,
  reading: Reading | HubError,
  rows: (Row | HubError)[],
): void {
  if (reading instanceof HubError) {
    for (let left = ends?.length ?? 1; left > 0; left--) rows.push(reading);
    return;
  }
  const { clean, plan } = reading;
  const bytes = bufferOf(data);
  const text = clean ? bytes.toString("latin1", start, end) : "";
  for (let at = 0, from = start; from < end; at++) {
    const to = ends ? ends[at] : end;
    if (clean) clean.lastIndex = from - start;
    const place = rows.length;
    if (clean?.test(text)) rows.push({ place, plan, data, start: from, end: to, lists: undefined });
    else rows.push(mended(bytes.toString("utf8", from, to - 1), reading, place));
    from = to;
  }
}

/** A row for each body, with its place. Throws the error of the first that makes none. */
export function rowsFor(
  bodies: { place: number; body: unknown }[],
  readingOf: (head: string) => Reading | HubError,
): Row[] {
  const [lines, sink] = [new RowWriter(), new Sink()];
  const runs: { head: string; start: number; ends: number[] }[] = [];
  for (const { place, body } of bodies) {
    const start = sink.length;
    blamed(place, () => lines.write(body, sink));
    if (runs.at(-1)?.head !== lines.head) runs.push({ head: lines.head, start, ends: [] });
    runs[runs.length - 1].ends.push(sink.length);
  }
  const rows: (Row | HubError)[] = [];
  for (const { head, start, ends } of runs)
    addRows(
      { data: sink.bytes, start, end: ends[ends.length - 1], ends: Int32Array.from(ends) },
      readingOf(head),
      rows,
    );
  return rows.map((row, at) => {
    if (row instanceof HubError) throw blame(row, bodies[at].place, true);
    row.place = bodies[at].place;
    return row;
  });
}

function mended(line: string, reading: Reading, place: number): Row | HubError {
  try {
    const { plan = reading.plan, cells, lists } = reading.mend(line.split("\t").map(unspell) as Cell[]);
    const data = Buffer.from(lineOf(cells));
    return { place, plan, data, start: 0, end: data.length, lists };
  } catch (error) {
    if (error instanceof HubError) return error;
    throw error;
  }
}

/** Writes rows in their order, with as few statements as their plans allow. `beat` is called before each. */
export async function writeAll(connection: Connection, rows: Row[], beat?: () => void): Promise<void> {
  for (let start = 0, end = 1; start < rows.length; start = end++) {
    const { plan, place } = rows[start];
    while (end < rows.length && end - start < plan.most && (rows[end].plan === plan || plan.joins?.(rows[end].plan)))
      end++;
    beat?.();
    await plan.write(connection, rows.slice(start, end)).catch((error: unknown) => {
      throw error instanceof HubError && end - start === 1 ? blame(error, place, true) : error;
    });
  }
}

/** Their lines, in one piece for each stretch of neighbours. */
export function linesOf(rows: Row[]): Buffer[] {
  const pieces: Buffer[] = [];
  for (let at = 0; at < rows.length; at++) {
    const { data, start } = rows[at];
    while (at + 1 < rows.length && rows[at + 1].data === data && rows[at + 1].start === rows[at].end) at++;
    pieces.push(bufferOf(data).subarray(start, rows[at].end));
  }
  return pieces.length > 32 ? [Buffer.concat(pieces)] : pieces;
}

export function cellsOf(rows: Row[]): Cell[][] {
  return linesOf(rows).flatMap(rowsIn);
}

/** The message that an error is about. `sure`: it need not be tried alone, if all before it pass. */
export interface Suspect {
  place: number;
  sure: boolean;
}

const suspects = new WeakMap<object, Suspect>();

/** Notes which of these rows an error of `work` is about, where the database says. `alike`: it would fare no better alone. */
export async function blaming<T>(rows: { place: number }[], work: Promise<T>, alike = false): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof SqlError) || error.row === undefined || !rows[error.row]) throw error;
    // A duplicate may be an update, or the twin of a row that is itself refused.
    throw blame(error, rows[error.row].place, alike && error.fault === "refused");
  }
}

export function blame(error: HubError, place: number, sure = false): HubError {
  suspects.set(error, { place, sure });
  return error;
}

export function blamed<T>(place: number, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof HubError ? blame(error, place, true) : error;
  }
}

export function suspectOf(error: HubError): Suspect | undefined {
  return suspects.get(error);
}
