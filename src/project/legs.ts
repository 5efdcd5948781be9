import { PACED_MS } from "../engine/call.ts";
import { ENVELOPES } from "../engine/envelope.ts";
import type { InvokeOptions } from "../engine/junctions/invoke.ts";
import { RETRY, type DestinationPlan, type Leg } from "../engine/release.ts";
import type { Compiler } from "../steps/compiler/compiler.ts";
import type { Chain, JunctionStep } from "../steps/step.ts";
import { legLog } from "../store/names.ts";
import { chainCode } from "./steps.ts";

export interface CompiledLeg {
  plan: Leg;
  /** JavaScript for the fields of its `FlowProgram`. */
  program: string[];
}

interface Ends {
  plans: DestinationPlan[];
  programs: string[];
}

const CALLS_AT_ONCE = 16;

/** A destination inside the hub that the project has no options for. */
export function innerPlan(kind: string, name: string, ordered: boolean): DestinationPlan {
  const format = { type: ENVELOPES };
  return {
    kind,
    name,
    options: {},
    format,
    expressions: [],
    otherwise: false,
    retry: RETRY,
    timeoutMs: 0,
    concurrency: 1,
    once: false,
    ordered,
  };
}

/** Cuts a flow at each step that waits or has state. `first` lacks what its steps and destinations give it. */
export function cutIntoLegs(
  first: Omit<Leg, "destinations">,
  chain: Chain,
  to: Ends,
  replies: boolean,
  compiler: Compiler,
): CompiledLeg[] {
  const { junctions } = chain;
  const source = { kind: "flow", options: {}, atomic: false, usesId: false };
  return [undefined, ...junctions].map((behind, at) => {
    const ahead = junctions[at] as JunctionStep | undefined;
    const { plans, programs } = ahead ? endsAt(ahead, first, compiler) : to;
    const steps = behind ? chainCode(behind.rest) : chain.code;
    return {
      plan: { ...first, ...(behind && { name: legLog(first.name, behind.name), source }), destinations: plans },
      program: [
        ...(behind ? ["admit() {}"] : []),
        `steps: ${junctions.length > 0 || replies ? `$leg(${steps}, ${!ahead})` : steps}`,
        `destinations: [${programs.join(", ")}]`,
      ],
    };
  });
}

function endsAt(step: JunctionStep, { name: flow, ordered }: Pick<Leg, "name" | "ordered">, compiler: Compiler): Ends {
  const { kind, name, options, object, value, merge, expressionsBefore } = step;
  const { expressions, mapExpressions } = compiler;
  const later = [...expressions.slice(0, mapExpressions), ...expressions.slice(expressionsBefore)];
  const needsParent = later.some(({ text }) => /\bparent\b/.test(text));
  const plan = { ...innerPlan(kind, name, ordered), options, object, next: legLog(flow, name), needsParent };
  if (kind === "invoke") {
    const { calls } = options as InvokeOptions;
    plan.format = { ...plan.format, calls: calls.map((call) => [call.name, call.expressions]) };
    plan.retry = (calls.find(({ optional }) => !optional) ?? calls[0]).retry;
    // More calls at once than a rate lets through in that time would be sent back into line.
    const paced = calls.map(({ rate }) => (rate ? Math.floor((rate.count * PACED_MS) / rate.perMs) : Infinity));
    const most = Math.max(...calls.map(({ concurrency = CALLS_AT_ONCE }) => concurrency));
    plan.concurrency = Math.max(1, Math.min(most, ...paced));
    plan.once = calls.some(({ once }) => once);
  }
  return {
    plans: [plan],
    programs: [`{ map: ($m) => ($m.bound === ${JSON.stringify(name)} ? ${value} : undefined), merge: ${merge} }`],
  };
}
