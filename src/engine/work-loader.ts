import { shortHash } from "../message/hash.ts";
import { membership, membersOf } from "../store/members.ts";
import { shareOf } from "../store/shares.ts";
import type { Batch, Parcel } from "../store/store.ts";
import { groupBy } from "../message/group.ts";
import type { HubContext } from "./context.ts";
import { keyIn } from "./keys.ts";
import type { Outlet } from "./outlet.ts";
import { rerunJob } from "./parcels.ts";
import { excerpt, fromPayload, toPayload, type Rendered } from "./rendered.ts";
import { formatOf, shapeOf } from "./renderer.ts";
import { Work, type WorkContext } from "./work.ts";

/** Brings a destination's parcels into memory, computing again what is missing or out of date. */
export class WorkLoader {
  readonly #hub: HubContext;
  readonly #outlet: Outlet;
  readonly #context: Omit<WorkContext, "runs">;
  readonly #shape: string;
  readonly #shares?: number[];

  constructor(hub: HubContext, outlet: Outlet) {
    const { plan, recomputes } = outlet;
    this.#hub = hub;
    this.#outlet = outlet;
    this.#shape = shapeOf(plan);
    this.#shares = outlet.shares;
    this.#context = {
      store: hub.store,
      ordered: plan.ordered,
      orderless: outlet.junction?.orderless ?? false,
      keepsPayloads: !recomputes,
      spread: this.#shares !== undefined,
      idSuffix: `-${shortHash(plan.name, 8)}`,
    };
  }

  /**
   * Works for the first of these parcels, in their order: as many as fit in about `bytes`. `last` is the last parcel that
   * was looked at, which has no work if all its messages are other nodes'.
   */
  async load(parcels: Parcel[], bytes: number, runs = false): Promise<{ works: Work[]; last?: Parcel }> {
    const groups = [...groupBy(parcels, (parcel) => parcel.batch).values()];
    const loaded = new Map<number, Work>();
    let next = 0;
    // A few at a time, so that the cores are used and large messages cannot fill the memory.
    for (let width = 2; next < groups.length && bytes > 0;) {
      const before = bytes;
      const works = await Promise.all(groups.slice(next, (next += width)).map((group) => this.#loadBatch(group, runs)));
      for (const work of works.flat()) loaded.set(work.parcel.id, work);
      for (const rendered of new Set(works.flat().map((work) => work.rendered))) bytes -= rendered.data.length;
      width = before - bytes < 64 * 1024 ? 8 : Math.ceil(this.#hub.compute.width / 2);
    }
    const seen = next < groups.length ? parcels.slice(0, parcels.indexOf(groups[next][0])) : parcels;
    return { works: seen.flatMap(({ id }) => loaded.get(id) ?? []), last: seen.at(-1) };
  }

  /** The part of a parcel that is this node's to send. */
  #own(parcel: Parcel, batch: Batch): Parcel | undefined {
    if (!this.#shares || parcel.state !== "ready") return parcel;
    const own = membersOf(parcel).filter((index) =>
      this.#shares!.includes(shareOf(keyIn(batch, index) ?? batch.first + index)),
    );
    return own.length > 0 ? { ...parcel, ...membership(own) } : undefined;
  }

  async #loadBatch(all: Parcel[], runs: boolean): Promise<Work[]> {
    const { store, compute, redactor } = this.#hub;
    const outlet = this.#outlet;
    const found = new Map<Parcel, Rendered>();
    // Those whose bodies stand, but whose destination now needs other values of them.
    const bodies = new Map<Parcel, Rendered>();
    let batch = this.#shares && (await store.batch(outlet.leg.name, all[0].batch));
    const parcels = this.#shares ? all.filter((parcel) => batch && this.#own(parcel, batch)) : all;
    if (parcels.length === 0) return [];
    for (const parcel of parcels) {
      const handed = parcel.state === "ready" ? outlet.take(parcel.batch, parcel.first) : undefined;
      if (handed) found.set(parcel, handed.rendered);
      batch ??= handed?.batch;
    }
    const reads = parcels.map(async (parcel) => {
      // Another node may have replaced it just now.
      const payload = parcel.payload === undefined ? undefined : await store.payload(parcel.payload);
      const stored = payload && fromPayload(payload);
      if (!stored || !this.#keepsBody(parcel, stored)) return;
      (stored.shape === this.#shape ? found : bodies).set(parcel, stored);
    });
    [batch] = await Promise.all([batch ?? store.batch(outlet.leg.name, parcels[0].batch), ...reads]);

    const stale = parcels.filter((parcel) => !found.has(parcel));
    if (stale.length > 0) {
      const [rendered] = (await compute.run(await rerunJob(store, batch!, stale, outlet.plan.name))).outputs;
      for (const slot in rendered.faults) rendered.faults[slot] = redactor.problem(rendered.faults[slot]);
      for (const parcel of stale) {
        const kept = bodies.get(parcel);
        if (!kept && outlet.recomputes) found.set(parcel, rendered);
        else found.set(parcel, withBodies(partOf(rendered, parcel), kept && partOf(kept, parcel)));
      }
      if (!outlet.recomputes) await this.#store(stale, found);
    }
    const context = { ...this.#context, runs };
    return parcels.map(
      (parcel) => new Work(context, this.#own(parcel, batch!)!, batch!, found.get(parcel)!, parcels.length === 1),
    );
  }

  /** A message that was sent keeps its body. One that was resumed or held gets the current release's. */
  #keepsBody(parcel: Parcel, { format, fingerprint }: Rendered): boolean {
    const { plan, junction } = this.#outlet;
    if (format !== formatOf(plan)) return false;
    if (fingerprint === this.#hub.release.fingerprint) return true;
    // A junction's notes are for the release that wrote them.
    return (!junction || junction.calls === true) && (parcel.state === "ready" || Boolean(parcel.detail?.attempts));
  }

  /** A body that may leave more than once is stored before it leaves at all. */
  async #store(parcels: Parcel[], found: Map<Parcel, Rendered>): Promise<void> {
    await this.#hub.store.commit(
      parcels.map((each) => ({
        op: "setPayload",
        id: each.id,
        payload: toPayload(found.get(each)!),
        was: each.payload,
      })),
    );
    for (const parcel of parcels) parcel.payload = undefined;
  }
}

function partOf(rendered: Rendered, parcel: Parcel): Rendered {
  let slot = 0;
  return excerpt(
    rendered,
    membersOf(parcel).map((index) => (slot = rendered.indexes.indexOf(index, slot))),
  );
}

function withBodies(fresh: Rendered, kept: Rendered | undefined): Rendered {
  if (!kept) return fresh;
  const { data, ends, streams, fingerprint, faults } = kept;
  return { ...fresh, data, ends, streams, fingerprint, faults: { ...fresh.faults, ...faults } };
}
