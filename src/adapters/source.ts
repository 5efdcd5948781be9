import type { Expectation, FormatChoice } from "../formats/format.ts";
import type { Problem } from "../message/errors.ts";
import type { Headers, Verb } from "../message/message.ts";
import type { XmlDocument } from "../message/xml-document.ts";
import type { ListenAddress } from "../world/listen.ts";
import type { EndpointContext, StateChange } from "./endpoint.ts";

/** A file, a request or the like: it is accepted whole or not at all. */
export interface Input {
  /** For an adapter that has a format of its own. */
  format?: FormatChoice;
  /** Otherwise it follows from one of these, where the source's `format` does not say. */
  name?: string;
  contentType?: string;
  gzip?: boolean;
  /** The text encoding that the sender declared. */
  encoding?: string;
  content: Buffer | AsyncIterable<Buffer>;
  /** What each record of the content was made from. */
  documents?: XmlDocument[];
  /** For showing progress. */
  size?: number;
  headers: Headers;
  /** Whether each message gets the header `line`. */
  lines?: boolean;
  /** Refuse it whole if any record breaks the object's rules. */
  strict?: boolean;
  /** How many records at its start were accepted before. */
  skip?: number;
  /** In place of `skip`: sees each record in order, as its format reads it, and says whether it is a message. */
  select?: (record: unknown) => boolean;
}

/** One of a stream of inputs whose sender cannot be refused, as a broker's messages are. */
export interface Item extends Pick<Input, "contentType" | "gzip" | "encoding" | "headers"> {
  content: Buffer;
  key?: string;
  verb?: Verb;
  /** Why it is not to be read. */
  fault?: Problem;
  /** It is only the start of what was sent, so it can pass only with a repair. */
  partial?: boolean;
}

export interface Receipt {
  /** The first message's id; null if there were no records. */
  id: string | null;
  count: number;
}

/** An input that was read and found sound, but is not yet visible. One of its methods must be called. */
export interface Staged {
  count: number;
  /** Resolves once the messages, and with them the state, are on disk. */
  accept(extras?: AcceptExtras): Promise<Receipt>;
  discard(): void;
}

export interface AcceptExtras {
  state?: StateChange[];
  /**
   * Keeps `{ value, id, count }` in the state under `key` for as long as the retention says. If another node has done
   * so, it fails with `store.conflict`.
   */
  remember?: { key: string; value: unknown };
  /** Someone waits for the answer. If the store goes away during the commit, it fails with `store.in_doubt`. */
  prompt?: boolean;
}

export interface Intake {
  /** Throws a `HubError`: with a code of `store.*` if the hub cannot store, or else what is wrong with the input. */
  stage(input: Input): Promise<Staged>;
  /** As `stage`, for one small input of very many, if that can be done with no promise. */
  stageAtOnce?(input: Input & { content: Buffer }): Staged | undefined;
  /**
   * Stores the first items, at least one, in one commit with what `state` gives for their number, and resolves to that
   * number. One that cannot be read is stored as it came, and suspended. It throws only if the hub cannot store.
   */
  takeSome(items: Item[], state: (taken: number) => StateChange[]): Promise<number>;
  /** Stores one suspended message for an input that could not be read. Its headers say where the input is kept. */
  reject(headers: Headers, problem: Problem, state?: StateChange[]): Promise<void>;
  /**
   * For a flow with `reply`: takes one message through it now. It throws as `stage` does, and then nothing was done.
   * The content is at most `limits.record`, and several records in it are one list.
   */
  ask<T>(input: Input & { content: Buffer }, asking: Asking<T>): Promise<Reply<T>>;
}

export interface Asking<T> {
  /** Makes the answer of the last body. If it throws, the request has failed. */
  render: (body: unknown, object: string | undefined) => T | Promise<T>;
  /** For what `onError` gave, if that is written otherwise. */
  renderError?: (body: unknown) => T;
  /** Named maps, for the body before the flow and after it. */
  in?: string;
  out?: string;
  /** State to commit, and keep for as long as the retention says, before an answer that is no error is given. */
  remember?: (reply: Reply<T>) => StateChange;
}

export interface Reply<T> {
  id: string;
  /**
   * - `invalid`: a step refused what the caller sent.
   * - `failed`, `timeout`: a system that was called did not give a usable answer, or not in time.
   * - `broken`: the flow's own code failed.
   */
  outcome: "answered" | "filtered" | "invalid" | "failed" | "timeout" | "broken";
  /** Always with `answered`; with an error, if the flow has `onError`. */
  content?: T;
  /** Unless it was answered. It is fit for the caller: it names no host, path or answer of another system. */
  problem?: Problem;
}

export interface SourceContext extends EndpointContext {
  flow: string;
  /** The source's `format` and `object`, by name. */
  format?: string;
  object?: string;
  /** That format, with its options. */
  formatChoice?: FormatChoice;
  expectation: Expectation;
  /** Present if the flow answers its caller. `object` is what the answer is, where that is known. */
  reply?: { format?: FormatChoice; object?: string };
  /** The body that the flow's `onError` makes, for a failure that `ask` gave it no chance to answer. */
  onError?(failure: Problem & { outcome: string }, headers: Headers): unknown;
  intake: Intake;
  /** Aborted when the source is closed. */
  signal: AbortSignal;
  warn(problem: Problem): void;
  /** Counts a request that was answered with this status, and not taken. */
  refused(status: number): void;
  /** The value of one of the declaration's `expressions`. */
  evaluate(expression: string, body: unknown, headers: Headers): unknown;
}

/** One run of a source. Its times are ISO 8601, in the schedule's zone. */
export interface Occasion {
  scheduled: string;
  /** Null for the first. */
  previous: string | null;
  /** Those that whoever started it gave. */
  params?: Record<string, unknown>;
  /** Aborted when the run is cancelled. */
  signal?: AbortSignal;
  /** Records that it has run. A source that must not run twice commits this with what it accepts. */
  done: StateChange;
}

export interface Source {
  /**
   * For a source that is read: takes what is there now. `unsettledMs` says when more will be ready to take. There is
   * no occasion only at its own pace, `pollMs`. If it throws a code of `run.*`, or an error with `outcome: "refused"`,
   * a run that was triggered is not tried again.
   */
  poll?(occasion?: Occasion): Promise<{ unsettledMs?: number }>;
  /** How long to leave between polls. Without it, only its schedule, a trigger or `crossdock run` has it read. */
  pollMs?: number;
  /** Throws if it could not serve there, or not safely. Every source is opened, and then asked, before any listens. */
  check?(address: ListenAddress): Promise<void> | void;
  /** Before a deploy: opens its port if that is not open, but takes no calls. */
  prepare?(address: ListenAddress): Promise<unknown>;
  /** For a source that is called: starts taking calls. Resolves to where, in words. */
  listen?(address: ListenAddress): Promise<string>;
  /** Reads a rejected input again, into this `intake`. Throws if it is still broken. */
  retake?(headers: Headers, intake: Pick<Intake, "stage">): Promise<void>;
  close?(): Promise<void>;
}
