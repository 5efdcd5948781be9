import type { Address } from "../adapters/adapter.ts";
import { adapters } from "../adapters/registry.ts";
import type { Expectation, FormatChoice } from "../formats/format.ts";
import { appends } from "../formats/registry.ts";
import { Sink } from "../formats/sink.ts";
import type { XmlFiles } from "../formats/xsd/files.ts";
import { problemOf, type Problem } from "../message/errors.ts";
import { StoredBytes } from "../message/message.ts";
import { traceOf, type Trace } from "../message/trace-context.ts";
import { ENVELOPES } from "./envelope.ts";
import type { RecordWriter } from "./record-writer.ts";
import type { DestinationPlan, DestinationProgram, FlowPlan, Release } from "./release.ts";
import type { Rendered } from "./rendered.ts";
import type { Arrival, Run } from "./segment.ts";

export function expectationOf(
  { objects, limits }: Pick<Release, "objects" | "limits">,
  { object, format }: Pick<Expectation, "object" | "format">,
): Expectation {
  return { objects, object, limits, format };
}

export function gathers({ kind, options, system, format }: DestinationPlan): boolean {
  return adapters[kind]?.destination?.gathers?.(options, system, appends(format)) ?? false;
}

/** The name of a destination of the flow at which each batch takes the place of the one before. */
export function replacedBy(flow: FlowPlan): string | undefined {
  const { destinations } = flow.later.at(-1) ?? flow;
  return destinations.find(({ kind, options }) => adapters[kind]?.destination?.replaces?.(options))?.name;
}

/** What decides how its records are written, apart from their bodies. */
export function formatOf({ format, backup }: DestinationPlan): string {
  // A project's own format is known by its hash.
  const stored = (choice: FormatChoice) => ({ ...choice, module: undefined });
  // Every parcel stores this, and schemas are large. The release's fingerprint stands for them.
  return JSON.stringify(backup ? [stored(format), stored(backup.format)] : stored(format), (name, value: unknown) =>
    name === "schemas" && (value as XmlFiles).texts ? undefined : value,
  );
}

export function shapeOf(plan: DestinationPlan): string {
  return JSON.stringify([plan.expressions, gathers(plan)]);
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
  readonly #writer: RecordWriter;
  readonly #gathers: boolean;
  readonly #traces: boolean;
  readonly #sink: Sink;
  readonly #fingerprint: string;
  readonly #indexes: Int32Array;
  readonly #ends: Int32Array;
  readonly #faults: Rendered["faults"] = {};
  readonly #streams: Rendered["streams"] = {};
  #slot = 0;
  /** Each slot at which the address changes, and to what. */
  readonly #changes = new Map<number, [values: string[], head: string, receipt?: number, trace?: Trace]>();
  #head?: string;
  #receipt?: number;
  #trace?: Trace;
  #values = NO_VALUES;

  constructor(
    plan: DestinationPlan,
    program: DestinationProgram,
    writer: RecordWriter,
    fingerprint: string,
    room: Room,
  ) {
    this.plan = plan;
    this.program = program;
    this.#writer = writer;
    this.#gathers = gathers(plan);
    this.#traces = [plan, plan.backup].some((one) => one && adapters[one.kind]?.destination?.carriesTraces);
    this.#sink = new Sink(room.bytes);
    this.#sink.exact = plan.format.type === ENVELOPES;
    this.#fingerprint = fingerprint;
    this.#indexes = new Int32Array(room.count);
    this.#ends = new Int32Array(room.count);
  }

  /** `body` is the message's, after the destination's map. */
  add(index: number, message: Arrival, body: unknown, run: Run): void {
    const sink = this.#sink;
    const start = sink.length;
    try {
      const values = this.program.values?.(message) ?? NO_VALUES;
      if (body instanceof StoredBytes && this.plan.format.type === "bytes" && !this.plan.backup) {
        this.#streams[this.#slot] = run.part.pieces!;
      } else {
        sink.verbatim = run.verbatim;
        this.#writer.write(body, sink, message, run);
        if (sink.exact && run.part.pieces) this.#streams[this.#slot] = run.part.pieces;
      }
      const receipt = this.#gathers ? message.receipt : undefined;
      const trace = this.#traces ? traceOf(message.givenHeaders) : undefined;
      const { head } = this.#writer;
      if (head !== this.#head || receipt !== this.#receipt || trace !== this.#trace || !same(values, this.#values)) {
        this.#trace = trace;
        this.#changes.set(this.#slot, [(this.#values = values), (this.#head = head), (this.#receipt = receipt), trace]);
      }
    } catch (error) {
      sink.length = start;
      return this.fail(index, problemOf(error, "format.failed"));
    }
    this.#endSlot(index);
  }

  /** The message keeps its place in line, so that the failure holds back its key at this destination. */
  fail(index: number, problem: Problem): void {
    this.#faults[this.#slot] = problem;
    this.#endSlot(index);
  }

  finish(): Rendered {
    const addresses = Array.from(this.#changes, ([slot, [texts, head, receipt, trace]]): [number, Address] => {
      const values = Object.fromEntries(this.plan.expressions.map((expression, at) => [expression, texts[at]]));
      return [slot, { values, head, receipt, trace }];
    });
    return {
      indexes: this.#indexes.slice(0, this.#slot),
      ends: this.#ends.slice(0, this.#slot),
      data: this.#sink.written(),
      addresses,
      faults: this.#faults,
      streams: this.#streams,
      format: formatOf(this.plan),
      shape: shapeOf(this.plan),
      fingerprint: this.#fingerprint,
    };
  }

  #endSlot(index: number): void {
    this.#indexes[this.#slot] = index;
    this.#ends[this.#slot++] = this.#sink.length;
  }
}

function same(a: string[], b: string[]): boolean {
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false;
  return true;
}
