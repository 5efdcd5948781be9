import { isDead, type Holding, type HubRecord } from "./record.ts";
import type { Member } from "./sync.ts";
import { differences, overlaps, widened, type Path } from "./values.ts";

/** `look`: its record must be read, or searched for, before more can be said. */
export type Need = "create" | "update" | "delete" | "look";

/** What the member is to be written. A field in dispute is written nowhere. */
export function owedPaths({ values, disputes }: HubRecord, member: Member, { base }: Holding): Path[] {
  const paths = differences(base, values, member.writes);
  if (disputes.length === 0) return paths;
  const disputed = (path: Path) => disputes.some((one) => one.kind === "field" && overlaps(one.path, path));
  return paths.filter((path) => !disputed(widened(path, values, base)));
}

/** What a member that has just been read is to be written. `look` if its `where` fails. */
export function writeFor(record: HubRecord, member: Member): Need | undefined {
  if (member.plan.direction === "in" || record.dormant) return undefined;
  const holding = record.holdings[member.name];
  if (!holding || holding.state === "gone") {
    if (record.deleted || holding?.doubt?.suspects) return undefined;
    for (const name in record.holdings) if (record.holdings[name]!.waits) return undefined;
    const wanted = member.wants(record.values);
    return wanted ? "create" : wanted === undefined ? "look" : undefined;
  }
  if (holding.state === "evicted") return "delete";
  if (holding.state !== "present") return undefined;
  if (isDead(record)) return "delete";
  return holding.base !== record.values && owedPaths(record, member, holding).length > 0 ? "update" : undefined;
}

/** It follows from the record alone, so no message need say it, and none can be out of date. */
export function needOf(record: HubRecord, member: Member): Need | undefined {
  const holding = record.holdings[member.name];
  if (holding?.doubt?.suspects) return undefined;
  if (holding?.look || (holding?.doubt && !holding.doubt.searched)) return "look";
  if (holding?.state !== "unjoined") return writeFor(record, member);
  return !record.dormant && !record.deleted && member.wants(record.values) ? "look" : undefined;
}
