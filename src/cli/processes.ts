import type { Sight } from "../admin/masking/sight.ts";
import type { Office } from "../admin/office.ts";
import { pageOf } from "../admin/processes/list.ts";
import { AT_ONCE, needProcess, type Filter } from "../admin/processes/select.ts";
import type { InstanceRow } from "../admin/shapes/processes.ts";
import { HubError } from "../message/errors.ts";
import type { InstanceState } from "../store/instances.ts";
import { describeInstance, describeRows } from "./describe-instances.ts";
import type { Revealing } from "./office.ts";
import { examples, number, plural, print, writeList, type Common } from "./output.ts";
import { withSight } from "./with-sight.ts";

type Options = Common & Revealing;
type FilterOptions = Options & Omit<Filter, "states" | "ids"> & { state?: InstanceState[] };

// What a person can take in. Programs, with --json, get all.
const SHOWN = 100;

function filterOf({ process, state, key, code, release, until }: FilterOptions, ids: string[] = []): Filter {
  return { ids: ids.length > 0 ? ids : undefined, process, states: state, key, code, release, until };
}

async function* pages({ store }: Office, sight: Sight, options: FilterOptions & { newest?: boolean }, left: number) {
  for (let after: number | undefined; left > 0;) {
    const course = { newest: options.newest, after, limit: Math.min(left, AT_ONCE) };
    const { instances, next } = await pageOf(store, filterOf(options), sight, course);
    if (instances.length > 0) yield instances;
    left = next === null ? 0 : left - instances.length;
    after = Number(next);
  }
}

export function list(options: FilterOptions & { newest?: boolean; limit?: number }): Promise<void> {
  return withSight(options, async (office, sight) => {
    await needProcess(office, options.process);
    if (options.json) return writeList(pages(office, sight, options, options.limit ?? Infinity));
    const { limit = SHOWN, newest, key } = options;
    const rows: InstanceRow[] = [];
    for await (const more of pages(office, sight, options, limit + 1)) rows.push(...more);
    const unseen = key !== undefined && sight.hidesAnyKey ? " To look for a key that is sensitive, add --reveal." : "";
    print(rows.length === 0 ? `No instance matches.${unseen}` : describeRows(rows.slice(0, limit)));
    if (rows.length > limit)
      print(`These are the ${newest ? "newest" : "oldest"} ${number(limit)}. Narrow the search, or raise --limit.`);
  });
}

export function show(id: string, options: Options & { bodies?: boolean; from?: number; limit?: number }) {
  const { json, bodies = false, from, limit = json ? Infinity : SHOWN } = options;
  return withSight(options, async (office, sight) => {
    const { showInstance } = await import("../admin/processes/show.ts");
    const instance = await showInstance(office.inspector(), id, sight, { from, limit });
    print(json ? JSON.stringify(instance, null, 2) : describeInstance(instance, bodies));
  });
}

const DONE = { retry: "retried", terminate: "terminated" };
const NOT_APPLICABLE = {
  retry: "a retry is for an instance that is suspended or whose call fails, and with --current for any unfinished one",
  terminate: "an instance that has ended cannot be terminated",
};

export function change(
  action: "retry" | "terminate",
  ids: string[],
  options: FilterOptions & { all?: boolean; dryRun?: boolean; current?: boolean; undo?: boolean },
): Promise<void> {
  const { all, dryRun = false, current, undo } = options;
  return withSight(options, async (office) => {
    const { giveOrder } = await import("../admin/processes/orders.ts");
    const what = action === "retry" ? { action, current } : { action, undo };
    const outcome = await giveOrder(office, { ...what, filter: filterOf(options, ids), all, dryRun });
    const { count, skipped } = outcome;
    if (count === 0 && ids.length > 0) {
      const why = skipped > 0 ? NOT_APPLICABLE[action] : "the filter leaves out every id";
      throw new HubError("order.not_applicable", `nothing was ${DONE[action]}: ${why}`);
    }
    if (options.json) return print(JSON.stringify({ action, dryRun, ...outcome }));
    print(`${plural(count, "instance")} ${dryRun ? "would be " : ""}${DONE[action]}${examples(outcome)}`);
    if (skipped > 0) print(`${plural(skipped, "instance")} left alone: ${NOT_APPLICABLE[action]}.`);
    if (office.stopped && count > 0 && (action === "retry" || undo))
      print("No hub is running. To go on: crossdock run");
  });
}
