import { types } from "node:util";
import { exactText } from "../../formats/json/write.ts";
import { readDuration } from "../../message/duration.ts";
import { HubError, quote } from "../../message/errors.ts";
import { describe, keyOf } from "../../runtime/values.ts";
import { NEXT } from "../records.ts";
import type { Asked } from "./protocol.ts";

export type Undoer = (answer: unknown) => unknown;

interface Options {
  key?: unknown;
  timeout?: unknown;
  undo?: string | { flow?: unknown; body?: unknown };
  unmatched?: unknown;
  when?: unknown;
}

function wrong(message: string, remedy: string): HubError {
  return new HubError("process.bad_step", message, { remedy });
}

function nameOf(name: unknown, what: string): string {
  if (typeof name === "string" && name !== "") return name;
  throw wrong(`the name of the ${what} is ${name === "" ? "empty" : describe(name)}`, "Give its name as text.");
}

function timeOf(time: unknown): { until: number; ms?: number } {
  const ms = typeof time === "string" ? readDuration(time) : undefined;
  // Beyond this, a time is no longer a date.
  if (ms !== undefined && ms < 8e15) return { until: 0, ms };
  if (types.isDate(time) && !Number.isNaN(time.getTime())) return { until: time.getTime() };
  const given = typeof time === "string" ? quote(time) : types.isDate(time) ? "an invalid date" : describe(time);
  throw wrong(`${given} is neither a duration nor a date`, 'Write "250ms", "10s", "5m", "2h" or "7d", or give a Date.');
}

function keyIn({ key }: Options): string | undefined {
  return keyOf(types.isDate(key) ? key.toISOString() : key);
}

function wait(step: number, topic: string, key: string | undefined, { timeout }: Options): Asked {
  const time = timeout === undefined ? undefined : timeOf(timeout);
  return { step, type: "wait", topic, key: key ?? "", until: time?.until, ms: time?.ms };
}

function undoIn({ undo }: Options): { flow: string; computed?: true } | undefined {
  if (undo === undefined) return undefined;
  const { flow, body } = typeof undo === "object" && undo ? undo : { flow: undo, body: undefined };
  if (body !== undefined && typeof body !== "function")
    throw wrong("the body of an undo is no function", "Write undo: { flow, body: (answer) => … }.");
  return { flow: nameOf(flow, "undo's flow"), computed: body && true };
}

/** `own` is the instance's key. */
type Reader = (step: number, own: string | undefined, given: unknown[]) => Asked;

/** What the arguments of each of `hub`'s methods ask for. */
export const READERS = {
  call(step, own, [flow, body, options = {}]) {
    const [key = own, undo] = [keyIn(options as Options), undoIn(options as Options)];
    return { step, type: "call", flow: nameOf(flow, "flow"), body: exactText(body), key, undo };
  },
  waitFor: (step, own, [topic, options = {}]) =>
    wait(step, nameOf(topic, "topic"), keyIn(options as Options) ?? own, options as Options),
  next: (step, own, [options = {}]) => wait(step, NEXT, own, options as Options),
  sleep(step, _, [time]) {
    const { until, ms } = timeOf(time);
    return { step, type: "sleep", until, ms };
  },
  publish(step, own, [topic, body, options = {}]) {
    const key = keyIn(options as Options) ?? own;
    const unmatched = (options as Options).unmatched === "filter" ? "filter" : undefined;
    const { when } = options as Options;
    if (when !== undefined && when !== "undone")
      throw wrong('when can only be "undone"', "Leave it out to publish now.");
    return { step, type: "publish", topic: nameOf(topic, "topic"), body: exactText(body), key, unmatched, when };
  },
  start: (step, _, [flow, params = {}]) => ({
    step,
    type: "start",
    flow: nameOf(flow, "flow"),
    body: exactText(params),
  }),
  child(step, _, [process, body, options = {}]) {
    const key = keyIn(options as Options);
    return { step, type: "child", process: nameOf(process, "process"), body: exactText(body), key };
  },
} satisfies Record<string, Reader>;

export function undoerIn(options: unknown): Undoer {
  return ((options as Options).undo as { body: Undoer }).body;
}
