import type { Declaration } from "../message/declaration.ts";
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
}

export interface CompiledStep {
  /** As `filter` or `map toInvoice`. */
  label: string;
  /** JavaScript on the message `$m`. It gives true, or false to filter the message, or a promise of either. */
  run: string;
  /** The message that it passes on. */
  shape: Shape;
}

/** Its options are the value under its name, and its example is one item of `steps`. */
export interface Step<Options> extends Declaration<Options> {
  name: string;
  /** The functions that it adds to the compiler are both run and type-checked. */
  compile(options: Options, context: StepContext): CompiledStep;
}

/** A step's `run` that makes the body what the function `name` gives. */
export function replaceBody(name: string, object: string | undefined): string {
  return `$replace($m, ${name}($m.body, $m), ${JSON.stringify(object)})`;
}
