import { findLeg, type Leg, type Release } from "../../engine/release.ts";
import { expectationOf } from "../../engine/renderer.ts";
import { Handed, type Arrival, type Pieces, type Run } from "../../engine/segment.ts";
import { parseRepair } from "../../formats/json/repair.ts";
import { HubError, type Problem } from "../../message/errors.ts";
import { copyBody, END, type Headers } from "../../message/message.ts";
import { flowOf, requestLog, stepOf } from "../../store/names.ts";
import { FLOW_STAGE, isOpen, type Parcel } from "../../store/store.ts";
import type { Inspector } from "../inspector.ts";
import type { Outcome } from "../shapes/journey.ts";
import type { Stop } from "../trail.ts";
import { Rehearsal, type Ran } from "./rehearsal.ts";

/** The message at one point of its flow. Nothing in it is masked yet. */
export interface Stage {
  /** `arrived`, `repaired`, `typed`, or the kind of a step. */
  kind: string;
  detail?: string;
  /** For a step that waits or has state: the name under which messages wait there. */
  to?: string;
  where?: string;
  outcome: Outcome;
  /** Whether the store says so. Otherwise it was computed again. */
  stored: boolean;
  /** Absent if it gave no body, or none that can be known. */
  message?: { body: unknown; headers: Headers; pieces?: Pieces };
  problem?: Partial<Problem>;
  note?: string;
  /** For a call: its leg, and the message that was taken to it. */
  call?: { leg: Leg; message: Arrival };
}

/** The way of a message through the steps of its flow. */
export interface Course {
  stages: Stage[];
  /** As it is stored where it began. */
  first: [Run, Arrival];
  /** As the last leg's steps leave it, if they pass it and could be run. */
  end?: { leg: Leg; run: Run; message: Arrival; rehearsal: Rehearsal };
  /** Whether every body that it has had is among the stages. */
  whole: boolean;
}

export function removed(id: string): HubError {
  return new HubError("message.unknown", `the message ${id} has ended, and retention has removed it`);
}

/** A copy of its own for each caller, since typing changes a body in place. */
export async function readAt(inspector: Inspector, id: string, { view, index }: Stop): Promise<[Run, Arrival]> {
  const read = (await inspector.messages(view.batch, [index])).get(index);
  if (!read) throw removed(id);
  return read;
}

export function notRun(needs: string): string {
  return `It was not run again, because the project's code uses ${needs}, which might act on another system.`;
}

function outcomeOf({ state }: Parcel): Outcome {
  if (state === "suspended") return "failed";
  return isOpen(state) ? "waiting" : state === "filtered" || state === "terminated" ? state : "passed";
}

/** Tells one stop after another. */
class Teller {
  readonly stages: Stage[] = [];
  end: Course["end"];
  whole = true;
  readonly #release?: Release;
  readonly #rehearsal?: Rehearsal;

  constructor(release: Release | undefined) {
    this.#release = release;
    this.#rehearsal = release && Rehearsal.of(release);
  }

  async tell({ view: { batch }, parcels }: Stop, run: Run, message: Arrival): Promise<void> {
    const replies = batch.flow === requestLog(flowOf(batch.flow));
    const leg = this.#release && findLeg(this.#release, replies ? flowOf(batch.flow) : batch.flow);
    const rehearsal = this.#rehearsal;
    this.end = undefined;
    this.#arrive(batch.flow, run, message);
    if (run.rejected) return;
    const repair = parcels.find(({ stage }) => stage === FLOW_STAGE)?.repair;
    const object = leg?.source.object ?? message.object;
    if (repair !== undefined) {
      message.body = parseRepair(repair, message.body, this.#release && expectationOf(this.#release, { object }));
      this.#add({ kind: "repaired", outcome: "passed", stored: true }, run, message);
    }
    if (!leg || !rehearsal) {
      const why = leg
        ? "the project's code cannot be loaded without its packages"
        : this.#release
          ? "the project no longer has them"
          : "the project does not load";
      return this.#giveUp({ kind: "steps" }, `They cannot be run again, because ${why}.`);
    }
    if (message.bound === undefined && !(await this.#admit(leg, run, message, repair !== undefined))) return;

    const { traces, value } = await rehearsal.steps(leg.name, message);
    for (const { label, value, problem, needs, body, headers, bound } of traces) {
      if (needs) return this.#giveUp(label, notRun(needs));
      const stage = { ...label, where: label.where || undefined, stored: false, problem };
      const parcel = parcels.find(({ stage }) => stage === bound);
      if (value) this.#add({ ...stage, outcome: "passed" }, run, { body, headers });
      else if (bound === undefined) this.stages.push({ ...stage, outcome: problem ? "failed" : "filtered" });
      else if (replies)
        return this.#giveUp(label, "A flow that replies stores neither what its calls answer, nor what comes of that.");
      else {
        const detail = bound === label.kind ? label.detail : bound.replace(`${label.kind} `, "");
        const call = /^(invoke|gather)$/.test(label.kind) ? { leg, message } : undefined;
        this.stages.push({
          ...stage,
          detail,
          to: bound,
          stored: parcel !== undefined,
          outcome: parcel ? outcomeOf(parcel) : "waiting",
          call,
        });
      }
    }
    if (value) this.end = { leg, run, message, rehearsal };
  }

  /** What is stored: the input, or what a step that waits has made of it. */
  #arrive(log: string, run: Run, message: Arrival): void {
    const last = this.stages.at(-1);
    const step = stepOf(log);
    const stored = { outcome: "passed", stored: true } as const;
    if (!last) {
      this.whole = !run.rejected && !(message instanceof Handed && message.envelope.id !== undefined);
      const note = this.whole || run.rejected ? undefined : "Retention has removed what came before.";
      const stage = { ...stored, kind: "arrived", detail: step || undefined, note };
      return run.rejected ? void this.stages.push({ ...stage, outcome: "failed" }) : this.#add(stage, run, message);
    }
    const awaited = last.stored && !last.message && last.outcome === "passed";
    if (awaited) this.stages.pop();
    // One that has only skipped a step is as the stage before has it.
    if (awaited || message.bound === undefined)
      this.#add({ kind: "step", detail: step, ...(awaited && last), ...stored }, run, message);
    else if (!last.message && message.bound === END) this.#add({ ...stored, kind: "steps" }, run, message);
  }

  async #admit(leg: Leg, run: Run, message: Arrival, repaired: boolean): Promise<boolean> {
    const { program } = this.#rehearsal!;
    const { decimal, dates } = leg.source.format ?? { type: "" };
    // As a resumed message is read: an option that was added since may settle its spelling.
    const spelling = {
      ...run.spelling,
      ...(decimal ? { decimal } : {}),
      ...(dates ? { dates } : {}),
    } as Run["spelling"];
    const handed = repaired && leg.source.object === undefined ? message.object : undefined;
    const { problem, needs }: Ran<void> = await this.#rehearsal!.run(() => {
      if (handed !== undefined) program.checkers[handed](message.body);
      program.flows[leg.name].admit(message, spelling);
    }, "step.failed");
    const stage = { kind: "typed", detail: leg.source.object ?? handed, stored: false };
    if (needs) this.#giveUp(stage, notRun(needs));
    else if (problem) this.stages.push({ ...stage, outcome: "failed", problem });
    else if (leg.source.object !== undefined) this.#add({ ...stage, outcome: "passed" }, run, message);
    return !problem && !needs;
  }

  #add(stage: Stage, { part }: Run, { body, headers }: Pick<Arrival, "body" | "headers">): void {
    this.stages.push({ ...stage, message: { body: copyBody(body), headers, pieces: part.pieces } });
  }

  #giveUp(label: Pick<Stage, "kind" | "detail" | "where">, note: string): void {
    this.whole = false;
    this.stages.push({ ...label, outcome: "unknown", stored: false, note });
  }
}

/** What is stored is taken from the store. The steps between store nothing, and are run again with the current release. */
export async function courseOf(inspector: Inspector, id: string, stops: Stop[]): Promise<Course> {
  const teller = new Teller((await inspector.processor())?.release);
  for (const stop of stops) await teller.tell(stop, ...(await readAt(inspector, id, stop)));
  const { stages, end, whole } = teller;
  return { stages, end, whole, first: await readAt(inspector, id, stops[0]) };
}
