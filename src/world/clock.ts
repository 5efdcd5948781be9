/** Time, passed in so that tests can move it. */
export interface Clock {
  /** Nothing can set it, so a long wait need not be looked at on the way. */
  readonly steady?: boolean;
  now(): number;
  /** Calls back once, after `ms`. Returns a function that cancels. */
  after(ms: number, callback: () => void): () => void;
  /** Calls back once the input that has already arrived is handled. */
  soon(callback: () => void): void;
}

export const realClock: Clock = {
  now: Date.now,
  after(ms, callback) {
    const timer = setTimeout(callback, Math.min(ms, 2 ** 31 - 1));
    return () => clearTimeout(timer);
  },
  soon: setImmediate,
};

/** Lets one loop sleep until there is work. A ring while the loop is awake is kept, so none is missed. */
export class Bell {
  readonly #clock: Clock;
  #rung = false;
  #wake?: () => void;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(ms = Infinity): Promise<void> {
    if (!this.#rung) {
      let cancel: (() => void) | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (ms !== Infinity) cancel = this.#clock.after(ms, resolve);
      });
      cancel?.();
    }
    this.#wake = undefined;
    this.#rung = false;
  }
}

/** Does `work` now, and again `ms` after each time, until the function that it returns is called. */
export function repeat(clock: Clock, ms: number, work: (going: () => boolean) => Promise<void>): () => Promise<void> {
  const bell = new Bell(clock);
  let going = true;
  const loop = (async () => {
    while (going) {
      await work(() => going);
      await bell.wait(ms);
    }
  })();
  return () => {
    going = false;
    bell.ring();
    return loop;
  };
}
