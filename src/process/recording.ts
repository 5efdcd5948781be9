import type { Release } from "../engine/release.ts";
import { subscribersOf } from "../engine/release.ts";
import { processFlow } from "../engine/process-plan.ts";
import { checkParams, isPolled } from "../engine/runs/triggers.ts";
import { parseExact } from "../formats/json/exact.ts";
import { HubError, problemOf, type Problem } from "../message/errors.ts";
import { limitError } from "../message/limits.ts";
import { isCall, type Live, type Publishing } from "./live.ts";
import { giveUp } from "./orders.ts";
import { HISTORY_BYTES, HISTORY_ENTRIES, NEXT, tooLong, type Open, type Step } from "./records.ts";
import { describeStep, type Asked, type Report } from "./sandbox/protocol.ts";
import type { Turn } from "./turn.ts";

const OPEN_MAX = 10_000;
const MEND = "Mend the project, deploy, and retry the instance, on the current release if its code has changed.";

function unknown(what: string, problem: string): HubError {
  return new HubError(`process.unknown_${what}`, problem, { remedy: MEND });
}

/** Throws if the step cannot be taken. Otherwise it says whether what it hands on may come back. */
function check({ flows, processes, limits }: Release, { instance }: Live, asked: Asked, topics: string[]): boolean {
  const flowOf = (name: string) => flows.find((flow) => flow.name === name);
  const needFlow = (name: string) => {
    const flow = flowOf(name);
    if (flow?.outline) return flow;
    throw unknown("flow", `there is no flow ${name}`);
  };
  if ("body" in asked && asked.body.length > limits.record) throw limitError("record", limits);
  switch (asked.type) {
    case "call":
      if (asked.undo) needFlow(asked.undo.flow);
      return needFlow(asked.flow).cyclic === true;
    case "start": {
      const flow = needFlow(asked.flow);
      if (!isPolled(flow.source)) throw unknown("flow", `flow ${flow.name} has no source that the hub reads`);
      checkParams(flow, parseExact(asked.body), MEND);
      return flow.cyclic === true;
    }
    case "child":
      if (!processes.some(({ name }) => name === asked.process))
        throw unknown("process", `there is no process ${asked.process}`);
      if (asked.process === instance.process && asked.key !== undefined && asked.key === instance.key)
        throw new HubError("process.bad_step", "a child with its parent's process and key could never start", {
          remedy: MEND,
        });
      return asked.process === instance.process || flowOf(processFlow(asked.process))!.cyclic === true;
    case "publish":
      return subscribersOf({ flows }, asked.topic).some(({ cyclic }) => cyclic);
    case "wait":
      if (asked.topic === NEXT || topics.includes(asked.topic)) return false;
      throw unknown("topic", "the process gets no messages of this topic, whose name is not written out in its code");
    case "sleep":
      return false;
  }
}

/** The steps as they are recorded. Each further one into a cycle counts for more, so one that fans out is stopped early. */
function stepsOf({ hub: { release }, now }: Turn, live: Live, { steps }: Report, topics: string[]): Asked[] | Problem {
  let { handed, bytes } = live;
  let open = live.open.size;
  for (const asked of steps) {
    try {
      if (asked.ms !== undefined) [(asked as { until: number }).until, asked.ms] = [now + asked.ms, undefined];
      if ("body" in asked) bytes += asked.body.length;
      if ((asked.type === "call" || asked.type === "child") && ++open > OPEN_MAX)
        throw new HubError("process.too_wide", `it would have more than ${OPEN_MAX} steps under way`, {
          remedy: "Take them some at a time.",
        });
      if (!check(release, live, asked, topics)) continue;
      asked.hops = (live.instance.hops ?? 0) * ++handed + 1;
      if (asked.hops > release.limits.hops) {
        const remedy = "Give the cycle a condition that ends it. If so many rounds are meant, raise limits.hops.";
        throw new HubError("flow.cycle", limitError("hops", release.limits).message, { remedy });
      }
    } catch (error) {
      const problem = problemOf(error, "process.bad_step");
      return { ...problem, error: `step ${asked.step}, ${describeStep(asked)}: ${problem.error}` };
    }
  }
  const full = live.history.length + steps.length > HISTORY_ENTRIES || bytes > HISTORY_BYTES;
  return full && steps.length > 0 ? tooLong() : steps;
}

export function openOf(step: Step, since: number): Open {
  const type = step.type as Open["type"];
  if (step.type === "wait") return { step: step.step, type, name: step.topic, key: step.key, since, due: step.until };
  if (step.type === "sleep") return { step: step.step, type, name: "", since, due: step.until };
  if (step.type === "child") return { step: step.step, type, name: step.process, since };
  return { step: step.step, type, name: (step as { flow: string }).flow, since, due: since };
}

function begin(turn: Turn, live: Live, step: Asked): void {
  const { outbox, now } = turn;
  const { id, process } = live.instance;
  const { message: from, trace: headers = {} } = live.started;
  const { hops } = step;
  if (step.type === "start") step.run = outbox.trigger(step.flow, step.body, hops, now);
  live.add(step, now);
  if (step.type === "call" || step.type === "child") live.open.set(step.step, openOf(step, now));
  if (step.type === "child") {
    const envelope = { from, key: step.key, hops, headers, body: parseExact(step.body) };
    outbox.send(step.process, { type: "child", process, id, step: step.step }, envelope);
  } else if (step.type === "publish" && !step.when) publish(turn, live, step);
}

export function publish({ outbox, process }: Turn, { started }: Live, step: Publishing): void {
  const { message: from, trace: headers = {} } = started;
  const { topic, key, unmatched, hops } = step;
  const body = parseExact(step.body);
  // It then stands in the inbox as a suspended message, and the instance goes on.
  if (!outbox.publish(topic, { from, key, hops, headers, body }, unmatched === "filter") && unmatched !== "filter")
    outbox.send(process, { type: "publish", topic, key }, { from, hops, headers, body });
}

/** Records what the code has done, and says why the instance cannot go on, if it cannot. */
export function recordReport(turn: Turn, live: Live, report: Report, topics: string[]): Problem | undefined {
  const { now, hub } = turn;
  const { open, instance } = live;
  const steps = report.fault ?? (instance.failure ? [] : stepsOf(turn, live, report, topics));
  if (!Array.isArray(steps)) return steps;
  for (const [step, body] of report.undos ?? [])
    if (live.undoBodies[step] === undefined) live.add({ type: "undoable", step, body }, now);
  if (instance.failure) return undefined;
  for (const step of steps) begin(turn, live, step);
  turn.weight += steps.length;
  for (const { step, type } of open.values()) if (type === "wait" || type === "sleep") open.delete(step);
  for (const number of report.awaited) open.set(number, openOf(live.steps[number], live.steps[number].at));

  if (report.threw) {
    const failure = hub.redactor.problem(report.threw);
    live.add({ type: "threw", ...failure }, now);
    giveUp(turn, live, failure, true);
  } else if (report.returned === undefined) {
    const error = "its code waits for a promise that no step will settle";
    if (open.size === 0)
      return { code: "process.stuck", error, remedy: "Await only the hub's steps, and what is made of them." };
  } else if (![...open.values()].some(isCall)) {
    if (report.unheeded) return report.unheeded;
    if (report.returned.length > hub.release.limits.record)
      return problemOf(limitError("record", hub.release.limits), "");
    live.add({ type: "completed", body: report.returned }, now);
    turn.end(live, "completed", report.returned);
  }
  return undefined;
}
