import { parseExact } from "../../formats/json/exact.ts";
import { readHistory } from "../../process/read.ts";
import { childId, isStep, NEXT, type Entry, type Result, type Step } from "../../process/records.ts";
import type { Store } from "../../store/store.ts";
import type { Lens } from "../journey/lens.ts";
import { isoTime } from "../list.ts";
import type { Event } from "../shapes/processes.ts";
import type { OriginOf } from "./versions.ts";
import { signalWords } from "./view.ts";

type Begun = Step & { at: number };
type Told = Pick<Event, "tone" | "words"> & Partial<Event>;

const ENTRIES_AT_ONCE = 1000;

/** By their numbers, the steps that these entries are about. Some may have begun long before them. */
async function stepsOf(store: Store, id: string, from: number, entries: Entry[]): Promise<Map<number, Begun>> {
  const steps = new Map<number, Begun>();
  const wanted = new Set(
    entries.flatMap((entry) => ("step" in entry ? [entry.step, "of" in entry ? entry.of : []].flat() : [])),
  );
  for (let seen = entries, end = from; ;) {
    for (const entry of seen) if (isStep(entry) && wanted.delete(entry.step)) steps.set(entry.step, entry);
    if (wanted.size === 0 || end === 0) return steps;
    const start = Math.max(0, end - ENTRIES_AT_ONCE);
    seen = await readHistory(store, id, start, end - start);
    end = start;
  }
}

/** Puts a part of one instance's history into words. */
export class Narrator {
  readonly #id: string;
  readonly #lens: Lens;
  readonly #releaseOf: (version: string) => number | null;
  #steps = new Map<number, Begun>();

  constructor({ id, process }: { id: string; process: string }, lens: Lens, originOf: OriginOf) {
    this.#id = id;
    this.#lens = lens;
    this.#releaseOf = (version) => originOf({ process, version }).release;
  }

  async events(store: Store, from: number, limit: number): Promise<Event[]> {
    const entries = await readHistory(store, this.#id, from, limit);
    this.#steps = await stepsOf(store, this.#id, from, entries);
    return entries.map((entry, offset) => ({
      place: from + offset,
      at: isoTime(entry.at),
      kind: entry.type,
      step: "step" in entry ? entry.step : undefined,
      ...this.#tell(entry),
      // A failed undo has just told why.
      ...("code" in entry &&
        entry.code !== "process.undo_failed" &&
        this.#lens.cause({
          code: entry.code,
          error: entry.error,
          answer: entry.error.includes(entry.answer ?? "") ? undefined : entry.answer,
        })),
      ...("body" in entry && this.#body(entry.body)),
    }));
  }

  #body(exact: string): Pick<Event, "body" | "cut"> {
    const body = parseExact(exact);
    if (body === null || body === undefined) return {};
    const { text, shown } = this.#lens.body({ body, headers: {} });
    return { body: text, cut: shown?.form === "cut" || undefined };
  }

  #tell(entry: Entry): Told {
    if (isStep(entry)) return this.#began(entry);
    switch (entry.type) {
      case "started":
        return { tone: "began", words: "Started", message: entry.message };
      case "undoable":
        return { tone: "done", words: `Noted how to undo ${nameOf(this.#steps.get(entry.step)!)}` };
      case "completed":
        return { tone: "done", words: "Completed" };
      case "threw":
        return { tone: "failed", words: "Failed, so its calls are undone, the last one first" };
      case "undone":
        return { tone: "undo", words: "Nothing is left to undo" };
      case "suspended":
        return { tone: "failed", words: "Suspended" };
      case "retried":
        return { tone: "operator", words: "Retried by an operator" };
      case "moved": {
        const release = this.#releaseOf(entry.version);
        return { tone: "operator", words: `Moved to ${release === null ? "newer code" : `release ${release}`}` };
      }
      case "terminated": {
        const by = entry.byParent ? "with its parent" : "by an operator";
        return { tone: "operator", words: `Terminated ${by}${entry.undo ? ", so its calls are undone" : ""}` };
      }
      default: {
        const step = this.#steps.get(entry.step)!;
        return { tookMs: entry.at - step.at, ...this.#ended(entry, step) };
      }
    }
  }

  #began(step: Begun): Told {
    const until = "until" in step && step.until !== undefined ? isoTime(step.until) : undefined;
    switch (step.type) {
      case "call":
        return { tone: "began", words: `Called ${step.flow}${step.undo ? `, with the undo ${step.undo.flow}` : ""}` };
      case "child":
        return { tone: "began", words: `Started the child ${step.process}`, instance: childId(this.#id, step.step) };
      case "wait":
        return { tone: "began", words: `Began to wait for ${signalWords(step.topic, step.key, this.#lens)}`, until };
      case "sleep":
        return { tone: "began", words: "Began to sleep", until };
      case "publish":
        if (step.when)
          return { tone: "began", words: `Kept a message for ${step.topic}, to publish once it is undone` };
        return { tone: "done", words: `Published to ${step.topic}` };
      case "start":
        return { tone: "done", words: `Started a run of ${step.flow}` };
      case "undo":
        return {
          tone: "undo",
          words: `Called ${step.flow}, to undo ${nameOf(this.#steps.get(step.of)!)} (step ${step.of})`,
        };
    }
  }

  #ended(result: Result, step: Begun): Told {
    const name = nameOf(step);
    const instance = step.type === "child" ? childId(this.#id, step.step) : undefined;
    switch (result.type) {
      case "answered":
        return {
          tone: "done",
          words: instance ? `The child ${name} completed` : `Got the answer of ${name}`,
          instance,
        };
      case "failed": {
        const what = instance ? "child" : step.type === "undo" ? "undo" : "call of";
        return { tone: "failed", words: `The ${what} ${name} failed`, instance };
      }
      case "received":
        return { tone: "done", words: `Received ${signalWords(name, undefined, this.#lens)}`, message: result.message };
      case "timedOut":
        return { tone: "failed", words: `The wait for ${name === NEXT ? "the next message" : name} timed out` };
      case "woke":
        return { tone: "done", words: "Woke" };
    }
  }
}

function nameOf(step: Step): string {
  return "flow" in step ? step.flow : "topic" in step ? step.topic : "process" in step ? step.process : "";
}
