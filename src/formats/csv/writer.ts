import { bufferOf } from "../../message/bytes.ts";
import { Decimal } from "../../message/decimal.ts";
import { HubError, quote } from "../../message/errors.ts";
import { isFields } from "../../message/message.ts";
import { describeValue } from "../../objects/breach.ts";
import { formatDate } from "../../objects/date-format.ts";
import type { Field } from "../../objects/object.ts";
import { isTemporal, scalarOf } from "../../objects/scalars.ts";
import { encode, encodingName } from "../encoding.ts";
import type { Expectation, Writer } from "../format.ts";
import { writeNumber } from "../json/write.ts";
import type { Sink } from "../sink.ts";
import type { Hint } from "../verbatim.ts";
import { CellWriter } from "./cells.ts";
import { columnOf, matchFields } from "./columns.ts";
import { Copier } from "./copier.ts";
import type { CsvOptions } from "./declaration.ts";
import { byteOf } from "./tokenizer.ts";

const SHAPES_MAX = 256;

interface Column extends Hint {
  name: string;
  /** Which of the body's values it holds; -1 if the body lacks it. */
  index: number;
  dates: string | undefined;
  decimalComma: boolean;
}

/** How bodies with these keys, in this order, are written. */
interface Shape {
  keys: string[];
  columns: Column[];
  head: string;
}

export class CsvWriter implements Writer {
  head = "";
  private readonly options: CsvOptions;
  private readonly fields?: Field[];
  private readonly cells: CellWriter;
  private readonly copier: Copier;
  private readonly utf8: boolean;
  private readonly bareDigits: boolean;
  private readonly shapes = new Map<string, Shape>();
  private shape?: Shape;
  /** With no header, only its place says what a cell is, so the first record fixes the columns. */
  private fixed?: string[];
  private readonly values: unknown[] = [];

  constructor(options: CsvOptions, { objects, object }: Expectation, usualDelimiter: string) {
    this.options = options;
    this.fields = object === undefined ? undefined : objects[object].fields;
    this.cells = new CellWriter(options, usualDelimiter);
    this.copier = new Copier(options, this.cells.delimiter);
    this.bareDigits = !options.quoteAll && !/\d/.test(`${this.cells.delimiter}${options.quote}${options.comment}`);
    this.utf8 = encodingName(options.encoding) === "utf-8";
    if (options.header === false) this.fixed = this.fields?.map(({ name }) => name);
  }

  write(body: unknown, sink: Sink): void {
    if (!isFields(body)) {
      throw new HubError("csv.unwritable", `the body is ${describeValue(body)}, not a record of fields`, {
        remedy: "Map it to fields, or choose another format.",
      });
    }
    const { columns, head } = this.gather(body);
    const { cells, copier, values } = this;
    const { length: start, verbatim } = sink;
    const delimiter = byteOf(cells.delimiter);
    for (let at = 0; at < columns.length; at++) {
      if (at > 0) putByte(delimiter, sink);
      const column = columns[at];
      const value = column.index < 0 ? null : values[column.index];
      if (value === null || value === undefined) continue;
      if (typeof value === "number" && (value | 0) === value && value >= 0 && this.bareDigits) {
        writeNumber(value, sink);
        continue;
      }
      const text = textOf(value, column);
      if (!(verbatim && copier.copy(text, column, verbatim, sink))) cells.put(text, sink);
    }
    if (sink.length === start) sink.text(cells.row([]));
    else for (let at = 0; at < cells.lineEnd.length; at++) putByte(cells.lineEnd.charCodeAt(at), sink);
    if (!this.utf8) {
      const row = sink.bytes.toString("utf8", start, sink.length);
      sink.length = start;
      sink.append(encode(row, this.options.encoding));
    }
    this.head = head;
  }

  /** Puts the body's values in `values`, and gives their shape: nearly always that of the body before. */
  private gather(body: Record<string, unknown>): Shape {
    const { values } = this;
    const known = this.shape?.keys ?? [];
    let count = 0;
    let same = true;
    for (const key in body) {
      same &&= count < known.length && known[count] === key;
      values[count++] = body[key];
    }
    if (this.shape && same && count === known.length) return this.shape;
    const keys = Object.keys(body);
    const id = JSON.stringify(keys);
    if (this.shapes.size === SHAPES_MAX) this.shapes.clear();
    this.shape = this.shapes.get(id) ?? this.shapeOf(keys);
    this.shapes.set(id, this.shape);
    return this.shape;
  }

  private shapeOf(keys: string[]): Shape {
    const { options, fields = [], cells } = this;
    const chosen = options.columns ? this.choose(options.columns, keys) : this.everyField(keys);
    const headers = chosen.map(({ header }) => header);
    const twice = headers.find((header, at) => headers.indexOf(header) !== at);
    if (twice !== undefined) {
      throw new HubError("csv.duplicate_column", `two fields would both be the column ${quote(twice)}`, {
        remedy: "Leave one out with a map, or change the field's column.",
      });
    }
    if (!chosen.some(({ name }) => keys.includes(name))) {
      throw new HubError("csv.no_column", `the body has no field for any column; it has ${quote(keys.join(", "))}`, {
        remedy: "Check the format's columns, and the map.",
      });
    }
    const columns = chosen.map(({ name }): Column => {
      const field = fields.find((candidate) => candidate.name === name);
      const dates = field && isTemporal(scalarOf(field.type)) ? (field.format ?? options.dates) : undefined;
      const decimalComma = (field?.decimal ?? options.decimal) === ",";
      return { name, index: keys.indexOf(name), dates, decimalComma, slot: 0, rest: 0 };
    });
    const head = options.header === false ? "" : cells.row(headers.map((header) => cells.spell(header)));
    // A header that cannot be encoded is this record's fault, and must not wait to fail when the file is opened.
    encode(head, options.encoding);
    return { keys, columns, head };
  }

  /** The option `columns` may name a field as a header would. */
  private choose(headers: string[], keys: string[]): { name: string; header: string }[] {
    const undeclared = keys.map((name) => ({ name }));
    const matches = matchFields(headers, [...(this.fields ?? []), ...undeclared]);
    return headers.map((header, at) => ({ name: matches[at]?.name ?? header, header }));
  }

  private everyField(keys: string[]): { name: string; header: string }[] {
    const headers = new Map(this.fields?.map((field) => [field.name, columnOf(field)]));
    const names = this.fixed ?? [...new Set([...headers.keys(), ...keys])];
    const extra = keys.find((key) => !names.includes(key));
    if (extra !== undefined) {
      throw new HubError(
        "csv.no_column",
        `the field ${quote(extra)} has no column, and there is no header to add one`,
        {
          field: extra,
          remedy: "List the columns with the format's columns option.",
        },
      );
    }
    if (this.options.header === false && names.length > 0) this.fixed = names;
    return names.map((name) => ({ name, header: headers.get(name) ?? name }));
  }
}

function putByte(byte: number, sink: Sink): void {
  sink.reserve(1);
  sink.bytes[sink.length++] = byte;
}

function textOf(value: unknown, { name, dates, decimalComma }: Column): string {
  if (typeof value === "string") return dates === undefined ? value : formatDate(value, dates);
  if (value instanceof Decimal || (typeof value === "number" && Number.isFinite(value))) {
    return decimalComma ? value.toString().replace(".", ",") : value.toString();
  }
  if (typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (value instanceof Uint8Array) return bufferOf(value).toString("base64");
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  throw new HubError("csv.unwritable", `${name} is ${describeValue(value)}, which does not fit in a cell`, {
    field: name,
    remedy: "Map it to plain values, leave it out with the format's columns option, or choose another format.",
  });
}
