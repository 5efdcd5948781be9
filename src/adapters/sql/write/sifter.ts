import { HubError } from "../../../message/errors.ts";
import type { Outgoing } from "../../adapter.ts";
import { SqlError, type Connection } from "../dialect.ts";
import { suspectOf } from "./rows.ts";

// After a refusal, no fewer rows than this are tried together.
const WINDOW_MIN = 32;

/** Whether the fault lies in a row, and not in the database or the statement. */
export function isRefusal(error: unknown): error is HubError {
  return error instanceof SqlError
    ? error.fault === "refused" || error.fault === "duplicate"
    : error instanceof HubError;
}

/** A statement has ended the transaction, and the savepoint went with it. */
export class Ended extends Error {}

/** `Connection.attempt`, which throws `Ended` if `write` could not be undone alone. */
export async function attempt(connection: Connection, write: () => Promise<void>): Promise<void> {
  let work: Promise<void> | undefined;
  try {
    await connection.attempt(() => (work = write()));
  } catch (error) {
    const cause = await work?.catch((own: unknown) => own);
    // Any error but the work's own is one of the savepoint.
    if (!work || error === cause || !(error instanceof SqlError) || error.fault === "down") throw error;
    throw new Ended(error.message, { cause });
  }
}

/** Writes one send's rows in order, as many at a time as pass, and finds those that are refused. */
export class Sifter<Row extends { place: number }> {
  /** By place. */
  readonly refused = new Map<number, HubError>();
  /** The places of the refused, and of those behind them. */
  readonly leftOut = new Set<number>();
  readonly #messages: Outgoing[];
  readonly #write: (rows: Row[]) => Promise<void>;
  /** For each key with a refused message, the first such place. */
  readonly #held = new Map<string, number>();
  #keys?: (string | undefined)[];

  /** If `write` throws, it has changed nothing. */
  constructor(messages: Outgoing[], write: (rows: Row[]) => Promise<void>) {
    this.#messages = messages;
    this.#write = write;
  }

  async sift(rows: (Row | HubError)[]): Promise<void> {
    for (let place = 0, size = Infinity; place < rows.length;) {
      const [window, places]: [Row[], number[]] = [[], []];
      for (; place < rows.length && window.length < size; place++) {
        const row = rows[place];
        if (this.#isHeld(place)) this.leftOut.add(place);
        else if (row instanceof HubError) this.#refuse(place, row);
        else {
          window.push(row);
          places.push(place);
        }
      }
      const error = window.length > 0 ? await this.#try(window) : undefined;
      if (!error) {
        size *= 2;
        continue;
      }
      const done = await this.#narrow(window, error);
      place = places[done - 1] + 1;
      // Bad rows seldom come alone, and all that is sent after one is sent in vain.
      size = Math.max(WINDOW_MIN, 2 ** Math.ceil(Math.log2(done)));
    }
  }

  /** Writes the rows that failed together up to the first that is refused. Gives how many it has dealt with. */
  async #narrow(rows: Row[], error: HubError): Promise<number> {
    const { place, sure } = rows.length === 1 ? { place: rows[0].place, sure: true } : (suspectOf(error) ?? {});
    const suspect = rows.findIndex((row) => row.place === place);
    const cuts = suspect < 0 ? halvings(rows.length) : sure ? [suspect] : [suspect, suspect + 1];
    let done = 0;
    for (const cut of cuts) {
      const part = rows.slice(done, cut);
      const failure = part.length > 0 ? await this.#try(part) : undefined;
      if (failure) return done + (await this.#narrow(part, failure));
      done = cut;
    }
    if (suspect >= 0 && sure) this.#refuse(rows[done++].place, error);
    return done;
  }

  async #try(rows: Row[]): Promise<HubError | undefined> {
    try {
      await this.#write(rows);
      return undefined;
    } catch (error) {
      if (isRefusal(error)) return error;
      throw error;
    }
  }

  #refuse(place: number, error: HubError): void {
    this.refused.set(place, error);
    this.leftOut.add(place);
    this.#keys ??= this.#messages.flatMap((message) =>
      message.ends ? Array.from(message.ends, (_, at) => message.keyAt?.(at)) : [message.key],
    );
    const key = this.#keys[place];
    if (key !== undefined) this.#held.set(key, place);
  }

  #isHeld(place: number): boolean {
    const key = this.#keys?.[place];
    return key !== undefined && place > (this.#held.get(key) ?? place);
  }
}

/** The ends of parts that get ever smaller. Each is a power of two, which some databases write with one statement. */
function halvings(count: number): number[] {
  const cuts: number[] = [];
  for (let cut = 0; cut < count;) cuts.push((cut += 2 ** Math.max(0, Math.ceil(Math.log2(count - cut)) - 1)));
  return cuts;
}
