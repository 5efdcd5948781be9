import type { ReportRow } from "../../../../src/admin/shapes/report.ts";

const HOUR_MS = 3_600_000;

export const RANGES = {
  "24h": { label: "24 hours", by: "hour", count: 24 },
  "3d": { label: "3 days", by: "hour", count: 72 },
  "30d": { label: "30 days", by: "day", count: 30 },
  "90d": { label: "90 days", by: "day", count: 90 },
} as const;
export type Range = keyof typeof RANGES;

export const COUNTS = ["received", "delivered", "filtered", "suspended", "terminated"] as const;
export type Totals = Pick<ReportRow, (typeof COUNTS)[number] | "meanMs" | "maxMs">;

/** When each period begins by the browser's clock, and then when the last ends. `back` counts whole ranges. */
export function boundsOf(range: Range, back: number): number[] {
  const { by, count } = RANGES[range];
  const now = new Date();
  const hour = now.getTime() - now.getMinutes() * 60_000 - (now.getTime() % 60_000);
  return Array.from({ length: count + 1 }, (_, index) => {
    const offset = index + 1 - count * (back + 1);
    // A day is not always 24 hours long.
    if (by === "day") return new Date(now.getFullYear(), now.getMonth(), now.getDate() + offset).getTime();
    return hour + offset * HOUR_MS;
  });
}

/** With `handed`, what came from other flows counts as received, as it does to any one flow. */
export function totalOf(rows: ReportRow[], handed: boolean): Totals {
  const sum = (value: (row: ReportRow) => number) => rows.reduce((total, row) => total + value(row), 0);
  const timed = sum(({ meanMs, delivered }) => (meanMs === null ? 0 : delivered));
  return {
    received: sum((row) => row.received + (handed ? row.handed : 0)),
    delivered: sum((row) => row.delivered),
    filtered: sum((row) => row.filtered),
    suspended: sum((row) => row.suspended),
    terminated: sum((row) => row.terminated),
    meanMs: timed > 0 ? sum(({ meanMs, delivered }) => (meanMs ?? 0) * delivered) / timed : null,
    maxMs: timed > 0 ? rows.reduce((most, { maxMs }) => Math.max(most, maxMs ?? 0), 0) : null,
  };
}

const DAY = new Intl.DateTimeFormat("en-GB", { weekday: "short", day: "numeric", month: "short" });
const HOUR = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });

export function periodWords(by: "hour" | "day", at: number): string {
  return by === "day" ? DAY.format(at) : `${DAY.format(at)}, ${HOUR.format(at)}`;
}
