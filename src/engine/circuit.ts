import type { Failure } from "../adapters/adapter.ts";
import type { Problem } from "../message/errors.ts";
import type { DestinationPlan } from "./release.ts";
import { backOff } from "./stage.ts";

// This many messages that fail one after another mean that the fault is the destination's.
const STREAK = 5;
// A Retry-After that is off by years must not stop a destination for years.
const RETRY_AFTER_MAX_MS = 24 * 3600_000;

/** What is stored of a destination's health. */
export interface Health {
  /** The highest try that has passed. */
  passed: number;
  /** It asked not to be called before this time. */
  notBefore?: number;
  /** When its rate allows the next send. */
  paced?: number;
  /** Why it is down, if it is. */
  trouble?: Problem & { since: number; answer?: string };
  /** The trouble is with work that is no send, as the upload of a gathered file, and that is being tried again. */
  stuck?: boolean;
}

/** Decides when a failing destination is left alone, and when it is probed. */
export class Circuit {
  health: Health = { passed: 0 };
  /** Nothing is sent before this time. */
  until = 0;
  readonly #retry: DestinationPlan["retry"];
  #try = 0;
  /** Tries up to this one were under way when the last pause began, and tell nothing new. */
  #pausedAt = 0;
  #streak = 0;
  #pauses = 0;

  constructor(retry: DestinationPlan["retry"]) {
    this.#retry = retry;
  }

  /** While it is open, one send at a time probes the destination. */
  get open(): boolean {
    return this.#pauses > 0;
  }

  restore(health: Health | undefined): void {
    this.health = health ?? this.health;
    this.until = health?.notBefore ?? 0;
  }

  /** Numbers the sends in the order in which they begin, across restarts. */
  nextTry(now: number): number {
    return (this.#try = Math.max(this.#try + 1, this.health.passed + 1, Math.floor(now) * 1000));
  }

  /** Whether a message that was sent after this try has passed, which shows that the fault is the message's. */
  passedSince(firstTry: number): boolean {
    return this.health.passed > firstTry;
  }

  passed(tryNumber: number): void {
    this.health.passed = Math.max(this.health.passed, tryNumber);
    this.answered(tryNumber);
  }

  /** The destination is working, whatever it made of the message. */
  answered(tryNumber: number): void {
    if (tryNumber <= this.#pausedAt) return;
    this.#streak = this.#pauses = 0;
    this.health.trouble = this.health.notBefore = undefined;
  }

  /** `suspect`: the message is known to fail while others pass. */
  failed(tryNumber: number, failure: Failure, suspect: boolean, now: number): void {
    const { outcome, code, error, remedy, answer, retryAfterMs } = failure;
    const { delayMs, maxDelayMs } = this.#retry;
    if (retryAfterMs !== undefined) {
      this.health.notBefore = now + Math.min(retryAfterMs, RETRY_AFTER_MAX_MS);
      this.until = Math.max(this.until, this.health.notBefore);
    }
    if (tryNumber <= this.#pausedAt) return;
    const down = outcome === "down" || retryAfterMs !== undefined;
    if (!down && (suspect || ++this.#streak < STREAK)) return;
    // A run of bad messages looks like an outage too, so that kind is probed more often.
    const pause = backOff(++this.#pauses, delayMs, down ? maxDelayMs : maxDelayMs / 5);
    this.until = Math.max(this.until, now + pause);
    this.#pausedAt = this.#try;
    this.health.trouble = { since: this.health.trouble?.since ?? now, code, error, remedy, answer };
  }
}
