import { processFlow } from "../../engine/process-plan.ts";
import { parseExact } from "../../formats/json/exact.ts";
import { MASK } from "../../message/discreet.ts";
import { groupBy } from "../../message/group.ts";
import { mapLeaves } from "../../message/message.ts";
import { readHistory, readInstance } from "../../process/read.ts";
import { childId, isResult, isStep, NEXT, type Step } from "../../process/records.ts";
import type { Store } from "../../store/store.ts";
import type { Played } from "../../testing/instances.ts";
import type { Mask } from "../masking/mask.ts";
import type { Sight } from "../masking/sight.ts";
import { tooMany } from "./test-limit.ts";

const EVENTS_MAX = 2000;

/** The instances that these messages started, and their children, in the order of their start. */
export async function startedBy(store: Store, messages: string[]): Promise<Played[]> {
  const played: Played[] = [];
  const ids = [...messages];
  let events = 0;
  for (const id of ids) {
    const instance = await readInstance(store, id);
    if (!instance) continue;
    if ((events += instance.length) > EVENTS_MAX) throw tooMany(`${EVENTS_MAX} events of instances`);
    const history = await readHistory(store, id);
    played.push({ ...instance, history });
    for (const entry of history) if (entry.type === "child") ids.push(childId(id, entry.step));
  }
  return played.sort((a, b) => a.startedAt - b.startedAt);
}

/** What instances were told, as a test's `given` and `answers`, and what they did, as its `expect.instances`. */
export function partsOf(played: Played[], mask: Mask, sight: Sight, notes: Set<string>) {
  const ids = new Map(played.map(({ id }, at) => [id, `$id${at > 0 ? at + 1 : ""}`]));
  const withIds = (data: unknown) => mapLeaves(data, (value) => ids.get(value as string) ?? value);
  const keyOf = ({ process }: Played, key: string | undefined) =>
    key && (ids.get(key) ?? (sight.hidesKey(processFlow(process)) ? MASK : key));
  const bodyOf = (text: string) => mask.body(parseExact(text));
  const given: unknown[] = [];
  const calls: { flow: string; answer?: unknown }[] = [];
  const begun = new Map<string, { step: Step & { at: number }; time: number; call?: (typeof calls)[number] }>();
  const events = played.flatMap((instance) => instance.history.map((entry) => ({ instance, entry })));
  // In a test, calls take no time and signals come at once. Only timers need time to pass.
  let time = 0;
  for (const { instance, entry } of events.sort((a, b) => a.entry.at - b.entry.at)) {
    if (entry.type === "terminated" && !entry.byParent)
      notes.add("An operator has terminated an instance, which a test cannot do: expect what it does by itself.");
    if (isStep(entry)) {
      const call = entry.type === "call" || entry.type === "undo" ? { flow: entry.flow } : undefined;
      if (call) calls.push(call);
      begun.set(childId(instance.id, entry.step), { step: entry, time, call });
    }
    if (!isResult(entry)) continue;
    const { step, time: since, call } = begun.get(childId(instance.id, entry.step))!;
    if (call && entry.type === "answered") call.answer = { body: bodyOf(entry.body) };
    else if (call && entry.type === "failed") call.answer = { fault: { code: entry.code } };
    else if (entry.type === "received" && step.type === "wait" && step.topic !== NEXT)
      given.push({ topic: step.topic, key: keyOf(instance, step.key), body: withIds(bodyOf(entry.body)) });
    else if (entry.type === "received") notes.add("An instance took further messages of its key: add them to given.");
    else if (step.type === "wait" || step.type === "sleep") {
      const seconds = Math.ceil((since + step.until! - step.at - time) / 1000);
      if (seconds > 0) given.push({ wait: `${seconds}s` });
      time += Math.max(seconds, 0) * 1000;
    }
  }
  const answers = Array.from(
    groupBy(calls, ({ flow }) => flow),
    ([flow, all]) => [flow, all.map(({ answer = "down" }) => answer)],
  );
  const instances = played.map((instance) => {
    const { process, key, state, history, problem, failure } = instance;
    const flows = (type: string) => history.flatMap((one) => (one.type === type && "flow" in one ? one.flow : []));
    const end = history.at(-1)!;
    return {
      process,
      key: keyOf(instance, key),
      state: state === "running" ? "waiting" : state,
      code: (problem ?? failure)?.code,
      calls: flows("call"),
      undos: flows("undo"),
      result: end.type === "completed" && end.body !== "null" ? withIds(bodyOf(end.body)) : undefined,
    };
  });
  return { given, answers: Object.fromEntries(answers) as Record<string, unknown>, instances };
}
