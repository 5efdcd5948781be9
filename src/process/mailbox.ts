import type { HubContext } from "../engine/context.ts";
import type { Letter } from "../engine/junctions/process.ts";
import { addParcel, suspension, takeOut, type Standing } from "../engine/parcels.ts";
import { INSTANCES, processFlow } from "../engine/process-plan.ts";
import { DELIVERED } from "../engine/work.ts";
import type { Problem } from "../message/errors.ts";
import { groupBy } from "../message/group.ts";
import type { Address, InstanceChange, Signal } from "../store/instances.ts";
import { hasMember } from "../store/members.ts";
import type { Change, Parcel } from "../store/store.ts";

const PAGE = 32;
// The row of a signal that is suspended stays, for a wait that may come. This often it is checked for being of use.
const RECHECK_MS = 86_400_000;

/** A message of the inbox that is there to be taken. */
export interface Post {
  address: Address;
  letter: Letter;
  position: number;
  batch: number;
  /** See `Signal`. */
  due: number | null;
  /** Where it waits, if it came before this turn. */
  parcel?: Parcel;
  /** What has become of it in this turn. */
  ending?: Standing;
}

interface Box {
  address: Address;
  /** In the order of their arrival: those from the store, and then this turn's. */
  stored: Post[];
  fresh: Post[];
  /** The last position that has been read from the store, and Infinity once that has no more. */
  read: number;
}

/** The messages that wait for a process's instances, as one turn sees them. Their parcels say which still do. */
export class Mailbox {
  /** Suspended signals have been resumed. */
  resumed: number[] = [];
  readonly #hub: HubContext;
  readonly #process: string;
  readonly #boxes = new Map<string, Box>();
  /** The parcels of batches, as far as they have been needed. */
  readonly #grouped = new Map<number, Parcel[]>();
  readonly #suspended = new Map<number, Map<number, Parcel>>();
  readonly #posts = new Map<number, Post>();
  readonly #rows: InstanceChange["signals"] = { drop: [], add: [] };

  constructor(hub: HubContext, process: string) {
    this.#hub = hub;
    this.#process = process;
  }

  post(post: Post): void {
    this.#box(post.address).fresh.push(post);
  }

  /** Each address that has messages left, with how many are known. */
  left(): [Address, number][] {
    const left: [Address, number][] = [];
    for (const { address, stored, fresh } of this.#boxes.values())
      if (stored.length + fresh.length > 0) left.push([address, stored.length + fresh.length]);
    return left;
  }

  /** Comes before `oldest`. */
  async fetch(addresses: Address[]): Promise<void> {
    let boxes = [...new Set(addresses.map((address) => this.#box(address)))];
    while ((boxes = boxes.filter(({ stored, read }) => stored.length === 0 && read !== Infinity)).length > 0) {
      const wanted = boxes.map(({ address, read }): [...Address, number] => [...address, read]);
      const pages = await this.#hub.store.signals(this.#process, wanted, PAGE);
      await this.#readParcels(pages.flat());
      boxes.forEach((box, at) => {
        box.read = pages[at].length < PAGE ? Infinity : pages[at].at(-1)![2];
        for (const signal of pages[at]) {
          const post = this.#postOf(signal);
          if (post) {
            if (!post.ending) box.stored.push(post);
            continue;
          }
          const parcel = this.#suspendedOf(signal);
          if (parcel) this.resumed.push(parcel.id);
          this.#rows.drop.push([signal[0], signal[1], signal[2]]);
        }
      });
    }
  }

  oldest(address: Address): Post | undefined {
    const { stored, fresh, read } = this.#box(address);
    return stored[0] ?? (read === Infinity ? fresh[0] : undefined);
  }

  /** Takes what `oldest` gave. */
  take(post: Post): void {
    const { stored, fresh } = this.#box(post.address);
    (post.parcel ? stored : fresh).shift();
    post.ending = DELIVERED;
  }

  /** The signals that have waited for their time. The caller gives each an `ending` or a new `due`. */
  async overdue(now: number, limit: number): Promise<Post[]> {
    const signals = await this.#hub.store.dueSignals(this.#process, now, limit);
    await this.#readParcels(signals);
    return signals.flatMap((signal) => {
      const post = this.#postOf(signal);
      if (post) return post.ending ? [] : post;
      const [topic, key, position, batch, , content] = signal;
      const parcel = this.#suspendedOf(signal);
      if (parcel && !this.resumed.includes(parcel.id))
        this.#rows.add.push([topic, key, position, batch, now + RECHECK_MS, content]);
      else this.#rows.drop.push([topic, key, position]);
      return [];
    });
  }

  suspend(post: Post, problem: Problem, now: number): void {
    post.ending = suspension(post.parcel, problem, now);
    this.postpone(post, now + RECHECK_MS);
  }

  postpone(post: Post, due: number): void {
    post.due = due;
    this.#rows.add.push(rowOf(post));
  }

  /** The changes to parcels. `change` gets those to the rows. */
  record(change: InstanceChange, now: number): Change[] {
    const { drop, add } = (change.signals = this.#rows);
    for (const { fresh } of this.#boxes.values()) for (const post of fresh) add.push(rowOf(post));
    const ended = [...this.#posts.values()].filter(({ ending }) => ending).sort((a, b) => a.position - b.position);
    for (const { address, position, ending } of ended)
      if (ending!.state !== "suspended") drop.push([...address, position]);
    const indexes = (posts: Post[]) => posts.map(({ position, batch }) => position - batch);
    const changes = [...groupBy(ended, ({ parcel }) => parcel!)].flatMap(([parcel, posts]) => [
      ...Array.from(
        groupBy(posts, ({ ending }) => ending!),
        ([ending, those]) => {
          const history = parcel.detail?.history;
          return addParcel(parcel, indexes(those), now, {
            detail: history && { history },
            repair: parcel.repair,
            ...ending,
          });
        },
      ),
      takeOut(parcel, indexes(posts)),
    ]);
    return this.resumed.length > 0 ? [...changes, { op: "resumeParcels", ids: this.resumed, at: now }] : changes;
  }

  #box(address: Address): Box {
    const name = `${address[0]}\0${address[1]}`;
    let box = this.#boxes.get(name);
    if (!box) this.#boxes.set(name, (box = { address, stored: [], fresh: [], read: -1 }));
    return box;
  }

  async #readParcels(signals: Signal[]): Promise<void> {
    const { store } = this.#hub;
    const log = processFlow(this.#process);
    const batches = [...new Set(signals.map((signal) => signal[3]))].filter((batch) => !this.#grouped.has(batch));
    const parcels = groupBy(
      batches.length > 0 ? await store.grouped(log, INSTANCES, batches) : [],
      ({ batch }) => batch,
    );
    for (const batch of batches) this.#grouped.set(batch, parcels.get(batch) ?? []);
    for (const signal of signals) {
      const batch = signal[3];
      if (this.#suspended.has(batch) || this.#groupedOf(signal)) continue;
      const suspended = (await store.parcels(log, batch)).filter(({ state }) => state === "suspended");
      this.#suspended.set(batch, new Map(suspended.map((parcel) => [parcel.first, parcel])));
    }
  }

  #groupedOf([, , position, batch]: Signal): Parcel | undefined {
    return this.#grouped.get(batch)!.find((parcel) => hasMember(parcel, position - batch));
  }

  #suspendedOf([, , position, batch]: Signal): Parcel | undefined {
    return this.#suspended.get(batch)!.get(position - batch);
  }

  /** Nothing if it has been suspended, or an operator has done something with it. */
  #postOf(signal: Signal): Post | undefined {
    const [topic, key, position, batch, due, content] = signal;
    const parcel = this.#groupedOf(signal);
    if (parcel && !this.#posts.has(position))
      this.#posts.set(position, {
        address: [topic, key],
        letter: JSON.parse(content) as Letter,
        position,
        batch,
        due,
        parcel,
      });
    return this.#posts.get(position);
  }
}

function rowOf({ address, position, batch, due, letter }: Post): Signal {
  return [...address, position, batch, due, JSON.stringify(letter)];
}
