import type { Pause, Shift } from "../engine/stage.ts";
import { Backlog, LOOK_MS } from "./backlog.ts";
import { DeleteGuard } from "./guard.ts";
import { hasStrayed, type Head } from "./ledger/head.ts";
import { keysAfter } from "./ledger/ledger.ts";
import { needOf } from "./need.ts";
import type { Station } from "./station.ts";
import { subjectOf } from "./troubles.ts";

const STUCK_MS = 1000;

const unreadable = (member: string) => ({
  code: "sync.unreadable",
  error: `most records of ${member} cannot be read, so none is created there: it might have them already`,
  remedy: "Mend its fields, its map or its records. See: crossdock messages summary",
});

const lacking = (member: string, fields: string[]) => ({
  code: "sync.goes_without",
  error: `${member} has no column for ${fields.join(", ")}, and goes without`,
  remedy: "Name the column under its fields. If it has none, give the field null there.",
});

/** What a member needs that no message asks for: to be filled once it has been read, and to have its deletes judged. */
export class Upkeep implements Shift {
  readonly #station: Station;
  readonly #guard: DeleteGuard;
  readonly #watcher: (head: Head) => void;
  #warned = false;

  constructor(station: Station, notice: () => void) {
    this.#station = station;
    this.#guard = new DeleteGuard(station);
    this.#watcher = ({ members }) => {
      const { readAt, guard } = members[station.member.name];
      if (readAt !== undefined || guard.since !== undefined) notice();
    };
    station.keeper.watchers.add(this.#watcher);
  }

  notice(): void {}

  async step(): Promise<Pause | undefined> {
    const { keeper, member } = this.#station;
    const head = await keeper.head();
    const totals = head.members[member.name];
    const { readAt, filled, guard } = totals;
    if (readAt !== undefined && !hasStrayed(totals) && !guard.verdict) return this.#admit(readAt);
    return filled === undefined ? this.#guard.step(head) : this.#fill(filled);
  }

  async end(): Promise<void> {
    this.#station.keeper.watchers.delete(this.#watcher);
  }

  async #admit(readAt: number): Promise<Pause | undefined> {
    const station = this.#station;
    const state = await new Backlog(station.hub, new Map([[station.flow("from"), readAt]])).state();
    if (state !== "done")
      return state === "moving" ? { status: "working", ms: LOOK_MS } : { status: "waiting", ms: STUCK_MS };
    if (await this.#mostlyUnread()) return { status: "idle", ms: STUCK_MS };
    if (!station.keeper.sync.plan.general) await this.#warnOfLacking();
    await station.transact(({ head, sync }) => {
      const totals = head.members[station.member.name];
      if (hasStrayed(totals)) return;
      Object.assign(totals, {
        ready: true,
        moved: undefined,
        readAt: undefined,
        filled: totals.owed > 0 ? 0 : undefined,
      });
      if (sync.members.every(({ name }) => head.members[name].ready)) head.restored = head.likeBy = undefined;
    });
    return undefined;
  }

  async #warnOfLacking(): Promise<void> {
    const station = this.#station;
    // If the member is down by now, its flows say so.
    const fields = (await (await station.link()).lacking?.().catch(() => [])) ?? [];
    if (fields.length > 0)
      station.hub.log({
        level: "warn",
        message: "",
        flow: station.flow("to"),
        ...lacking(station.member.name, fields),
      });
  }

  /** Its map is wrong, then, and `match` would miss the records that it has. */
  async #mostlyUnread(): Promise<boolean> {
    const { keeper, member, troubles, hub } = this.#station;
    if (keeper.sync.match.length === 0 || member.plan.direction === "in") return false;
    const { records } = (await keeper.head()).members[member.name];
    let unread = 0;
    for await (const ids of troubles.ids()) {
      if ((unread += ids.length) <= records) continue;
      // Its only record may just break a rule.
      if (unread === 1 && (await troubles.notes(() => ids.map(subjectOf)))?.[0]?.code?.startsWith("check.")) continue;
      if (!this.#warned)
        hub.log({ level: "warn", message: "", flow: this.#station.flow("to"), ...unreadable(member.name) });
      return (this.#warned = true);
    }
    return false;
  }

  async #fill(after: number): Promise<undefined> {
    const { member } = this.#station;
    await this.#station.transact(async (transaction) => {
      const { head } = transaction;
      const keys = keysAfter(after, head);
      head.members[member.name].filled = after + keys.length < head.lastKey ? keys.at(-1) : undefined;
      for (const record of await transaction.load(keys)) {
        const need = needOf(record!, member);
        if (need) transaction.call(member, record!.key, need);
      }
    });
  }
}
