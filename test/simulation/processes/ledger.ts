import assert from "node:assert/strict";
import { groupBy } from "../../../src/message/group.ts";
import { atLeastOnce, Ledger, numbers, once, type Debt, type Item } from "../ledger.ts";
import type { Request } from "../network.ts";
import type { Utterance } from "./code/saga.ts";

export interface Sent extends Item {
  /** Of an order, or of the order that a signal is for. */
  key?: string;
  topic?: string;
}

/** `turn` counts the requests to all services, and `place` those to its own. */
type Heard = Request & Utterance & { host: string; turn: number; place: number };

/** All that one instance has let out. Calls and undos are by their step, each with its attempts. */
interface Told {
  who: string;
  calls: Map<string, Heard[]>;
  undos: Map<string, Heard[]>;
  notes: Utterance[];
  all: Utterance[];
}

/** Judges processes by what reached services and files. It reads nothing of the hub's store. */
export class ProcessLedger extends Ledger<Sent> {
  /** When an operator first tried to terminate each signal. */
  readonly withdrawn = new Map<number, number>();
  /** By `who`, once for each time: an operator has retried it, which repeats a call that is in doubt. */
  readonly retried: string[] = [];
  readonly #heard: Heard[] = [];
  /** By an order's `who`, for its children too, or by the key of tallies: for each termination, whether it undoes. */
  readonly #terminated = new Map<string, boolean[]>();

  terminate(who: string, undo: boolean): void {
    this.#terminated.set(who, [...(this.#terminated.get(who) ?? []), undo]);
  }

  hear(host: string, request: Request): void {
    const place = this.requests[host].length - 1;
    // The network goes on to note in it whether it was answered.
    this.#heard.push(Object.assign(request, JSON.parse(request.text), { host, turn: this.#heard.length, place }));
  }

  check(): void {
    const notes = this.lines("notes").map((line) => JSON.parse(line) as Utterance);
    const instances = Array.from(
      groupBy([...this.#heard, ...notes], ({ who }) => who),
      ([who, all]): Told => {
        const heard = this.#heard.filter((request) => request.who === who);
        const bySteps = (undo: boolean) =>
          groupBy(
            heard.filter(({ host }) => (host === "undo") === undo),
            ({ what }) => what,
          );
        return {
          who,
          calls: bySteps(false),
          undos: bySteps(true),
          notes: notes.filter((note) => note.who === who),
          all,
        };
      },
    );
    const steps = instances.flatMap(({ calls, undos }) => [...calls.values(), ...undos.values()]);
    assert.equal(new Set(steps.map(([{ key }]) => key)).size, steps.length, "two calls had one Idempotency-Key");
    for (const told of instances) {
      checkAttempts(told);
      checkNotes(told);
      this.#checkOnce(told);
      if (told.who.startsWith("order")) this.#checkEnd(told, instances);
    }
    this.#checkOrders(instances);
    this.#checkSignals(instances.filter(({ who }) => /^order \d+$/.test(who)));
    this.#checkEntries(instances.filter(({ who }) => who.startsWith("tally")));
  }

  /** It completes and nothing is undone, or it fails and all is. */
  #checkEnd(told: Told, instances: Told[]): void {
    const { who, undos } = told;
    const family = familyOf(who);
    const terminated = this.#terminated.get(family);
    const parent = instances.find((other) => other.who === family)!;
    const orphaned = parent !== told && has(parent, "failed");
    const cutShort = terminated !== undefined || orphaned;
    assert.ok(cutShort || has(told, "end") || has(told, "failed"), `lost: ${who} never ended`);
    if (has(told, "end") && !cutShort) assert.equal(undos.size, 0, `unowed: ${who} completed, and was undone`);
    // An operator who terminates it gives up a call that is in doubt.
    if (terminated && !undos.has("charge")) told.calls.delete("charge");
    checkUndos(told, !terminated?.includes(false) && (undos.size > 0 || !has(told, "end")));
  }

  /** A call with `once` that may have taken effect is made again only if an operator says so. */
  #checkOnce({ who, calls }: Told): void {
    const attempts = calls.get("charge") ?? [];
    const allowed = this.retried.filter((other) => other === who).length;
    const unknown = attempts.slice(0, -1).filter(({ status }) => status === 0 || status === 200);
    assert.ok(unknown.length <= allowed, `repeated: the charge of ${who}, which is to be made once`);
  }

  #checkOrders(instances: Told[]): void {
    const jobs = numbers(this.lines("jobs"));
    const debts: Debt[] = [];
    for (const { n, owed } of this.debts("orders")) {
      const told = instances.find(({ who }) => who === `order ${n}`);
      const cutShort = this.#terminated.has(`order ${n}`);
      assert.ok(told || owed !== "yes" || cutShort, `lost: order ${n} started nothing`);
      assert.ok(!told || owed !== "never", `unowed: order ${n} started an instance`);
      debts.push({ n, k: null, owed: told?.calls.has("ship") ? "yes" : told && has(told, "woke") ? "maybe" : "never" });
    }
    once("the started flow", debts, jobs);
  }

  /** Each is taken by one instance, its own, or else an operator has seen it. One that came in time beats the timeout. */
  #checkSignals(orders: Told[]): void {
    const signals = this.debts("signals");
    const taken = orders.flatMap(({ who, all }) => {
      const { key } = this.given[Number(who.split(" ")[1])].item;
      const took = [...new Set(all.flatMap(({ took }) => took))];
      assert.ok(took.length <= 1, `diverged: ${who} took the signals ${took.join(" and ")} for one wait`);
      for (const n of took) assert.equal(this.given[n].item.key, key, `unowed: ${who} took signal ${n}`);
      const { until = 0, now = 0 } = all.find(({ what }) => what === "timeout") ?? {};
      const early = signals.find(
        (signal) => signal.key === key && signal.topic === "payments" && this.#inTime(signal.n, until, now),
      );
      assert.ok(!early, `late: ${who} timed out at ${until}, although signal ${early?.n} had been accepted`);
      return took;
    });
    // An instance may be terminated before it has told what it took.
    const silent = this.debts("orders").filter(({ n }) => this.#terminated.has(`order ${n}`));
    const excused = ({ key, owed }: Sent & Debt) => owed === "yes" && silent.some((order) => order.key === key);
    once(
      "a wait",
      signals.map((signal) => ({ ...signal, owed: excused(signal) ? "maybe" : signal.owed })),
      taken,
    );
  }

  /** Acknowledged before the deadline, and still there when the wait timed out. */
  #inTime(n: number, until: number, timedOut: number): boolean {
    return (this.given[n].acceptedAt ?? Infinity) < until && (this.withdrawn.get(n) ?? Infinity) > timedOut;
  }

  /** In order, each by one instance. One that is terminated may lose the entry that it has just taken, and no other. */
  #checkEntries(tallies: Told[]): void {
    const entries = this.debts("entries");
    const taken = tallies.flatMap(({ all }) => [...new Set(all.flatMap(({ took }) => took))]);
    const called = this.#heard.flatMap(({ what }) => (what.startsWith("entry") ? Number(what.split(" ")[1]) : []));
    for (const [key, own] of groupBy(entries, ({ k }) => k!)) {
      const { length: terminations } = this.#terminated.get(key) ?? [];
      const isOwn = (n: number) => this.given[n].item.k === key;
      const missing = own.filter(({ n, owed }) => owed === "yes" && !taken.includes(n));
      for (const entry of missing.slice(0, terminations)) entry.owed = "maybe";
      const unended = tallies.filter((told) => isOwn(told.all[0].took[0]) && !has(told, "end"));
      assert.ok(unended.length <= terminations, `lost: ${unended[0]?.who} never ended`);
      // A call that is under way outlasts its instance's termination, so the next instance may overtake it.
      const debts = terminations > 0 ? own.map((entry) => ({ ...entry, k: null })) : own;
      once("the tallies", debts, taken.filter(isOwn));
      if (terminations === 0) atLeastOnce("the calls of the tallies", own, called.filter(isOwn));
    }
  }
}

/** The order that it is, or is a child of. */
export function familyOf(who: string): string {
  return who.replace(/ parcel \d+$/, "");
}

function has({ notes }: Told, what: string): boolean {
  return notes.some((note) => note.what === what);
}

/** A call is repeated only with its key and body, and never once its answer has had any effect. */
function checkAttempts({ who, calls, undos, all }: Told): void {
  assert.equal(new Set(all.map(({ stamp }) => stamp.split(" ")[0])).size, 1, `doubled: ${who} was started twice`);
  for (const [first, ...more] of [...calls.values(), ...undos.values()]) {
    for (const { key, text } of more) {
      assert.equal(key, first.key, `${first.host} got ${first.what} of ${who} with another Idempotency-Key`);
      assert.equal(text, first.text, `${first.host} got ${first.what} of ${who} with another body`);
    }
  }
  for (const { what, seen, answer } of all) {
    for (const [step, place] of Object.entries(answer === undefined ? seen : { ...seen, [what]: answer })) {
      const last = calls.get(step)?.at(-1);
      assert.ok(last?.place === place && last.answered, `repeated: ${step} of ${who}, after its answer was used`);
    }
  }
}

function checkNotes(told: Told): void {
  const { who, calls, notes } = told;
  for (const [what, { length }] of groupBy(notes, (note) => note.what))
    assert.equal(length, 1, `doubled: ${who} published ${what} ${length} times`);
  assert.ok(!has(told, "wrong result"), `wrong: ${who} got another's result`);
  for (const { what, now, until = now } of notes) assert.ok(now >= until, `early: the ${what} of ${who}`);
  for (const what of calls.has("ship") ? ["ready", "woke"] : []) assert.ok(has(told, what), `lost: ${what} of ${who}`);
}

/** One after another, the last call first. With `whole`, none may be missing. */
function checkUndos({ who, calls, undos }: Told, whole: boolean): void {
  for (const [step, attempts] of calls) {
    const last = attempts.at(-1)!;
    const done = last.undoable && last.status !== 422 && attempts.some(({ taken }) => taken);
    const undone = undos.get(step);
    assert.ok(done || !undone, `unowed: ${who} undid ${step}, which was not done`);
    assert.ok(!whole || !done || undone?.at(-1)!.taken, `not undone: ${step} of ${who}`);
    for (const [other, [first]] of undos) {
      assert.ok(last.turn < first.turn, `out of order: ${who} called ${step} after it had begun to undo`);
      // What it had seen when it made this call, or got its answer, was complete before it.
      const earlier = other !== step && [last, undone?.[0]].some((said) => said && other in said.seen);
      if (!done || !earlier) continue;
      const { turn = Infinity, answered } = undone?.at(-1) ?? {};
      assert.ok(turn < first.turn && answered, `out of order: ${who} undid ${other} before ${step}`);
    }
  }
}
