import { once } from "node:events";
import type { LogEntry } from "../engine/context.ts";
import type { Problem } from "../message/errors.ts";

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

export function printError(text: string): void {
  // Clears the progress line, if there is one.
  process.stderr.write(`${process.stderr.isTTY ? "\r\x1b[K" : ""}${harmless(text)}\n`);
}

/** For output of any length: waits while the reader is behind. */
export async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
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

/** Writes the hub's log to standard error: a line of JSON for each entry, or else words. */
export function logger(json: boolean | undefined, timed: boolean): (entry: LogEntry) => void {
  return ({ level, flow, to, message, code, error, remedy }) => {
    const time = new Date().toISOString();
    if (json)
      return printError(JSON.stringify({ time, level, flow, to, message: message || undefined, code, error, remedy }));
    const subject = [flow && `flow ${flow}`, to && `to ${to}`].filter(Boolean).join(", ");
    const what = [subject, message, error].filter(Boolean).join(": ");
    printError(
      `${timed ? `${time} ` : ""}${level === "info" ? "" : `${level}: `}${inWords({ code, error: what, remedy })}`,
    );
  };
}
