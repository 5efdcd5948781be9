import { conform } from "./compiler/maps.ts";
import { withBody } from "./compiler/shape.ts";
import { replaceBody, type Step } from "./step.ts";

export const validate: Step<string> = {
  name: "validate",
  doc: `Types the body and checks it against an object. A body that breaks a rule is suspended. The message's key stays
as it was on acceptance.`,
  example: "validate: Order",
  options: ({ text }) => text().describe("An object's name."),
  compile(name, { compiler, owner, place, shape }) {
    const label = `validate ${name}`;
    const object = compiler.object(name, place);
    const after = withBody(shape, compiler.typeOf(object), object);
    if (object === undefined || (shape.object === object && shape.checked)) return { label, run: "true", shape: after };
    const site = { code: "step.failed", what: `${owner}, ${label}`, place };
    const run = compiler.define(shape, () => conform(compiler, "$copy(body)", object, site));
    return { label, run: replaceBody(run, object), shape: after };
  },
};
