import type { SourceContext } from "../adapters/adapter.ts";
import { schedule } from "../adapters/schedule/declaration.ts";
import type { Source } from "../adapters/adapter.ts";
import { ScopedState } from "../engine/context.ts";
import type { Hub } from "../engine/hub.ts";
import type { XrefOptions } from "../engine/junctions/xref.ts";
import { legsOf } from "../engine/release.ts";
import { Timetable } from "../engine/timetable.ts";
import type { Case } from "./cases.ts";
import { hasProcess } from "./cast.ts";
import { lowerCased } from "./schema.ts";
import type { Time } from "./time.ts";

const GATHERING_MS = 100;
const CALL_ATTEMPTS = 10;
const CALL_MS = 60_000;

/** One `wait`. A schedule comes round by itself, unless the test gives its runs. */
export async function wait(ms: number, hub: Hub, { flow, given, cast }: Case, time: Time): Promise<void> {
  const { clock } = time;
  const { source, name } = flow;
  const end = clock.now() + ms;
  if (source.kind === "schedule" && given.every(({ wait }) => wait !== undefined)) {
    const timetable = new Timetable(source.schedule!, new ScopedState(hub.context.store, "source", name), clock);
    const context = { intake: hub.flows.get(name)!.inlet.intake } as unknown as SourceContext;
    const real: Source = await schedule.source!.open(source.options as never, context);
    for (;;) {
      const due = await timetable.due();
      if (typeof due !== "number") await real.poll!(due);
      else if (clock.now() + due <= end) await time.runTo(clock.now() + due);
      else break;
    }
  }
  await time.runTo(end);
  if (!hasProcess(cast)) return;
  // Stages gather their work for a few milliseconds, and an instance's timers begin only then. The next step comes after.
  const stages = [...hub.flows.values()].flatMap(({ stages }) => stages);
  if (ms > 0) await time.runTo(end + 1);
  await time.run(() => stages.some(({ status }) => status === "working"), end + GATHERING_MS);
}

/** Lets time pass for the sends and calls that are under way or to be tried again, but for nothing else. */
export async function finishRetries(hub: Hub, test: Case, time: Time): Promise<void> {
  const flows = [...hub.flows.values()];
  const stages = flows.flatMap(({ stages }) => stages);
  const patienceMs = patience(test);
  let progress = { ended: 0, at: time.clock.now() };
  await time.run(() => {
    const now = time.clock.now();
    const ended = flows.reduce((sum, { counts }) => sum + counts.delivered + counts.filtered + counts.suspended, 0);
    if (ended !== progress.ended) progress = { ended, at: now };
    // One that waits for a window, a rate or a group's timeout says until when.
    const retrying = stages.some(({ status, until }) => status === "waiting" && until === 0);
    return stages.some(({ status }) => status === "working") || (retrying && now < progress.at + patienceMs);
  });
}

/** Long enough for every stubbed answer to be given and every retry to be used up. */
function patience({ cast, answers = {} }: Case): number {
  const stubbed = Object.values(answers).flat();
  const askedMs = stubbed.map(({ headers }) => Number(lowerCased(headers)["retry-after"]) * 1000 || 0);
  const waits = [...cast.destinations, ...cast.calls].map(
    ({ plan: { retry, timeoutMs } }) =>
      (retry.attempts + stubbed.length) * (Math.max(retry.delayMs, retry.maxDelayMs, ...askedMs) + timeoutMs),
  );
  // A process tries a call again by rules of its own.
  const calling = cast.stubs.length > 0 ? (CALL_ATTEMPTS + stubbed.length) * CALL_MS : 0;
  const steps = cast.flows.flatMap(legsOf).flatMap(({ destinations }) => destinations);
  const ids = steps.flatMap(({ kind, options }) => (kind === "xref" ? (options as XrefOptions).waitMs + 1 : []));
  return Math.max(calling, ...waits, ...ids);
}
