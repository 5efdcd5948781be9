import type { Sent } from "../adapters/adapter.ts";
import { withoutValues } from "../message/discreet.ts";
import type { Problem } from "../message/errors.ts";
import { groupBy } from "../message/group.ts";
import type { Headers } from "../message/message.ts";
import { traceIdOf, traceOf } from "../message/trace-context.ts";
import { membersOf } from "../store/members.ts";
import { flowOf, stepOf } from "../store/names.ts";
import { FLOW_STAGE, type Change, type NewParcel, type ParcelState } from "../store/store.ts";
import type { HubContext, LogEntry } from "./context.ts";
import type { Leg } from "./release.ts";
import { expectationOf } from "./renderer.ts";
import { pick, runsOf } from "./segment.ts";
import type { Sorting } from "./sorting.ts";
import type { Entry } from "./work.ts";

// The lines of the levels `debug` and `trace`. They hold ids, counts and codes: keys and errors can quote a body.

const OUTCOMES: Partial<Record<ParcelState, string>> = { due: "retrying", ready: "" };

/** What one line says of some of a batch's messages. */
interface Telling extends Pick<LogEntry, "message" | "to" | "code" | "facts"> {
  batch: number;
  indexes: number[];
}

export function debugs({ levels }: HubContext, flow: string): boolean {
  return levels?.shows("debug", flow) === true;
}

export function traces({ levels }: HubContext, flow: string): boolean {
  return levels?.shows("trace", flow) === true;
}

/** What the log may say of a message's failure, which can quote it. */
export function discreetly(
  { release }: HubContext,
  flow: string | undefined,
  { code, error, remedy }: Problem,
): Problem {
  const sensitive = release.flows.some((plan) => plan.name === flow && plan.sensitive);
  // Such an error ends with the service's answer, and many repeat the body that they were sent.
  const answered = /^http\.\d/.test(code);
  return { code, error: sensitive || answered ? withoutValues(code, error) : error, remedy };
}

export function namesOf({ id, headers }: { id?: string; headers?: Headers }): LogEntry["facts"] {
  return { id, traceId: traceIdOf(traceOf(headers)) };
}

/** Tells of a job whose parcels are committed. */
export async function logBatch(
  hub: HubContext,
  leg: Leg,
  { batch, origins }: Sorting,
  parcels: NewParcel[],
  began: number,
): Promise<void> {
  const flow = flowOf(leg.name);
  const [fresh, count] = [!origins, origins?.size ?? batch.count];
  const [filtered, suspended, held] = ["filtered", "suspended", "held"].map((state) =>
    parcels.reduce((sum, parcel) => (parcel.state === state ? sum + parcel.count : sum), 0),
  );
  const passed = count - filtered - suspended - held;
  const after = stepOf(leg.name) || undefined;
  const facts = { after, count, passed, filtered, suspended, held, ms: hub.clock.now() - began };
  hub.log({ level: "debug", flow, message: fresh ? "batch" : "batch again", facts });
  if (!traces(hub, flow)) return;
  const all = { batch: batch.first, indexes: Array.from({ length: batch.count }, (_, index) => index) };
  const accepted = fresh && leg.name === flow ? [{ ...all, message: "accepted" }] : [];
  await tell(hub, leg, [...accepted, ...outcomesOf(parcels)]);
}

export function logSend(
  hub: HubContext,
  place: { flow: string; to: string },
  entries: Entry[],
  { delivered, failure, refused }: Sent,
  began: number,
): void {
  const countOf = (some: Entry[]) => some.reduce((sum, { count }) => sum + count, 0);
  const facts = {
    traceId: entries.length === 1 ? traceIdOf(entries[0].address?.trace) : undefined,
    count: countOf(entries),
    taken: countOf(entries.slice(0, delivered)) - (refused?.size ?? 0),
    refused: refused?.size || undefined,
    outcome: failure?.outcome ?? "ok",
    ms: hub.clock.now() - began,
  };
  hub.log({ level: "debug", ...place, message: "send", code: failure?.code, facts });
}

/** Tells what became of each message in a destination's commit. */
export function logOutcomes(hub: HubContext, leg: Leg, changes: Change[]): Promise<void> {
  return tell(hub, leg, outcomesOf(changes.flatMap((change) => (change.op === "addParcel" ? change.parcel : []))));
}

function outcomesOf(parcels: NewParcel[]): Telling[] {
  return parcels.flatMap((parcel) => {
    const { state, stage, batch, code, detail } = parcel;
    const message = OUTCOMES[state] ?? state;
    const facts = { attempts: detail?.attempts, backup: detail?.backup };
    const to = stage === FLOW_STAGE ? undefined : stage;
    return message ? { batch, indexes: membersOf(parcel), message, to, code, facts } : [];
  });
}

/** The messages are read again for their ids and traces, so that nothing need be kept for this while it is off. */
async function tell(hub: HubContext, leg: Leg, tellings: Telling[]): Promise<void> {
  const { store, release } = hub;
  const flow = flowOf(leg.name);
  try {
    for (const [first, group] of groupBy(tellings, ({ batch }) => batch)) {
      const positions = [...new Set(group.flatMap(({ indexes }) => indexes))].map((index) => first + index);
      positions.sort((a, b) => a - b);
      const segments = await store.segments(leg.name, positions[0], positions.at(-1)! + 1, Infinity);
      const runs = await runsOf(segments, expectationOf(release, leg.source));
      const names = new Map<number, LogEntry["facts"]>();
      for (const [, { id, givenHeaders }] of pick(runs, positions))
        names.set(positions[names.size] - first, namesOf({ id, headers: givenHeaders }));
      for (const { indexes, message, to, code, facts } of group) {
        for (const index of indexes)
          hub.log({ level: "trace", flow, to, message, code, facts: { ...names.get(index), ...facts } });
      }
    }
  } catch {
    // The work is committed, and its log must not hold it up.
    hub.log({ level: "trace", flow, message: "some messages could not be read again, and have no line" });
  }
}
