import type { Kit } from "../../message/declaration.ts";
import { HubError, quote } from "../../message/errors.ts";
import { didYouMean } from "../../message/nearest.ts";

/** Fields, each with the values of which it must have one. */
export type When = Record<string, string[]>;

export interface LayoutOptions {
  when?: When;
  in?: string;
  occurs?: "one" | "optional" | "many";
  skip?: boolean;
}

export interface GroupOptions {
  by: string[];
  into: string;
  shared?: string[];
  repeats?: boolean;
}

export interface NestOptions<Layout extends LayoutOptions = LayoutOptions> {
  layouts?: Record<string, Layout>;
  group?: GroupOptions;
}

/** A layout's place in a record. Chunks store it. */
export interface Branch {
  name: string;
  /** The index of the layout that it lies in; -1 if it starts a record. */
  parent: number;
  occurs: "one" | "optional" | "many";
  skip?: boolean;
}

/** One text or a list of them, as a list. */
export function texts({ z, text }: Kit) {
  return z.union([z.array(text()).min(1), text().transform((one) => [one])]);
}

export function layoutOptions(kit: Kit) {
  const { z, text, flag } = kit;
  return {
    when: z
      .record(z.string(), texts(kit))
      .optional()
      .describe("The values by which its rows are known, as `{ kind: H }`. `E2EDK01*` is a prefix. Default: any row."),
    in: text()
      .optional()
      .describe("The layout whose rows hold these, or `none` if each starts a record. Default: the first layout."),
    occurs: z
      .enum(["many", "one", "optional"])
      .optional()
      .describe("How many rows its holder has. `many`, the default, gives a list."),
    skip: flag().optional().describe("`true` passes over these rows."),
  };
}

export function groupOption(kit: Kit) {
  const { z, text, flag } = kit;
  return z
    .strictObject({
      by: texts(kit).describe("The field or fields whose value the rows share."),
      into: text().describe("The field that gets the list of rows."),
      shared: texts(kit)
        .optional()
        .describe("Other fields of the record, not of each row. Default: those that the object declares."),
      repeats: flag().optional().describe("`true` lets a value come again after others, as a new record."),
    })
    .optional()
    .describe("Makes one record of adjacent rows that share a value.");
}

/** A fault in a format's options. `path` leads to the option. */
export function badOption(path: string[], message: string, remedy?: string): HubError {
  return new HubError("format.invalid", message, { field: path.join("."), remedy });
}

export function unknownName(path: string[], thing: string, name: string, known: string[]): HubError {
  const guess = didYouMean(name, known);
  const remedy = guess ? undefined : `Known here: ${known.slice(0, 30).join(", ") || "none"}.`;
  return badOption(path, `there is no ${thing} ${quote(name)}${guess}`, remedy);
}

/** JavaScript puts keys that are whole numbers first, whatever order they were written in. */
export function refuseNumerals(path: string[], names: string[]): void {
  const numeral = names.find((name) => /^(\d+|)$/.test(name));
  if (numeral !== undefined) {
    throw badOption([...path, numeral], `${quote(numeral)} cannot be a name here`, "Begin it with a letter.");
  }
}

/** The tree that the layouts make. `fields` are the names in each of them. */
export function branchesOf({ layouts = {}, group }: NestOptions, fields: string[][] = []): Branch[] {
  const entries = Object.entries(layouts);
  const names = Object.keys(layouts);
  if (group) throw badOption(["group"], "group cannot be used with layouts", "Layouts nest their rows by `in`.");
  refuseNumerals(["layouts"], names);
  const first = entries.findIndex(([, { skip }]) => !skip);
  if (first < 0) throw badOption(["layouts"], "layouts needs one that is not skipped");
  return entries.map(([name, { when, in: holder, occurs = "many", skip }], at) => {
    if (!when && at < entries.length - 1) {
      throw badOption(["layouts", name], `${name} needs "when"`, "Only the last layout may take any row.");
    }
    if (skip || holder === "none" || (at === first && holder === undefined)) return { name, parent: -1, occurs, skip };
    const parent = holder === undefined ? first : names.indexOf(holder);
    const path = ["layouts", name, "in"];
    if (parent < 0) throw unknownName(path, "layout", holder!, names);
    if (parent >= at || entries[parent][1].skip) {
      throw badOption(path, `${name} must be in a layout that comes before it and is not skipped`);
    }
    if (fields[parent]?.includes(name)) {
      throw badOption(["layouts", name], `${names[parent]} has a field ${name} already`, "Rename one of them.");
    }
    return { name, parent, occurs };
  });
}

/** Whether a row's text is one of a `when`'s values. */
export function isAmong(text: string, values: string[]): boolean {
  for (const value of values) {
    if (text === value || (value.length > 1 && value.endsWith("*") && text.startsWith(value.slice(0, -1)))) return true;
  }
  return false;
}

export function noLayout(line: number, names: string[]): HubError {
  return new HubError("layouts.unknown_row", `the row matches none of the layouts ${names.join(", ")}`, {
    line,
    remedy: "Add a layout for it, with skip: true if it is not wanted. A last layout with no when takes any row.",
  });
}
