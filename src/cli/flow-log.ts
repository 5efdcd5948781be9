import { logLevelOf, setLogLevel } from "../admin/log-level.ts";
import { HubError } from "../message/errors.ts";
import type { Level } from "../message/log-level.ts";
import { withOffice } from "./office.ts";
import { print, type Common } from "./output.ts";

export async function flowLog(
  flow: string,
  level: Level | undefined,
  options: Common & { for: number; reset?: boolean },
): Promise<void> {
  if (level && options.reset) throw new HubError("command.usage", "give a level or --reset, not both");
  const changes = level !== undefined || options.reset;
  const now = await withOffice(
    options,
    (office) => (changes ? setLogLevel(office, flow, level && { level, ms: options.for }) : logLevelOf(office, flow)),
    { create: changes },
  );
  if (options.json) return print(JSON.stringify(now));
  const why = now.until ? ` until ${now.until}` : now.level ? ", as its key log says" : "";
  print(`Flow ${flow} logs at ${now.level ?? "the hub's own level (--log-level)"}${why}.`);
}
