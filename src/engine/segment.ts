import type { Input } from "../adapters/adapter.ts";
import type { Codec, Expectation, Reader } from "../formats/format.ts";
import { parseExact } from "../formats/json/exact.ts";
import { loadCodec } from "../formats/registry.ts";
import type { Verbatim } from "../formats/verbatim.ts";
import { attach } from "../formats/xml/document.ts";
import { HubError, type Problem } from "../message/errors.ts";
import { END, StoredBytes, type Draft, type Headers, type Verb } from "../message/message.ts";
import type { XmlDocument } from "../message/xml-document.ts";
import type { Spelling } from "../objects/object.ts";
import type { Segment } from "../store/store.ts";
import { EnvelopeReader, ENVELOPES, type Envelope, type Origin } from "./envelope.ts";
import { messageId } from "./ids.ts";

// The records that are read ahead should stay in the processor's cache.
const AHEAD_BYTES = 16 * 1024;
const AHEAD_MAX = 32;

/** Where a body too large for memory lies in the store. */
export interface Pieces {
  upload: string;
  length: number;
}

export type Raw = Pick<Input, "contentType" | "encoding" | "gzip"> & { partial?: boolean };

/** A run of a segment's messages that came in one input. This is a stored format. */
export interface Part {
  count: number;
  /** How many bytes of the segment's data. */
  length: number;
  /** Absent where there is nothing to parse. */
  format?: string;
  line?: number;
  context?: unknown;
  /** Records at the start of the data that are not messages. */
  skip?: number;
  /** In place of `skip`: which of the data's records are messages, where not all are. */
  picks?: number[];
  /** For a record that was copied out of its input, which can no longer say. */
  spelling?: Spelling;
  headers?: Headers;
  /** What each record was made from, where that is not its data. */
  documents?: XmlDocument[];
  /** Whether each message gets the header `line`. */
  lines?: boolean;
  /** How many messages of the same receipt come before these. */
  ordinal?: number;
  pieces?: Pieces;
  /** Why the input that this one message stands for could not be read. */
  rejected?: Problem;
  /** For a record that was copied out of its input, or one that is `raw`: what in it could not be read. */
  fault?: Problem;
  /** Its one message is a whole input that could not be read, and that described itself so. */
  raw?: Raw;
  /** Those that the sender gave its messages. */
  key?: string;
  verb?: Verb;
  /** The id of the message that this one was made from. */
  parent?: string;
  /** In the inbox of a process: they are signals, of this topic. */
  topic?: string;
  /** These messages were removed by retention. */
  gone?: boolean;
  /** Some of them came from an earlier log of the flow, and are known by the ids that they had there. */
  continued?: boolean;
}

export function partsOf(segment: Segment): Part[] {
  return JSON.parse(segment.parts) as Part[];
}

/** A stored message, read again. Its id and headers are made only if someone asks. */
export class Arrival implements Draft {
  body: unknown;
  object: string | undefined = undefined;
  verb: Verb | undefined = undefined;
  key: string | undefined = undefined;
  bound: string | undefined = undefined;
  declare readonly hops?: number;
  declare unread?: Draft["unread"];
  declare xml?: Draft["xml"];
  readonly #run: Run;
  readonly #offset: number;
  readonly #line: number;
  /** Those that its record gave it. */
  readonly #own: Headers | undefined;
  #headers: Headers | undefined;

  constructor(run: Run, offset: number, body: unknown, line: number, own?: Headers) {
    this.#own = own;
    this.#run = run;
    this.#offset = offset;
    this.#line = line;
    this.body = body;
  }

  get id(): string {
    return messageId(this.#run.token, this.#run.place + this.#offset);
  }

  get headers(): Headers {
    const { headers, lines } = this.#run.part;
    return (this.#headers ??= lines ? { ...headers, line: this.#line, ...this.#own } : { ...headers, ...this.#own });
  }

  set headers(headers: Headers) {
    this.#headers = headers;
  }

  /** Its headers, perhaps without `line` and its record's own, and without the cost of making them. */
  get givenHeaders(): Headers | undefined {
    return this.#headers ?? this.#run.part.headers;
  }

  /** How many messages of its receipt come before it. */
  get ordinal(): number {
    return (this.#run.part.ordinal ?? 0) + this.#offset;
  }

  /** Whether an operator has had it made from an earlier message. */
  get resubmitted(): boolean {
    return this.#run.part.parent !== undefined;
  }

  /** The line of its input on which it starts. */
  get line(): number {
    return this.#line;
  }

  /** The position of its input in the flow's first log. */
  get receipt(): number {
    return this.#run.position - (this.#run.part.ordinal ?? 0);
  }
}

/** A message that a step or another flow has handed on. */
export class Handed extends Arrival {
  readonly envelope: Envelope;
  readonly index: number | undefined;
  override readonly hops: number | undefined;
  readonly #run: Run;

  constructor(run: Run, offset: number, envelope: Envelope) {
    super(run, offset, envelope.body, 1);
    this.#run = run;
    this.envelope = envelope;
    this.headers = envelope.headers ?? run.origin!.headers;
    this.key = envelope.key;
    this.verb = envelope.verb;
    this.object = envelope.object;
    // A signal is not its process's object, and keeps its publisher's key.
    this.bound = run.part.topic === undefined ? envelope.bound : END;
    this.index = envelope.index;
    this.hops = envelope.hops;
    if (envelope.xml) this.xml = envelope.xml;
  }

  override get id(): string {
    return this.envelope.id ?? super.id;
  }

  override get receipt(): number {
    return this.envelope.receipt ?? super.receipt;
  }

  get topic(): string | undefined {
    return this.#run.part.topic;
  }

  get parent(): unknown {
    return this.#run.origin?.parent;
  }
}

/** One part of a segment, ready to be read. */
export class Run {
  readonly part: Part;
  readonly data: Uint8Array;
  token: string;
  /** Of its first message, in the segment. */
  place: number;
  /** Of its first message, in the log. */
  readonly position: number;
  // Copied from the part, whose shape varies, so that the code for each message meets only one.
  readonly rejected: Problem | undefined;
  /** Known once it is open. */
  spelling: Spelling | undefined;
  verbatim: Verbatim | undefined;
  readonly #open: () => Reader;
  readonly #handed: boolean;
  readonly #picks: number[] | undefined;
  readonly #documents: XmlDocument[] | undefined;
  readonly #key: string | undefined;
  readonly #verb: Verb | undefined;
  readonly #fault: HubError | undefined;
  #reader?: Reader;
  #origin?: Origin;
  /** The offset that the reader is at. */
  #next: number;

  constructor(
    segment: Pick<Segment, "token" | "first">,
    place: number,
    part: Part,
    data: Uint8Array,
    open?: () => Reader,
  ) {
    const { pieces, fault, line = 1, skip = 0 } = part;
    this.part = part;
    this.data = data;
    this.token = segment.token;
    this.place = place;
    this.position = segment.first + place;
    this.rejected = part.rejected;
    this.#open = open ?? (() => ({ line, next: () => (pieces ? new StoredBytes(pieces.length) : null) }));
    this.#handed = part.format === ENVELOPES;
    this.#picks = part.picks;
    this.#documents = part.documents;
    this.#key = part.key;
    this.#verb = part.verb;
    this.#fault = fault && new HubError(fault.code, fault.error, fault);
    this.#next = 0 - skip;
  }

  /** For the items of a split. */
  get origin(): Origin | undefined {
    const { context } = this.part;
    return (this.#origin ??= typeof context === "string" ? (parseExact(context) as Origin) : undefined);
  }

  /** For a run that was read before it was stored. */
  storedAt(token: string, place: number): void {
    this.token = token;
    this.place = place;
  }

  /** Comes before `message`. Opening is slow enough to skip for a part that no message is wanted of. */
  open(): this {
    this.#reader ??= this.#open();
    this.spelling = this.part.spelling ?? this.#reader.spelling;
    this.verbatim = this.#reader.verbatim;
    return this;
  }

  /** Offsets must rise from call to call. */
  message(offset: number): Arrival {
    const reader = this.#reader!;
    const place = this.#picks ? this.#picks[offset] : offset;
    while (this.#next++ < place) {
      if (reader.skip) reader.skip();
      else reader.next();
    }
    const record = reader.next();
    if (this.#handed) return this.#hand(offset, record as Envelope);
    const message = new Arrival(this, offset, record, reader.line, reader.headers);
    const fault = reader.fault ?? this.#fault;
    message.key = reader.key ?? this.#key;
    message.verb = reader.verb ?? this.#verb;
    if (reader.xml !== undefined) message.xml = reader.xml;
    if (this.#documents !== undefined) message.xml = attach(record, this.#documents[offset]);
    if (fault !== undefined) message.unread = { body: record, fault };
    return message;
  }

  /** Says how many messages are worth reading before any is written, and makes room for that. */
  readAhead(): number {
    const { verbatim, part, data } = this;
    const fitting = Math.ceil((AHEAD_BYTES * part.count) / (data.length || 1));
    const count = verbatim?.json ? 1 : Math.min(fitting, AHEAD_MAX, part.count) | 0;
    if (count > 1) verbatim?.keep(count);
    return count;
  }

  /** No more of them than `readAhead` has said. */
  messages(offset: number, count: number): Arrival[] {
    const messages: Arrival[] = [];
    for (let at = 0; at < count; at++) {
      this.verbatim?.turnTo(at);
      messages.push(this.message(offset + at));
    }
    return messages;
  }

  #hand(offset: number, envelope: Envelope): Handed {
    const message = new Handed(this, offset, envelope);
    if (this.#fault) message.unread = { body: message.body, fault: this.#fault };
    return message;
  }
}

export async function runsOf(segments: Segment[], expectation: Expectation): Promise<Run[]> {
  const runs: Run[] = [];
  const codecs: Record<string, Codec<unknown>> = {};
  for (const segment of segments) {
    let place = 0;
    let start = 0;
    for (const part of partsOf(segment)) {
      const { format, count, length, line = 1, context, skip = 0, picks } = part;
      const records = picks ? picks.at(-1)! + 1 : count + skip;
      const data = segment.data.subarray(start, start + length);
      const codec =
        format === undefined || format === ENVELOPES ? undefined : (codecs[format] ??= await loadCodec(format));
      const open =
        format === ENVELOPES
          ? () => new EnvelopeReader(data)
          : codec && (() => codec.reader({ data, count: records, line, context }, expectation));
      if (!part.gone) runs.push(new Run(segment, place, part, data, open));
      place += count;
      start += length;
    }
  }
  return runs;
}

/** The messages at these rising positions. */
export function* pick(runs: Run[], positions: Iterable<number>): Generator<[Run, Arrival]> {
  let at = 0;
  for (const position of positions) {
    while (position >= runs[at].position + runs[at].part.count) at++;
    yield [runs[at], runs[at].open().message(position - runs[at].position)];
  }
}
