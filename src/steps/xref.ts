import { HUB, type XrefOptions } from "../engine/junctions/xref.ts";
import { didYouMean } from "../message/nearest.ts";
import { objectIn } from "../objects/object.ts";
import { withField } from "./compiler/shape.ts";
import { junction, type Step, type StepContext } from "./step.ts";

interface Options {
  sync: string;
  field: string;
  from: string;
  to: string;
  into?: string;
  wait: number;
  optional: boolean;
}

export const xref: Step<Options> = {
  name: "xref",
  doc: `Swaps one member's id of a [synced](syncs.md) record for another member's. A message whose id is not known yet waits,
and is suspended if it stays so.`,
  example: "xref: { sync: customers, field: customerId, from: crm, to: erp }",
  stateful: true,
  options: ({ z, text, duration, flag }) =>
    z.strictObject({
      sync: text().describe("The sync that knows the ids."),
      field: text().describe("The field that holds the id. Its path may go through lists, as `lines.item`."),
      from: text().describe("The member whose id it is, or `hub` for a hub key."),
      to: text().describe("The member whose id is wanted, or `hub`."),
      into: text().optional().describe("A field beside it that takes the result, so that the id itself stays."),
      wait: duration().prefault("5m").describe("How long a message waits for an id that is not known."),
      optional: flag().prefault(false).describe("An id that is not known gives null at once."),
    }),
  compile({ sync, field, from, to, into, wait, optional }, context) {
    const { compiler, owner, place, shape } = context;
    const members = compiler.syncs.get(sync);
    if (!members) place.at("sync").unknown("sync", sync, [...compiler.syncs.keys()]);
    for (const [key, member] of Object.entries({ from, to }))
      if (members && ![...members, HUB].includes(member)) place.at(key).unknown("member", member, [...members, HUB]);
    if (from === to) place.at("to").fault("project.invalid", "from and to are the same member");
    if (into?.includes(".")) place.at("into").fault("project.invalid", "into is one name, of a field beside the id");

    const path = field.replace(/^body\./, "").split(/(?:\[\])?\./);
    const site = compiler.site({ code: "step.failed", what: `${owner}, xref`, place: place.at("field") });
    const options: XrefOptions = { sync, field: path.join("."), from, to, waitMs: wait, optional };
    const text = JSON.stringify(path);
    return junction(
      {
        kind: "xref",
        name: context.name(options.field).name,
        options,
        value: `$ids($m.body, ${text}, ${isDeclared(path, context)}, ${site})`,
        merge: `($body, $a) => $withIds($body, ${text}, ${JSON.stringify(into ?? path.at(-1))}, $a)`,
      },
      into === undefined ? { ...shape, checked: false, guards: undefined } : withField(shape, path[1] ? path[0] : into),
    );
  },
};

/** Whether the body's object has the field. Where the body is known to be just that object, `check` says if not. */
function isDeclared(path: string[], { compiler, owner, place, shape }: StepContext): boolean {
  let object = shape.object;
  for (const name of path) {
    if (object === undefined) return false;
    const { fields } = compiler.objects[object];
    const field = fields.find((one) => one.name === name);
    if (!field && shape.checked) {
      const names = fields.map((one) => one.name);
      const message = `${owner}, xref: ${object} has no field "${name}"${didYouMean(name, names)}`;
      compiler.doubts.push({ place: place.at("field"), code: "type.unknown_field", message });
    }
    if (!field) return false;
    object = objectIn(field.type);
  }
  return true;
}
