import type { Kit } from "../../message/declaration.ts";
import { tableOptions } from "../csv/declaration.ts";
import { encodingOption } from "../encoding.ts";
import type { Format } from "../format.ts";
import { groupOption, layoutOptions, type LayoutOptions, type NestOptions, texts, type When } from "../nest/options.ts";
import type { Shape } from "./plan.ts";
import { resolve } from "./shapes.ts";
import { bodyType } from "./types.ts";

const TYPES = ["text", "integer", "decimal", "zoned", "packed", "binary", "bytes", "filler"] as const;

export interface FieldOptions {
  width: number | "rest";
  start?: number;
  type?: (typeof TYPES)[number];
  align?: "left" | "right";
  pad?: string;
  decimals?: number;
  point?: boolean;
  sign?: "leading" | "trailing" | "none";
  value?: string;
}

export type Framing = "line" | "none" | "rdw" | "bdw";

export type FieldsOption = Record<string, FieldOptions["width"] | FieldOptions>;

export interface FixedLayout extends LayoutOptions {
  fields?: FieldsOption;
  record?: string;
}

export interface FixedOptions extends NestOptions<FixedLayout> {
  fields?: FieldsOption;
  copybook?: string;
  record?: string;
  redefines?: Record<string, string | When>;
  encoding?: string;
  unit?: "byte" | "char";
  framing?: Framing;
  length?: number;
  depending?: "padded" | "compact" | "reserved";
  ragged?: boolean;
  skip?: number;
  lineEnd?: "lf" | "crlf" | "nel";
  decimal?: "." | ",";
  dates?: string;
  blankPacked?: boolean;
  absent?: "error" | "zero";
  signs?: "ibm" | "as400" | "ascii";
  floats?: "ibm" | "ieee";
  endian?: "big" | "little";
  /** What `resolve` has made of the above. No project states it. */
  shapes?: Shape[];
  /** The content was a field's text, so it has lost its trailing spaces. No project states it. */
  trimmed?: boolean;
}

function fieldsOption({ z, text, count, flag }: Kit) {
  const width = z.union([z.literal("rest"), count()]);
  const field = z.strictObject({
    width: width.describe("How wide it is, or `rest` for all that is left of the record."),
    start: count().optional().describe("Its first position, counted from 1. Default: right after the field before."),
    type: z.enum(TYPES).optional().describe("Default: `text`, or `decimal` with `decimals`, or `integer` with `sign`."),
    align: z.enum(["left", "right"]).optional().describe("Default: `right` for numbers and with `pad: 0`."),
    pad: text()
      .refine((value) => /^[ -~]$/.test(value), "must be one ASCII character")
      .optional()
      .describe("What fills it. Default: `0` for numbers, a space for text."),
    decimals: z
      .union([z.literal(0), count()])
      .optional()
      .describe("Its decimal places, which are implied: with 2, `001250` is 12.50."),
    point: flag().optional().describe("`true` writes the decimal mark of a number with `decimals`."),
    sign: z.enum(["leading", "trailing", "none"]).optional().describe("Where a number's sign is."),
    value: text().optional().describe("Writing: what it holds if the body has no such field."),
  });
  return z.record(z.string(), z.union([field, width])).optional();
}

function options(kit: Kit) {
  const { z, text, count, flag } = kit;
  const { decimal, dates, skip } = tableOptions(kit);
  const choice = <const T extends string[]>(values: T, meaning: string) => z.enum(values).optional().describe(meaning);
  const fields = fieldsOption(kit).describe("The fields in order, each with its width or its options.");
  const record = text().optional().describe("Which level 01 of the copybook, if it has several.");
  return z.strictObject({
    fields,
    copybook: text().optional().describe("A COBOL copybook, in place of `fields`."),
    record,
    redefines: z
      .record(z.string(), z.union([z.record(z.string(), texts(kit)), text()]))
      .optional()
      .describe("When each item of a REDEFINES applies: `{ FIELD: value }`, a level 88's name, or `otherwise`."),
    layouts: z
      .record(z.string(), z.strictObject({ fields, record, ...layoutOptions(kit) }))
      .optional()
      .describe("Rows of several kinds, by name, which make one nested record."),
    group: groupOption(kit),
    encoding: encodingOption(kit),
    unit: choice(["byte", "char"], "What widths count. Default: `byte`."),
    framing: choice(
      ["line", "none", "rdw", "bdw"],
      "What separates records: line ends, nothing, a record descriptor word, or those in blocks. Default: `line`, " +
        "or `none` with a copybook or binary fields.",
    ),
    length: count().optional().describe("The length of every record (LRECL), if spaces follow its last field."),
    depending: choice(
      ["padded", "compact", "reserved"],
      "Where the unused room of an OCCURS DEPENDING ON is: at the record's end, nowhere, or in the table.",
    ),
    ragged: flag()
      .optional()
      .describe("`true` accepts lines with any number of spaces at their end; `false` only lines of the full width."),
    skip: skip.describe("Reading: how many lines or records come before the first that counts."),
    lineEnd: choice(["lf", "crlf", "nel"], "Writing: what ends a line. Default: `lf`. `nel` is EBCDIC's X'15'."),
    decimal,
    dates,
    blankPacked: flag().optional().describe("`true`: a packed field of only spaces or low-values is null."),
    absent: choice(["error", "zero"], "Writing: what becomes of a COBOL number that the body lacks. Default: `error`."),
    signs: choice(["ibm", "as400", "ascii"], "Writing: how zoned and packed signs are kept. Default: `ibm`."),
    floats: choice(["ibm", "ieee"], "The form of COMP-1 and COMP-2. Default: `ibm` in EBCDIC, otherwise `ieee`."),
    endian: choice(["big", "little"], "The byte order of COMP-5, IEEE floats and `type: binary`. Default: `big`."),
  });
}

export const fixed: Format<FixedOptions> = {
  name: "fixed",
  extensions: [],
  mediaTypes: ["text/plain"],
  appends: true,
  lists: false,
  doc: `A record is a line or block whose fields have fixed widths, given by \`fields\` or by a COBOL \`copybook\`. A file
with a record of the wrong length is refused whole; a record with a bad number is suspended alone. A value that does not
fit its field is an error. See [fixed-width records](fixed.md).`,
  example: "{ type: fixed, fields: { id: 8, name: 20, total: { width: 9, decimals: 2 }, data: rest } }",
  options,
  resolve,
  bodyType,
  load: async () => (await import("./codec.ts")).fixedCodec,
};
