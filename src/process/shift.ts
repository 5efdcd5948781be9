import { processFlow } from "../engine/process-plan.ts";
import type { Pause, Shift } from "../engine/stage.ts";
import type { Timer } from "../store/instances.ts";
import { flowOf } from "../store/names.ts";
import { Bell } from "../world/clock.ts";
import { SIGNALS } from "./agenda.ts";
import { endUnclaimed } from "./arrivals.ts";
import { CALL, DEADLINE, REMINDER } from "./live.ts";
import type { Runner } from "./runner.ts";
import type { Turn } from "./turn.ts";

const TIMERS_AT_ONCE = 512;
// While calls overlap, their answers are recorded together. A crash repeats no more than this much.
const RECORD_MS = 5;
// A wait is looked at again this often, in case the clock is set or the machine sleeps.
const LOOK_MS = 10_000;
// After this, a call that keeps its stage from stopping is left to be repeated.
const SLOW_MS = 10_000;
const OVERDUE_MS = 60_000;

/** Sees to a process's timers, and records the answers of its calls. */
export class ProcessShift implements Shift {
  readonly #runner: Runner;
  readonly #bell: Bell;
  /** For each lane of deadlines that waits for messages on their way: since when, and when it looks again. */
  readonly #held = new Map<string, { since: number; until: number; told?: true }>();
  #recordedAt = -Infinity;

  constructor(runner: Runner, wake: () => void) {
    this.#runner = runner;
    this.#bell = new Bell(runner.hub.clock);
    runner.stale = true;
    runner.wake = () => (wake(), this.#bell.ring());
  }

  notice(): void {}

  async step(): Promise<Pause | void> {
    const runner = this.#runner;
    const { calls, agenda, hub } = runner;
    // Calls that are in memory have timers too, and would look as if they were left behind.
    const unsure = () => !calls.going || (runner.stale && [...calls.lanes.values()].every(({ size }) => size === 0));
    if (unsure()) {
      await runner.alone(async () => {
        if (!unsure()) return;
        await calls.open();
        await agenda.refresh();
        runner.stale = false;
        calls.going = true;
      });
    }
    await this.#passDeadlines();
    if (agenda.next(SIGNALS) <= hub.clock.now()) await this.#endUnclaimed();
    const now = hub.clock.now();
    const times = [...agenda.lanes.keys()].map((lane) => [lane, this.#readyAt(lane, now)] as const);
    const next = Math.min(...times.map(([, time]) => time));
    const linger = calls.inFlight > 0 ? this.#recordedAt + RECORD_MS - now : 0;
    if (next <= now || calls.unrecorded > 0) {
      if (linger > 0 && linger <= RECORD_MS) return { status: "working", ms: linger };
      await runner.work((turn) => this.#takeDue(turn), true);
      this.#recordedAt = hub.clock.now();
      return undefined;
    }
    const ms = Math.min(next - now, hub.clock.steady ? Infinity : LOOK_MS);
    // A probe of a system that is down is no reason for a run to go on.
    if ([...calls.lanes.values()].some(({ inFlight, circuit }) => inFlight > 0 && !circuit.open))
      return { status: "working", ms };
    const retrying = calls.inFlight > 0 || times.some(([lane]) => lane.startsWith(CALL) || this.#held.has(lane));
    return times.length === 0 && !retrying ? { status: "idle" } : { status: "waiting", ms, until: retrying ? 0 : next };
  }

  async end(): Promise<void> {
    const runner = this.#runner;
    const { calls, hub } = runner;
    calls.stop();
    const patient = () => [...calls.lanes.values()].some(({ once, inFlight }) => once && inFlight > 0);
    const end = hub.clock.now() + SLOW_MS;
    await runner.alone(async () => {});
    while (calls.inFlight > 0 && (patient() || hub.clock.now() < end))
      await this.#bell.wait(patient() ? Infinity : end - hub.clock.now());
    if (calls.unrecorded > 0) await runner.work((turn) => calls.takeRest(turn), false);
  }

  #readyAt(name: string, now: number): number {
    const { agenda, calls } = this.#runner;
    const due = agenda.next(name);
    if (!name.startsWith(CALL)) return Math.max(due, this.#held.get(name)?.until ?? due);
    const lane = calls.lane(name.slice(CALL.length));
    if (!lane) return due;
    // A lane that is full wakes the stage when it has room.
    return now < lane.circuit.until || (lane.room(now) > 0 && !lane.crowded)
      ? Math.max(due, lane.circuit.until)
      : Infinity;
  }

  async #passDeadlines(): Promise<void> {
    const runner = this.#runner;
    const { hub, agenda } = runner;
    const now = hub.clock.now();
    for (const lane of this.#held.keys()) if (agenda.next(lane) > now) this.#held.delete(lane);
    for (const [lane, due] of [...agenda.lanes]) {
      if (!lane.startsWith(DEADLINE) || due > now) continue;
      const horizon = runner.horizon(lane);
      const held = this.#held.get(lane) ?? { since: now, until: now };
      if (horizon.time < due && held.until > now) continue;
      if (horizon.time < due) await horizon.advance(due, now);
      this.#held.delete(lane);
      if (horizon.time >= due) continue;
      this.#held.set(lane, { ...held, until: now + Math.min(Math.max(now - held.since, 40) / 4, 1000) });
      if (held.told || now - held.since < OVERDUE_MS || horizon.behind === undefined) continue;
      this.#held.get(lane)!.told = true;
      const message = `holds its timeouts back until flow ${flowOf(horizon.behind)} has passed on what came in time`;
      hub.log({ level: "warn", flow: processFlow(runner.process), message });
    }
  }

  /** In a turn of its own, so that no wait begins for a signal while that is being ended. */
  async #endUnclaimed(): Promise<void> {
    const runner = this.#runner;
    await runner.work((turn) => endUnclaimed(turn, runner.plan!, TIMERS_AT_ONCE), false);
    await runner.alone(() => runner.agenda.refresh(SIGNALS));
  }

  async #takeDue(turn: Turn): Promise<Timer[]> {
    const runner = this.#runner;
    const { agenda, calls } = runner;
    const { now } = turn;
    const timers: Timer[] = [];
    for (const name of [...agenda.lanes.keys()]) {
      if (name === SIGNALS || this.#readyAt(name, now) > now) continue;
      const lane = name.startsWith(CALL) ? calls.lane(name.slice(CALL.length)) : undefined;
      if (lane) {
        timers.push(...(await agenda.take(name, now, lane.room(now), lane.size, (timer) => calls.has(timer))));
      } else {
        const time = name.startsWith(DEADLINE) ? Math.min(now, runner.horizon(name).time) : now;
        timers.push(...(await agenda.take(name, time, TIMERS_AT_ONCE)));
      }
    }
    const left = new Set(
      await turn.load(
        timers.map(([, , id]) => id),
        true,
      ),
    );
    for (const timer of timers) {
      if (left.has(timer[2])) agenda.expect(timer[0], timer[1]);
      else if (timer[3] === REMINDER) turn.reminders.drop.push(timer);
    }
    return timers.filter(([name]) => name.startsWith(CALL));
  }
}
