import { isCall, type Live } from "./live.ts";
import { type Open, type Trouble } from "./records.ts";
import type { Turn } from "./turn.ts";

/** Stops waiting for all but calls and children, and has the children stop likewise. */
export function giveUp(turn: Turn, live: Live, failure: Trouble, undo: boolean): void {
  const { instance, open, started } = live;
  instance.failure ??= failure;
  for (const { step, type, name } of open.values()) {
    if (type === "wait" || type === "sleep") open.delete(step);
    if (type !== "child") continue;
    turn.outbox.send(
      name,
      { type: "terminate", process: instance.process, id: instance.id, step, undo },
      { from: started.message, body: null },
    );
  }
}

function tryAgain(open: Open, now: number): void {
  Object.assign(open, { due: now, attempts: undefined, firstTry: undefined, begun: undefined });
}

/** False if there is nothing to try again. */
export function retry({ now }: Turn, live: Live, current: boolean): boolean {
  const { instance } = live;
  const suspended = !live.going;
  const failing = [...live.open.values()].filter(
    (open) => isCall(open) && (suspended || (open.trouble && !open.begun)),
  );
  if (!suspended && !current && failing.length === 0) return false;
  for (const open of failing) tryAgain(open, now);
  live.add({ type: "retried" }, now);
  Object.assign(instance, {
    state: "running",
    problem: undefined,
    moving: current || (instance.moving && !suspended) || undefined,
  });
  live.behind = true;
  return true;
}

/**
 * With `undo`, calls that are under way are waited out first. One that is failing is given up, unless it may have taken
 * effect and could be undone.
 */
export function terminate(turn: Turn, live: Live, undo: boolean, byParent?: true): void {
  const { instance, open, steps } = live;
  const { now } = turn;
  const suspended = !live.going;
  live.add({ type: "terminated", undo, byParent }, now);
  giveUp(
    turn,
    live,
    { code: "process.terminated", error: `it was terminated by ${byParent ? "its parent" : "an operator"}` },
    undo,
  );
  if (!undo) return turn.end(live, "terminated");
  // A parent does not decide for the operator what becomes of a call that is in doubt.
  if (suspended && byParent && [...open.values()].some((one) => isCall(one) && (one.trouble || one.begun))) return;
  for (const one of open.values()) {
    const step = steps[one.step];
    if (step.type === "undo" && suspended) tryAgain(one, now);
    if (step.type !== "call" || !(one.trouble ? suspended || !step.undo : suspended && one.begun)) continue;
    const error = `the call of ${step.flow} was given up, and is not undone`;
    live.settle({ type: "failed", step: one.step, code: "process.terminated", error }, now);
  }
  Object.assign(instance, { state: "running", problem: undefined });
  live.behind = true;
}
