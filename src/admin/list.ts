import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import { keyIn } from "../engine/keys.ts";
import { flowOf } from "../store/names.ts";
import { sharesOf } from "./counts.ts";
import type { Inspector } from "./inspector.ts";
import { receivedAt, type Filter, type Found } from "./select.ts";
import type { Group, Page, Row } from "./shapes/messages.ts";
import { Walk, type Course } from "./walk.ts";

export type { Group, Row };

const ROWS_AT_ONCE = 4096;
const PATIENCE_MS = 200;

export function rowOf({ id, batch, index, standings }: Found, code?: string): Row {
  const [{ state }] = standings;
  const { parcel, cause } =
    standings.find((standing) =>
      code === undefined ? standing.state === state && standing.cause.code : standing.cause.code === code,
    ) ?? standings[0];
  return {
    id,
    flow: flowOf(batch.flow),
    state,
    key: keyIn(batch, index),
    code: cause.code ?? null,
    error: cause.error ?? null,
    to: (state !== "delivered" && parcel.stage) || null,
    received: isoTime(receivedAt({ id, batch, index })),
  };
}

let last = { ms: NaN, text: "" };

/** Neighbours mostly share their time, and to format one is slow. */
export function isoTime(ms: number): string {
  if (ms !== last.ms) last = { ms, text: new Date(ms).toISOString() };
  return last.text;
}

/** Alerts are messages too, but nobody who looks for an order means them. */
function courseOf({ flow }: Filter): Course {
  return { skips: (log) => flow === undefined && flowOf(log) === ALERTS_FLOW };
}

/** Oldest first. */
export async function* list(inspector: Inspector, filter: Filter, limit = Infinity): AsyncGenerator<Row[]> {
  for (const walk = await Walk.open(inspector, filter, courseOf(filter)); limit > 0 && !walk.done;) {
    const found = await walk.some(Math.min(limit, ROWS_AT_ONCE), after(PATIENCE_MS));
    limit -= found.length;
    if (found.length > 0) yield found.map((message) => rowOf(message, filter.code));
  }
}

/** A page that takes too long to fill is given as it is, with a cursor to go on from. */
export async function pageOf(
  inspector: Inspector,
  filter: Filter,
  { limit, ...course }: Course & { limit: number },
): Promise<Page> {
  const late = after(PATIENCE_MS);
  const walk = await Walk.open(inspector, filter, { ...courseOf(filter), ...course });
  const messages: Row[] = [];
  do {
    for (const message of await walk.some(limit - messages.length, late)) messages.push(rowOf(message, filter.code));
  } while (messages.length < limit && !walk.done && !late());
  return { messages, next: walk.cursor, reached: walk.reached === undefined ? null : isoTime(walk.reached) };
}

function after(ms: number): () => boolean {
  const end = performance.now() + ms;
  return () => performance.now() > end;
}

/** Groups by cause, largest first. Unless the filter names a state, only what is unfinished counts. */
export async function summary(inspector: Inspector, filter: Filter): Promise<Group[]> {
  const states = filter.states ?? ["suspended", "waiting"];
  const groups = new Map<string, Group>();
  for (const { state, flow, stage, count, id, received, cause } of await sharesOf(inspector, { ...filter, states })) {
    const { code = null, error = null, remedy = null } = cause;
    const place = { state, flow: flowOf(flow), to: stage || null, code };
    const name = JSON.stringify(place);
    const group = groups.get(name) ?? { ...place, count: 0, example: id, oldest: isoTime(received), error, remedy };
    groups.set(name, group);
    group.count += count;
  }
  return [...groups.values()].sort((a, b) => states.indexOf(a.state) - states.indexOf(b.state) || b.count - a.count);
}
