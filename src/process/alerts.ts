import { keyOf, type Finding, type Look } from "../engine/alerts/sensor.ts";
import { advice, argument, why } from "../engine/alerts/words.ts";
import { processFlow } from "../engine/process-plan.ts";
import { groupBy } from "../message/group.ts";
import { isLive, type InstanceKind } from "../store/instances.ts";
import { blamesCode } from "./blame.ts";
import { outagesOf } from "./read.ts";

// A system counts as down only after several calls. That finding names it, and is the one to tell.
const EXPLAINED_WITHIN_MS = 30_000;

type Counted = InstanceKind & { count: number };

function totalOf(kinds: Counted[]): number {
  return kinds.reduce((sum, { count }) => sum + count, 0);
}

/** One cause for each process and code of suspended instances, and one for each flow that its calls do not get through. */
export async function senseProcesses({ hub, found, now }: Look): Promise<Finding[]> {
  const { store } = hub.context;
  const kinds = (await store.instanceCounts()).filter(({ state, count }) => isLive(state) && count > 0);
  const findings: Finding[] = [];
  for (const [process, own] of groupBy(kinds, (kind) => kind.process)) {
    const inState = (wanted: string) => own.filter(({ state }) => state === wanted);
    for (const [code, group] of groupBy(inState("suspended"), (kind) => kind.code))
      findings.push(suspended(process, code, totalOf(group)));
    for (const { flow, code, remedy, since } of await outagesOf(store, process)) {
      const behind = found.find((other) => other.cause === "down" && other.flows.includes(flow));
      if (!behind && now - since < EXPLAINED_WITHIN_MS) continue;
      findings.push({
        key: keyOf("down", processFlow(process), flow),
        cause: "down",
        title: `The calls of process ${process} to flow ${flow} do not get through${why(code)}`,
        remedy: advice(
          { code, remedy },
          `The hub keeps trying. See "crossdock processes list --process ${argument(process)} --code ${argument(code)}".`,
        ),
        over: `The calls of process ${process} to flow ${flow} get through again`,
        flows: [processFlow(process)],
        to: flow,
        code,
        count: totalOf(inState("waiting").filter((kind) => kind.code === code)),
        since,
        because: behind?.key,
      });
    }
  }
  return findings;
}

function suspended(process: string, code: string, count: number): Finding {
  const filter = `--process ${argument(process)} --code ${argument(code)}`;
  const instances = count === 1 ? "1 instance" : `${count.toLocaleString("en-US")} instances`;
  return {
    key: keyOf("suspended", "process", process, code, ""),
    cause: "suspended",
    title: `${instances} of process ${process} ${count === 1 ? "is" : "are"} suspended${why(code)}`,
    remedy: `See why with "crossdock processes list ${filter}", and go on with "crossdock processes retry ${filter}${blamesCode(code) ? " --current" : ""}".`,
    over: `No more instances of process ${process} are suspended with ${code}`,
    flows: [processFlow(process)],
    code,
    count,
  };
}
