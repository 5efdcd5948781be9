import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import { ownerOf } from "../engine/alerts/words.ts";
import { HubError } from "../message/errors.ts";
import { PERIOD_MS, TALLIES_KEPT_DAYS } from "../store/findings.ts";
import { DAY, HOUR, Zone, zoneFault } from "../world/calendar/zone.ts";
import { csvOf } from "./csv.ts";
import type { Office } from "./office.ts";
import type { ReportRow } from "./shapes/report.ts";

export interface ReportQuery {
  by: "hour" | "day";
  since?: number;
  until?: number;
  flow?: string;
  /** By default, the machine's. */
  timezone?: string;
}

export const COUNTS = ["received", "handed", "delivered", "filtered", "suspended", "terminated"] as const;

const LENGTHS = { hour: HOUR, day: DAY };
const USUAL_PERIODS = { hour: 24, day: 30 };

/** When the hour or day begins that holds a time, on the zone's clocks. An hour that they repeat is two periods. */
function startOf(time: number, length: number, zone: Zone): number {
  const periodOf = (at: number) => Math.floor((at + zone.offsetAt(at)) / length);
  const period = periodOf(time);
  let start = Math.floor((period * length - zone.offsetAt(time)) / PERIOD_MS) * PERIOD_MS;
  // The clocks may have been changed since then.
  while (periodOf(start) < period) start += PERIOD_MS;
  if (length === DAY) while (periodOf(start - PERIOD_MS) === period) start -= PERIOD_MS;
  return start;
}

/** The starts of the periods that hold any time from `since` on and before `until`, and then the end of the last. */
function boundsOf(since: number, until: number, length: number, zone: Zone): number[] {
  const bounds = [startOf(since, length, zone)];
  for (let time = bounds[0]; bounds.at(-1)! < until;) {
    const start = startOf((time += length * 0.75), length, zone);
    if (start > bounds.at(-1)!) time = bounds[bounds.push(start) - 1] + length / 2;
  }
  return bounds;
}

/** What happened in each flow in each hour or day, oldest first. Where nothing did, there is no row. */
export async function report(office: Office, query: ReportQuery): Promise<ReportRow[]> {
  const { by, flow, timezone } = query;
  const fault = zoneFault(timezone);
  if (fault) throw new HubError("report.bad_zone", fault);
  const zone = Zone.named(timezone);
  const now = office.clock.now();
  const until = Math.min(query.until ?? Infinity, now + 1);
  const since = query.since ?? until - 1 - (USUAL_PERIODS[by] - 1) * LENGTHS[by];
  if (query.until !== undefined && since > query.until)
    throw new HubError("report.bad_span", "since is later than until", { remedy: "Swap them, or leave one out." });
  const first = Math.max(since, now - TALLIES_KEPT_DAYS * DAY);
  const tallies =
    first < until ? await office.store.aside.tallies(boundsOf(first, until, LENGTHS[by], zone), flow) : [];
  if (flow !== undefined && tallies.length === 0) await office.inspector().needFlow(flow);
  // The hub's own flows, for onComplete and alerts, tell about messages and are none themselves.
  return tallies
    .filter((row) => flow !== undefined || (row.flow !== ALERTS_FLOW && ownerOf(row.flow) === row.flow))
    .map(({ period, totalMs, maxMs, ...counts }) => ({
      period: zone.spell(period),
      ...counts,
      meanMs: counts.delivered > 0 ? Math.round(totalMs / counts.delivered) : null,
      maxMs: counts.delivered > 0 ? Math.round(maxMs) : null,
    }));
}

export function reportCsv(rows: ReportRow[]): AsyncIterable<string> {
  return csvOf(["period", "flow", ...COUNTS, "meanMs", "maxMs"], [rows]);
}
