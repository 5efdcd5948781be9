import type { Problem } from "../message/errors.ts";
import type { HubContext, LogEntry } from "./context.ts";
import { discreetly } from "./flow-log.ts";

// A bad file can suspend a million messages, and they are all in the store.
const PER_MINUTE = 10;

/** Logs the failures of single messages, up to each minute's share. */
export class Warnings {
  #since = 0;
  #count = 0;

  warn(hub: HubContext, entry: Omit<LogEntry, "level">, problems: Problem[]): void {
    for (const problem of problems) {
      const now = hub.clock.now();
      if (now - this.#since > 60_000) [this.#since, this.#count] = [now, 0];
      if (this.#count++ >= PER_MINUTE) return;
      hub.log({ level: "warn", ...entry, ...discreetly(hub, entry.flow, problem) });
    }
  }
}
