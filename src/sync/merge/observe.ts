import { couldBecome } from "../likeness.ts";
import { holds, type Holding, type HubRecord } from "../record.ts";
import type { Member } from "../sync.ts";
import { agree, differences, NOTHING, same, valueAt, withPaths } from "../values.ts";
import { asEdited, mergeEdits } from "./edits.ts";
import type { Scene, Seen } from "./scene.ts";

/** Whether this is what the member last held, and so no news. */
export function isEcho(holding: Holding | undefined, member: Member, { values, lacking }: Seen): boolean {
  if (!holds(holding) || holding.state === "missing" || holding.look || holding.doubt || holding.waits || lacking)
    return false;
  return agree(holding.held, values, member.reads);
}

/** Takes in what a member holds of a record that is not `dormant`. */
export function observe(scene: Scene, record: HubRecord, member: Member, seen: Seen): void {
  const holding = record.holdings[member.name]!;
  const { state } = holding;
  holding.look = holding.since = undefined;
  holding.waits = seen.lacking && true;
  if (state === "missing") {
    holding.state = "present";
  } else if (state === "apart" || state === "unjoined") {
    const its = asEdited(record, member, state === "apart" ? holding : { held: NOTHING }, seen.values);
    const returns = member.wants(record.values) || (member.plan.direction !== "out" && member.wants(its));
    if (!returns) {
      holding.waits = undefined;
      // What one that is apart has changed meanwhile is merged when it returns.
      if (state === "unjoined") holding.held = seen.values;
      return;
    }
    if (state === "apart") holding.state = "present";
  }
  if (holding.doubt) recognise(scene, record, member, seen);
  if (holding.state === "unjoined" || !agree(holding.held, seen.values, member.reads)) {
    record.ripples = undefined;
    mergeEdits(scene, record, member, seen);
  }
}

/** What looks like a write of unknown outcome is that write, and no edit. */
function recognise(scene: Scene, record: HubRecord, member: Member, { values: now, lacking }: Seen): void {
  const holding = record.holdings[member.name]!;
  const { base, held, doubt } = holding;
  const written = differences(base, doubt!.given, member.writes);
  const arrived = written.filter((path) => {
    const value = valueAt(now, path);
    return !same(value, valueAt(held, path)) && couldBecome(valueAt(doubt!.given, path), value);
  });
  // An edit on top of the write has not seen that the hub has gone back to what there was before it.
  const undone = written.filter(
    (path) => !same(valueAt(now, path), valueAt(held, path)) && same(valueAt(record.values, path), valueAt(base, path)),
  );
  if (arrived.length + undone.length === 0 && doubt!.verb !== "create") return;
  holding.base = withPaths(base, [...arrived, ...undone], doubt!.given);
  holding.held = withPaths(held, arrived, now);
  holding.doubt = undefined;
  if (doubt!.verb !== "create") return;
  // Either the member did not keep these, or somebody has emptied them since. So each is a conflict.
  const empty = written.filter((path) => valueAt(now, path) === undefined && !arrived.includes(path));
  const kept = empty.filter(([step]) => scene.has(member, step) && !lacking?.includes(step));
  holding.held = withPaths(holding.held, kept, doubt!.given);
}
