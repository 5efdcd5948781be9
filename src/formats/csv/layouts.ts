import { bufferOf } from "../../message/bytes.ts";
import { HubError, quote } from "../../message/errors.ts";
import type { Fields } from "../../message/message.ts";
import type { Spelling } from "../../objects/object.ts";
import type { Chunk, Expectation, Scanner, Writer } from "../format.ts";
import type { RowReader } from "../nest/codec.ts";
import { isAmong, noLayout } from "../nest/options.ts";
import { positionName } from "./columns.ts";
import type { CsvOptions } from "./declaration.ts";
import type { Layout } from "./layout.ts";
import { CsvScanner } from "./scanner.ts";
import { Tokenizer } from "./tokenizer.ts";
import { CsvWriter } from "./writer.ts";

interface Kind {
  name: string;
  columns: string[];
  when: [column: number, values: string[]][];
  skip?: boolean;
}

/** The context of a chunk of rows of several kinds. It is stored, so it may only ever gain optional keys. */
export interface Kinds extends Layout {
  kinds: Kind[];
  ragged?: boolean;
}

// A spreadsheet fills each row up to the widest, which may be one that is skipped.
const SPARE_COLUMNS = 256;

/** Scans the file as one table with no header, whose rows may end early. Its reader knows each kind's width. */
export function layoutsScanner(options: CsvOptions, expectation: Expectation, usualDelimiter: string): Scanner {
  const kinds = Object.entries(options.layouts!).map(([name, { columns, when = {}, skip }]): Kind => {
    return { name, columns, when: Object.entries(when).map(([by, values]) => [columns.indexOf(by), values]), skip };
  });
  const width = Math.max(...kinds.map(({ columns, skip }) => columns.length + (skip ? SPARE_COLUMNS : 0)));
  const columns = Array.from({ length: width }, (_, at) => positionName(at));
  const scanner = new CsvScanner({ ...options, columns, header: false, ragged: true }, expectation, usualDelimiter);
  const marked = (chunk: Chunk): Chunk => {
    const context: Kinds = { ...(chunk.context as Layout), names: [], kinds, ragged: options.ragged };
    return { ...chunk, context };
  };
  return { push: (bytes) => scanner.push(bytes).map(marked), end: () => scanner.end().map(marked) };
}

/** It throws for a row that fits no layout, which is how scanning finds those. */
export class LayoutsReader implements RowReader {
  line: number;
  start = 0;
  layout = 0;
  readonly spelling: Spelling;
  private readonly tokens: Tokenizer;
  private readonly context: Kinds;

  constructor({ data, line, context }: Chunk) {
    this.context = context as Kinds;
    this.line = line;
    this.spelling = this.context.spelling;
    this.tokens = new Tokenizer(bufferOf(data), this.context, line);
  }

  next(): Fields {
    const { tokens } = this;
    const { kinds, ragged } = this.context;
    tokens.nextRow();
    const line = (this.line = tokens.line);
    this.start = tokens.at;
    const cells = tokens.cells();
    this.layout = kinds.findIndex(({ when }) => when.every(([at, values]) => isAmong(cells[at]?.trim() ?? "", values)));
    if (this.layout < 0)
      throw noLayout(
        line,
        kinds.map(({ name }) => name),
      );
    const { name, columns, skip } = kinds[this.layout];
    const short = cells.length < columns.length;
    if (!skip && (short ? !ragged : cells.slice(columns.length).some(Boolean))) {
      throw new HubError("csv.row_width", `the row has ${cells.length} cells, but ${name} has ${columns.length}`, {
        line,
        remedy: short
          ? "The file may have been cut off. If the sender leaves out empty cells at the end of a row, set ragged: true."
          : "A value with the delimiter in it must be quoted. Otherwise add the column to the layout.",
      });
    }
    return Object.fromEntries(columns.map((column, at) => [column, cells[at] ?? ""]));
  }
}

export function layoutWriter(options: CsvOptions, layout: number, expectation: Expectation, delimiter: string): Writer {
  const [name, { columns }] = Object.entries(options.layouts!)[layout];
  const writer = new CsvWriter({ ...options, columns, header: false }, expectation, delimiter);
  return {
    head: "",
    write(row, sink) {
      const extra = Object.keys(row as Fields).find((key) => !columns.includes(key));
      if (extra === undefined) return writer.write(row, sink);
      throw new HubError(
        "csv.no_column",
        `the field ${quote(extra)} is neither a column of ${name} nor a layout in it`,
        {
          field: extra,
          remedy: "Add it there, or leave it out in a map.",
        },
      );
    },
  };
}
