import { shortHash } from "../message/hash.ts";
import { membersOf } from "../store/members.ts";
import type { Batch, Parcel } from "../store/store.ts";
import { groupBy } from "../message/group.ts";
import type { HubContext } from "./context.ts";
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

  constructor(hub: HubContext, outlet: Outlet) {
    const { plan, recomputes } = outlet;
    this.#hub = hub;
    this.#outlet = outlet;
    this.#shape = shapeOf(plan);
    this.#context = {
      store: hub.store,
      ordered: plan.ordered,
      orderless: outlet.junction?.orderless ?? false,
      keepsPayloads: !recomputes,
      idSuffix: `-${shortHash(plan.name, 8)}`,
    };
  }

  /** Works for the first of these parcels, in their order: as many as fit in about `bytes`. */
  async load(parcels: Parcel[], bytes: number, runs = false): Promise<Work[]> {
    const groups = [...groupBy(parcels, (parcel) => parcel.batch).values()];
    const loaded = new Map<Parcel, Work>();
    // A few at a time, so that the cores are used and large messages cannot fill the memory.
    for (let next = 0, width = 2; next < groups.length && bytes > 0;) {
      const before = bytes;
      const works = await Promise.all(groups.slice(next, (next += width)).map((group) => this.#loadBatch(group, runs)));
      for (const work of works.flat()) loaded.set(work.parcel, work);
      for (const rendered of new Set(works.flat().map((work) => work.rendered))) bytes -= rendered.data.length;
      width = before - bytes < 64 * 1024 ? 8 : this.#hub.compute.width;
    }
    const missing = parcels.findIndex((parcel) => !loaded.has(parcel));
    return parcels.slice(0, missing < 0 ? undefined : missing).map((parcel) => loaded.get(parcel)!);
  }

  async #loadBatch(parcels: Parcel[], runs: boolean): Promise<Work[]> {
    const { store, compute, redactor } = this.#hub;
    const outlet = this.#outlet;
    const found = new Map<Parcel, Rendered>();
    // Those whose bodies stand, but whose destination now needs other values of them.
    const bodies = new Map<Parcel, Rendered>();
    let batch: Batch | undefined;
    for (const parcel of parcels) {
      const handed = parcel.state === "ready" ? outlet.take(parcel.batch, parcel.first) : undefined;
      if (handed) found.set(parcel, handed.rendered);
      batch ??= handed?.batch;
    }
    const reads = parcels.map(async (parcel) => {
      const stored = parcel.payload === undefined ? undefined : fromPayload(await store.payload(parcel.payload));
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
        else found.set(parcel, withBodies(shareOf(rendered, parcel), kept && shareOf(kept, parcel)));
      }
      if (!outlet.recomputes) await this.#store(stale, found);
    }
    return parcels.map(
      (parcel) => new Work({ ...this.#context, runs }, parcel, batch!, found.get(parcel)!, parcels.length === 1),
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
    for (const parcel of parcels) parcel.payload = undefined;
    await this.#hub.store.commit(
      parcels.map((parcel) => ({ op: "setPayload", id: parcel.id, payload: toPayload(found.get(parcel)!) })),
    );
  }
}

function shareOf(rendered: Rendered, parcel: Parcel): Rendered {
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
