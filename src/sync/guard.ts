import type { Pause } from "../engine/stage.ts";
import { memberFlow } from "../engine/sync-plan.ts";
import { HubError } from "../message/errors.ts";
import { Backlog, LOOK_MS } from "./backlog.ts";
import { read, takeIn, type Subject } from "./hearing.ts";
import { hasStrayed, sortable, type Guard, type Head, type MemberHead } from "./ledger/head.ts";
import { batchFor } from "./ledger/ledger.ts";
import type { GuardList } from "./ledger/tally.ts";
import type { Transaction } from "./ledger/transaction.ts";
import type { Link } from "./link.ts";
import { letGo, takeDelete } from "./merge/deletes.ts";
import type { HubRecord } from "./record.ts";
import type { Station } from "./station.ts";

// Deletes are judged together until none has come for this long, or the first has waited that long.
const QUIET_MS = 1000;
const GATHER_MS = 60_000;
// Those that have passed count against later ones for this long.
const MEMORY_MS = 3600_000;
const RETRY_MS = 2000;
const LISTS_AT_ONCE = 64;

/** Decides when a member's deletes pass. Until then none has reached another member, so that all of a mass wait. */
export class DeleteGuard {
  readonly #station: Station;
  /** What had been told when the deletes up to this list had come. */
  #behind?: { lists: number; backlog: Backlog };

  constructor(station: Station) {
    this.#station = station;
  }

  /** Undefined if it has done something. */
  async step(head: Head): Promise<Pause | undefined> {
    const { member, keeper, hub } = this.#station;
    const totals = head.members[member.name];
    const { guard, records } = totals;
    if (guard.verdict) {
      return this.#release(guard.verdict, batchFor(head)).catch((error: unknown) => {
        // The member is down, which its flows report.
        if (!(error instanceof HubError) || error.code.startsWith("store.")) throw error;
        return { status: "waiting", ms: RETRY_MS } as const;
      });
    }
    if (guard.since === undefined) return { status: "idle" };
    const now = hub.clock.now();
    const { count, share } = keeper.sync.plan.massDelete;
    const passed = passedOf(guard, now);
    const deletes = totals.missing + totals.leaving + passed;
    const mass = hasStrayed(totals) || (deletes > passed && deletes > count && deletes > share * (records + passed));
    if (mass !== (guard.asked !== undefined))
      return this.#change(({ guard }) => (guard.asked = mass ? now : undefined));
    if (mass) return { status: "idle" };
    const pause = records + passed > count && deletes > passed ? await this.#gather(totals, now) : undefined;
    if (pause) return pause;
    const upTo = this.#behind?.lists ?? guard.lists;
    this.#behind = undefined;
    return this.#change(({ guard }) => {
      guard.verdict = { upTo, confirmed: true };
      guard.passed = { count: deletes, since: passed > 0 ? guard.passed!.since : now };
    });
  }

  /** Undefined once it is clear that no more belong to them. */
  async #gather({ guard, leaving }: MemberHead, now: number): Promise<Pause | undefined> {
    const { hub, keeper, from } = this.#station;
    const overdue = now >= guard.since! + GATHER_MS;
    const ms = guard.lastAt! + QUIET_MS - now;
    if (!overdue && ms > 0 && ms <= QUIET_MS) return { status: "working", ms };
    if (!this.#behind || (this.#behind.lists !== guard.lists && !overdue)) {
      const others = keeper.sync.members.map(({ name }) => memberFlow(keeper.sync.name, "from", name));
      this.#behind = { lists: guard.lists, backlog: await Backlog.of(hub, leaving > 0 ? [...from, ...others] : from) };
    }
    const state = await this.#behind.backlog.state();
    if (state === "moving") return { status: "working", ms: 5 * LOOK_MS };
    return state === "stuck" ? { status: "waiting", ms: QUIET_MS } : undefined;
  }

  async #change(change: (totals: MemberHead) => unknown): Promise<undefined> {
    await this.#station.transact(({ head }) => change(head.members[this.#station.member.name]));
  }

  async #release({ upTo, confirmed }: NonNullable<Guard["verdict"]>, most: number): Promise<undefined> {
    const station = this.#station;
    const state = station.keeper.ledger.state("guard", station.member.name);
    const rows = await station.hub.store.lastStates(state.scope, LISTS_AT_ONCE, sortable(upTo + 1));
    if (rows.length === 0) {
      return this.#change(({ guard }) => {
        guard.verdict = undefined;
        guard.since = guard.lists > upTo ? guard.lastAt : undefined;
      });
    }
    await station.inTurn(async (link) => {
      const keys = new Set<number>();
      const rests = rows.map((row) => {
        const list = JSON.parse(row) as GuardList;
        const taken = list.keys.splice(0, Math.max(0, Math.min(most, link.batchSize) - keys.size));
        for (const key of taken) keys.add(key);
        return taken.length === 0 ? [] : state.change([sortable(list.number), list.keys.length > 0 ? list : undefined]);
      });
      const subjects = await this.#readMissing(link, [...keys]);
      await station.transact(async (transaction) => {
        await takeIn(transaction, station.member, subjects);
        const unreadable = new Set(subjects.flatMap(({ id, reading }) => (reading ? id.join() : [])));
        for (const record of await transaction.load([...keys]))
          this.#decide(transaction, record!, confirmed, unreadable);
        transaction.onward.changes.push(...rests.flat());
      });
    });
  }

  /** They may have come back while they waited. */
  async #readMissing(link: Link, keys: number[]): Promise<Subject[]> {
    const station = this.#station;
    const subjects = (await station.keeper.ledger.records(keys)).flatMap((record): Subject | [] => {
      const { state, id, reused } = record!.holdings[station.member.name]!;
      return state === "missing" && !reused ? { id: id!, at: station.hub.clock.now() } : [];
    });
    await read(station, link, subjects);
    for (const { reading } of subjects) {
      const failure = reading?.failure;
      if (failure && failure.outcome !== "refused") throw new HubError(failure.code, failure.error, failure);
    }
    return subjects;
  }

  #decide(transaction: Transaction, record: HubRecord, confirmed: boolean, there: Set<string>): void {
    const { member } = this.#station;
    const holding = record.holdings[member.name]!;
    if (holding.state !== "leaving" && holding.state !== "missing") return;
    transaction.edit(record);
    if (holding.state === "leaving") holding.state = confirmed ? "evicted" : "apart";
    else if (!holding.reused && there.has(holding.id!.join())) Object.assign(holding, { state: "present", look: true });
    else if (confirmed) takeDelete(transaction, record, member);
    else letGo(record, member.name);
  }
}

/** A question that has been asked does not lapse. */
function passedOf({ passed, asked }: Guard, now: number): number {
  return passed && (asked ?? now) < passed.since + MEMORY_MS ? passed.count : 0;
}
