import { HubError } from "../../message/errors.ts";
import { looseName } from "../csv/columns.ts";
import { isEbcdic } from "../ebcdic.ts";
import { encodingName } from "../encoding.ts";
import { badOption, branchesOf, unknownName } from "../nest/options.ts";
import { Copybook } from "./copybook/copybook.ts";
import type { FixedLayout, FixedOptions, Framing } from "./declaration.ts";
import { fromFields } from "./fields.ts";
import { everyItem, membersOf, REST, type Shape, varies, widthOf } from "./plan.ts";

const EXAMPLE = "As in format: { type: fixed, fields: { id: 8, name: 20 } } or { type: fixed, copybook: order.cpy }.";

function namesIn({ root }: Shape): string[] {
  return membersOf(root).map(({ name }) => name);
}

/** The shape of each layout, or the only one. Throws what is wrong with the options or the copybook. */
export function shapesOf(options: FixedOptions, read?: (option: "copybook") => Buffer): Shape[] {
  const { layouts, fields, record } = options;
  if (options.copybook !== undefined && !read) throw new HubError("format.invalid", "the copybook was not read");
  const copybook = options.copybook === undefined ? undefined : new Copybook(read!("copybook"), options);
  const stray = (["fields", "record"] as const).find((option) => layouts && options[option] !== undefined);
  if (stray) throw badOption([stray], `with layouts, each of them has its own ${stray}`);
  if (options.redefines && !copybook) throw badOption(["redefines"], "redefines needs a copybook");

  const shapeOf = (name: string, layout: FixedLayout, path: string[]): Shape => {
    const { when = {}, skip } = layout;
    if (layout.fields && copybook && (!layouts || layout.record !== undefined)) {
      throw badOption([...path, "fields"], "give either fields or a copybook's record");
    }
    const described = layout.fields
      ? fromFields(layout.fields, when, path, options)
      : (copybook?.record(layout.record, when, path) ?? (skip && !layout.when && anyRow(path, options)));
    if (!described) throw badOption(path, `${layouts ? name : "the format fixed"} needs fields or a copybook`, EXAMPLE);
    const items = everyItem(described.root);
    return {
      name,
      ...described,
      width: widthOf(described.root),
      rest: items.some((item) => "width" in item && item.width === REST),
      varies: varies(described.root),
      binary: items.some(({ kind }) => ["packed", "binary", "float", "bytes"].includes(kind)),
      skip,
    };
  };
  const shapes = layouts
    ? Object.entries(layouts).map(([name, layout]) => shapeOf(name, layout, ["layouts", name]))
    : [shapeOf("the record", { fields, record }, [])];
  copybook?.refuseUnused();
  if (layouts) branchesOf(options, shapes.map(namesIn));
  refuseMisfits(options, shapes);
  return shapes;
}

/** The options with their shapes, and with a group's fields under the names that records have. */
export function resolve(options: FixedOptions, read: (option: string) => Buffer): FixedOptions {
  const shapes = shapesOf(options, read);
  const { group } = options;
  const names = namesIn(shapes[0]);
  const named = (option: "by" | "shared") =>
    group![option]?.map((given) => {
      const name = names.find((one) => looseName(one) === looseName(given));
      if (name === undefined) throw unknownName(["group", option], "field", given, names);
      return name;
    });
  return { ...options, shapes, ...(group && { group: { ...group, by: named("by")!, shared: named("shared") } }) };
}

/** The framing that is written, and read unless the file plainly has another. */
export function usualFraming({ framing, copybook }: FixedOptions, shapes: Shape[]): Framing {
  return framing ?? (copybook !== undefined || shapes.some(({ binary }) => binary) ? "none" : "line");
}

function anyRow(path: string[], options: FixedOptions) {
  return fromFields({ row: "rest" }, {}, path, options);
}

function refuseMisfits(options: FixedOptions, shapes: Shape[]): void {
  const { length, unit, encoding, framing, lineEnd, layouts, group } = options;
  const endless =
    (layouts ?? group) && !length && usualFraming(options, shapes) === "none" && shapes.find(({ rest }) => rest);
  if (endless) {
    const remedy = "Give it fields of known widths, or set length or framing.";
    throw badOption(
      ["layouts", endless.name],
      `with no framing, ${endless.name} would take all the rows after it`,
      remedy,
    );
  }
  const name = encodingName(encoding)!;
  const wide = shapes.find(({ width }) => length !== undefined && width > length);
  if (wide) throw badOption(["length"], `length is ${length}, but ${wide.name} takes ${wide.width}`);
  const inBytes = framing === "rdw" || framing === "bdw" || shapes.some(({ binary }) => binary);
  const wideText = /^(utf-16|iso-2022)/.test(name);
  if (inBytes && (unit === "char" || wideText)) {
    const [option, what] = wideText ? ["encoding", name] : ["unit", "unit: char"];
    throw badOption([option], `${what} cannot be used with binary fields or descriptor words, which count bytes`);
  }
  if (wideText && unit === "byte") throw badOption(["unit"], `in ${name}, widths count characters`);
  if (lineEnd === "nel" && !isEbcdic(name)) throw badOption(["lineEnd"], "lineEnd: nel needs an EBCDIC encoding");
}
