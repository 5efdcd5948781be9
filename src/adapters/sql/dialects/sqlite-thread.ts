import { createRequire } from "node:module";
import { Worker, type MessagePort } from "node:worker_threads";
import type Sqlite from "better-sqlite3";
import { SqlError, type SqlFault } from "../dialect.ts";
import type { Value } from "./sqlite-types.ts";

/** Runs a statement once for each of `times` equal parts of `values`, or gives more of its rows, or closes the file. */
export type Request =
  { sql: string; values: Value[]; times: number; page?: boolean; returning?: boolean } | "more" | "close";

export interface Answer {
  columns: Sqlite.ColumnDefinition[];
  /** The rows, one after another. */
  values: Value[];
  counts: number[];
  more?: boolean;
  error?: { code?: string; message: string };
}

interface Setup {
  driver: string;
  path: string;
  /** Not zero once nobody waits for the answer. */
  stop: Int32Array;
}

/** The thread. It is started from its own source text, so it may use nothing outside itself. */
function serve(port: MessagePort, Driver: typeof Sqlite, { path, stop }: Setup): void {
  let database: Sqlite.Database | undefined;
  let rows: Iterator<Value[]> | undefined;
  const fill = (answer: Answer) => {
    for (let size = 0; size < 256 * 1024 && !stop[0];) {
      const row = rows!.next();
      if (row.done) return;
      for (const value of row.value) {
        size += 8 + ((value as string | null)?.length ?? 0);
        answer.values.push(value);
      }
    }
    answer.more = true;
  };
  const run = ({ sql, values, times, page, returning }: Exclude<Request, string>, answer: Answer) => {
    database ??= new Driver(path, { fileMustExist: true, timeout: 5000 }).defaultSafeIntegers();
    let statement: Sqlite.Statement<[Value[]], Value[]>;
    try {
      statement = database.prepare<[Value[]], Value[]>(sql);
    } catch (error) {
      if (values.length > 0 || times === 0 || !String(error).includes("more than one statement")) throw error;
      return void database.exec(sql);
    }
    if (statement.reader) answer.columns = statement.raw().columns();
    if (statement.reader && page) {
      rows = statement.iterate(values);
      return fill(answer);
    }
    for (let time = 0, width = values.length / times; time < times && !stop[0]; time++) {
      const row = values.slice(time * width, (time + 1) * width);
      const given = statement.reader ? statement.all(row) : undefined;
      if (returning) answer.values.push(...given!.flat());
      answer.counts.push(given?.length ?? statement.run(row).changes);
    }
  };
  port.on("message", (request: Request) => {
    const answer: Answer = { columns: [], values: [], counts: [] };
    try {
      if (request === "more") fill(answer);
      else if (request !== "close") run(request, answer);
      else {
        rows?.return?.();
        database?.close();
      }
    } catch (error) {
      answer.error = { code: (error as { code?: string }).code, message: (error as Error).message };
    }
    port.postMessage(answer);
    if (request === "close") port.close();
  });
}

const FAULTS: [RegExp, SqlFault][] = [
  [/^SQLITE_CONSTRAINT_(PRIMARYKEY|UNIQUE|ROWID)/, "duplicate"],
  [/^SQLITE_(CONSTRAINT|MISMATCH|TOOBIG|ERROR (malformed JSON|integer overflow))/, "refused"],
  [/^SQLITE_(BUSY|LOCKED)/, "busy"],
  [/^(SQLITE_(ERROR|RANGE|AUTH)|undefined)/, "statement"],
];

/** The driver is synchronous, so a long query or the wait for a lock would stall the hub. */
export class SqliteThread {
  readonly #worker: Worker;
  readonly #stop = new Int32Array(new SharedArrayBuffer(4));
  readonly #waiting: ((answer: Answer) => void)[] = [];
  closed = false;

  constructor(path: string) {
    const driver = createRequire(import.meta.url).resolve("better-sqlite3");
    const source = `const { parentPort, workerData } = require("node:worker_threads");
      (${serve.toString()})(parentPort, require(workerData.driver), workerData);`;
    const workerData: Setup = { driver, path, stop: this.#stop };
    this.#worker = new Worker(source, { eval: true, workerData, resourceLimits: { maxYoungGenerationSizeMb: 8 } });
    this.#worker.on("message", (answer: Answer) => this.#waiting.shift()?.(answer));
    this.#worker.on("error", ({ message }) => this.#abandon(message));
  }

  async ask(request: Request): Promise<Answer> {
    if (this.closed) throw new SqlError("down", "the connection is closed");
    const answer = await this.#post(request);
    if (!answer.error) return answer;
    const { code, message } = answer.error;
    const fault = FAULTS.find(([codes]) => codes.test(`${code} ${message}`))?.[1] ?? "down";
    throw new SqlError(fault, message, { row: answer.counts.length });
  }

  #post(request: Request): Promise<Answer> {
    this.#worker.postMessage(request);
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #abandon(message: string): void {
    this.closed = true;
    const answer = { columns: [], values: [], counts: [], error: { code: "closed", message } };
    for (const waiter of this.#waiting.splice(0)) waiter(answer);
  }

  rest(resting: boolean): void {
    this.#worker[resting ? "unref" : "ref"]();
  }

  /** The driver cannot interrupt a statement, so one that is under way is left to end by itself. */
  async close(): Promise<void> {
    if (this.closed) return;
    const busy = this.#waiting.length > 0;
    this.#stop[0] = 1;
    this.#abandon("the connection was closed");
    this.rest(busy);
    const closing = this.#post("close");
    if (!busy) await closing;
  }
}
