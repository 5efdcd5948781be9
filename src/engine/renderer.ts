import type { Address } from "../adapters/adapter.ts";
import { adapters } from "../adapters/registry.ts";
import type { Expectation, Writer } from "../formats/format.ts";
import { Sink } from "../formats/sink.ts";
import { problemOf, type Problem } from "../message/errors.ts";
import { StoredBytes, type Draft } from "../message/message.ts";
import type { DestinationPlan, DestinationProgram, Release } from "./release.ts";
import type { Rendered } from "./rendered.ts";
import type { Run } from "./segment.ts";

export function expectationOf(
  { objects, limits }: Pick<Release, "objects" | "limits">,
  { object }: { object?: string },
): Expectation {
  return { objects, object, limits };
}

export function gathers({ kind, options }: DestinationPlan): boolean {
  return adapters[kind].destination!.gathers?.(options) ?? false;
}

export function shapeOf(plan: DestinationPlan): string {
  return JSON.stringify([plan.format, plan.expressions, gathers(plan)]);
}

const NO_VALUES: string[] = [];

/** The most messages that a job can give, and a guess at their size. */
export interface Room {
  count: number;
  bytes: number;
}

/** Writes one job's messages for one destination. */
export class Renderer {
  readonly plan: DestinationPlan;
  readonly program: DestinationProgram;
  readonly #writer: Writer;
  readonly #gathers: boolean;
  readonly #sink: Sink;
  readonly #rendered: Rendered;
  #slot = 0;
  #address?: Address;
  #values = NO_VALUES;

  constructor(plan: DestinationPlan, program: DestinationProgram, writer: Writer, fingerprint: string, room: Room) {
    this.plan = plan;
    this.program = program;
    this.#writer = writer;
    this.#gathers = gathers(plan);
    this.#sink = new Sink(room.bytes);
    const data = this.#sink.bytes;
    this.#rendered = {
      indexes: new Int32Array(room.count),
      ends: new Int32Array(room.count),
      data,
      addresses: [],
      faults: {},
      streams: {},
      shape: shapeOf(plan),
      fingerprint,
    };
  }

  /** `body` is the message's, after the destination's map. */
  add(index: number, message: Draft, body: unknown, run: Run): void {
    const sink = this.#sink;
    const start = sink.length;
    try {
      const values = this.program.values?.(message) ?? NO_VALUES;
      if (body instanceof StoredBytes && this.plan.format.type === "bytes") {
        this.#rendered.streams[this.#slot] = run.part.pieces!;
      } else {
        this.#writer.write(body, sink);
      }
      this.#setAddress(values, this.#gathers ? run.position - (run.part.ordinal ?? 0) : undefined);
    } catch (error) {
      sink.length = start;
      return this.fail(index, problemOf(error, "format.failed"));
    }
    this.#endSlot(index);
  }

  /** The message keeps its place in line, so that the failure holds back its key at this destination. */
  fail(index: number, problem: Problem): void {
    this.#rendered.faults[this.#slot] = problem;
    this.#endSlot(index);
  }

  finish(): Rendered {
    const { indexes, ends } = this.#rendered;
    const slots = { indexes: indexes.slice(0, this.#slot), ends: ends.slice(0, this.#slot) };
    return { ...this.#rendered, ...slots, data: this.#sink.written() };
  }

  #endSlot(index: number): void {
    this.#rendered.indexes[this.#slot] = index;
    this.#rendered.ends[this.#slot++] = this.#sink.length;
  }

  #setAddress(values: string[], receipt: number | undefined): void {
    const { head } = this.#writer;
    const last = this.#address;
    const sameValues = values === this.#values || values.every((value, at) => value === this.#values[at]);
    if (last !== undefined && last.head === head && last.receipt === receipt && sameValues) return;
    this.#values = values;
    this.#address = {
      values: Object.fromEntries(this.plan.expressions.map((text, at) => [text, values[at]])),
      head,
      receipt,
    };
    this.#rendered.addresses.push([this.#slot, this.#address]);
  }
}
