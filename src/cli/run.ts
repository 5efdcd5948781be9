import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import type { LogEntry } from "../engine/context.ts";
import type { Hub } from "../engine/hub.ts";
import type { Params } from "../engine/runs/triggers.ts";
import { openLog, type LogOptions } from "./log.ts";
import { number, print, type Common } from "./output.ts";
import { showProgress, totalsOf } from "./progress.ts";
import { withHub } from "./with-hub.ts";

export async function run(names: string[], options: LogOptions & { wait: number; param?: Params }): Promise<void> {
  const flows = names.length > 0 ? names : undefined;
  const { log: write, levels } = openLog(options, false);
  // In words, suspensions are told once, by cause, at the end.
  const log = (entry: LogEntry) => (entry.suspension && !options.json ? undefined : write(entry));
  let finished = false;
  await withHub(
    options.project,
    { flows, log, levels },
    async ({ hub, watch }, interrupted) => {
      const { isPolled } = await import("../engine/runs/triggers.ts");
      if (flows) await checkParams(hub, options.param);
      if (![...hub.flows.values()].some(({ plan }) => isPolled(plan.source)))
        log({ level: "info", message: "there is no source to read; routes are answered by crossdock serve" });
      const hide = showProgress(hub);
      finished = await Promise.race([
        hub
          .runOnce(options.wait, options.param)
          .then(() => watch.conclude(options.wait))
          .then(() => true),
        interrupted.then(() => false),
      ]).finally(hide);
      if (!finished) log({ level: "warn", message: "interrupted: the next run goes on from here" });
    },
    (hub) => report(hub, options, finished, log),
  );
}

/** A flow that is asked for by name must be able to run, unless it has been triggered or may be. */
async function checkParams({ flows, context: { store } }: Hub, params: Params | undefined): Promise<void> {
  const { needParams, Triggers } = await import("../engine/runs/triggers.ts");
  const outlets = [...flows.values()].flatMap(({ outlets }) => outlets);
  const targets = outlets.map(({ plan }) => (plan.options as { trigger?: string }).trigger);
  for (const [name, { plan }] of flows) {
    if (!targets.includes(name) && (params || !(await new Triggers(store, name).next()))) needParams(plan, params);
  }
}

/** Tells of the triggers that are left. True if any is for a flow that was to run. */
async function tellPending({ flows, context }: Hub, log: (entry: LogEntry) => void): Promise<boolean> {
  const { isPolled, Triggers } = await import("../engine/runs/triggers.ts");
  let left = false;
  for (const { name: flow, source } of context.release.flows) {
    if (!isPolled(source) || !(await new Triggers(context.store, flow).next())) continue;
    log({ level: "info", flow, message: `has been triggered, and is yet to run. See: crossdock flows runs ${flow}` });
    left ||= flows.has(flow);
  }
  return left;
}

async function report(hub: Hub, options: Common, finished: boolean, log: (entry: LogEntry) => void): Promise<void> {
  const { store, processor } = hub.context;
  const flows = [...hub.flows.keys()].filter((name) => name !== ALERTS_FLOW);
  const alerts = await store.unfinished([ALERTS_FLOW]);
  if (alerts.suspended + alerts.waiting > 0)
    log({ level: "warn", message: "not every alert could be sent. See: crossdock alerts list" });
  let { received, delivered, filtered } = totalsOf(hub);
  // What `onComplete` is sent is about the messages, and not one of them.
  for (const { plan, counts } of hub.flows.values())
    if (plan.source.kind === "onComplete")
      [delivered, filtered] = [delivered - counts.delivered, filtered - counts.filtered];
  const messages = await store.unfinished(flows);
  const totals = { received, delivered, filtered, ...messages };
  const left =
    processor.release.processes.length > 0
      ? await (await import("./run-instances.ts")).unfinishedInstances(hub)
      : undefined;
  if (left) {
    totals.suspended += left.counts.suspended;
    totals.waiting += left.counts.running + left.counts.waiting;
  }
  const unread =
    (await tellPending(hub, log)) || !finished || [...hub.flows.values()].some(({ inlet }) => inlet.trouble);
  const syncs = processor.release.syncs.filter(({ members }) =>
    members.some((one) => one.flows.some((flow) => hub.flows.has(flow))),
  );
  const asking = syncs.length > 0 ? await (await import("./sync-words.ts")).undecided(store, syncs) : undefined;
  process.exitCode = totals.suspended + totals.waiting > 0 || unread || hub.heldUp || asking?.words ? 2 : 0;
  if (options.json) return print(JSON.stringify({ ...totals, ...asking?.counts, instances: left?.counts }));
  print(
    Object.entries(totals)
      .map(([name, count]) => `${number(count)} ${name}`)
      .join(", "),
  );
  if (asking?.words) print(`\n${asking.words}`);
  for (const paragraph of left?.paragraphs ?? []) print(`\n${paragraph}`);
  if (messages.suspended + messages.waiting === 0) return;
  const [{ Inspector }, { summary }, { Sight }, { describeGroups }] = await Promise.all([
    import("../admin/inspector.ts"),
    import("../admin/list.ts"),
    import("../admin/masking/sight.ts"),
    import("./describe.ts"),
  ]);
  const groups = await summary(new Inspector(store, async () => processor), {});
  const sight = new Sight(processor.release, { bodies: true });
  const own = groups.filter(({ flow }) => flows.includes(flow)).map((group) => sight.row(group));
  print(`\n${describeGroups(own)}`);
}
