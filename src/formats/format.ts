import type { Declaration } from "../message/declaration.ts";
import { HubError, type Problem } from "../message/errors.ts";
import type { Limits } from "../message/limits.ts";
import type { Headers, Verb } from "../message/message.ts";
import type { XmlDocument } from "../message/xml-document.ts";
import type { Objects, Spelling } from "../objects/object.ts";
import type { Sink } from "./sink.ts";
import type { Verbatim } from "./verbatim.ts";

/** Scanners cut chunks of about this size: large enough to store fast, small enough to share among cores. */
export const CHUNK_BYTES = 512 * 1024;
/** The most records that one chunk may hold. */
export const CHUNK_RECORDS = 8192;

export type Bytes = AsyncIterable<Uint8Array> | Uint8Array[];

/** A format and its checked options, as an endpoint's `format` gives them. */
export interface FormatChoice {
  type: string;
  [option: string]: unknown;
}

/** What the project knows of the records. */
export interface Expectation {
  objects: Objects;
  /** The name of the object that each record is. */
  object?: string;
  limits: Limits;
  /** What the endpoint states now, for a reader that follows the current release in something. */
  format?: FormatChoice;
}

/** Whole records, cut from an input. Chunks are stored, so every later release must be able to parse them. */
export interface Chunk {
  /** The scanner no longer uses these bytes, nor writes to them. */
  data: Uint8Array;
  /** Nothing else uses the memory under `data`, so it can be moved to another thread. */
  movable?: boolean;
  /** How many records. 0 only for a leading piece of a `bytes` record, which the next chunk continues. */
  count: number;
  /** The line of the input on which `data` starts. */
  line: number;
  /** All else that `parse` needs, as small JSON: columns, a delimiter, namespaces. */
  context?: unknown;
  /** The records, if the scanner had to build them anyway. Not stored. */
  records?: unknown[];
  /** Where in an archive or a workbook it comes from. Its messages get these headers. */
  within?: { entry?: string; sheet?: string };
}

/** Proves that an input is well formed, and cuts it into chunks. Throws a `HubError` with the line if it is not. */
export interface Scanner {
  /** Takes the next bytes, cut anywhere. The scanner may keep them. */
  push(bytes: Buffer): Chunk[];
  end(): Chunk[];
}

export interface Reader {
  /** The next record, new each time. Called at most `count` times. It cannot fail on a chunk that was scanned. */
  next(): unknown;
  /** Passes over a record, if that is quicker than reading it. */
  skip?(): void;
  /** The line on which the record last returned starts. */
  readonly line: number;
  /** Those of the record last returned, where the input says. */
  readonly key?: string;
  readonly verb?: Verb;
  readonly headers?: Headers;
  /** What in the record last returned could not be read. It is then suspended, and only a repair lets it pass. */
  readonly fault?: HubError;
  readonly spelling?: Spelling;
  readonly verbatim?: Verbatim;
  /** See `Holder`. */
  readonly xml?: XmlDocument;
}

/** The message whose body is being written. */
export interface Written {
  readonly id?: string;
  readonly verb?: Verb;
  readonly headers?: Headers;
}

export interface Writer {
  /** Appends one record in its final encoding, or throws a `HubError`; the caller then drops what was appended. */
  write(body: unknown, sink: Sink, message?: Written): void;
  /** What a file of the record last written must open with, such as a CSV header, for `Frame`. Often empty. */
  readonly head: string;
}

/** What surrounds written records. A file or request is `open`, the records with `between`, and `close`. */
export interface Frame {
  contentType: string;
  open(head: string): Uint8Array;
  between: Uint8Array;
  close: Uint8Array;
  /** For a format that is an archive: makes the file of all the above. */
  pack?(content: Bytes): AsyncIterable<Uint8Array>;
  /** Nothing is known of the content, so it may be the archive that a file's name says it is. */
  opaque?: boolean;
  /** What ends each record of a record format. */
  lineEnd?: Uint8Array;
  /** A content that is one body, such as an answer, has no `lineEnd`. */
  bare?: boolean;
  /** The content is not text. */
  binary?: boolean;
  /**
   * For adding to a file whose first bytes are `start`: nothing if records of this head fit as they are, or else a
   * function that rewrites one to fit, or throws a `HubError`.
   */
  fit?(start: Uint8Array, head: string): ((record: Uint8Array) => Uint8Array) | undefined;
}

/** An open zip archive. */
export interface Archive {
  /** Its files, in order, without folders. */
  names: string[];
  /** Throws a `HubError` if the entry is damaged, at the latest when it ends. */
  read(name: string): AsyncIterable<Buffer>;
  /** How many bytes `limits.expansion` lets the whole input become. */
  room: number;
}

/** `many`: the records share one document, as with `per: batch`. */
export interface Codec<Options> {
  scanner(options: Options, expectation: Expectation): Scanner;
  /**
   * In place of a scanner, for one small input of very many: its one chunk, if that is quick to prove. It may throw.
   * `wanted`: its records are about to be read.
   */
  prove?(content: Buffer, options: Options, expectation: Expectation, wanted?: boolean): Chunk | undefined;
  /** For a format that is an archive: undoes `Frame.pack`, and scans that. `warn` is told what it passes over. */
  unpack?(
    archive: Archive,
    options: Options,
    expectation: Expectation,
    warn: (problem: Problem) => void,
  ): AsyncIterable<Chunk>;
  reader(chunk: Chunk, expectation: Expectation): Reader;
  writer(options: Options, expectation: Expectation, many: boolean): Writer;
  frame(options: Options, expectation: Expectation, many: boolean): Frame;
}

/** The content of the file that an option names, or that this item of its list does. */
export type ReadOption = (option: string, index?: number) => Buffer;

/** It is passed in, so that loading a declaration loads no parser. */
export type Yaml = typeof import("yaml");

/** Every option is optional and has no schema default, so that `{ type }` alone is a whole choice. */
export interface Format<Options = never> extends Declaration<Options> {
  name: string;
  /** In lower case, with the dot. */
  extensions: string[];
  /** An entry that starts with `+` matches a suffix, as in `application/problem+json`. */
  mediaTypes: string[];
  /** Whether records can be added to the end of a file; with `Frame.pack`, until it is packed. */
  appends: boolean;
  /** Whether a content is a list of records, even if it has only one. */
  lists: boolean;
  /**
   * Completes the options with what they make of the files that they name, which `read` gives by option. A fault is a
   * `HubError` with the option's path as its `field`, or with the `line` of the file last read.
   */
  resolve?(options: Options, read: ReadOption, yaml: Yaml): Options;
  /** The TypeScript type of a record, if resolved options say. */
  bodyType?(options: Options): string | undefined;
  /** The TypeScript type of `Reader.headers`. */
  headers?: string;
  load(): Promise<Codec<Options>>;
}

/** The next record, for a caller that cannot set a bad one aside. */
export function nextSound(reader: Reader): unknown {
  const record = reader.next();
  if (!reader.fault) return record;
  const { code, message, remedy, field } = reader.fault;
  throw new HubError(code, message, { remedy, field, line: reader.line });
}
