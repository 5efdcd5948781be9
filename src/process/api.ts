import type { Decimal } from "../message/decimal.ts";

// oxlint-disable-next-line typescript/no-explicit-any -- what the project does not describe is any, as in expressions
type Untyped = any;

/**
 * What the project says of its flows, topics and processes, by name. `crossdock check` fills it in. While it is empty,
 * any name and any body will do.
 */
export interface ProjectTypes {}

type Known<Part extends string, Otherwise> =
  ProjectTypes extends Record<Part, infer Names> ? Names : Record<string, Otherwise>;
type Flows = Known<"flows", { body: Untyped; answer: Untyped }>;
type Batches = Known<"batches", Record<string, unknown> | undefined>;
type Topics = Known<"topics", Untyped>;
type Subscriptions = Known<"subscriptions", Untyped>;
type Processes = Known<"processes", { body: Untyped; result: Untyped }>;
type At<Names, Name> = Name extends keyof Names ? Names[Name] : Untyped;

/** One of these names, or text that is known only when the process runs. */
type NameIn<Names, Name extends string> = Name extends keyof Names
  ? Name
  : {} extends Record<Name, 1>
    ? Name
    : keyof Names;
/** An argument that may be left out if its type allows. */
type Given<T> = undefined extends T ? [value?: T] : [value: T];
type BodyOf<Name> = At<At<Flows, Name>, "body">;
type AnswerOf<Name> = At<At<Flows, Name>, "answer">;
type Takes<Name, Body> = [Body] extends [BodyOf<Name>] ? unknown : CannotTake<Name>;
interface CannotTake<Name> {
  cannotTake: Name;
}

/** `250ms`, `10s`, `5m`, `2h` or `7d`. */
export type Duration = string;

type KeyPart = string | number | bigint | Decimal;
/** The parts of a list are joined by `|`, as those of an object's key are. */
export type Key = KeyPart | readonly KeyPart[];

/** What a step throws. `code` is `process.timeout`, or that of the call that failed. */
export interface ProcessError extends Error {
  readonly code: string;
  /** What the system that refused a call said. */
  readonly answer?: string;
}

export interface WaitOptions {
  /** How long to wait, or until when. Then it throws `process.timeout`. Without one, it waits for good. */
  timeout?: Duration | Date;
}

export interface CallOptions<Undo extends string, Body, Answer> {
  /** A flow that takes the call's own body, or a flow with a function from the call's answer to its body. */
  undo?:
    | (NameIn<Flows, Undo> & Takes<Undo, Body>)
    | { flow: NameIn<Flows, Undo>; body: (answer: Answer) => BodyOf<NoInfer<Undo>> };
  /** The key that the flow sees, in place of the instance's. */
  key?: Key;
}

/** A process's only way to the world. What each of its steps gives is recorded, and is never asked for twice. */
export interface ProcessHub<In = Untyped> {
  /** The instance's id, by which a callback can find it. */
  readonly id: string;
  /** The key of the message that started it. */
  readonly key: string | undefined;

  /**
   * Calls a flow, and gives its answer. While a system is down, it waits. A refusal throws.
   * If the process throws later, the `undo` flow is called, with this call's answer in `headers.answer`.
   */
  call<Name extends string, Body extends BodyOf<Name>, Undo extends string>(
    flow: NameIn<Flows, Name>,
    body: Body,
    options?: CallOptions<Undo, NoInfer<Body>, NoInfer<AnswerOf<Name>>>,
  ): Promise<AnswerOf<Name>>;
  call<Name extends string>(flow: NameIn<Flows, Name> & Takes<Name, undefined>): Promise<AnswerOf<Name>>;

  /** The body of a topic's next message with this key, which is the instance's own by default. It may have come before. */
  waitFor<Name extends string>(
    topic: NameIn<Topics, Name>,
    options?: WaitOptions & { key?: Key },
  ): Promise<At<Topics, Name>>;

  /** The body of the next message that is handed to this process with the instance's key. */
  next(options?: WaitOptions): Promise<In>;

  /** Waits for a time, or until one. */
  sleep(time: Duration | Date): Promise<void>;

  /**
   * Publishes a message to a topic, once. If nobody subscribes, it is suspended, unless `unmatched` is `filter`.
   * With `when: "undone"`, it is published only if the instance is undone, after the last of its undos.
   */
  publish<Name extends string>(
    topic: Name,
    body: At<Subscriptions, Name>,
    options?: { key?: Key; unmatched?: "suspend" | "filter"; when?: "undone" },
  ): Promise<void>;

  /** Starts a run of a flow whose source the hub reads, and does not wait for it. */
  start<Name extends string>(flow: NameIn<Batches, Name>, ...params: Given<At<Batches, Name>>): Promise<void>;

  /** Starts an instance of a process, and gives its result. It throws if that instance was undone. */
  child<Name extends string>(
    process: NameIn<Processes, Name>,
    body: At<At<Processes, Name>, "body">,
    options?: { key?: Key },
  ): Promise<At<At<Processes, Name>, "result">>;
}

/** `settings` are those that the project gives the process. */
export type ProcessFunction<In = Untyped, Result = Untyped, Settings = Untyped> = (
  input: In,
  hub: ProcessHub<In>,
  settings: Settings,
) => Promise<Result>;

/**
 * A long-running process, as the default export of its file.
 *
 * @example
 * export default defineProcess<Order>(async (order, hub) => {
 *   await hub.call("reserve", order, { undo: "release" });
 *   await hub.waitFor("payments", { key: order.id, timeout: "3d" });
 * });
 */
export function defineProcess<In = Untyped, Result = Untyped, Settings = Untyped>(
  run: ProcessFunction<In, Result, Settings>,
): ProcessFunction<In, Result, Settings> {
  return run;
}
