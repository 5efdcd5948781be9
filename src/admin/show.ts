import { fromPayload } from "../engine/rendered.ts";
import { pick, type Arrival, type Run } from "../engine/segment.ts";
import { parseJson } from "../formats/json/parse.ts";
import { HubError } from "../message/errors.ts";
import { StoredBytes, type Headers } from "../message/message.ts";
import { membersOf } from "../store/members.ts";
import { FLOW_STAGE, type Parcel } from "../store/store.ts";
import type { Inspector } from "./inspector.ts";
import { isoTime, rowOf, type Row } from "./list.ts";
import { select, type Found } from "./select.ts";
import type { State } from "./states.ts";

const SHOWN_BYTES = 64 * 1024;

export interface Step {
  at: string;
  event: string;
  to?: string;
  code?: string;
  error?: string;
  /** With `repaired`: the body that the operator gave. */
  body?: unknown;
}

export interface Delivery {
  to: string;
  state: State;
  attempts?: number;
  nextAttempt?: string;
  code?: string;
  error?: string;
  /** The destination's own words. */
  answer?: string;
  /** The record as it was, or will be, sent; if that is stored. */
  sent?: string;
}

export interface Journey extends Row {
  remedy: string | null;
  /** The message that this one was resubmitted from. */
  parent: string | null;
  headers: Headers;
  /** As it arrived. */
  body: unknown;
  journey: Step[];
  deliveries: Delivery[];
}

async function find(
  inspector: Inspector,
  id: string,
): Promise<{ found: Found; run: Run; message: Arrival; parcels: Parcel[] }> {
  const [found] = (await select(inspector, { ids: [id] }).next()).value as Found[];
  const { batch, index } = found;
  const [[run, message]] = pick(await inspector.runs(batch, index), [batch.first + index]);
  const parcels = (await inspector.store.parcels(batch.flow, batch.first)).filter((parcel) =>
    membersOf(parcel).includes(index),
  );
  return { found, run, message, parcels };
}

export async function show(inspector: Inspector, id: string): Promise<Journey> {
  const { found, run, message, parcels } = await find(inspector, id);
  const row = rowOf(found);
  const deliveries: Delivery[] = [];
  for (const { parcel, state, cause } of found.standings.toSorted((a, b) =>
    a.parcel.stage.localeCompare(b.parcel.stage),
  )) {
    if (parcel.stage === FLOW_STAGE) continue;
    const { code, error, answer } = cause;
    const attempts = parcel.detail?.attempts ?? (state === "delivered" ? 1 : undefined);
    const nextAttempt = parcel.due ? isoTime(parcel.due) : undefined;
    deliveries.push({
      to: parcel.stage,
      state,
      attempts,
      nextAttempt,
      code,
      error,
      answer,
      sent: await sentText(inspector, parcel, found.index),
    });
  }
  const { body } = message;
  const large = body instanceof StoredBytes || (body instanceof Uint8Array && body.length > SHOWN_BYTES);
  return {
    ...row,
    remedy: found.standings.find(({ cause }) => cause.code === row.code)?.cause.remedy ?? null,
    parent: run.part.parent ?? null,
    headers: message.headers,
    body: large ? `(${body.length} bytes)` : body,
    journey: [
      { at: row.received, event: "received" },
      ...parcels.flatMap(stepsOf).sort((a, b) => a.at.localeCompare(b.at)),
    ],
    deliveries,
  };
}

function stepsOf({ stage, state, at, detail, repair }: Parcel): Step[] {
  const to = stage || undefined;
  const history = detail?.history ?? [];
  const repaired = history.findLast(({ event }) => event === "repaired");
  const steps = history.map((happening): Step => {
    const body = happening === repaired && repair !== undefined ? parseJson(repair) : undefined;
    return { ...happening, at: isoTime(happening.at), to, body };
  });
  return state === "delivered" || state === "filtered" ? [...steps, { at: isoTime(at), event: state, to }] : steps;
}

async function sentText(inspector: Inspector, { payload }: Parcel, index: number): Promise<string | undefined> {
  const stored = payload === undefined ? undefined : await inspector.store.payload(payload);
  if (!stored) return undefined;
  const { indexes, ends, data } = fromPayload(stored);
  const slot = indexes.indexOf(index);
  const record = data.subarray(ends[slot - 1] ?? 0, ends[slot]);
  return Buffer.from(record.subarray(0, SHOWN_BYTES)).toString() || undefined;
}

/** The body that a repair would take the place of: the one that the stage which failed was given. */
export async function repairable(inspector: Inspector, id: string): Promise<unknown> {
  const { found, run, message, parcels } = await find(inspector, id);
  const [{ parcel, state }] = found.standings;
  const atDestination = state === "suspended" && parcel.stage !== FLOW_STAGE;
  if (atDestination && parcel.repair !== undefined) return parseJson(parcel.repair);
  const repair = parcels.find(({ stage }) => stage === FLOW_STAGE)?.repair;
  if (repair !== undefined) message.body = parseJson(repair);
  if (!atDestination) return message.body;
  const program = (await inspector.processor())?.program.flows[parcel.flow];
  if (!program)
    throw new HubError("project.invalid", "that takes the flow's steps, and the project does not load", {
      remedy: "Run crossdock check.",
    });
  program.admit(message, run.spelling);
  await program.steps(message);
  return message.body;
}
