import type { HubContext } from "../engine/context.ts";
import { discreetly } from "../engine/flow-log.ts";
import type { Passage } from "../engine/junctions/junction.ts";
import { Onward } from "../engine/junctions/onward.ts";
import { processFlow, type ProcessPlan } from "../engine/process-plan.ts";
import type { Entry } from "../engine/work.ts";
import type { InstanceChange, Timer } from "../store/instances.ts";
import { Bell } from "../world/clock.ts";
import { inTurn } from "../world/turn.ts";
import { Agenda, SIGNALS } from "./agenda.ts";
import { receive } from "./arrivals.ts";
import { Cache } from "./cache.ts";
import { Calls } from "./calls.ts";
import { Coder } from "./coder.ts";
import { DEADLINE } from "./live.ts";
import { play, type Player } from "./play.ts";
import type { Sandbox } from "./sandbox/sandbox.ts";
import { Turn } from "./turn.ts";
import { Horizon } from "./upstream.ts";

// While calls are behind, new messages give way to them for this long, so that instances end while they are in the cache.
const YIELD_MS = 100;

/** Works on the instances of one process, a turn at a time: for its inbox, for its timers and calls, and for operators. */
export class Runner {
  readonly hub: HubContext;
  readonly process: string;
  readonly agenda: Agenda;
  readonly calls: Calls;
  /** Absent if the release has no such process. */
  readonly plan?: ProcessPlan;
  /** Has its stage look again. */
  wake = () => {};
  /** Timers may have been removed since the agenda was read. */
  stale = true;
  readonly #coder?: Coder;
  readonly #cache = new Cache((id) => this.#coder?.forget(id));
  readonly #horizons = new Map<string, Horizon>();
  readonly #turned: Bell;

  constructor(hub: HubContext, process: string, sandbox: Sandbox) {
    this.hub = hub;
    this.process = process;
    this.plan = hub.release.processes.find(({ name }) => name === process);
    this.agenda = new Agenda(hub.store, process);
    this.calls = new Calls(hub, process, this.agenda, () => this.wake());
    this.#coder = this.plan && new Coder(hub, this.plan, sandbox);
    this.#turned = new Bell(hub.clock);
  }

  horizon(lane: string): Horizon {
    const { store, release } = this.hub;
    if (!this.#horizons.has(lane))
      this.#horizons.set(
        lane,
        new Horizon(store, release, this.process, JSON.parse(lane.slice(DEADLINE.length)) as string[]),
      );
    return this.#horizons.get(lane)!;
  }

  /** The turn is committed by the inbox's stage, with the endings of its messages. No other begins until then. */
  async receive(entries: Entry[]): ReturnType<Passage["send"]> {
    await this.#giveWay();
    return new Promise((resolve, reject) => {
      const work = async (turn: Turn) => {
        const standings = await receive(turn, entries, this.plan!, this.#coder!.version);
        await this.#play(turn, []);
        return new Promise<InstanceChange | undefined>((done) => {
          const settle = (onward: Onward) => {
            const change = this.#record(turn, onward);
            onward.afterwards.push((committed) => {
              done(committed ? change : undefined);
              this.#changed();
            });
            return standings();
          };
          resolve({ delivered: entries.length, settle });
        });
      };
      this.#turn(work).catch(reject);
    });
  }

  /** `begin` may give the timers of calls that it has found due. Without `code`, none is run. */
  work(begin: (turn: Turn) => Promise<Timer[] | void>, code: boolean): Promise<void> {
    return this.#turn(async (turn) => {
      const called = await begin(turn);
      await (code ? this.#play(turn, called ?? []) : play(turn, undefined));
      const onward = new Onward(() => this.hub.clock.now());
      const change = this.#record(turn, onward);
      await this.hub.store.commit(onward.finish());
      this.hub.handed(onward.counts);
      return change;
    });
  }

  /** Between two turns. */
  alone<T>(work: () => Promise<T>): Promise<T> {
    return inTurn(this, work);
  }

  close(): void {
    this.#coder?.close();
  }

  async #giveWay(): Promise<void> {
    const { clock } = this.hub;
    const { calls } = this;
    const crowded = () => [...calls.lanes.values()].some((lane) => !lane.circuit.open && lane.crowded);
    for (const end = clock.now() + YIELD_MS; calls.going && crowded() && clock.now() < end;)
      await this.#turned.wait(end - clock.now());
  }

  #turn(work: (turn: Turn) => Promise<InstanceChange | undefined>): Promise<void> {
    return this.alone(async () => {
      const turn = new Turn(this.hub, this.process, this.#cache);
      let change: InstanceChange | undefined;
      try {
        await this.calls.open();
        change = await work(turn);
      } finally {
        this.calls.finish(change?.timers.drop);
        if (change) this.#committed(turn, change);
        else for (const id of turn.lives.keys()) this.#cache.drop(id);
        this.#turned.ring();
        this.#changed();
      }
    });
  }

  #changed(): void {
    this.stale = true;
    this.wake();
  }

  async #play(turn: Turn, called: Timer[]): Promise<void> {
    const coder = this.#coder!;
    const { processes } = this.hub.release;
    const player: Player = {
      version: coder.version,
      run: (_, lives) => coder.run(turn, lives),
      horizon: (lane) => (lane.startsWith(DEADLINE) ? this.horizon(lane).time : Infinity),
      shares: (topic) => processes.some(({ name, uses }) => name !== this.process && uses.waitFor.includes(topic)),
    };
    await this.calls.take(turn);
    await play(turn, player);
    this.calls.admit(turn, called);
  }

  #record(turn: Turn, onward: Onward): InstanceChange {
    onward.changes.push(...this.calls.healths());
    if (turn.mailbox.resumed.length > 0) turn.afterwards.push(() => this.#resumed());
    return turn.record(onward);
  }

  #resumed(): void {
    for (const horizon of this.#horizons.values()) horizon.reset();
    for (const stage of this.hub.estate.hub.flows.get(processFlow(this.process))?.stages ?? []) stage.notice(true);
  }

  #committed(turn: Turn, { signals }: InstanceChange): void {
    const { hub, agenda } = this;
    const flow = processFlow(this.process);
    const lives = [...turn.lives.values()];
    for (const { timers } of lives)
      for (const timer of timers) if (!this.calls.has(timer)) agenda.expect(timer[0], timer[1]);
    for (const [, , , , due] of signals.add) if (due !== null) agenda.expect(SIGNALS, due);
    this.#cache.keep(lives, this.plan?.code.length ?? 0);
    if (turn.progressed) hub.progressed();
    for (const work of turn.afterwards) work();
    const suspended = lives.filter(
      (live) => live.history.at(-1)!.type === "suspended" && live.history.at(-1)!.at === turn.now,
    );
    for (const { instance } of suspended.slice(0, 10)) {
      const problem = discreetly(hub, flow, instance.problem!);
      hub.log({
        level: "warn",
        flow,
        message: "suspended an instance",
        ...problem,
        facts: { instance: instance.id },
        suspension: true,
      });
    }
  }
}
