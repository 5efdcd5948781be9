import type { Destination, Failure, Sent } from "../adapters/adapter.ts";
import { problemOf, type Problem } from "../message/errors.ts";
import type { HubContext } from "./context.ts";
import { INTENT, intentOf } from "./intents.ts";
import type { Line } from "./line.ts";
import type { Outlet } from "./outlet.ts";
import { suspension } from "./parcels.ts";
import { FILTERED } from "./rendered.ts";
import { backOff } from "./stage.ts";
import { DELIVERED, type Entry } from "./work.ts";

/** What has happened since it was last recorded. */
export interface Tally {
  delivered: number;
  filtered: number;
  suspended: Problem[];
  /** The keys of the intents that are settled. */
  intents: string[];
}

function inDoubt(why: string): Problem {
  return {
    code: "delivery.in_doubt",
    error: `in doubt: ${why}, so the message may or may not have arrived`,
    remedy: "Look in the destination. If the message is there, terminate it; if not, resume it.",
  };
}

/** Sends what is in a destination's line, and decides what each answer means for the message. */
export class Sender {
  inFlight = 0;
  /** A send broke off after it had committed an intent. Nothing more is sent until that is recovered. */
  broken = false;
  #stopped = false;
  #quiet?: () => void;
  #tally: Tally = { delivered: 0, filtered: 0, suspended: [], intents: [] };
  readonly #hub: HubContext;
  readonly #outlet: Outlet;
  readonly #destination: Destination;
  readonly #line: Line;
  readonly #wake: () => void;
  /** Whether sends overlap, so that each key must be kept to one at a time. */
  readonly #lanes: boolean;

  constructor(hub: HubContext, outlet: Outlet, destination: Destination, line: Line, wake: () => void) {
    this.#hub = hub;
    this.#outlet = outlet;
    this.#destination = destination;
    this.#line = line;
    this.#wake = wake;
    this.#lanes = destination.batchSize === 1;
  }

  /** Whether an intent is settled but still in the store. */
  get owesIntent(): boolean {
    return this.#tally.intents.length > 0;
  }

  takeTally(): Tally {
    const tally = this.#tally;
    this.#tally = { delivered: 0, filtered: 0, suspended: [], intents: [] };
    return tally;
  }

  /** Begins every send that may begin now. A batch begins only when told that all before it is `recorded`. */
  dispatch(recorded: boolean): void {
    const { circuit, plan } = this.#outlet;
    if (this.#stopped || this.broken || this.#hub.clock.now() < circuit.until || !(recorded || this.#lanes)) return;
    const width = this.#lanes && !circuit.open ? plan.concurrency : 1;
    while (this.inFlight < width) {
      const entries = this.#line.draw(this.#destination.batchSize, this.#lanes);
      if (entries.length === 0) return;
      const { fault } = entries[0];
      if (fault?.code === FILTERED) {
        this.#tally.filtered++;
        this.#line.deliver(entries[0], { state: "filtered", detail: entries[0].work.parcel.detail }, this.#lanes);
      } else if (fault) {
        this.suspend(entries[0], fault);
      } else {
        this.inFlight++;
        void this.#send(entries);
      }
    }
  }

  /** Begins no more sends, and waits for those under way. */
  async stop(): Promise<void> {
    this.#stopped = true;
    if (this.inFlight > 0) await new Promise<void>((resolve) => (this.#quiet = resolve));
  }

  /** Records what recovery found. */
  recovered(key: string, delivered: Entry[], unknown: Entry[]): void {
    for (const entry of delivered) this.#line.end(entry, DELIVERED);
    this.#tally.delivered += delivered.length;
    const problem = inDoubt("the hub was stopped while it was sending");
    for (const entry of unknown) {
      this.#line.end(entry, suspension(entry.work.parcel, problem, this.#hub.clock.now()));
      this.#tally.suspended.push(problem);
    }
    this.#tally.intents.push(key);
  }

  suspend(entry: Entry, problem: Problem, attempts?: number): void {
    const ending = suspension(entry.work.parcel, problem, this.#hub.clock.now(), attempts);
    if (this.#line.fail(entry, ending)) this.#tally.suspended.push(problem);
  }

  async #send(entries: Entry[]): Promise<void> {
    const { circuit, plan, state, exactlyOnce } = this.#outlet;
    const tryNumber = circuit.nextTry(this.#hub.clock.now());
    const key = INTENT + tryNumber;
    let intended = false;
    const intend = (count: number, note: unknown) => {
      intended = true;
      return state.set([[key, intentOf(entries.slice(0, count), note)]]);
    };
    let sent: Sent;
    try {
      if (plan.once && !exactlyOnce) await intend(entries.length, null);
      sent = await this.#destination.send(entries, intend);
      if (intended) this.#tally.intents.push(key);
    } catch (error) {
      sent = { delivered: 0, failure: { outcome: "down", ...problemOf(error, "destination.failed") } };
      this.broken ||= intended;
    }
    this.inFlight--;
    this.#settle(entries, sent, tryNumber);
    this.dispatch(false);
    this.#wake();
    if (this.inFlight === 0) this.#quiet?.();
  }

  #settle(entries: Entry[], { delivered, failure, failed = 1 }: Sent, tryNumber: number): void {
    for (const entry of entries.slice(0, delivered)) {
      this.#line.deliver(entry, DELIVERED, this.#lanes);
      this.#tally.delivered += entry.count;
    }
    if (delivered > 0) this.#outlet.circuit.passed(tryNumber);
    let settled = delivered;
    const redacted = failure && this.#hub.redactor.problem(failure);
    const blamed = redacted && redacted.outcome !== "down" ? delivered + failed : 0;
    if (redacted?.outcome === "down") this.#outlet.circuit.failed(tryNumber, redacted, false, this.#hub.clock.now());
    while (settled < blamed && entries[settled].count === 1) this.#failed(entries[settled++], redacted!, tryNumber);
    if (!this.#lanes) {
      this.#line.undraw(entries.slice(settled));
      // Which of a run's messages failed is found by sending them again.
      if (settled < blamed) this.#line.splitNext();
    }
    // An answer such as 429 may be about this message only, so another is given the next probe.
    if (this.#lanes && settled === 0)
      this.#line.putBack(entries[0], failure?.answer !== undefined && !failure.retryAfterMs);
  }

  #failed(entry: Entry, failure: Failure, tryNumber: number): void {
    const { circuit, plan } = this.#outlet;
    const now = this.#hub.clock.now();
    const { detail, repair } = entry.work.parcel;
    const attempts = (detail?.attempts ?? 0) + 1;
    if (failure.outcome === "refused") {
      circuit.answered(tryNumber);
      return this.suspend(entry, failure, attempts);
    }
    const firstTry = detail?.firstTry ?? tryNumber;
    const suspect = attempts > 1 && circuit.passedSince(firstTry);
    circuit.failed(tryNumber, failure, suspect, now);
    const { code, error, remedy, answer } = failure;
    if (failure.outcome === "unknown" && plan.once)
      return this.suspend(entry, { ...failure, ...inDoubt(error) }, attempts);
    if (attempts >= plan.retry.attempts && circuit.passedSince(firstTry)) {
      return this.suspend(
        entry,
        { ...failure, error: `${error} (${attempts} attempts, while others passed)` },
        attempts,
      );
    }
    const due = now + backOff(attempts, plan.retry.delayMs, plan.retry.maxDelayMs);
    const { history } = detail ?? {};
    this.#line.fail(entry, {
      state: "due",
      due,
      code,
      detail: { error, remedy, answer, attempts, firstTry, history },
      repair,
    });
  }
}
