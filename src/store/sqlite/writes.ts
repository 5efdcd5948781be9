import { isOpen, type Change, type NewParcel, type Payload } from "../store.ts";
import { applyBatch, isBatchChange, type BatchChange } from "./batch-writes.ts";
import { shelve } from "./key-index.ts";
import { expireKeyed, writeKeyed } from "./keyed.ts";
import { logState } from "./log-reads.ts";
import { isLogChange, type LogChange, type LogWrites } from "./log-writes.ts";
import { PILED, PileWrites, type Piled } from "./pile-writes.ts";
import type { Sql } from "./sql.ts";
import { expireTallies, TallyWrites } from "./tallies.ts";

// Every other commit waits for it.
const RECLAIMED_PAGES = 2048;
const SEAL = "scope = 'journal' and key = 'sealed'";

type Hold = Pick<NewParcel, "flow" | "stage"> & { key?: string | null; payload?: unknown };

/** Makes one commit's changes, inside a transaction that the caller owns. */
export function apply(sql: Sql, log: LogWrites, changes: Change[]): void {
  const touched: Hold[] = [];
  const piles = new PileWrites(sql);
  const tallies = new TallyWrites(sql);
  let sealed: number | undefined;
  const seal = () => (sealed ??= Number(sql.value(`select value from state where ${SEAL}`) ?? 0));
  const setPayload = (id: number, payload: number | null) => {
    touched.push(...sql.rows<Hold>("select flow, stage, payload from parcels where id = ?", id));
    sql.run("update parcels set payload = ? where id = ?", payload, id);
  };
  const read = (id: number) => sql.row<Piled & Hold>(`select ${PILED}, key from parcels where id = ?`, id);
  for (const change of changes) {
    if (isLogChange(change)) {
      log.apply(change, tallies);
    } else if (isBatchChange(change)) {
      if (change.op === "dropBatch") log.drop(change.flow, change.first, change.count);
      applyBatch(sql, change);
    } else if (change.op === "addParcel") {
      let { parcel } = change;
      if (!isOpen(parcel.state) && parcel.at < seal()) parcel = { ...parcel, at: seal() };
      addParcel(sql, parcel);
      piles.toggle(parcel, parcel.at);
      if (!change.untallied) tallies.add(parcel);
      if (parcel.state === "held") touched.push(parcel);
    } else if (change.op === "dropParcel") {
      const old = sql.row<Piled & Hold>(`delete from parcels where id = ? returning ${PILED}, key, payload`, change.id);
      if (!old) continue;
      piles.toggle(old);
      touched.push(old);
    } else if (change.op === "holdParcel") {
      const old = read(change.id);
      if (!old) continue;
      sql.run("update parcels set state = 'held', due = null where id = ?", change.id);
      piles.move(old, "held");
      touched.push(old);
    } else if (change.op === "setPayload") {
      setPayload(change.id, addPayload(sql, change.payload));
    } else if (change.op === "shrinkParcel") {
      const { id, first, count, members, forget } = change;
      const old = read(id);
      if (!old) continue;
      sql.run("update parcels set first = ?, count = ?, members = ? where id = ?", first, count, members, id);
      piles.toggle(old);
      piles.toggle({ ...old, first, members });
      if (forget) setPayload(id, null);
    } else if (change.op === "sealEndings") {
      sealed = Math.max(seal(), change.until);
      sql.run("insert or replace into state (scope, key, value) values ('journal', 'sealed', ?)", String(sealed));
    } else {
      applyOther(sql, change);
    }
  }
  release(sql, touched, piles);
  piles.flush();
  tallies.flush();
}

/** Drops the payloads that no parcel has now, and makes the oldest parcel of each key due if it is held. */
function release(sql: Sql, touched: Hold[], piles: PileWrites): void {
  let last: Hold | undefined;
  for (const hold of touched) {
    const { flow, stage, key, payload } = hold;
    if (typeof payload === "number") {
      const drop = "delete from payloads where id = ? and not exists (select 1 from parcels where payload = ?)";
      sql.run(drop, payload, payload);
    }
    if (typeof key !== "string" || (last?.key === key && last.stage === stage && last.flow === flow)) continue;
    last = hold;
    const freed = sql.row<Piled & { id: number }>(
      `select id, ${PILED} from parcels where state = 'held' and id =
         (select id from parcels where flow = ? and stage = ? and key = ? order by batch, first limit 1)`,
      ...[flow, stage, key],
    );
    if (!freed) continue;
    sql.run("update parcels set state = 'due', due = 0 where id = ?", freed.id);
    piles.move(freed, "due");
  }
}

function addPayload(sql: Sql, { layout, data }: Payload): number {
  return sql.run("insert into payloads (layout, data) values (?, ?)", layout, data);
}

function addParcel(sql: Sql, parcel: NewParcel): void {
  const { flow, stage, batch, first, count, members, state, at, due, code, detail, repair } = parcel;
  const payload = typeof parcel.payload === "object" ? addPayload(sql, parcel.payload) : parcel.payload;
  // Only an open parcel has a key, which is what makes parcels_by_key the list of held keys.
  const key = isOpen(state) ? parcel.key : undefined;
  sql.run(
    `insert into parcels (flow, stage, batch, first, count, members, state, at, key, due, code, payload, detail, repair)
     values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    ...[flow, stage, batch, first, count, members, state, at, key, due, code, payload, JSON.stringify(detail), repair],
  );
}

function withHead(sql: Sql, value: string, log: string): string {
  return JSON.stringify({ ...(JSON.parse(value) as object), head: logState(sql, log).head });
}

type Other = Exclude<Change, LogChange | BatchChange | { op: `${string}Parcel` | "setPayload" | "sealEndings" }>;

function applyOther(sql: Sql, change: Other): unknown {
  switch (change.op) {
    case "hasten":
      return sql.run(
        "update parcels set due = @due where flow = @flow and stage = @stage and state = 'due' and due > @due",
        change,
      );
    case "setState":
      if (change.value === undefined) {
        return sql.run("delete from state where scope = ? and key = ?", change.scope, change.key);
      }
      return sql.run(
        "insert or replace into state (scope, key, expires, value) values (?, ?, ?, ?)",
        ...[
          change.scope,
          change.key,
          change.expires,
          change.headOf === undefined ? change.value : withHead(sql, change.value, change.headOf),
        ],
      );
    case "setKeyed":
      return writeKeyed(sql, change);
    case "expireState":
      expireKeyed(sql, change.now);
      expireTallies(sql, change.now);
      return sql.run("delete from state where expires <= ?", change.now);
    case "shelve":
      return shelve(sql, change.shelf);
    case "reclaim":
      return sql.db.exec(`pragma incremental_vacuum(${RECLAIMED_PAGES})`);
  }
}
