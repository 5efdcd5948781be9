import type { Control } from "../admin/control.ts";
import { listFlows } from "../admin/flows.ts";
import { runsOf } from "../admin/runs.ts";
import { pausesOf } from "../engine/runs/records.ts";
import { stringifyJson } from "../formats/json/write.ts";
import { revealing, withOffice, type LocalOffice, type Revealing } from "./office.ts";
import { inWords, number, plural, print, printError, table, type Common } from "./output.ts";

/** `stopped`: no hub was running. A project with faults can still be paused and cancelled. */
function give(order: Control, options: Common) {
  async function work(office: LocalOffice) {
    if (order.action === "trigger") await office.release();
    const outcome = await office.give(order);
    const [pause] = await pausesOf(office.store).get([order.flow]);
    return { ...outcome, stopped: office.stopped, paused: pause !== undefined };
  }
  return withOffice(options, work, { create: !order.dryRun });
}

export function list(options: Common & Revealing): Promise<void> {
  return withOffice(options, async (office) => {
    const rows = await listFlows(revealing(office, options));
    if (options.json) return print(stringifyJson(rows));
    const cells = rows.map(({ flow, state, source, waiting, suspended, pending, lastRun, nextRun }) => [
      flow,
      state,
      source ?? "",
      number(waiting),
      number(suspended),
      lastRun ? `${lastRun.started} ${lastRun.state}` : "",
      pending > 0 ? `${number(pending)} triggered` : (nextRun ?? ""),
    ]);
    print(table([["FLOW", "STATE", "SOURCE", "WAITING", "SUSPENDED", "LAST RUN", "NEXT RUN"], ...cells]));
    for (const { flow, trouble } of rows) {
      for (const { to, ...problem } of trouble)
        print(`\nflow ${flow}, ${to === null ? "its source" : `to ${to}`}: ${inWords(problem)}`);
    }
  });
}

export function runs(flow: string, options: Common & Revealing & { limit: number }): Promise<void> {
  return withOffice(options, async (office) => {
    const rows = await runsOf(revealing(office, options), flow, options.limit);
    if (options.json) return print(stringifyJson(rows));
    if (rows.length === 0) return print(`Flow ${flow} has had no run within the retention.`);
    const cells = rows.map((row) => {
      const { run, state, started, finished, file, params, error } = row;
      const given = Object.entries(params as object).map(
        ([name, value]) => `${name}=${typeof value === "string" ? value : stringifyJson(value)}`,
      );
      return [
        run,
        state,
        started ?? "",
        started && finished ? `${((Date.parse(finished) - Date.parse(started)) / 1000).toFixed(1)}s` : "",
        ...[row.received, row.delivered, row.suspended, row.waiting].map(number),
        [...given, error ?? file].filter(Boolean).join(", "),
      ];
    });
    print(
      table([["RUN", "STATE", "STARTED", "TOOK", "RECEIVED", "DELIVERED", "SUSPENDED", "WAITING", "OF"], ...cells]),
    );
  });
}

export async function setPaused(pausing: boolean, flow: string, options: Common): Promise<void> {
  const { count, skipped } = await give({ action: pausing ? "pause" : "unpause", flow }, options);
  if (options.json) return print(JSON.stringify({ flow, state: pausing ? "paused" : "active", changed: count > 0 }));
  const subject = count + skipped > 1 ? `Sync ${flow}` : `Flow ${flow}`;
  if (count === 0) return print(`${subject} ${pausing ? "is paused already" : "is not paused"}.`);
  print(`${subject} is ${pausing ? "paused: nothing is read or delivered until it is resumed" : "resumed"}.`);
}

export async function trigger(flow: string, options: Common & { param?: object }): Promise<void> {
  const { ids, stopped, paused } = await give(
    { action: "trigger", flow, params: JSON.stringify(options.param) },
    options,
  );
  if (options.json) return print(JSON.stringify({ flow, run: ids[0] }));
  // The id alone is the output, for scripts.
  print(ids[0]);
  if (paused) printError(`Flow ${flow} is paused. To go on: crossdock flows resume ${flow}`);
  else if (stopped) printError("No hub is running. To go on: crossdock run");
}

export async function cancel(flow: string, options: Common & { dryRun?: boolean }): Promise<void> {
  const { dryRun = false } = options;
  const { count, ids } = await give({ action: "cancel", flow, dryRun }, options);
  if (options.json) return print(JSON.stringify({ flow, dryRun, dropped: ids, terminated: count }));
  const would = dryRun ? "would be " : "";
  print(`${plural(ids.length, "triggered run")} ${would}dropped, ${plural(count, "message")} ${would}terminated`);
}
