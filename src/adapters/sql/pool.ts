import type { EndpointContext, System } from "../endpoint.ts";
import { SqlError, type Connection } from "./dialect.ts";
import { connect } from "./system.ts";

const CONNECTIONS = 10;
const IDLE_MS = 30_000;

type Work<T> = (connection: Connection) => Promise<T>;

/**
 * Lends a connection to the endpoint's system for as long as `work` takes. A transaction that is left open is rolled
 * back. When `signal` aborts, the connection is closed, and this throws the signal's reason once `work` has ended.
 */
export function borrow<T>(
  context: Pick<EndpointContext, "system" | "root" | "shared">,
  work: Work<T>,
  signal?: AbortSignal,
): Promise<T> {
  const system = context.system!;
  const pool = context.shared(`sql ${JSON.stringify(system)}`, () => new Pool(system, context.root), { lasting: true });
  return pool.lend(work, signal);
}

/** Leaves `promise` to itself if the signal aborts first. */
function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return promise;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

const drop = (connection: Connection) => void connection.close().catch(() => {});

/** A connection outside the pool. When `signal` aborts, a server that does not answer is no longer waited for. */
export function connectAlone(system: System, root: string, signal: AbortSignal): Promise<Connection> {
  signal.throwIfAborted();
  const connecting = connect(system, root);
  return unlessAborted(connecting, signal).catch((error: unknown) => {
    connecting.then(drop, () => {});
    throw error;
  });
}

class Pool {
  readonly #system: System;
  readonly #root: string;
  #idle: { connection: Connection; timer: NodeJS.Timeout }[] = [];
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(system: System, root: string) {
    this.#system = system;
    this.#root = root;
    this.#free = (system.connections as number | undefined) ?? CONNECTIONS;
  }

  async lend<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const taking = this.#take(signal);
    const connection = await unlessAborted(taking, signal).catch((error: unknown) => {
      taking.then((late) => this.#giveBack(late, true)).catch(() => {});
      throw error;
    });
    const cutOff = () => drop(connection);
    signal?.addEventListener("abort", cutOff);
    let sound = false;
    try {
      signal?.throwIfAborted();
      const result = await work(connection);
      sound = !connection.engaged;
      return result;
    } catch (error) {
      signal?.throwIfAborted();
      // After a restart or a failover, the others are no better.
      if (error instanceof SqlError && error.fault === "down") this.#dropIdle(() => true);
      else sound = connection.engaged === false;
      throw error;
    } finally {
      signal?.removeEventListener("abort", cutOff);
      this.#giveBack(connection, sound && !signal?.aborted);
    }
  }

  async #take(signal?: AbortSignal): Promise<Connection> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      signal?.throwIfAborted();
      this.#dropIdle(({ closed }) => closed);
      const { connection, timer } = this.#idle.pop() ?? {};
      clearTimeout(timer);
      connection?.rest?.(false);
      return connection ?? (await connect(this.#system, this.#root));
    } catch (error) {
      this.#next();
      throw error;
    }
  }

  #giveBack(connection: Connection, sound: boolean): void {
    if (sound && !connection.closed) {
      connection.rest?.(true);
      // Not the Clock's timer, which would keep the process alive.
      const timer = setTimeout(() => this.#dropIdle((idle) => idle === connection), IDLE_MS).unref();
      this.#idle.push({ connection, timer });
    } else drop(connection);
    this.#next();
  }

  #next(): void {
    if (this.#waiting.length > 0) this.#waiting.shift()!();
    else this.#free++;
  }

  #dropIdle(which: (connection: Connection) => boolean): void {
    this.#idle = this.#idle.filter(({ connection, timer }) => {
      if (!which(connection)) return true;
      clearTimeout(timer);
      drop(connection);
      return false;
    });
  }
}
