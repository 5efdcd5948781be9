import { hasMember } from "../../store/members.ts";
import type { Change, Parcel } from "../../store/store.ts";
import { ScopedState } from "../context.ts";
import { newToken } from "../ids.ts";
import type { Keeper } from "../keyed-state.ts";
import { addParcel, takeOut } from "../parcels.ts";

// Where each group's members lie far apart, every commit would change a parcel of every batch. So past this many
// batches the members are only noted, and their parcels are changed for many commits at once.
const BATCHES_MAX = 32;
const NOTED_MAX = 250_000;

/** The members of groups that have ended, by batch. */
export type Leaving = Map<number, number[]>;

/** This is a stored format. `next` has the tokens of the segments that hold their groups. */
interface Note {
  flow: string;
  stage: string;
  next: string[];
  members: [batch: number, indexes: number[]][];
}

interface Ended {
  indexes: number[];
  next: string[];
}

/** Ends the messages that waited in a group, once that has gone on. */
export class Leavers {
  readonly #keeper: Keeper;
  readonly #place: Pick<Parcel, "flow" | "stage">;
  /** How many members are only noted. An earlier hub may have left some. */
  #noted = NOTED_MAX;

  constructor(keeper: Keeper, place: Pick<Parcel, "flow" | "stage">) {
    this.#keeper = keeper;
    this.#place = place;
  }

  /** The function gives the changes, for the commit in which the groups go on. */
  async prepare(leaving: Leaving): Promise<(next: string[]) => Change[]> {
    const { store, clock } = this.#keeper;
    const { flow, stage } = this.#place;
    if (this.#noted >= NOTED_MAX) await this.settle();
    if (leaving.size <= BATCHES_MAX) {
      const parcels = leaving.size === 0 ? [] : await store.grouped(flow, stage, [...leaving.keys()]);
      return (next) => parcels.flatMap((parcel) => ending(parcel, leaving.get(parcel.batch)!, next, clock.now()));
    }
    for (const indexes of leaving.values()) this.#noted += indexes.length;
    return (next) => [
      notesIn(store).change([newToken(clock.now()), { flow, stage, next, members: [...leaving] } satisfies Note]),
    ];
  }

  /** Afterwards, the grouped parcels hold just the members of open groups. */
  async settle(): Promise<void> {
    if (this.#noted > 0) await settleLeavers(this.#keeper, (place) => place.flow === this.#place.flow);
    this.#noted = 0;
  }
}

function notesIn(store: Keeper["store"]): ScopedState {
  return new ScopedState(store, "leavers");
}

/** Changes the parcels of the members that are only noted, at the steps that `which` picks. None of those may be at work. */
export async function settleLeavers(
  { store, clock }: Keeper,
  which: (place: Pick<Parcel, "flow" | "stage">) => boolean,
): Promise<void> {
  const state = notesIn(store);
  const steps = new Map<string, { stage: string; keys: string[]; batches: Map<number, Ended> }>();
  // One at a time: parsed all at once, they would outlive the young generation and raise the peak of memory.
  for (const [key, text] of await store.stateWithPrefix(state.scope, "")) {
    const note = JSON.parse(text) as Note;
    if (!which(note)) continue;
    const { flow, stage, next, members } = note;
    const { keys, batches } = steps.get(flow) ?? steps.set(flow, { stage, keys: [], batches: new Map() }).get(flow)!;
    keys.push(key);
    for (const [batch, indexes] of members) {
      const ended = batches.get(batch) ?? batches.set(batch, { indexes: [], next: [] }).get(batch)!;
      for (const index of indexes) ended.indexes.push(index);
      ended.next.push(...next);
    }
  }
  for (const [flow, { stage, keys, batches }] of steps) {
    const changes = (await store.grouped(flow, stage, [...batches.keys()])).flatMap((parcel) => {
      const { indexes, next } = batches.get(parcel.batch)!;
      return ending(parcel, indexes, next, clock.now());
    });
    await store.commit(changes.concat(keys.map((key) => state.change([key, undefined]))));
  }
}

function ending(parcel: Parcel, indexes: number[], next: string[], at: number): Change[] {
  const ended = indexes.filter((index) => hasMember(parcel, index)).sort((a, b) => a - b);
  if (ended.length === 0) return [];
  const { detail, repair } = parcel;
  return [
    addParcel(parcel, ended, at, { state: "aggregated", detail: { next, history: detail?.history }, repair }),
    takeOut(parcel, ended),
  ];
}
