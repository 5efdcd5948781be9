import { problemOf } from "../message/errors.ts";
import { Bell } from "../world/clock.ts";
import type { HubContext } from "./context.ts";
import { sweep } from "./retention.ts";

const SWEEP_MS = 60_000;

/** Decides when retention runs. */
export class Sweeper {
  readonly #hub: HubContext;
  readonly #bell: Bell;
  #loop?: Promise<void>;
  #stopped = false;

  constructor(hub: HubContext) {
    this.#hub = hub;
    this.#bell = new Bell(hub.clock);
  }

  async sweep(): Promise<void> {
    try {
      while (!this.#stopped && (await sweep(this.#hub)));
    } catch (error) {
      this.#hub.log({ level: "warn", message: "old messages could not be removed", ...problemOf(error, "hub.failed") });
    }
  }

  start(): void {
    this.#loop = (async () => {
      while (!this.#stopped) {
        await this.sweep();
        await this.#bell.wait(Math.max(1000, Math.min(SWEEP_MS, this.#hub.release.retentionMs / 2)));
      }
    })();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#bell.ring();
    await this.#loop;
  }
}
