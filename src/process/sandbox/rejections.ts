import { promiseHooks } from "node:v8";

// A loop of promises that never ends is to run out of time, not of memory.
const SETTLED_MAX = 100_000;
const HANDLED = Symbol("handled");

type Marked = object & { [HANDLED]?: boolean };

export function isHandled(promise: Marked): boolean {
  return promise[HANDLED] === true;
}

export function setHandled(promise: Marked, handled: boolean): void {
  promise[HANDLED] = handled;
}

/** Finds the promises that settle while nothing waits for them. Node tells of such rejections only later, and not whose they are. */
export class LoosePromises {
  #settled: Marked[] = [];
  /** The last promise that was made, if that was from a parent and perhaps by an `await`. */
  #last?: Marked;
  #parent?: Marked;
  #wasHandled = false;

  /** Until the function that it returns is called. */
  watch(): Function {
    return promiseHooks.createHook({
      init: (promise: Marked, parent?: Marked) => {
        // An await of what is no promise wraps that in one, whose parent is the async function's own, and then awaits it.
        if (parent && parent === this.#last) setHandled(this.#parent!, this.#wasHandled);
        this.#last = parent && promise;
        if (!parent) return;
        this.#parent = parent;
        this.#wasHandled = isHandled(parent);
        setHandled(parent, true);
        // The code never sees those that an await makes.
        setHandled(promise, true);
      },
      settled: (promise: Marked) => {
        if (!isHandled(promise) && this.#settled.length < SETTLED_MAX) this.#settled.push(promise);
      },
    });
  }

  /** The last promise was made by `then`. */
  derived(promise: object): void {
    setHandled(promise, false);
    this.#last = undefined;
  }

  take(): object[] {
    return this.#settled.splice(0).filter((promise) => !isHandled(promise));
  }
}
