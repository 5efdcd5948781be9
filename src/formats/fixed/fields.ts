import { badOption, refuseNumerals, unknownName, type When } from "../nest/options.ts";
import type { FieldOptions, FieldsOption, FixedOptions } from "./declaration.ts";
import { filler, type Group, type Leaf, REST, type Test } from "./plan.ts";

/** The options that mean something for each type, besides `width`, `start`, `type` and `value`. */
const TAKES = {
  text: ["align", "pad"],
  integer: ["align", "pad", "sign"],
  decimal: ["align", "pad", "sign", "decimals", "point"],
  zoned: ["sign", "decimals"],
  packed: ["sign", "decimals"],
  binary: ["sign", "decimals"],
  bytes: [],
  filler: [],
};

function leafOf(name: string, field: FieldOptions, path: string[], { endian }: FixedOptions): Leaf {
  const { decimals: scale, sign, align, pad, point, value } = field;
  const { type = scale === undefined ? (sign ? "integer" : "text") : "decimal" } = field;
  const width = field.width === "rest" ? REST : field.width;
  const taken: string[] = TAKES[type];
  const needless = TAKES.decimal.find((option) => option in field && !taken.includes(option));
  if (needless) throw badOption([...path, needless], `a field of type ${type} has no ${needless}`);
  if (type === "filler") return { ...filler(width), value };
  if (type === "bytes") return { kind: type, name, width };
  const right = (align ?? (type !== "text" || pad === "0" ? "right" : "left")) === "right";
  if (!right && /\d/.test(pad ?? "")) {
    throw badOption([...path, "pad"], "digits after a value could not be told from it", "Set align: right.");
  }
  if (type === "text") return { kind: type, name, width, right: right || undefined, pad, value };
  if (width === REST) throw badOption(path, `${name} is a number, and needs a width`);
  if (type === "integer" || type === "decimal") {
    if (!/^[ 0*]$/.test(pad ?? " ")) throw badOption([...path, "pad"], "a number is padded with 0, a space or *");
    return {
      kind: "spelled",
      name,
      width,
      scale: type === "integer" ? 0 : scale,
      point: type === "decimal" && (point ?? scale === undefined),
      sign: sign === "none" ? undefined : (sign ?? "leading"),
      separate: sign !== undefined && sign !== "none",
      right,
      pad: pad ?? (right ? "0" : " "),
      value,
    };
  }
  const digits = { zoned: width, packed: 2 * width - 1, binary: undefined }[type];
  const little = type === "binary" && endian === "little";
  return {
    kind: type,
    name,
    width,
    digits,
    scale,
    sign: sign === "none" ? undefined : (sign ?? "trailing"),
    little,
    value,
  };
}

/** The record that the option `fields` describes, and the tests of its `when`. `path` leads to their holder. */
export function fromFields(fields: FieldsOption, when: When, path: string[], options: FixedOptions) {
  const names = Object.keys(fields);
  if (names.length === 0) throw badOption([...path, "fields"], "fields must not be empty");
  refuseNumerals([...path, "fields"], names);
  const root: Group = { kind: "group", name: "", items: [] };
  const places = new Map<string, { leaf: Leaf; at: number }>();
  let at = 0;
  for (const [name, given] of Object.entries(fields)) {
    const here = [...path, "fields", name];
    const field = typeof given === "object" ? given : { width: given };
    const gap = (field.start ?? at + 1) - at - 1;
    if (gap < 0) {
      const message = `${name} starts at ${field.start}, but the fields before it reach to ${at}`;
      throw badOption([...here, "start"], message, "Positions count from 1, and fields are listed in their order.");
    }
    if (field.width === "rest" && name !== names.at(-1)) throw badOption(here, "only the last field can take the rest");
    const leaf = leafOf(name, field, here, options);
    root.items.push(...(gap > 0 ? [filler(gap)] : []), leaf);
    if (leaf.name) places.set(name, { leaf, at: at + gap });
    at += gap + leaf.width;
  }
  const tests = Object.entries(when).map(([name, values]): Test => {
    const place = places.get(name);
    if (!place) throw unknownName([...path, "when", name], "field", name, [...places.keys()]);
    return { ...place, values };
  });
  return { root, when: tests };
}
