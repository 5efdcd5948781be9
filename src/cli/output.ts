import { once } from "node:events";
import type { Problem } from "../message/errors.ts";
import type { Level } from "../message/log-level.ts";

/** What every command takes. */
export interface Common {
  project: string;
  json?: boolean;
}

// oxlint-disable-next-line no-control-regex
const CONTROL = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f]/g;

/** Message content must not be able to move the cursor or recolour a terminal. The escapes keep JSON valid. */
export function harmless(text: string): string {
  return text.replace(CONTROL, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function print(text: string): void {
  process.stdout.write(`${harmless(text)}\n`);
}

/** The real one: the project's code is given another. */
export const writeError = process.stderr.write.bind(process.stderr);

/** Standard error. A hub's log takes it over. */
export const errorOutput = {
  // Said here, because the options may not have been parsed yet.
  json: process.argv.includes("--json"),
  write: (text: string): void => void writeError(text),
  flush: () => new Promise<void>((resolve) => writeError("", () => resolve())),
};

export function jsonLine(fields: { level: Level } & Record<string, unknown>): string {
  return JSON.stringify({ time: new Date().toISOString(), ...fields });
}

/** A remark beside the command's output, or the `problem` that ends it. With `--json`, it is a line of the log. */
export function printError(text: string, problem?: Problem): void {
  const { json, write } = errorOutput;
  const line = json ? jsonLine(problem ? { level: "error", ...problem } : { level: "info", message: text }) : text;
  // Clears the progress line, if there is one.
  write(`${process.stderr.isTTY && !json ? "\r\x1b[K" : ""}${harmless(line)}\n`);
}

/** For output of any length: waits while the reader is behind. */
export async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

/** A JSON array of any length, with a line for each item. */
export async function writeList<T>(
  pages: AsyncIterable<T[]> | Iterable<T[]>,
  spell: (item: T) => string = JSON.stringify,
): Promise<void> {
  let separator = "[\n";
  for await (const items of pages) {
    await write(separator + items.map((item) => spell(item)).join(",\n"));
    separator = ",\n";
  }
  await write(separator === "[\n" ? "[]\n" : "\n]\n");
}

export function indent(text: string): string {
  return text.trimEnd().replace(/^/gm, "  ");
}

/** The first of those that an order took, each on a line of its own. */
export function examples({ count, ids }: { count: number; ids: string[] }): string {
  return [...ids.slice(0, 10), ...(count > 10 ? ["…"] : [])].map((id) => `\n  ${id}`).join("");
}

export function number(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Columns lined up. The last is left as long as it is. */
export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map((cell) => cell.replace(/\s+/g, " ")));
  const widths = cells[0].map((_, column) => cells.reduce((width, row) => Math.max(width, row[column].length), 0));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

/** An error with its code, and its remedy on a line below. */
export function inWords({ code, error, remedy }: Partial<Problem>): string {
  return `${error}${code ? ` [${code}]` : ""}${remedy ? `\n  ${remedy}` : ""}`;
}
