import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import type { ReportQuery } from "../admin/report.ts";
import { HubError, messageOf } from "../message/errors.ts";
import { revealing, withOffice } from "./office.ts";
import { harmless, number, print, printError, table, write, type Common } from "./output.ts";

function duration(ms: number | null): string {
  if (ms === null) return "";
  if (ms < 1000) return `${ms} ms`;
  const [unit, length] = ms < 120_000 ? ["s", 1000] : ms < 7_200_000 ? ["min", 60_000] : ["h", 3_600_000];
  return `${(ms / length).toFixed(1)} ${unit}`;
}

export function printReport(options: Common & ReportQuery & { csv?: boolean }): Promise<void> {
  return withOffice(options, async (office) => {
    const { report, reportCsv, COUNTS } = await import("../admin/report.ts");
    const rows = await report(office, options);
    if (options.json) return print(JSON.stringify(rows, null, 2));
    if (options.csv) {
      for await (const text of reportCsv(rows)) await write(text);
      return;
    }
    if (rows.length === 0) return print("Nothing happened in that time. To look further back, give --since.");
    const shown = COUNTS.filter((name) => name !== "handed" || rows.some(({ handed }) => handed > 0));
    const cells = rows.map((row) => [
      row.period.slice(0, options.by === "day" ? 10 : 16).replace("T", " "),
      row.flow,
      ...shown.map((name) => number(row[name])),
      duration(row.meanMs),
      duration(row.maxMs),
    ]);
    print(table([[options.by, "flow", ...shown, "mean", "longest"].map((name) => name.toUpperCase()), ...cells]));
  });
}

interface JournalOptions extends Common {
  since?: number;
  until?: number;
  flow?: string;
  bookmark?: string;
  reveal?: boolean;
  csv?: boolean;
}

export function printJournal(options: JournalOptions): Promise<void> {
  const { bookmark } = options;
  return withOffice(options, async (office) => {
    const { journal } = await import("../admin/journal.ts");
    const since = (bookmark === undefined ? undefined : readBookmark(bookmark)) ?? options.since;
    const format = options.csv ? "csv" : "ndjson";
    const { until, content } = await journal(revealing(office, options), { ...options, since, format });
    const end = new Date(until).toISOString();
    // Before anything is printed, so that an export whose bookmark cannot be moved is not begun.
    if (bookmark !== undefined)
      onBookmark(bookmark, () => writeFileSync(`${bookmark}.tmp`, `${end}\n`, { flush: true }));
    for await (const text of content) await write(process.stdout.isTTY ? harmless(text) : text);
    await new Promise<void>((resolve, reject) =>
      process.stdout.write("", (error) => (error ? reject(error) : resolve())),
    );
    if (bookmark !== undefined) onBookmark(bookmark, () => renameSync(`${bookmark}.tmp`, bookmark));
    else if (!options.json) printError(`To go on from here: crossdock journal --since ${end}`);
  });
}

function readBookmark(file: string): number | undefined {
  return onBookmark(file, () => {
    if (!existsSync(file)) return undefined;
    const text = readFileSync(file, "utf8").trim();
    if (/^\d{4}-\d\d-\d\dT/.test(text) && Date.parse(text) >= 0) return Date.parse(text);
    throw new Error("it holds no time");
  });
}

function onBookmark<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new HubError("journal.bad_bookmark", `the bookmark ${file}: ${messageOf(error)}`, {
      remedy: "Name a file that is the export's own, in a folder that exists. The first export makes it.",
    });
  }
}
