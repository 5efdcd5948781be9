import type { ZodType } from "zod";
import type { CallPlan } from "../engine/release.ts";
import type { FormatChoice } from "../formats/format.ts";
import type { Declaration, Kit } from "../message/declaration.ts";
import type { StepLabel } from "../runtime/legs.ts";
import type { SchemaFiles } from "../runtime/schema.ts";
import type { Compiler } from "./compiler/compiler.ts";
import type { Place } from "./compiler/place.ts";
import type { Shape } from "./compiler/shape.ts";

export interface StepContext {
  compiler: Compiler;
  /** Whose step it is, as `flow orders`. */
  owner: string;
  /** Where its options are. */
  place: Place;
  /** The message that it is given. */
  shape: Shape;
  /** The keys that stand beside it. */
  beside: Record<string, string | undefined>;
  /** For a stateful step, once: what its messages wait under, and a name that says `detail` even where that need not. */
  name: (detail: string, given?: string) => { name: string; detailed: string };
  // Each reads the part of its options that is at a place, and reports its faults.
  chain: (place: Place, shape: Shape) => Chain;
  call: (place: Place, shape: Shape, member?: string) => CompiledCall | undefined;
  format: (place: Place) => FormatChoice | undefined;
  schema: (place: Place) => SchemaFiles | undefined;
}

export interface LabelledRun {
  /** As in `CompiledStep`. */
  run: string;
  label: StepLabel;
}

export interface Chain {
  /** JavaScript for a function of the message. */
  code: string;
  shape: Shape;
  junctions: JunctionStep[];
}

export interface CompiledCall {
  plan: CallPlan;
  /** Its `name`, if it has one. */
  named?: string;
  into?: string;
  /** JavaScript on `$m` for its `Ask`. */
  ask: string;
}

/** A step that waits or has state, at which its flow is cut. */
export interface JunctionStep {
  /** The junction that carries it out. */
  kind: string;
  name: string;
  options: unknown;
  /** JavaScript on `$m` for what the junction's writer is given. */
  value: string;
  /** JavaScript for `DestinationProgram.merge`. */
  merge?: string;
  /** The object that the body is afterwards. */
  object?: string;
  /** Each step that follows it. */
  rest: LabelledRun[];
  /** How many of the compiler's expressions come before those steps. */
  expressionsBefore?: number;
}

export interface CompiledStep {
  /** JavaScript on the message `$m`. It gives true, or false to filter the message, or a promise of either. */
  run: string;
  /** The message that it passes on. */
  shape: Shape;
  junctions?: JunctionStep[];
}

/** Its options are the value under its name, and its example is one item of `steps`. */
export interface Step<Options> extends Declaration<Options> {
  name: string;
  /** Whether it waits or has state, and so may have a `name` beside it. */
  stateful?: boolean;
  /** Other keys that may stand beside it, each with a text. */
  beside?: string[];
  /** The loader checks `parts` one by one and passes none; the editor's schema passes the real ones. */
  options: (kit: Kit, parts?: Partial<Record<"step" | "call" | "format", ZodType>>) => ZodType<Options>;
  /** The functions that it adds to the compiler are both run and type-checked. */
  compile(options: Options, context: StepContext): CompiledStep;
}

/** A step that binds the message for a junction. */
export function junction(step: Omit<JunctionStep, "rest" | "object">, shape: Shape): CompiledStep {
  const run = `($m.bound = ${JSON.stringify(step.name)}, false)`;
  return { run, shape, junctions: [{ ...step, object: shape.object, rest: [] }] };
}

/** A step's `run` that makes the body what the function `name` gives. */
export function replaceBody(name: string, object: string | undefined): string {
  return `$replace($m, ${name}($m.body, $m), ${JSON.stringify(object)})`;
}
