import type { Failure } from "../adapters/adapter.ts";
import type { HubContext, ScopedState } from "../engine/context.ts";
import { storedKey } from "../engine/keyed-state.ts";
import type { Entry } from "../engine/work.ts";
import { groupBy } from "../message/group.ts";
import { shortHash } from "../message/hash.ts";
import { membersOf } from "../store/members.ts";
import type { Change, Parcel } from "../store/store.ts";
import type { Id } from "./link.ts";
import { idText } from "./record.ts";
import type { Outcome } from "./station.ts";

const NOTES_AT_ONCE = 4096;

/** For a record that a member has told of. */
export const subjectOf = (id: Id) => `id ${idText(id)}`;

/** The one message that stands for a record's failure. This is a stored format. */
interface Note {
  flow: string;
  stage: string;
  batch: number;
  index: number;
  /** Stands for the error, which may quote a value. */
  error: string;
  code?: string;
  /** Stands for the record as it was told, and the release that could not take it. */
  print?: string;
  /** If it was told by the member. */
  id?: Id;
}

/** A message, and what came of its record. */
export interface Case {
  entry: Entry;
  /** The same for all messages about one record. */
  subject: string;
  outcome: Outcome;

  id?: Id;
}

/**
 * Keeps one message unfinished for each record that fails, however often it is told of; and resumes that message once
 * another has found the record changed. Messages say nothing but which record, so one is as good as another.
 */
export class Troubles {
  readonly #hub: HubContext;
  readonly #state: ScopedState;
  #any?: boolean;

  constructor(hub: HubContext, state: ScopedState) {
    this.#hub = hub;
    this.#state = state;
  }

  async notes(subjects: () => string[]): Promise<(Note | undefined)[] | undefined> {
    this.#any ??= (await this.#hub.store.lastStates(this.#state.scope, 1)).length > 0;
    return this.#any ? this.#state.get<Note>(subjects().map(storedKey)) : undefined;
  }

  /** The ids of the records that the member has told of, and that have failed. */
  async *ids(): AsyncGenerator<Id[]> {
    for (let before = storedKey("id!"); ;) {
      const rows = await this.#hub.store.lastStates(this.#state.scope, NOTES_AT_ONCE, before);
      const ids = rows.map((row) => (JSON.parse(row) as Note).id).filter((id) => id !== undefined);
      if (ids.length === 0) return;
      yield ids;
      before = storedKey(subjectOf(ids.at(-1)!));
    }
  }

  /** Changes the outcome of each failed message that another stands for. */
  async sort(cases: Case[], print?: (entry: Entry) => string): Promise<void> {
    const notes = await this.notes(() => cases.map(({ subject }) => subject));
    if (!notes && cases.every(({ outcome }) => typeof outcome === "string")) return;
    const concerned = cases.flatMap((one, at) =>
      notes?.[at] || typeof one.outcome !== "string" ? { one, note: notes?.[at] } : [],
    );
    if (concerned.length === 0) return;
    const parcels = await this.#parcelsOf(concerned.flatMap(({ note }) => note ?? []));
    const changes: Change[] = [];
    const resumed: Parcel[] = [];
    for (const [subject, group] of groupBy(concerned, ({ one }) => one.subject)) {
      const [{ note, one: first }] = group;
      const { outcome } = first;
      const own = group.find(({ one }) => note && isAt(one.entry, note))?.one;
      const parcel = note && !own ? parcels.get(placeText(note)) : undefined;
      const standing = parcel?.state === "suspended" || parcel?.state === "due" ? parcel : undefined;
      const error = typeof outcome === "string" ? undefined : shortHash(outcome.error, 12);
      if (standing?.state === "suspended" && error !== note!.error) resumed.push(standing);
      const last = group.at(-1)!.one;
      const bearer = own ?? last;
      const next = error && {
        ...(standing ? note : placeOf(bearer.entry)),
        error,
        code: (outcome as Failure).code,
        print: print?.(last.entry),
        id: last.id,
      };
      changes.push(this.#state.change([storedKey(subject), next]));
      if (error) for (const { one } of group) if (standing || one !== bearer) one.outcome = "nothing";
    }
    const { store, clock, estate } = this.#hub;
    if (resumed.length > 0) changes.push({ op: "resumeParcels", ids: resumed.map(({ id }) => id), at: clock.now() });
    await store.commit(changes);
    this.#any = undefined;
    for (const { flow, stage } of resumed) estate.hub.flows.get(flow)?.stageAt(flow, stage)?.notice(true);
  }

  async #parcelsOf(notes: Note[]): Promise<Map<string, Parcel>> {
    const parcels = new Map<string, Parcel>();
    for (const group of groupBy(notes, ({ flow, batch }) => `${batch} ${flow}`).values()) {
      const [{ flow, batch, stage }] = group;
      const indexes = group.map(({ index }) => index).sort((a, b) => a - b);
      for (const parcel of await this.#hub.store.parcelsOf(flow, batch, indexes)) {
        if (parcel.stage !== stage || parcel.count > 1) continue;
        parcels.set(placeText({ flow, batch, index: membersOf(parcel)[0] }), parcel);
      }
    }
    return parcels;
  }
}

function placeOf({ work: { parcel }, index }: Entry) {
  return { flow: parcel.flow, stage: parcel.stage, batch: parcel.batch, index };
}

function placeText({ flow, batch, index }: Pick<Note, "flow" | "batch" | "index">): string {
  return `${batch} ${index} ${flow}`;
}

function isAt(entry: Entry, note: Note): boolean {
  return placeText(placeOf(entry)) === placeText(note);
}
