import { keyIn } from "../engine/keys.ts";
import { flowOf } from "../store/names.ts";
import type { Inspector } from "./inspector.ts";
import { receivedAt, select, type Filter, type Found } from "./select.ts";
import type { Group, Row } from "./shapes/messages.ts";

export type { Group, Row };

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

export async function* list(inspector: Inspector, filter: Filter, limit = Infinity): AsyncGenerator<Row[]> {
  for await (const found of select(inspector, filter)) {
    yield found.slice(0, limit).map((message) => rowOf(message, filter.code));
    if ((limit -= found.length) <= 0) return;
  }
}

/** Groups by cause, largest first. Unless the filter names a state, only what is unfinished counts. */
export async function summary(inspector: Inspector, filter: Filter): Promise<Group[]> {
  const states = filter.states ?? ["suspended", "waiting"];
  const groups = new Map<string, Group>();
  for await (const found of select(inspector, { ...filter, states })) {
    const known = new Map<object, Group>();
    for (const message of found) {
      for (const standing of message.standings) {
        const { state, parcel, cause } = standing;
        if (!states.includes(state) || (filter.code !== undefined && cause.code !== filter.code)) continue;
        let group = known.get(standing);
        if (!group) {
          const name = JSON.stringify([state, flowOf(parcel.flow), parcel.stage, cause.code]);
          const { code = null, error = null, remedy = null } = cause;
          const oldest = isoTime(receivedAt(message));
          group = groups.get(name) ?? {
            state,
            flow: flowOf(parcel.flow),
            to: parcel.stage || null,
            code,
            count: 0,
            example: message.id,
            oldest,
            error,
            remedy,
          };
          groups.set(name, group);
          known.set(standing, group);
        }
        group.count++;
      }
    }
  }
  return [...groups.values()].sort((a, b) => states.indexOf(a.state) - states.indexOf(b.state) || b.count - a.count);
}
