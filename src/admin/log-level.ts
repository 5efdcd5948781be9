import { overridesOf, type Override } from "../engine/log-levels.ts";
import { HubError } from "../message/errors.ts";
import type { Level } from "../message/log-level.ts";
import { planOf } from "./control.ts";
import { isoTime } from "./list.ts";
import type { Office } from "./office.ts";
import type { FlowLog } from "./shapes/logs.ts";

// One that is forgotten must not fill a disk.
const LONGEST_MS = 7 * 24 * 3600_000;

export async function logLevelOf(office: Office, flow: string): Promise<FlowLog> {
  const { log = null } = planOf((await office.release()).flows, flow);
  const [override] = await overridesOf(office.store).get<Override>([flow]);
  return override && office.clock.now() < override.until
    ? { flow, level: override.level, until: isoTime(override.until) }
    : { flow, level: log, until: null };
}

/** Gives a flow a level for a while, or with none, its own again. */
export async function setLogLevel(office: Office, flow: string, wish?: { level: Level; ms: number }): Promise<FlowLog> {
  planOf((await office.release()).flows, flow);
  if (wish && !(wish.ms > 0 && wish.ms <= LONGEST_MS)) {
    throw new HubError("log.duration", "a flow's log level can be set for more than 0 and up to 7d", {
      remedy: "To keep one for good, give the flow the key log, and deploy.",
    });
  }
  await office.give({
    action: "log",
    flow,
    override: wish && { level: wish.level, until: office.clock.now() + wish.ms },
  });
  return logLevelOf(office, flow);
}
