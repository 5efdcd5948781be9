import type { Fields } from "../../message/message.ts";
import { objectIn } from "../../objects/object.ts";
import { matchFields } from "../csv/columns.ts";
import type { Chunk, Codec, Expectation, Reader, Writer } from "../format.ts";
import { ListWriter } from "../list-writer.ts";
import { type Branch, branchesOf, type GroupOptions, type NestOptions } from "./options.ts";
import { NestReader } from "./reader.ts";
import { NestScanner } from "./scanner.ts";
import { groupWriter, layoutsWriter } from "./writer.ts";

export interface RowReader extends Reader {
  next(): Fields;
  /** Where in the chunk's data the row last returned starts. */
  readonly start: number;
  /** The index of its layout. */
  readonly layout: number;
}

/** A format of flat rows. Its chunks of one input can be joined, and cut where a row starts. */
export interface RowCodec<Options> extends Codec<Options> {
  reader(chunk: Chunk, expectation: Expectation): RowReader;
  /** The writer of the rows of the layout with this index. */
  layoutWriter(options: Options, layout: number, expectation: Expectation): Writer;
}

export interface Grouping extends GroupOptions {
  /** The fields of the record itself, `by` among them. */
  shared: string[];
  /** Those of them that each row keeps as well. */
  kept: string[];
}

export type Nesting = { branches: Branch[]; group?: undefined } | { group: Grouping; branches?: undefined };

/** The context of a chunk of nested records. It is stored, so it may only ever gain optional keys. */
export interface NestContext {
  nesting: Nesting;
  rows: number;
  inner: unknown;
}

function fieldsOf({ objects, object }: Expectation, into: string) {
  const declared = object === undefined ? [] : objects[object].fields;
  const list = declared.find(({ name }) => name === into);
  const item = list && objectIn(list.type);
  return { own: declared.filter((field) => field !== list), items: item === undefined ? [] : objects[item].fields };
}

function nestingOf(options: NestOptions, expectation: Expectation): Nesting {
  const { group } = options;
  if (options.layouts || !group) return { branches: branchesOf(options) };
  const { own, items } = fieldsOf(expectation, group.into);
  const inRows = (name: string) => items.some((field) => field.name === name);
  // Columns get the names of the fields that they match.
  const declared = (names: string[]) =>
    matchFields(names, [...own, ...items]).map((field, at) => field?.name ?? names[at]);
  const by = declared(group.by);
  const others = group.shared ? declared(group.shared) : own.map(({ name }) => name).filter((name) => !inRows(name));
  const shared = [...new Set([...by, ...others])];
  return { group: { ...group, by, shared, kept: shared.filter(inRows) } };
}

/** What each row is, for matching its columns: in a group, the record's fields and those of its items. */
function rowExpectation({ group }: Nesting, expectation: Expectation): Expectation {
  const { objects, object, limits } = expectation;
  if (!group || object === undefined) return { objects, limits };
  const { own, items } = fieldsOf(expectation, group.into);
  const fields = [...own, ...items.filter(({ name }) => !own.some((field) => field.name === name))];
  return { objects: { ...objects, [object]: { ...objects[object], fields } }, object, limits };
}

/** Gives a format of rows the options `layouts` and `group`. Without them, it is as it was. */
export function nested<Options extends NestOptions>(rows: RowCodec<Options>): Codec<Options> {
  return {
    ...rows,
    scanner(options, expectation) {
      if (!options.layouts && !options.group) return rows.scanner(options, expectation);
      const nesting = nestingOf(options, expectation);
      const inner = rowExpectation(nesting, expectation);
      return new NestScanner(rows.scanner(options, inner), (chunk) => rows.reader(chunk, inner), nesting, inner.limits);
    },
    reader(chunk, expectation) {
      const { nesting, rows: count, inner: context } = chunk.context as NestContext;
      if (!nesting) return rows.reader(chunk, expectation);
      const reader = rows.reader({ ...chunk, count, context }, rowExpectation(nesting, expectation));
      return new NestReader(reader, count, nesting);
    },
    writer(options, expectation, many) {
      if (!options.layouts && !options.group) return rows.writer(options, expectation, many);
      const nesting = nestingOf(options, expectation);
      const inner = rowExpectation(nesting, expectation);
      if (nesting.group) {
        const list = new ListWriter(rows.writer(options, inner, true), rows.frame(options, inner, true));
        return groupWriter(nesting.group, list);
      }
      const writers = nesting.branches.map((_, at) => rows.layoutWriter(options, at, inner));
      return layoutsWriter(nesting.branches, Object.values(options.layouts!), writers);
    },
  };
}
