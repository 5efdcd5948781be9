import { PERIOD_MS, TALLIES_KEPT_DAYS, type Tallies } from "../findings.ts";
import { countBetween } from "../members.ts";
import { flowOf, stepOf } from "../names.ts";
import type { NewParcel } from "../store.ts";
import type { Sql } from "./sql.ts";
import { acceptanceOf, segmentsOf, type Acceptance } from "./times.ts";

type Row = Tallies & { period: number; flow: string };
type Tallied = Pick<NewParcel, "flow" | "batch" | "first" | "count" | "members" | "state" | "at" | "detail">;
/** Of some messages: the sum of the times from their acceptance until now, and the longest. */
type Ages = { total: number; most: number };

/** Adds what one transaction does to the tallies, with one write for each flow. */
export class TallyWrites {
  readonly #sql: Sql;
  readonly #rows = new Map<string, Row>();
  /** By the tokens of the segments in which they went on to their flow's next leg. */
  readonly #onward = new Map<string[], Acceptance & { count: number }>();
  #batch?: { flow: string; first: number; segments: (Acceptance & { from: number; to: number })[] };

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** A topic is no flow, and what comes to a later leg has been in the flow already. */
  arrived(log: string, at: number, count: number, received: number): void {
    if (count === 0 || flowOf(log) === "" || stepOf(log) !== "") return;
    const row = this.#row(log, at);
    row.received += received;
    row.handed += count - received;
  }

  add(parcel: Tallied): void {
    const { flow, state, count, at, detail } = parcel;
    if (state === "filtered" || state === "suspended" || state === "terminated") {
      this.#row(flow, at)[state] += count;
    } else if (state === "delivered") {
      const row = this.#row(flow, at);
      const { total, most } = this.#agesOf(parcel);
      row.delivered += count;
      row.totalMs += total;
      row.maxMs = Math.max(row.maxMs, most);
    } else if (detail?.next?.length) {
      const { total, most } = this.#agesOf(parcel);
      const sum = this.#onward.get(detail.next) ?? { count: 0, mean: 0, earliest: at };
      sum.count += count;
      sum.mean += (at - total / count - sum.mean) * (count / sum.count);
      sum.earliest = Math.min(sum.earliest, at - most);
      this.#onward.set(detail.next, sum);
    }
  }

  flush(): void {
    for (const row of this.#rows.values()) {
      this.#sql.run(
        `insert into tallies values
           (@period, @flow, @received, @handed, @delivered, @filtered, @suspended, @terminated, @totalMs, @maxMs)
         on conflict do update set received = received + @received, handed = handed + @handed,
           delivered = delivered + @delivered, filtered = filtered + @filtered, suspended = suspended + @suspended,
           terminated = terminated + @terminated, total_ms = total_ms + @totalMs, max_ms = max(max_ms, @maxMs)`,
        row,
      );
    }
    for (const [tokens, { mean, earliest }] of this.#onward) {
      for (const token of tokens) {
        this.#sql.run(
          `insert into origins select token, ?, ? from segments where token = ?
           on conflict do update set earliest = min(earliest, excluded.earliest)`,
          ...[mean, earliest, token],
        );
      }
    }
    this.#rows.clear();
    this.#onward.clear();
  }

  #row(log: string, at: number): Row {
    const [flow, period] = [flowOf(log), Math.floor(at / PERIOD_MS) * PERIOD_MS];
    const name = `${period} ${flow}`;
    let row = this.#rows.get(name);
    if (!row) {
      const ended = { delivered: 0, filtered: 0, suspended: 0, terminated: 0 };
      this.#rows.set(name, (row = { period, flow, received: 0, handed: 0, ...ended, totalMs: 0, maxMs: 0 }));
    }
    return row;
  }

  #agesOf(parcel: Tallied): Ages {
    const { flow, batch, at } = parcel;
    if (this.#batch?.flow !== flow || this.#batch.first !== batch) {
      const segments = segmentsOf(this.#sql, flow, batch).map((segment) => {
        const from = segment.first - batch;
        return { ...acceptanceOf(this.#sql, flow, segment), from, to: from + segment.count };
      });
      this.#batch = { flow, first: batch, segments };
    }
    const ages = { total: 0, most: 0 };
    for (const { from, to, mean, earliest } of this.#batch.segments) {
      const count = countBetween(parcel, from, to);
      if (count === 0) continue;
      // The clock may have been set back.
      ages.total += count * Math.max(0, at - mean);
      ages.most = Math.max(ages.most, at - earliest);
    }
    return ages;
  }
}

export function expireTallies(sql: Sql, now: number): void {
  sql.run("delete from tallies where period < ?", now - TALLIES_KEPT_DAYS * 86_400_000);
}

export function tallyReads(sql: Sql) {
  return {
    tallies: (times: number[], flow?: string) =>
      times.slice(1).flatMap((end, at) =>
        sql.rows<Row>(
          `select @start as period, flow, sum(received) as received, sum(handed) as handed, sum(delivered) as delivered,
             sum(filtered) as filtered, sum(suspended) as suspended, sum(terminated) as terminated,
             sum(total_ms) as totalMs, max(max_ms) as maxMs
           from tallies where period >= @start and period < @end and (@flow is null or flow = @flow) group by flow`,
          { start: times[at], end, flow },
        ),
      ),
  };
}
