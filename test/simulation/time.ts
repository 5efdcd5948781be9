import { setImmediate as turn } from "node:timers/promises";
import type { Clock } from "../../src/world/clock.ts";
import type { Random } from "./random.ts";

/** Time that passes only when nothing else can happen. */
export class Time {
  now = Date.UTC(2027, 0, 1);
  readonly #timers: { at: number; callback?: () => void }[] = [];

  after(ms: number, callback: () => void): () => void {
    const timer = { at: this.now + Math.ceil(ms), callback: callback as (() => void) | undefined };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => (timer.callback = undefined);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** Moves time on until the story has ended. */
  async drive(story: Promise<void>): Promise<void> {
    let ended = false;
    const ending = story.finally(() => (ended = true));
    ending.catch(() => {});
    for (let events = 0; await turn(true), !ended; events++) {
      const timer = this.#timers.shift();
      if (!timer || events > 1_000_000) throw new Error(timer ? "the hub never comes to rest" : "the hub hangs");
      this.now = timer.at;
      timer.callback?.();
    }
    return ending;
  }
}

/** One process, from its start to its death. After that, nothing that it does has any effect. */
export class Life {
  dead = false;
  /** How many releases have been swapped in. */
  deploys = 0;
  /** Resolves to the point at which it died. */
  readonly death: Promise<string>;
  readonly clock: Clock;
  readonly #random: Random;
  readonly #doom?: { point: string; left: number };
  #died!: (point: string) => void;

  /** It dies when it reaches the point of `doom` after `left` more visits. */
  constructor(time: Time, random: Random, doom?: { point: string; left: number }) {
    this.#random = random;
    this.#doom = doom;
    this.death = new Promise((resolve) => (this.#died = resolve));
    const after = (ms: number, callback: () => void) => time.after(ms, () => this.dead || callback());
    this.clock = { now: () => time.now, after, soon: (callback) => void after(0, callback) };
  }

  kill(point: string): void {
    this.dead = true;
    this.#died(point);
  }

  /** A named fault point. False if the process is dead. */
  passes(point: string): boolean {
    if (this.#doom?.point === point && this.#doom.left-- === 0) this.kill(point);
    return !this.dead;
  }

  /** As `passes`, for calls that cannot simply never return. */
  must(point: string): void {
    if (!this.passes(point)) throw new Error("the process is dead");
  }

  /** Takes a moment, so that other work gets in between. It never resolves in a dead process. */
  async reach(point: string): Promise<void> {
    await new Promise<void>((resolve) =>
      this.clock.after(this.#random.below(3), () => this.passes(point) && resolve()),
    );
  }
}
