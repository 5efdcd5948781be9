import type { Occasion, Source } from "../../adapters/adapter.ts";
import { codeOf, problemOf, type Problem } from "../../message/errors.ts";
import type { Bell } from "../../world/clock.ts";
import type { ScopedState } from "../context.ts";
import { newToken } from "../ids.ts";
import { Reading, type ReadingContext, type Start } from "./reading.ts";
import { batchesOf } from "./records.ts";
import type { Trigger } from "./triggers.ts";

// How long one read waits, beyond the first delay, for files that are still being written.
export const GROWING_MS = 60_000;

export interface Polled extends ReadingContext {
  source: Pick<Source, "pollMs">;
  poll(reading: Reading, occasion?: Occasion): Promise<{ unsettledMs?: number }>;
  state: ScopedState;
  signal: AbortSignal;
  warn(problem: Problem): void;
}

/** The header of the message that stands for a run that can never pass. It holds what is needed to trigger it again. */
export const FAILED_RUN = "failedRun";

function isRefusal(error: unknown): boolean {
  return codeOf(error)?.startsWith("run.") || (error as { outcome?: string } | undefined)?.outcome === "refused";
}

/** Carries out a flow's runs, one at a time. */
export class Runner {
  readonly #polled: Polled;
  readonly #bell: Bell;
  #reading?: Reading;

  constructor(polled: Polled, bell: Bell) {
    this.#polled = polled;
    this.#bell = bell;
    polled.signal.addEventListener("abort", () => this.cutOff());
  }

  cutOff(reason?: Reading["cut"]): void {
    this.#reading?.abort(reason);
    this.#bell.ring();
  }

  /** One look, at the source's own pace. */
  async poll(): Promise<{ unsettledMs?: number }> {
    const reading = this.#begin({ by: "poll" });
    try {
      return await this.#polled.poll(reading);
    } catch (error) {
      if (reading.cut) return {};
      throw error;
    }
  }

  /**
   * A run is recorded as done only when it is over, so one that fails or is paused is still due. False then. `also` is
   * what else its end records.
   */
  async run(
    start: Omit<Start, "run"> & Partial<Trigger>,
    occasion: Occasion,
    also?: Occasion["done"],
  ): Promise<boolean> {
    const { hub, flow, state, signal } = this.#polled;
    const { run, by, params, hops } = start;
    const reading = this.#begin({ run, by, params, hops });
    if (run !== undefined) reading.batches = await batchesOf(hub.store, flow.name, run);
    try {
      await this.#read(reading, Object.assign(occasion, { params: reading.params, signal: reading.signal }));
    } catch (error) {
      if (!reading.cut) {
        if (by !== "trigger" || signal.aborted || !isRefusal(error)) throw error;
        // As a broken file does, it shows as one suspended message, and holds up nothing.
        const { code, error: why, remedy = "" } = problemOf(error, "source.failed");
        const problem = {
          code,
          error: `run ${run}: ${why}`,
          remedy: `${remedy} Resume this message to run it again with the same params, or terminate it.`.trim(),
        };
        await reading.reject({ [FAILED_RUN]: { params } }, problem, [occasion.done]);
        return true;
      }
    }
    if (reading.cut !== "cancelled" && reading.signal.aborted) return false;
    const ended = also && !reading.cut ? [occasion.done, also] : [occasion.done];
    await reading.end(ended.map((change) => state.change(change)));
    return true;
  }

  #begin({ run, ...start }: Omit<Start, "run"> & { run?: string }): Reading {
    const polled = this.#polled;
    return (this.#reading = new Reading(polled, { run: run ?? newToken(polled.hub.clock.now()), ...start }));
  }

  /** Takes what is there now, and what is about to be ready. */
  async #read(reading: Reading, occasion: Occasion): Promise<void> {
    const polled = this.#polled;
    const { clock } = polled.hub;
    for (let deadline; !reading.signal.aborted;) {
      const { unsettledMs } = await polled.poll(reading, occasion);
      if (unsettledMs === undefined || reading.signal.aborted) return;
      deadline ??= clock.now() + unsettledMs + GROWING_MS;
      if (clock.now() > deadline)
        return polled.warn({
          code: "input.unsettled",
          error: "input that is still being written is left for the next run",
        });
      await this.#bell.wait(unsettledMs);
    }
  }
}
