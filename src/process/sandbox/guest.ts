/** What the inside of the sandbox asks of the instance that is running. */
export interface Outside {
  now(): number;
  /** 32 bits. */
  random(): number;
  /** Stops the instance. */
  refuse(name: string): never;
  /** A wait or a sleep has come to be awaited, or is so no longer. */
  awaited(step: number, awaited: boolean): void;
  raceEnded(): void;
  /** A promise has been made by `then`. */
  derived(promise: object): void;
  isDate(value: unknown): boolean;
  isDecimal(value: unknown): boolean;
  /** Node's `structuredClone`. */
  clone(value: unknown): unknown;
}

export interface Pending {
  promise: PromiseLike<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

export type Guest = ReturnType<typeof guest>;

/**
 * Sets a new context up. Its text is evaluated there, so it may use nothing else of this file: a promise's callback
 * runs in the queue of the context that it was made in, and only that one is run in a recorded order.
 */
export function guest(outside: Outside, refused: string[]) {
  // A global of a context takes long to look up.
  const { Promise, Reflect } = globalThis;

  /** A promise that knows whether anything waits for it, so that the loser of a race takes no signal. */
  class Watched {
    readonly promise: Promise<unknown>;
    readonly step: number;
    sources: Watched[];
    /** How many wait for it. Until something does, one that was derived counts as waited for by its callbacks. */
    holders = 0;
    holdsItself: boolean;

    constructor(promise: Promise<unknown>, sources: Watched[], step = 0) {
      this.promise = promise;
      this.sources = sources;
      this.step = step;
      this.holdsItself = sources.length > 0;
      if (!this.holdsItself) return;
      this.hold(1);
      for (const source of sources) {
        if (source.holdsItself) source.hold(-1);
        source.holdsItself = false;
      }
    }

    hold(by: 1 | -1): void {
      if ((this.holders += by) !== (by > 0 ? 1 : 0)) return;
      if (this.step > 0) outside.awaited(this.step, by > 0);
      for (const source of this.sources) source.hold(by);
    }

    // oxlint-disable-next-line unicorn/no-thenable -- it stands for a promise
    then(fulfilled?: (value: unknown) => unknown, rejected?: (error: unknown) => unknown): Watched {
      return new Watched(this.promise.then(fulfilled, rejected), [this]);
    }
  }
  Object.setPrototypeOf(Watched.prototype, Promise.prototype);

  const then = Reflect.get(Promise.prototype, "then") as (...callbacks: unknown[]) => Promise<unknown>;
  Reflect.set(Promise.prototype, "then", function (this: unknown, fulfilled: unknown, rejected: unknown) {
    const derived = then.call(this, fulfilled, rejected);
    outside.derived(derived);
    return derived;
  });

  for (const name of ["race", "any", "all", "allSettled"] as const) {
    const combine = (Promise[name] as (items: unknown[]) => Promise<unknown>).bind(Promise);
    const watching = (given: Iterable<unknown>) => {
      const items = [...given];
      const sources = items.filter((item) => item instanceof Watched);
      const over = (failed: boolean) => {
        if (failed || name === "race" || name === "any") outside.raceEnded();
        if (watched.holders > 0) for (const source of sources) source.hold(-1);
        watched.sources = [];
      };
      const combined = combine(items.map((item) => (item instanceof Watched ? item.promise : item))).then(
        (value) => (over(false), value),
        (error: unknown) => {
          over(true);
          throw error;
        },
      );
      const watched = new Watched(combined, sources);
      return watched;
    };
    Object.assign(Promise, { [name]: watching });
  }

  const RealDate = Date;
  const now = () => outside.now();
  const RecordedDate = new Proxy(RealDate, {
    construct: (_, given, target) => Reflect.construct(RealDate, given.length > 0 ? given : [now()], target) as Date,
    apply: () => new RealDate(now()).toString(),
  });
  RealDate.now = now;
  RealDate.prototype.constructor = RecordedDate;
  Object.defineProperty(RealDate, Symbol.hasInstance, { value: (value: unknown) => outside.isDate(value) });
  const formats = Intl.DateTimeFormat.prototype;
  // oxlint-disable-next-line typescript/unbound-method -- it is called on a format below
  const { get: formatOf } = Object.getOwnPropertyDescriptor(formats, "format")!;
  Object.defineProperty(formats, "format", {
    get(this: Intl.DateTimeFormat) {
      return (date = now()) => (formatOf!.call(this) as (date: number) => string)(date);
    },
  });

  Math.random = () => ((outside.random() >>> 5) * 2 ** 26 + (outside.random() >>> 6)) / 2 ** 53;
  const digits = (from: string) => from[outside.random() % from.length];
  const crypto = {
    randomUUID: () =>
      "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (sign) =>
        digits(sign === "x" ? "0123456789abcdef" : "89ab"),
      ),
    getRandomValues(array: ArrayBufferView) {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      for (let at = 0; at < bytes.length; at++) bytes[at] = outside.random();
      return array;
    },
  };
  const queueMicrotask = (work: () => void) => void Promise.resolve().then(work);
  // Node's own would make a plain object of a Decimal.
  const clone = (value: unknown, made: Map<unknown, unknown>): unknown => {
    if (typeof value !== "object" || value === null || outside.isDecimal(value)) return value;
    if (made.has(value)) return made.get(value);
    const keep = <T>(copy: T) => (made.set(value, copy), copy);
    if (value instanceof Map || value instanceof Set) {
      const copy = keep(value instanceof Map ? new Map() : new Set());
      for (const [key, item] of value.entries())
        if (copy instanceof Map) copy.set(clone(key, made), clone(item, made));
        else copy.add(clone(item, made));
      return copy;
    }
    const plain = Object.prototype.toString.call(value) === "[object Object]";
    if (!plain && !Array.isArray(value)) return keep(outside.clone(value));
    const copy = keep(plain ? {} : []);
    for (const [name, item] of Object.entries(value))
      Object.defineProperty(copy, name, {
        value: clone(item, made),
        writable: true,
        enumerable: true,
        configurable: true,
      });
    return copy;
  };
  const structuredClone = (value: unknown) => clone(value, new Map());
  Object.assign(globalThis, { Date: RecordedDate, crypto, queueMicrotask, structuredClone });
  // These settle, or forget, when they please.
  for (const name of ["WebAssembly", "Atomics", "WeakRef", "FinalizationRegistry"])
    Reflect.deleteProperty(globalThis, name);
  for (const name of refused) Object.defineProperty(globalThis, name, { get: () => outside.refuse(name) });

  return {
    parse: JSON.parse,
    error: (message: string, fields: object): Error => Object.assign(new Error(message), fields),

    /** `step`: it is one that counts only while it is awaited. */
    pending(step = 0): Pending {
      let resolve!: Pending["resolve"];
      let reject!: Pending["reject"];
      const promise = new Promise((...settle) => void ([resolve, reject] = settle));
      return { promise: new Watched(promise, [], step) as PromiseLike<unknown>, resolve, reject };
    },

    launch(work: () => unknown, returned: (value: unknown) => void, threw: (error: unknown) => void): void {
      void (async () => work())().then(
        (value) => returned(value),
        (error) => threw(error),
      );
    },

    probe: (promise: object, rejected: (error: unknown) => void): Promise<unknown> =>
      Promise.prototype.then.call(promise, undefined, (error: unknown) => rejected(error)),
  };
}
