import type { Kit } from "../../message/declaration.ts";
import { dateFormatFault } from "../../objects/date-format.ts";
import { encodingOption } from "../encoding.ts";
import type { Format } from "../format.ts";
import {
  badOption,
  branchesOf,
  groupOption,
  layoutOptions,
  type LayoutOptions,
  type NestOptions,
  unknownName,
} from "../nest/options.ts";

export interface CsvOptions extends NestOptions<LayoutOptions & { columns: string[] }> {
  delimiter?: string;
  quote?: string;
  encoding?: string;
  header?: boolean;
  columns?: string[];
  skip?: number;
  comment?: string;
  trim?: boolean;
  ragged?: boolean;
  decimal?: "." | ",";
  dates?: string;
  formulas?: "guard" | "keep";
  quoteAll?: boolean;
  lineEnd?: "lf" | "crlf";
  bom?: boolean;
  /** See `Dialect`. No project states it. */
  grid?: boolean;
}

/** The options that a sheet has too. */
export function tableOptions({ z, text, flag, count }: Kit) {
  return {
    header: flag()
      .optional()
      .describe(
        "Reading: `true` says that there is a header, whatever it looks like; with `columns`, it is replaced. " +
          "Writing: `false` leaves it out.",
      ),
    columns: z
      .array(text())
      .min(1)
      .refine((names) => new Set(names).size === names.length, "names a column twice")
      .optional()
      .describe("Reading: the names of the columns of a file with no header. Writing: which fields, in what order."),
    skip: z
      .union([z.literal(0), count()])
      .optional()
      .describe("How many lines come before the table. By default, title rows are recognized and passed over."),
    trim: flag()
      .optional()
      .describe("Whether spaces around cells are padding. By default they are if the header is padded too."),
    decimal: z.enum([".", ","]).optional().describe("The decimal mark, which settles `1,234` and `1.234`."),
    dates: text()
      .superRefine((value, context) => {
        const fault = dateFormatFault(value);
        if (fault) context.addIssue(fault);
      })
      .optional()
      .describe("How dates are spelled, as `DD/MM/YYYY`, which settles `03/04/2027`. A field's `format` wins."),
  };
}

function options(kit: Kit) {
  const { z, text, flag } = kit;
  const table = tableOptions(kit);
  const mark = /^[!-/:-@[-`{-~]$/;
  return z
    .strictObject({
      delimiter: text()
        .transform((value) => (/^(tab|\\t)$/i.test(value) ? "\t" : value))
        .refine((value) => /^[^\r\n\p{L}\p{N}]$/u.test(value) && value < "\x80", "must be one ASCII sign, or tab")
        .optional()
        .describe("What separates cells: one ASCII sign, or `tab`. Found when reading; `,` (TSV: tab) when writing."),
      quote: text()
        .refine((value) => value === "none" || mark.test(value), "must be one ASCII sign, or none")
        .optional()
        .describe('What encloses a cell, or `none` if a quote is a character like any other. Default: `"`.'),
      encoding: encodingOption(kit),
      ...table,
      layouts: z
        .record(
          z.string(),
          z.strictObject({
            columns: table.columns.unwrap().describe("The names of its cells."),
            ...layoutOptions(kit),
          }),
        )
        .optional()
        .describe("Rows of several kinds, by name, which make one nested record. The file has no header."),
      group: groupOption(kit),
      comment: text()
        .refine((value) => mark.test(value), "must be one ASCII sign")
        .optional()
        .describe("Lines that start with this sign are passed over."),
      ragged: flag()
        .optional()
        .describe("`true` accepts rows that end early; their other cells are empty. A cut-off file then goes unseen."),
      formulas: z
        .enum(["guard", "keep"])
        .optional()
        .describe("Writing: text that a spreadsheet would run as a formula gets a leading `'`, unless this is `keep`."),
      quoteAll: flag().optional().describe("Writing: quote every value, not only those that need it."),
      lineEnd: z.enum(["lf", "crlf"]).optional().describe("Writing: what ends a row. Default: `lf`."),
      bom: flag()
        .optional()
        .describe("Writing: start with a byte order mark, by which Excel knows UTF-8. Default: only for UTF-16."),
    })
    .refine(({ delimiter, quote = '"' }) => delimiter !== quote, "delimiter and quote must differ");
}

function resolve(given: CsvOptions): CsvOptions {
  if (!given.layouts) return given;
  const stray = (["columns", "header"] as const).find((option) => given[option]);
  if (stray) throw badOption([stray], `${stray} cannot be used with layouts`, "To pass over a header, set skip: 1.");
  const layouts = Object.entries(given.layouts);
  branchesOf(
    given,
    layouts.map(([, { columns }]) => columns),
  );
  for (const [name, { columns, when = {} }] of layouts) {
    const unknown = Object.keys(when).find((column) => !columns.includes(column));
    if (unknown !== undefined) throw unknownName(["layouts", name, "when", unknown], "column", unknown, columns);
  }
  return given;
}

export const csv: Format<CsvOptions> = {
  name: "csv",
  extensions: [".csv"],
  mediaTypes: ["text/csv", "application/csv"],
  appends: true,
  lists: true,
  doc: `A record is a row, and its values are text until an object types them. The delimiter (\`,\` \`;\` tab or \`|\`),
the line ends and the header's place are found from the file. Headers match an object's fields whatever their letter
case, spaces or underscores. A file with an unclosed quote or a row of the wrong width is refused whole.`,
  example: '{ type: csv, delimiter: ";", encoding: windows-1252, decimal: ",", dates: DD.MM.YYYY }',
  options,
  resolve,
  load: async () => (await import("./codec.ts")).csvCodec(",", "text/csv"),
};

export const tsv: Format<CsvOptions> = {
  name: "tsv",
  extensions: [".tsv", ".tab"],
  mediaTypes: ["text/tab-separated-values"],
  appends: true,
  lists: true,
  doc: "As `csv`, with a tab as the usual delimiter.",
  example: "{ type: tsv, quote: none }",
  options,
  resolve,
  load: async () => (await import("./codec.ts")).csvCodec("\t", "text/tab-separated-values"),
};
