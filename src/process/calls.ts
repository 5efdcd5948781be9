import type { Health } from "../engine/circuit.ts";
import type { HubContext } from "../engine/context.ts";
import { discreetly } from "../engine/flow-log.ts";
import { processFlow } from "../engine/process-plan.ts";
import { problemOf } from "../message/errors.ts";
import { limitError } from "../message/limits.ts";
import type { Timer } from "../store/instances.ts";
import type { Change } from "../store/store.ts";
import type { Agenda } from "./agenda.ts";
import { callId, inDoubt, Lane, type Attempt } from "./lane.ts";
import { CALL, isCall, type Calling, type Live } from "./live.ts";
import { healthsOf } from "./read.ts";
import type { Turn } from "./turn.ts";

function lanesOf(attempts: Attempt[]): Set<Lane> {
  return new Set(attempts.map(({ lane }) => lane));
}

/** The calls of one process, by flow. Each is recorded before it is made, and has a timer until its answer is. */
export class Calls {
  /** Whether calls may be begun. */
  going = false;
  readonly lanes = new Map<string, Lane>();
  readonly #hub: HubContext;
  readonly #process: string;
  readonly #agenda: Agenda;
  readonly #wake: () => void;
  /** As they were last stored. */
  #healths?: Map<string, Health>;

  constructor(hub: HubContext, process: string, agenda: Agenda, wake: () => void) {
    this.#hub = hub;
    this.#process = process;
    this.#agenda = agenda;
    this.#wake = wake;
  }

  get inFlight(): number {
    return [...this.lanes.values()].reduce((sum, lane) => sum + lane.inFlight, 0);
  }

  get unrecorded(): number {
    return [...this.lanes.values()].reduce((sum, lane) => sum + lane.ended.length, 0);
  }

  async open(): Promise<void> {
    this.#healths ??= new Map(await healthsOf(this.#hub.store, this.#process).list<Health>(""));
  }

  /** Nothing if the release has no such flow. */
  lane(flow: string): Lane | undefined {
    if (this.lanes.has(flow)) return this.lanes.get(flow);
    const plan = this.#hub.release.flows.find(({ name }) => name === flow);
    const lane = plan && new Lane(this.#hub, plan, structuredClone(this.#healths!.get(flow)), this.#wake);
    if (lane) this.lanes.set(flow, lane);
    return lane;
  }

  /** Whether this is the timer of a call that is in memory. */
  has([name, , id, step]: Timer): boolean {
    return this.#laneOf(name)?.has(callId(id, step)) ?? false;
  }

  stop(): void {
    this.going = false;
    for (const lane of this.lanes.values()) lane.clearLine();
  }

  /** Gives a turn the calls that have ended. It sees to those of the instances that are `atHand` at once. */
  async take(turn: Turn, atHand: (instance: string) => boolean): Promise<void> {
    const { ended, left } = turn.calls;
    const first: Attempt[] = [];
    for (const lane of this.lanes.values()) {
      for (const attempt of lane.ended.splice(0)) {
        ended.push(attempt);
        (atHand(attempt.live.instance.id) ? first : left).push(attempt);
      }
    }
    await this.#settleAll(turn, first);
  }

  /** Those that have ended since are for the next turn, which can see to them while this one is being committed. */
  async takeRest(turn: Turn): Promise<void> {
    if (turn.calls.ended.length === 0) await this.take(turn, () => false);
    await this.#settleAll(turn, turn.calls.left.splice(0));
  }

  /** Finds places for the calls of a turn's instances that are due. `called`: the timers that the turn has read. */
  admit(turn: Turn, called: Timer[]): void {
    const { now } = turn;
    const admit = (live: Live | undefined, step: number, inTurn: boolean) => {
      const open = live?.going ? live.open.get(step) : undefined;
      if (!live || !open) return;
      const id = callId(live.instance.id, step);
      const lane = this.lane(open.name);
      if (!lane) {
        const remedy = "Put the flow back, deploy, and retry the instance.";
        return live.suspend({ code: "process.unknown_flow", error: `there is no flow ${open.name}`, remedy }, now);
      }
      if (lane.has(id)) return;
      if (open.begun) return live.suspend(inDoubt(open.name, "the hub was stopped while it was calling"), now);
      const name = CALL + open.name;
      if (!this.going || open.due! > now || lane.room(now) <= 0 || (!inTurn && this.#agenda.next(name) <= now)) {
        const { code, error, remedy, answer } = lane.circuit.health.trouble ?? {};
        if (code !== undefined) open.trouble ??= { code, error: error!, remedy, answer };
        return;
      }
      if (lane.once) open.begun = true;
      const calling = live.steps[step] as Calling;
      const attempt = {
        id,
        lane,
        live,
        step: calling,
        bytes: Math.ceil(live.bytes / live.open.size),
        tryNumber: undefined,
        answer: undefined,
        failure: undefined,
      };
      lane.reserve(attempt);
      turn.calls.begun.push(attempt);
    };
    for (const [, , id, step] of called) admit(turn.lives.get(id), step, true);
    for (const live of turn.lives.values())
      for (const open of live.open.values()) if (isCall(open)) admit(live, open.step, false);
  }

  healths({ calls }: Turn): Change[] {
    const state = healthsOf(this.#hub.store, this.#process);
    return Array.from(lanesOf(calls.ended), ({ flow, circuit }) =>
      state.change([flow, { ...circuit.health, until: circuit.until }]),
    );
  }

  /** `dropped`: the timers that the turn has removed, if it is committed. */
  finish({ calls: { ended, begun } }: Turn, dropped: Timer[] | undefined): void {
    for (const attempt of begun) {
      const { lane, live } = attempt;
      if (dropped && (lane.once || (live.going && this.going))) lane.start(attempt);
      else lane.release(attempt);
    }
    if (!dropped) {
      for (const attempt of ended.toReversed()) attempt.lane.ended.unshift(attempt);
      return;
    }
    for (const [name, , id, step] of dropped) this.#laneOf(name)?.withdraw(callId(id, step));
    for (const attempt of ended) {
      const { lane, failure } = attempt;
      lane.release(attempt);
      // Its line may have been cleared.
      if (failure && failure.outcome !== "refused") this.#agenda.expect(CALL + lane.flow, 0);
    }
    for (const lane of lanesOf(ended)) this.#tell(lane);
  }

  async #settleAll(turn: Turn, attempts: Attempt[]): Promise<void> {
    await turn.load(attempts.map(({ live }) => live.instance.id));
    for (const attempt of attempts) {
      const live = turn.lives.get(attempt.live.instance.id);
      if (live) this.#settle(turn, live, attempt.lane, attempt);
    }
  }

  #laneOf(name: string): Lane | undefined {
    return name.startsWith(CALL) ? this.lanes.get(name.slice(CALL.length)) : undefined;
  }

  #settle(turn: Turn, live: Live, lane: Lane, attempt: Attempt): void {
    const { now } = turn;
    const { limits } = this.#hub.release;
    const { step, type } = attempt.step;
    const open = live.open.get(step);
    if (!open) return;
    if (attempt.answer !== undefined) {
      turn.progressed ||= !live.slept;
      live.settle({ type: "answered", step, body: attempt.answer }, now);
      if (attempt.answer.length > 3 * limits.record) live.suspend(problemOf(limitError("record", limits), ""), now);
      return;
    }
    const { refused, hopeless } = lane.judge(open, attempt, now);
    if (refused && type === "call") return live.settle({ type: "failed", step, ...refused }, now);
    const problem = refused ?? hopeless;
    if (problem && type === "call") return live.suspend(problem, now);
    if (!problem) return;
    live.add({ type: "failed", step, ...problem }, now);
    const remedy = problem.remedy ?? "Mend the cause, and retry the instance. The undos after this one wait for that.";
    live.suspend({ ...problem, code: "process.undo_failed", error: `an undo failed: ${problem.error}`, remedy }, now);
  }

  #tell({ flow, circuit: { health } }: Lane): void {
    const hub = this.#hub;
    const was = this.#healths!.get(flow)?.trouble;
    const place = { flow: processFlow(this.#process), to: flow };
    this.#healths!.set(flow, { ...health });
    if (health.trouble && !was)
      hub.log({
        level: "warn",
        message: "is down, and its calls wait",
        ...place,
        ...discreetly(hub, flow, health.trouble),
      });
    if (was && !health.trouble) hub.log({ level: "info", message: "is up again", ...place });
  }
}
