import type { DestinationContext } from "../../adapter.ts";
import type { Connection } from "../dialect.ts";
import { borrow } from "../pool.ts";

export class Timeout extends Error {}

/** Lends a destination its connections, and cuts off work that hangs. */
export class Watch {
  readonly #context: DestinationContext;
  readonly #underWay = new Set<AbortController>();

  constructor(context: DestinationContext) {
    this.#context = context;
  }

  /** `work` has `ms` from its start, and again from each `beat`. */
  async borrow<T>(
    work: (connection: Connection, beat: () => void) => Promise<T>,
    ms = this.#context.timeoutMs,
  ): Promise<T> {
    const controller = new AbortController();
    let cancel: (() => void) | undefined;
    const beat = () => {
      cancel?.();
      cancel = this.#context.clock.after(ms, () =>
        controller.abort(new Timeout(`the database did not answer within ${ms / 1000} s`)),
      );
    };
    this.#underWay.add(controller);
    try {
      // To connect has a timeout of its own.
      return await borrow(this.#context, (connection) => (beat(), work(connection, beat)), controller.signal);
    } finally {
      cancel?.();
      this.#underWay.delete(controller);
    }
  }

  close(): void {
    for (const controller of this.#underWay) controller.abort(new Error("the hub stopped waiting for the write"));
  }
}
