import { buffer } from "node:stream/consumers";
import type {
  AcceptExtras,
  Asking,
  Input,
  Intake,
  Item,
  Receipt,
  Reply,
  Staged,
  StateChange,
} from "../adapters/adapter.ts";
import {
  CHUNK_BYTES,
  type Chunk,
  type Codec,
  type Expectation,
  type FormatChoice,
  type Scanner,
} from "../formats/format.ts";
import { formatFor, isArchive, loadCodec } from "../formats/registry.ts";
import { chunksOf, type Found, gunzip, gunzipWhole, type Unpacking } from "../formats/scan.ts";
import { readPacked, readWhole } from "../formats/whole.ts";
import { attach, type Holder } from "../formats/xml/document.ts";
import { codeOf, HubError, problemOf, type Problem } from "../message/errors.ts";
import { limitError } from "../message/limits.ts";
import type { Headers } from "../message/message.ts";
import type { Change } from "../store/store.ts";
import { Appender, type Inline } from "./appender.ts";
import type { HubContext, ScopedState } from "./context.ts";
import { partOfEnvelope } from "./copy.ts";
import { debugs, namesOf } from "./flow-log.ts";
import type { Gate } from "./gate.ts";
import type { Offer } from "./head-start.ts";
import type { Again } from "./job.ts";
import { NO_BYTES, PartMaker } from "./part-maker.ts";
import type { FlowPlan } from "./release.ts";
import { expectationOf, replacedBy } from "./renderer.ts";
import { Space } from "./space.ts";
import { Upload } from "./upload.ts";
import { readPieces } from "./work.ts";

export const DEPLOYED = new HubError("hub.deployed", "a request came for a flow that a deploy has just removed");
const PARTIAL = new HubError("input.partial", "only the start of this input arrived", {
  remedy: "Have it sent again, and terminate this message; or resume it with the whole as --body.",
});
const ONLY_THE_REST = new HubError("file.grew", "its rest alone would replace the table, which has its first part", {
  remedy: "Put the whole file where the flow takes it, and terminate this message.",
});

/** How an input that describes itself so is read. */
interface Reading extends Pick<Input, "name" | "contentType" | "encoding"> {
  format: FormatChoice;
  codec: Codec<unknown>;
  /** Whether it is a zip of files, for which `format` is stated. */
  archive: boolean;
}

type Also = (receipt: Receipt) => Change[];

function isBlank(content: Buffer): boolean {
  return content.every((byte) => byte <= 32);
}

function soleChunk(scanner: Scanner, content: Buffer): Chunk | undefined {
  const chunks = [...scanner.push(content), ...scanner.end()];
  return chunks.length === 1 ? chunks[0] : undefined;
}

function countOf(stored: Inline | Upload): number {
  return stored instanceof Upload ? stored.count : stored.part.count;
}

/** Stores what one flow's source takes in. */
export class FlowIntake implements Intake {
  /** The big input that is being read, for showing progress. */
  reading?: { name: string; bytes: number; size?: number };
  readonly #hub: HubContext;
  readonly #flow: FlowPlan;
  readonly #state: ScopedState;
  readonly #appender: Appender;
  readonly #expectation: Expectation;
  readonly #parts: PartMaker;
  readonly #space: Space;
  readonly #gate: Gate;
  #last?: Reading;

  constructor(hub: HubContext, flow: FlowPlan, state: ScopedState, stored: (offers: Offer[]) => void) {
    this.#hub = hub;
    this.#flow = flow;
    this.#state = state;
    this.#appender = new Appender(hub, flow.name, stored);
    this.#expectation = expectationOf(hub.release, flow.source);
    this.#parts = new PartMaker(hub, flow, this.#expectation);
    this.#space = new Space(hub);
    this.#gate = hub.estate.of(flow.name).gate;
  }

  /** `also` gives changes to commit with the input's acceptance. */
  async stage(input: Input, also?: (receipt: Receipt) => Change[]): Promise<Staged> {
    this.#space.need();
    if (input.skip && replacedBy(this.#flow) !== undefined) throw ONLY_THE_REST;
    const { format, codec, archive } = this.#knownFormat(input) ?? (await this.#loadFormat(input));
    const { content } = input;
    const { type } = format;
    let chunks: Found[] | AsyncIterable<Found>;
    if (Buffer.isBuffer(content) && !input.gzip && !archive && !codec.unpack) {
      const scanner = codec.scanner(format, this.#expectation);
      chunks = [...scanner.push(content), ...scanner.end()].map((chunk) => ({ chunk, type, codec }));
      if (chunks.length === 1 && !input.skip && !input.select) {
        return this.#staged(chunks[0].chunk.count, also, this.#parts.checked(input, chunks[0], 0, 0));
      }
    } else {
      const bytes = Buffer.isBuffer(content) ? [content] : this.#watched(input, content);
      const plain = input.gzip ? gunzip(bytes, this.#expectation.limits) : bytes;
      chunks = chunksOf(plain, format, archive, this.#unpacking(input));
    }
    try {
      const { count, stored } = await this.#parts.gather(input, chunks, this.#space);
      return this.#staged(count, also, stored);
    } finally {
      this.reading = undefined;
    }
  }

  stageAtOnce(input: Input & { content: Buffer }): Staged | undefined {
    this.#space.need();
    const reading = this.#plainReading(input);
    if (!reading) return undefined;
    const { format, codec } = reading;
    const chunk = codec.prove?.(input.content, format, this.#expectation, true);
    if (!chunk) return undefined;
    return this.#staged(chunk.count, undefined, this.#parts.checked(input, { chunk, type: format.type, codec }, 0, 0));
  }

  async takeSome(items: Item[], state: (taken: number) => StateChange[], also?: Also): Promise<number> {
    this.#space.need();
    const inlines: Inline[] = [];
    let [taken, count] = [0, 0];
    for (const item of items) {
      if (taken > 0 && item.content.length > CHUNK_BYTES) break;
      const stored = this.#quickly(item) ?? (await this.#readOrKeep(item));
      // An upload is published by a commit of its own.
      if (stored instanceof Upload && stored.count > 0) {
        if (taken === 0)
          return this.#staged(stored.count, also, stored)
            .accept({ state: state(1) })
            .then(() => 1);
        stored.drop();
        break;
      }
      if (!(stored instanceof Upload)) inlines.push(stored);
      count += countOf(stored);
      taken++;
    }
    await this.#staged(count, also, inlines).accept({ state: state(taken) });
    return taken;
  }

  /** Throws if it is still unreadable. */
  async reread({ part, content: given }: Again, also: Also): Promise<void> {
    const { pieces, raw, headers = {}, key, verb } = part;
    const mended = typeof given === "string";
    if (raw?.partial && !mended) throw PARTIAL;
    const content = pieces && !mended ? await buffer(readPieces(this.#hub.store, pieces)) : Buffer.from(given);
    const described = mended
      ? { contentType: raw!.contentType, encoding: part.format === "text" ? raw!.encoding : "utf-8" }
      : raw;
    const stored = await this.#read({ ...described, content, headers, key, verb });
    await this.#staged(countOf(stored), also, stored).accept();
  }

  /** Nearly every item is one small chunk in the format of the item before, and is read with no promise. */
  #quickly(item: Item): Inline | undefined {
    const reading = this.#plainReading(item);
    if (!reading || item.fault) return undefined;
    const { format, codec } = reading;
    try {
      const chunk =
        codec.prove?.(item.content, format, this.#expectation) ??
        soleChunk(codec.scanner(format, this.#expectation), item.content);
      return chunk && this.#parts.checked(item, { chunk, type: format.type, codec }, 0, 0);
    } catch {
      return undefined;
    }
  }

  async #readOrKeep(item: Item): Promise<Inline | Upload> {
    if (item.fault) return this.#parts.raw(item, item.fault);
    try {
      return await this.#read(item);
    } catch (error) {
      if (codeOf(error)?.startsWith("store.")) throw error;
      return this.#parts.raw(item, problemOf(error, "input.unreadable"));
    }
  }

  async #read(item: Item): Promise<Inline | Upload> {
    const { content, gzip } = item;
    const { format, archive } = this.#knownFormat(item) ?? (await this.#loadFormat(item));
    if (content.length === 0) return this.#parts.empty(item, format.type);
    const plain = gzip ? gunzip([content], this.#expectation.limits) : [content];
    const chunks = chunksOf(plain, format, archive, this.#unpacking({ ...item, name: "a message" }));
    const { count, stored } = await this.#parts.gather(item, chunks, this.#space);
    return count === 0 && isBlank(content) ? this.#parts.empty(item, format.type) : stored;
  }

  ask<T>(input: Input & { content: Buffer }, asking: Asking<T>): Promise<Reply<T>> {
    const { callers, estate } = this.#hub;
    // A request whose body was still coming at a deploy is the new release's to answer.
    return callers.pass(() =>
      estate.hub.context === this.#hub ? this.#ask(input, asking) : estate.hub.ask(this.#flow.name, input, asking),
    );
  }

  async #ask<T>(input: Input & { content: Buffer }, { remember, ...asking }: Asking<T>): Promise<Reply<T>> {
    const { clock, release } = this.#hub;
    const { limits } = release;
    this.#space.need();
    const { format, codec, archive } = this.#knownFormat(input) ?? (await this.#loadFormat(input));
    const content = input.gzip ? await gunzipWhole(input.content, limits) : input.content;
    if (content.length > limits.record) throw limitError("record", limits);
    const { headers } = input;
    const expectation = asking.in === undefined ? this.#expectation : { objects: {}, limits };
    const holder: Holder = {};
    const body =
      archive || codec.unpack
        ? await readPacked(format, archive, expectation, content)
        : readWhole(codec, format, expectation, content, holder);
    const { documents } = input;
    if (documents) holder.xml = attach(body, documents[0]);
    // JSON is recorded as it came, which spares writing it.
    const verbatim =
      format.type === "json" && content[0] === 123 && !Array.isArray(body) && format.encoding === undefined;
    const stored = verbatim
      ? { part: { format: "json", count: 1, length: content.length, headers, documents }, data: content }
      : partOfEnvelope({ headers, body, xml: holder.xml });
    const keep =
      remember && ((reply: Reply<T>) => this.#state.change(remember(reply), clock.now() + release.retentionMs));
    return this.#hub
      .responder(this.#flow.name)
      .answer({ body, headers, stored, xml: holder.xml }, { ...asking, remember: keep });
  }

  async reject(
    headers: Headers,
    problem: Problem,
    state?: StateChange[],
    also?: (receipt: Receipt) => Change[],
  ): Promise<void> {
    const part = { count: 1, length: 0, headers, rejected: this.#hub.redactor.problem(problem) };
    await this.#staged(1, also, { part, data: NO_BYTES }).accept({ state });
  }

  #staged(count: number, also: Also | undefined, content: Inline | Inline[] | Upload): Staged {
    const { clock, release, estate } = this.#hub;
    const upload = content instanceof Upload ? content : undefined;
    const inlines = content instanceof Upload ? [] : Array.isArray(content) ? content : [content];
    let dropped: unknown;
    const accept = async ({ state, remember, prompt }: AcceptExtras = {}): Promise<Receipt> => {
      if (dropped) throw dropped;
      const changes = (id: string | null): Change[] => {
        const receipt = { id: id ?? upload?.id ?? null, count };
        const all = also?.(receipt) ?? [];
        if (upload) all.push(...upload.publication(this.#flow.name));
        for (const change of state ?? []) all.push(this.#state.change(change));
        if (remember) {
          const memory = { value: remember.value, ...receipt };
          if (this.#hub.cluster) all.push(this.#state.expect([remember.key, undefined]));
          all.push(this.#state.change([remember.key, memory], clock.now() + release.retentionMs));
        }
        return all;
      };
      while (!this.#gate.enter()) await this.#gate.opened();
      try {
        if (!estate.hub.flows.has(this.#flow.name)) throw DEPLOYED;
        const id = await this.#appender.append({ inlines, changes, prompt });
        this.#hub.count(this.#flow.name, "received", count);
        const receipt = { id: id ?? upload?.id ?? null, count };
        const flow = this.#flow.name;
        if (debugs(this.#hub, flow)) {
          const facts = { ...namesOf({ id: receipt.id ?? undefined, headers: inlines.at(0)?.part.headers }), count };
          this.#hub.log({ level: "debug", flow, message: "input", facts });
        }
        return receipt;
      } catch (error) {
        upload?.drop();
        if (upload) dropped = error;
        throw error;
      } finally {
        this.#gate.leave();
      }
    };
    return { count, accept, discard: () => upload?.drop() };
  }

  /** Nearly every request describes itself as the one before did. */
  #knownFormat({ format, name, contentType, encoding }: Input): Reading | undefined {
    const last = this.#last;
    return last && !format && last.name === name && last.contentType === contentType && last.encoding === encoding
      ? last
      : undefined;
  }

  /** The same, if nothing is to be unpacked first. */
  #plainReading(input: Input): Reading | undefined {
    const reading = this.#knownFormat(input);
    return !reading || reading.archive || reading.codec.unpack || input.gzip ? undefined : reading;
  }

  async #loadFormat({ format: own, name, contentType, encoding }: Input): Promise<Reading> {
    const chosen = own ?? this.#flow.source.format ?? formatFor({ name, contentType });
    const format = encoding === undefined ? chosen : { ...chosen, encoding };
    const archive = !own && isArchive({ name, contentType }, format);
    return (this.#last = { name, contentType, encoding, format, archive, codec: await loadCodec(format.type) });
  }

  #unpacking({ name = "a request" }: Input): Unpacking {
    const { disk, dataFolder, redactor } = this.#hub;
    const entry = { level: "warn", message: `did not read all of ${name}`, flow: this.#flow.name } as const;
    return {
      expectation: this.#expectation,
      scratch: { disk, folder: dataFolder },
      warn: (problem) => this.#hub.log({ ...entry, ...redactor.problem(problem) }),
    };
  }

  async *#watched({ name = "a request", size }: Input, content: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const reading = (this.reading = { name, size, bytes: 0 });
    if (this.#hub.estate.hub.context === this.#hub) this.#hub.compute.expect?.(this.#flow.name, size ?? 0);
    for await (const bytes of content) {
      this.#space.need();
      reading.bytes += bytes.length;
      yield bytes;
    }
  }
}
