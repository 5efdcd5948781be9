import { exactText } from "../formats/json/write.ts";
import { problemOf, type Problem } from "../message/errors.ts";
import { Bell } from "../world/clock.ts";
import { troublesOf } from "./runs/records.ts";
import { GROWING_MS, Runner, type Polled } from "./runs/runner.ts";
import { missingParams, Triggers, type Params } from "./runs/triggers.ts";
import { backOff } from "./stage.ts";
import { Timetable } from "./timetable.ts";

// Timers stand still while a machine sleeps, and know nothing of a clock that is set.
const NAP_MS = 10_000;
const RETRY_MS = 2000;
const RETRY_MAX_MS = 60_000;
// A source that is looked at several times a second when all is well, as a folder is, need not be spared so long.
const EAGER_RETRY_MAX_MS = 10_000;
// A Retry-After that is off by years must not stop a source for years.
const RETRY_AFTER_MAX_MS = 24 * 3600_000;

/** Decides when a source is read: once, when it is triggered, at its own pace, or at the times of its schedule. */
export class Poller {
  /** Why the last poll failed, if it did. */
  trouble?: Problem;
  /** While there is trouble: when it began, and when the source is tried again. */
  failing = { since: 0, until: 0 };
  /** When it had taken what gathered at the source while that was not read. Absent until then. */
  caughtUpAt?: number;
  readonly #polled: Polled;
  readonly #timetable: Timetable;
  readonly #triggers: Triggers;
  readonly #bell: Bell;
  readonly #runner: Runner;
  #failures = 0;
  /** Whether a trigger may be pending. */
  #triggered = true;
  #scheduleFails = false;
  #cancelling = false;
  #attempting?: Promise<unknown>;
  #paceAt?: number;
  #unsettledSince?: number;
  /** Whether the store has `trouble` as it is here. */
  #noted = false;

  constructor(polled: Polled) {
    const { hub, flow, state } = polled;
    this.#polled = polled;
    this.#timetable = new Timetable(flow.source.schedule, state, hub.clock);
    this.#triggers = new Triggers(hub.store, flow.name);
    this.#bell = new Bell(hub.clock);
    this.#runner = new Runner(polled, this.#bell);
  }

  /** Carries out the pending triggers, and then takes what is there now, whatever the schedule. */
  async readOnce(params?: Params): Promise<void> {
    const { hub, flow } = this.#polled;
    await this.#attempt(async () => {
      const pending = await this.#triggers.all();
      const text = params && exactText(params);
      const missing = missingParams(flow.source, params);
      while (await this.#nextTrigger());
      // One of them was the very run that is asked for now.
      if (pending.some((trigger) => trigger.params === text)) return 0;
      if (missing.length > 0) {
        const message = `is passed over, unless it is triggered: it needs --param ${missing.join("=… --param ")}=…`;
        if (pending.length === 0) hub.log({ level: "info", flow: flow.name, message });
        return 0;
      }
      const occasion = await this.#timetable.extra();
      if (!this.#standsForSchedule(text)) occasion.done = this.#triggers.removal("");
      if (!this.#halted && (await this.#runner.run({ by: "command", params: text }, occasion))) return 0;
      if (hub.paused.has(flow.name)) throw new Error("it was paused before it had been read");
      return 0;
    });
    if (!this.trouble) this.#caughtUp();
  }

  /** Carries out the triggers that have come since. False if there were none, or the source has failed. */
  async readTriggered(): Promise<boolean> {
    let ran = false;
    if (this.trouble) return false;
    await this.#attempt(async () => {
      while (await this.#nextTrigger()) ran = true;
      return 0;
    });
    return ran;
  }

  /** Reads until the signal is aborted. */
  async serve(): Promise<void> {
    const { signal } = this.#polled;
    while (!signal.aborted) {
      const ms = this.#halted ? Infinity : await this.#attempt(() => this.#round());
      if (!signal.aborted) await this.#bell.wait(ms);
    }
  }

  /** A trigger may have been stored. Only an `operator` cuts short the wait of one that has failed. */
  notice(operator: boolean): void {
    if (operator || !this.#triggered) this.#bell.ring();
    this.#triggered = true;
  }

  pause(): void {
    this.caughtUpAt = undefined;
    this.#runner.cutOff("paused");
  }

  /** Gives up the run under way, and begins no other until `work` is done. */
  async cancel<T>(work: () => Promise<T>): Promise<T> {
    this.#cancelling = true;
    try {
      this.#runner.cutOff("cancelled");
      this.#polled.hub.log({ level: "info", flow: this.#polled.flow.name, message: "what it is running is cancelled" });
      await this.#attempting;
      return await work();
    } finally {
      this.#cancelling = false;
      this.notice(true);
    }
  }

  get #halted(): boolean {
    const { hub, flow, signal } = this.#polled;
    return this.#cancelling || signal.aborted || hub.paused.has(flow.name);
  }

  #caughtUp(): void {
    this.#unsettledSince = undefined;
    if (!this.#halted) this.caughtUpAt ??= this.#polled.hub.clock.now();
  }

  /** A run with params is for some other day or customer, and makes up for none that was missed. */
  #standsForSchedule(params: string | undefined): boolean {
    return params === undefined || !this.#polled.flow.source.schedule;
  }

  /** Triggers and the schedule take turns, unless the schedule's runs fail. */
  async #round(): Promise<number> {
    const { flow, source } = this.#polled;
    const ran = await this.#nextTrigger();
    if (!flow.source.schedule && source.pollMs !== undefined) return ran ? 0 : this.#atOwnPace();
    if (ran && this.#scheduleFails) return 0;
    this.#scheduleFails = true;
    const ms = await this.#onSchedule();
    this.#scheduleFails = false;
    return ran ? 0 : ms;
  }

  async #nextTrigger(): Promise<boolean> {
    if (!this.#triggered) return false;
    this.#triggered = false;
    const trigger = await this.#triggers.next().catch((error) => {
      this.#triggered = true;
      throw error;
    });
    if (!trigger) return false;
    this.#triggered = true;
    const occasion = await this.#timetable.extra();
    const position = this.#standsForSchedule(trigger.params) ? occasion.done : undefined;
    occasion.done = this.#triggers.removal(trigger.run);
    return !this.#halted && this.#runner.run({ ...trigger, by: "trigger" }, occasion, position);
  }

  async #onSchedule(): Promise<number> {
    const due = await this.#timetable.due();
    if (typeof due === "number") return (this.#caughtUp(), Math.min(due, NAP_MS));
    if (!this.#halted) await this.#runner.run({ by: "schedule" }, due);
    this.#caughtUp();
    return 0;
  }

  async #atOwnPace(): Promise<number> {
    const { hub, state, source } = this.#polled;
    if (this.#paceAt === undefined) await Timetable.forget(state);
    const early = (this.#paceAt ??= 0) - hub.clock.now();
    // More than the whole wait means that the clock was set back.
    if (early > 0 && early <= source.pollMs!) return early;
    if (this.#halted) return 0;
    const { unsettledMs = Infinity } = await this.#runner.poll();
    const ms = Math.min(unsettledMs, source.pollMs!);
    const now = hub.clock.now();
    this.#paceAt = now + ms;
    if (unsettledMs === Infinity || now - (this.#unsettledSince ??= now) > GROWING_MS) this.#caughtUp();
    return ms;
  }

  /** Resolves to how long to wait: what `work` says, or longer with each failure. */
  async #attempt(work: () => Promise<number>): Promise<number> {
    const { hub, flow, signal, source } = this.#polled;
    const tenancy = hub.estate.of(flow.name);
    try {
      const working = work();
      this.#attempting = working.catch(() => {});
      const ms = await working;
      // A read that was cut off has shown nothing.
      if (signal.aborted) return ms;
      this.#failures = 0;
      tenancy.failingSince = undefined;
      await this.#note(undefined);
      return ms;
    } catch (error) {
      if (signal.aborted) return 0;
      const trouble = hub.redactor.problem(problemOf(error, "source.failed"));
      if (trouble.code !== this.trouble?.code)
        hub.log({ level: "error", message: "cannot take its input", flow: flow.name, ...trouble });
      const eager = (source.pollMs ?? Infinity) < 1000;
      const askedMs = (error as { retryAfterMs?: number } | undefined)?.retryAfterMs || 0;
      const ms = Math.max(
        backOff(++this.#failures, RETRY_MS, eager ? EAGER_RETRY_MAX_MS : RETRY_MAX_MS),
        Math.min(askedMs, RETRY_AFTER_MAX_MS),
      );
      const now = hub.clock.now();
      this.caughtUpAt = this.#unsettledSince = undefined;
      this.failing = { since: (tenancy.failingSince ??= now), until: now + ms };
      await this.#note(trouble);
      return ms;
    }
  }

  /** It is stored for `flows list`, if the store takes it. */
  async #note(trouble: Problem | undefined): Promise<void> {
    const { hub, flow } = this.#polled;
    this.#noted &&= trouble?.error === this.trouble?.error;
    this.trouble = trouble;
    if (this.#noted) return;
    const troubles = troublesOf(hub.store);
    try {
      if (trouble ?? (await troubles.get([flow.name]))[0]) await troubles.set([[flow.name, trouble]]);
      this.#noted = true;
    } catch {
      // The next attempt tries again.
    }
  }
}
