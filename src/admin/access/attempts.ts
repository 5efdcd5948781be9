import { HubError } from "../../message/errors.ts";
import type { Clock } from "../../world/clock.ts";
import { Allowance } from "./allowance.ts";
import { keyOf } from "./names.ts";
import { matches, tooManyWait, type Hashed } from "./passwords.ts";
import { hashOf } from "./secrets.ts";

export class TooMany extends HubError {
  readonly seconds: number;

  constructor(waitMs: number) {
    const seconds = Math.ceil(waitMs / 1000);
    super("auth.too_many", "there have been too many attempts to log in", {
      remedy: `Try again in ${seconds} second${seconds === 1 ? "" : "s"}.`,
    });
    this.seconds = seconds;
  }
}

export interface Attempt {
  name: string;
  from: string;
  /** Stands for a browser that has logged in under this name before. */
  browser?: string;
}

/** One subscriber has a whole /64 of IPv6. */
function networkOf(address: string): string {
  if (!address.includes(":")) return address;
  const [head, tail = []] = address.split("::").map((part) => part.split(":").filter(Boolean));
  const zeros = Array<string>(Math.max(0, 8 - head.length - tail.length)).fill("0");
  return [...head, ...zeros, ...tail].slice(0, 4).join(":");
}

/** Limits wrong passwords. A known browser has an allowance of its own, so no stranger can lock its user out. */
export class Attempts {
  readonly #clock: Clock;
  readonly #names = new Allowance(5, 60_000);
  readonly #networks = new Allowance(20, 15_000);
  readonly #browsers = new Allowance(5, 60_000);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether the password is right. Throws if it may not be tried now. */
  async check({ name, from, browser }: Attempt, password: string, hashed: Hashed | undefined): Promise<boolean> {
    const now = this.#clock.now();
    const limits: [Allowance, string][] = browser
      ? [[this.#browsers, browser]]
      : [
          [this.#names, hashOf(keyOf(name))],
          [this.#networks, networkOf(from)],
        ];
    const waitMs = Math.max(...limits.map(([allowance, key]) => allowance.waitMs(key, now)));
    if (waitMs > 0 || (!browser && tooManyWait())) throw new TooMany(waitMs || 5000);
    // Before the hash, or tries that come together would all pass.
    for (const [allowance, key] of limits) allowance.charge(key, now);
    const right = await matches(password, hashed);
    if (right) for (const [allowance, key] of limits) allowance.refund(key);
    return right;
  }
}
