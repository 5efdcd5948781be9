import { CHUNK_BYTES, CHUNK_RECORDS } from "../formats/format.ts";
import { problemOf, type Problem } from "../message/errors.ts";
import { groupBy } from "../message/group.ts";
import { membersOf } from "../store/members.ts";
import { flowOf } from "../store/names.ts";
import { FLOW_STAGE, type Batch, type Change, type Parcel, type SegmentHead } from "../store/store.ts";
import { batchOf, readBatch } from "./batch.ts";
import type { HubContext } from "./context.ts";
import { debugs, logBatch } from "./flow-log.ts";
import { HeadStart } from "./head-start.ts";
import { Holds } from "./holds.ts";
import type { Ending, Inlet } from "./inlet.ts";
import { keyIn, NO_KEYS, ONE_KEY } from "./keys.ts";
import type { Outlet } from "./outlet.ts";
import { addParcel, rerunJob, withHappening } from "./parcels.ts";
import { bytesOf, type JobResult } from "./job.ts";
import type { Leg } from "./release.ts";
import { sortOut, type Sorting } from "./sorting.ts";
import type { Pause, Shift } from "./stage.ts";

// Under steady traffic, a short wait makes batches large and leaves the disk to intake. It is a millisecond
// for each message of the last batch, up to this.
const LINGER_MS = 40;
// While a backlog is worked off, jobs that end close together share a commit, and so a send.
const SHARED_MS = 40;
const SHARED_BYTES = 3 * 2 ** 20;

/** Takes a leg's messages from its log, through its checks and steps, into line at its destinations. */
export class FlowShift implements Shift {
  readonly headStart: HeadStart;
  readonly #hub: HubContext;
  readonly #plan: Leg;
  readonly #outlets: Outlet[];
  readonly #inlet: Inlet;
  readonly #holds: Holds;
  /** Jobs under way, oldest first. They finish in any order, but are committed in this one. */
  readonly #jobs: { batch: Batch; bytes: number; result: Promise<JobResult> }[] = [];
  #position?: number;
  #unread = true;
  #due = true;
  #lingerUntil = 0;

  constructor(hub: HubContext, plan: Leg, outlets: Outlet[], inlet: Inlet) {
    this.#hub = hub;
    this.#plan = plan;
    this.#outlets = outlets;
    this.#inlet = inlet;
    this.headStart = new HeadStart(hub, plan);
    this.#holds = new Holds(hub.store, plan.name, FLOW_STAGE);
  }

  notice(due: boolean): void {
    this.#unread = true;
    this.#due ||= due;
  }

  async step(): Promise<Pause | undefined> {
    if (this.#due) await this.#release();
    if (this.#outlets.some((outlet) => outlet.full)) return { status: "working", ms: 2 };
    if (this.#unread && !this.#linger()) await this.#startJobs();
    if (this.#jobs.length === 0)
      return this.#due || this.#unread ? { status: "working", ms: this.#linger() } : { status: "idle" };
    const ended = await this.#endJobs();
    const { ordered } = this.#plan;
    // They share the set, so a key that fails in one is held in the next.
    const held = await this.#holds.among(() =>
      ordered ? [ONE_KEY] : ended.flatMap(({ batch, indexes }) => indexes().map((index) => keyIn(batch, index))),
    );
    await this.#commit(
      ended.map((job) => ({ ...job, held, ordered })),
      ended.map(({ batch, result }) => ({ op: "addBatch", batch, hashes: result.hashes })),
    );
    return undefined;
  }

  async end(): Promise<void> {
    await Promise.allSettled(this.#jobs.map(({ result }) => result));
  }

  /** How much longer to let messages gather. */
  #linger(): number {
    const ms = this.#lingerUntil - this.#hub.clock.now();
    // More than the whole wait means that the clock was set back.
    return ms > 0 && ms <= LINGER_MS ? ms : 0;
  }

  async #startJobs(): Promise<void> {
    const { store, clock } = this.#hub;
    const flow = this.#plan.name;
    this.#unread = false;
    const { cursor, head } = await store.log(flow);
    this.#position ??= cursor;
    while (this.#position < head && this.#hasRoom()) {
      const { segments, bytes, result } = await this.#jobAt(this.#position, head);
      const batch = batchOf(flow, segments, NO_KEYS, clock.now());
      this.#position = batch.first + batch.count;
      if (this.#position >= head) this.#lingerUntil = clock.now() + Math.min(batch.count, LINGER_MS);
      this.#jobs.push({ batch, bytes, result });
    }
    this.#unread ||= this.#position < head;
  }

  /**
   * Half the width keeps the threads busy. The rest lets jobs share a commit, which would only cost memory where they
   * are large, or where their output is stored too.
   */
  #hasRoom(): boolean {
    const { width } = this.#hub.compute;
    const { length } = this.#jobs;
    const bytes = this.#jobs.reduce((sum, job) => sum + job.bytes, 0);
    const light =
      bytes < width * CHUNK_BYTES && this.#outlets.every(({ recomputes, junction }) => recomputes && !junction);
    return length < width && (length <= width / 2 || light);
  }

  /** Waits for the oldest job, and for more as long as enough are left to keep the threads busy. */
  async #endJobs(): Promise<Pick<Sorting, "batch" | "result" | "indexes">[]> {
    const { compute, clock } = this.#hub;
    const ended = [];
    const until = clock.now() + SHARED_MS;
    let bytes = 0;
    do {
      const { batch, result: coming } = this.#jobs.shift()!;
      const result = await coming;
      const indexes = () => Array.from({ length: batch.count }, (_, index) => index);
      ended.push({ batch: { ...batch, keys: result.keys }, result, indexes });
      for (const { data } of result.outputs) bytes += data.length;
    } while (this.#jobs.length > compute.width / 2 && bytes < SHARED_BYTES && clock.now() < until);
    return ended;
  }

  /** `bytes` are those that it has read. */
  async #jobAt(
    from: number,
    head: number,
  ): Promise<{ segments: SegmentHead[]; bytes: number; result: Promise<JobResult> }> {
    const { store, compute } = this.#hub;
    const flow = this.#plan.name;
    let job = await this.headStart.take(from);
    let bytes = 0;
    if (typeof job === "number") {
      const segments = await readBatch(store, flow, from, Math.min(job, head));
      bytes = bytesOf(segments);
      job = { segments, result: compute.run({ flow, segments }) };
    }
    // The failure is seen when the job's turn comes.
    job.result.catch(() => {});
    return { ...job, bytes };
  }

  /** Runs the messages that were resumed, and those that are no longer held. */
  async #release(): Promise<void> {
    const { store, compute, clock } = this.#hub;
    const flow = this.#plan.name;
    this.#due = false;
    const { parcels } = await store.due(flow, FLOW_STAGE, clock.now(), 4 * CHUNK_RECORDS);
    const held = new Set<string>();
    const byBatch = groupBy(
      parcels.sort((a, b) => a.batch - b.batch),
      (parcel) => parcel.batch,
    );
    for (const [first, group] of byBatch) {
      this.#due = true;
      let due = group.filter(({ key }) => key === undefined || !held.has(key));
      if (due.length === 0) continue;
      const began = clock.now();
      const batch = (await store.batch(flow, first))!;
      const result = await compute.run(await rerunJob(store, batch, due));
      for (const failure of result.failed) {
        const { rejected, again } = failure;
        if (!rejected && !again) continue;
        const parcel = due.find(({ first }) => first === failure.index)!;
        const problem = await this.#readAgain(parcel, (also) =>
          again ? this.#inlet.reread(again, also) : this.#inlet.retake(rejected!, also),
        );
        if (problem) failure.problem = problem;
        else due = due.filter((other) => other !== parcel);
      }
      const origins = new Map(due.flatMap((parcel) => membersOf(parcel).map((index) => [index, parcel])));
      const dropped = due.map(({ id }): Change => ({ op: "dropParcel", id }));
      result.failed = result.failed.filter(({ index }) => origins.has(index));
      const indexes = () => [...origins.keys()].sort((a, b) => a - b);
      await this.#commit([{ batch, result, indexes, held, origins, ordered: this.#plan.ordered }], dropped, began);
    }
  }

  async #readAgain(parcel: Parcel, read: (also: Ending) => Promise<void>): Promise<Problem | undefined> {
    try {
      await read((error) => {
        const at = this.#hub.clock.now();
        const detail = { error, history: withHappening(parcel.detail, { at, event: "terminated", error }) };
        const ended = addParcel(parcel, [parcel.first], at, { state: "terminated", code: "input.replaced", detail });
        return [{ op: "dropParcel", id: parcel.id }, ended];
      });
      return undefined;
    } catch (error) {
      return problemOf(error, "input.unreadable");
    }
  }

  /** `began` is for jobs that did not begin when their batch did. */
  async #commit(sortings: Sorting[], changes: Change[], began?: number): Promise<void> {
    const hub = this.#hub;
    const flow = flowOf(this.#plan.name);
    const sorted = sortings.map((sorting) => sortOut(sorting, this.#outlets, hub.redactor, hub.clock.now()));
    const parcels = sorted.flatMap(({ parcels }) => parcels);
    for (const { key, state } of parcels) {
      if (key !== undefined) this.#holds.add(key);
      // What it is held behind may have been terminated a moment ago.
      if (state === "held") this.#due = true;
    }
    await hub.store.commit(changes.concat(parcels.map((parcel) => ({ op: "addParcel", parcel }))));
    for (const { filtered, suspended } of sorted) {
      hub.count(flow, "filtered", filtered);
      hub.suspended({ flow }, suspended);
    }
    hub.moved(flow);
    for (const outlet of this.#outlets) outlet.stage.notice();
    if (!debugs(hub, flow)) return;
    for (const [at, sorting] of sortings.entries())
      await logBatch(hub, this.#plan, sorting, sorted[at].parcels, began ?? sorting.batch.at);
  }
}
