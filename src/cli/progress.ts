import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import type { Hub } from "../engine/hub.ts";
import { describeSize } from "../message/limits.ts";
import { errorOutput, harmless, number } from "./output.ts";

const EVERY_MS = 250;

export function totalsOf(hub: Hub) {
  const totals = { received: 0, delivered: 0, filtered: 0, suspended: 0 };
  for (const { plan, counts, fedInside } of hub.flows.values()) {
    if (plan.name === ALERTS_FLOW) continue;
    for (const name of Object.keys(totals) as (keyof typeof totals)[]) totals[name] += counts[name];
    // What one flow hands to another was received only once.
    totals.received -= fedInside;
    // And what a process takes was delivered when it reached the inbox.
    if (plan.source.kind === "process") totals.delivered -= counts.delivered;
  }
  return totals;
}

/** Keeps one line of a terminal up to date, until the function that it returns is called. */
export function showProgress(hub: Hub): () => void {
  const { stderr } = process;
  if (!stderr.isTTY || errorOutput.json) return () => {};
  const timer = setInterval(() => {
    const flows = [...hub.flows.values()];
    const parts = Object.entries(totalsOf(hub)).flatMap(([name, count]) =>
      count > 0 ? `${number(count)} ${name}` : [],
    );
    for (const { name, bytes, size } of flows.flatMap(({ inlet }) => inlet.intake.reading ?? [])) {
      parts.push(`reading ${name}: ${describeSize(bytes)}${size ? ` of ${describeSize(size)}` : ""}`);
    }
    for (const { plan, stage } of flows.flatMap(({ outlets }) => outlets)) {
      if (stage.status === "waiting") parts.push(`waiting for ${plan.name}`);
    }
    const line = harmless(parts.join(", ").replace(/\s/g, " ")) || "waiting for input to be still";
    errorOutput.write(`\r\x1b[K${line.slice(0, (stderr.columns || 80) - 1)}`);
  }, EVERY_MS);
  return () => {
    clearInterval(timer);
    errorOutput.write("\r\x1b[K");
  };
}
