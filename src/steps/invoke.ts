import type { InvokeOptions } from "../engine/junctions/invoke.ts";
import { propertyKey } from "./compiler/code.ts";
import { withBody, withField, type Shape } from "./compiler/shape.ts";
import { junction, type CompiledCall, type CompiledStep, type Step } from "./step.ts";

/** `answer` is JavaScript on the list `$a` of the calls' answers, and `type` is what it gives. */
function calling(
  name: string,
  calls: CompiledCall[],
  shape: Shape,
  answer: string,
  type: string,
  into?: string,
): CompiledStep {
  const path = into?.split(".");
  const options: InvokeOptions = { calls: calls.map(({ plan }) => plan) };
  const merge = `($body, $a) => ${path ? `$with($body, ${JSON.stringify(path)}, ${answer})` : answer}`;
  const after = path ? withField(shape, path[0]) : withBody(shape, type);
  return junction(
    { kind: "invoke", name, options, value: `$asks([${calls.map(({ ask }) => ask).join(", ")}])`, merge },
    after,
  );
}

export const invoke: Step<Record<string, unknown>> = {
  name: "invoke",
  doc: `Calls an endpoint and waits. Its answer becomes the body, or the field named by \`into\`. Outages, retries and order
are as for a destination. It takes the options of [calls](#calls), and those of its kind as a destination.`,
  example: 'invoke: { http: "GET https://crm.example.com/customers/{{ body.customer }}", into: buyer, cache: 5m }',
  stateful: true,
  options: ({ z }, { call } = {}) =>
    (call as ReturnType<typeof z.object> | undefined) ?? z.record(z.string(), z.unknown()),
  compile(_, context) {
    const { place, shape } = context;
    const call = context.call(place, shape);
    if (!call) return { run: "true", shape: withBody(shape, "any") };
    return calling(context.name(call.plan.name, call.named).detailed, [call], shape, "$a[0]", "any", call.into);
  },
};

export const gather: Step<Record<string, unknown>> = {
  name: "gather",
  doc: `Calls several endpoints at once. The body becomes their answers, each under its name. One with \`optional: true\` may
fail, and then gives null. With \`into\` beside the step, the answers go into that field, and the rest of the body stays.`,
  example:
    'gather: { stock: { http: "GET https://erp.example.com/stock/{{ key }}" }, news: { http: GET https://example.com/news, optional: true } }',
  stateful: true,
  beside: ["into"],
  options: ({ z }, { call = z.unknown() } = {}) =>
    z
      .record(z.string(), call)
      .refine((calls) => Object.keys(calls).length > 0, { error: "needs at least one endpoint" }),
  compile(options, context) {
    const { place, shape, beside } = context;
    const names = Object.keys(options);
    const calls = names.flatMap((name) => context.call(place.at(name), shape, name) ?? []);
    if (calls.length < names.length) return { run: "true", shape: withBody(shape, "any") };
    const answer = `({ ${names.map((name, at) => `${propertyKey(name)}: $a[${at}]`).join(", ")} })`;
    const type = `{ ${names.map((name) => `${JSON.stringify(name)}: any;`).join(" ")} }`;
    return calling(context.name(names.join(", ")).name, calls, shape, answer, type, beside.into);
  },
};
