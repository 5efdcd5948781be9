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

/** What the arguments of each of `hub`'s methods ask for. `own` is the instance's key. */
export function readers(own: string | undefined) {
  const keyIn = ({ key }: Options) => keyOf(types.isDate(key) ? key.toISOString() : key);
  const wait = (step: number, topic: string, key: string | undefined, { timeout }: Options): Asked => {
    const time = timeout === undefined ? undefined : timeOf(timeout);
    return { step, type: "wait", topic, key: key ?? own ?? "", ...time };
  };
  return {
    call(step: number, flow: unknown, body: unknown, options: Options = {}): Asked {
      const { undo: given } = options;
      const { flow: name, body: undoer } =
        typeof given === "object" && given ? given : { flow: given, body: undefined };
      if (undoer !== undefined && typeof undoer !== "function")
        throw wrong("the body of an undo is no function", "Write undo: { flow, body: (answer) => … }.");
      const undo =
        given === undefined ? undefined : { flow: nameOf(name, "undo's flow"), computed: undoer && (true as const) };
      return {
        step,
        type: "call",
        flow: nameOf(flow, "flow"),
        body: exactText(body),
        key: keyIn(options) ?? own,
        undo,
      };
    },
    waitFor: (step: number, topic: unknown, options: Options = {}) =>
      wait(step, nameOf(topic, "topic"), keyIn(options), options),
    next: (step: number, options: Options = {}) => wait(step, NEXT, own, options),
    sleep: (step: number, time: unknown): Asked => ({ step, type: "sleep", ...timeOf(time) }),
    publish: (step: number, topic: unknown, body: unknown, options: Options = {}): Asked => ({
      step,
      type: "publish",
      topic: nameOf(topic, "topic"),
      body: exactText(body),
      key: keyIn(options) ?? own,
      unmatched: options.unmatched === "filter" ? "filter" : undefined,
    }),
    start(step: number, flow: unknown, params: unknown = {}): Asked {
      return { step, type: "start", flow: nameOf(flow, "flow"), body: exactText(params) };
    },
    child(step: number, process: unknown, body: unknown, options: Options = {}): Asked {
      return { step, type: "child", process: nameOf(process, "process"), body: exactText(body), key: keyIn(options) };
    },
  };
}

export function undoerIn(options: unknown): Undoer {
  return ((options as Options).undo as { body: Undoer }).body;
}
