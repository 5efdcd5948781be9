import type { Destination } from "../adapters/adapter.ts";
import { groupBy } from "../message/group.ts";
import { membersOf } from "../store/members.ts";
import { FLOW_STAGE, isOpen, type Change } from "../store/store.ts";
import type { HubContext } from "./context.ts";
import { Holds } from "./holds.ts";
import { INTENT, intended, type Intent } from "./intents.ts";
import { Line } from "./line.ts";
import { HEALTH, type Outlet } from "./outlet.ts";
import { gathers } from "./renderer.ts";
import { partsOf } from "./segment.ts";
import { Sender } from "./sender.ts";
import type { Pause, Shift } from "./stage.ts";
import type { Entry } from "./work.ts";
import { WorkLoader } from "./work-loader.ts";

// What one destination may have in memory, however long its backlog.
const LINE_ENTRIES = 16_384;
const LINE_BYTES = 4 * 2 ** 20;
// While sends overlap, their endings are recorded together. A crash repeats no more than this much.
const RECORD_MS = 20;
const REST_MS = 1000;

/** Works off one destination's parcels. Only `step` reads or writes them, so no read is ever out of date. */
export class DestinationShift implements Shift {
  readonly #hub: HubContext;
  readonly #outlet: Outlet;
  readonly #wake: () => void;
  readonly #loader: WorkLoader;
  readonly #holds: Holds;
  #line = new Line();
  #open?: { destination: Destination; sender: Sender };
  /** The last ready parcel that was loaded. */
  #readyId = 0;
  #more = true;
  #nextDue = Infinity;
  #recordedAt = 0;
  #rested = false;
  #unsealed = true;
  #trouble?: string;
  #ending = false;
  #abandoned = false;

  constructor(hub: HubContext, outlet: Outlet, wake: () => void) {
    this.#hub = hub;
    this.#outlet = outlet;
    this.#wake = wake;
    this.#loader = new WorkLoader(hub, outlet);
    this.#holds = new Holds(hub.store, outlet.flow.name, outlet.plan.name);
    outlet.forgetHanded();
  }

  notice(): void {
    this.#more = this.#unsealed = true;
  }

  async step(): Promise<Pause | void> {
    if (!this.#open) return this.#recoverFirst();
    const { circuit } = this.#outlet;
    const { destination, sender } = this.#open;
    const line = this.#line;
    const now = this.#hub.clock.now();
    const status = circuit.open || now < circuit.until ? "waiting" : "working";

    const unrecorded = () => line.dirty || sender.owesIntent || this.#trouble !== circuit.health.trouble?.error;
    sender.dispatch(!unrecorded());
    if (unrecorded()) {
      const linger = this.#recordedAt + RECORD_MS - now;
      const hurry = sender.inFlight === 0 || sender.owesIntent || line.urgent || line.drawn;
      if (!hurry && linger > 0 && linger <= RECORD_MS) return { status, ms: linger };
      return this.#record(sender);
    }
    if (now < circuit.until) return { status, ms: circuit.until - now };
    if (sender.broken) return sender.inFlight > 0 ? { status } : this.#recover();
    if (this.#unsealed && line.works.size === 0) return this.#seal(destination);
    if (line.drawn && (destination.batchSize === 1 || sender.inFlight === 0) && (this.#more || this.#nextDue <= now)) {
      const size = line.size();
      if (size.entries < LINE_ENTRIES && size.bytes < LINE_BYTES) return this.#fill(destination);
    }
    const untilDue = this.#nextDue > now ? this.#nextDue - now : Infinity;
    if (line.works.size > 0) return { status, ms: untilDue };
    const untilRest = this.#recordedAt + REST_MS - now;
    if (!this.#rested && untilRest <= 0) return this.#rest(destination);
    return {
      status: untilDue === Infinity ? "idle" : "waiting",
      ms: Math.min(untilDue, this.#rested ? Infinity : untilRest),
    };
  }

  async end(): Promise<void> {
    this.#ending = true;
    if (!this.#open) return;
    const { destination, sender } = this.#open;
    await sender.stop();
    if (this.#abandoned) return;
    await this.#record(sender);
    if (!sender.broken) await this.#rest(destination);
  }

  async #recoverFirst(): Promise<void> {
    try {
      await this.#recover();
    } finally {
      await this.#hub.recovered(this.#outlet);
    }
  }

  async #begin() {
    const destination = await this.#outlet.destination();
    this.#trouble = this.#outlet.circuit.health.trouble?.error;
    this.#line = new Line();
    return { destination, sender: new Sender(this.#hub, this.#outlet, destination, this.#line, this.#wake) };
  }

  async #fill({ takesRuns }: Destination): Promise<void> {
    const { store, clock } = this.#hub;
    const flow = this.#outlet.flow.name;
    const stage = this.#outlet.plan.name;
    const line = this.#line;
    line.beginFilling();
    this.#more = false;
    const loaded = [...line.works.values()].filter(({ parcel }) => parcel.state !== "ready");
    const room = LINE_ENTRIES / 4 + loaded.reduce((sum, { entries }) => sum + entries.length, 0);
    const [due, ready] = await Promise.all([
      store.due(flow, stage, clock.now(), room),
      store.ready(flow, stage, this.#readyId, LINE_ENTRIES),
    ]);
    this.#nextDue = due.next ?? Infinity;
    const [again, fresh] = await Promise.all([
      this.#loader.load(
        due.parcels.filter(({ id }) => !line.works.has(id)),
        LINE_BYTES / 2,
      ),
      this.#loader.load(ready, LINE_BYTES, takesRuns),
    ]);
    const held = await this.#holds.among(() => fresh.flatMap((work) => work.keys()));
    for (const work of [...again, ...fresh]) line.add(work, held);
    this.#readyId = fresh.at(-1)?.parcel.id ?? this.#readyId;
    if (again.length + fresh.length > 0) this.#more = true;
  }

  async #record(sender: Sender): Promise<void> {
    const { clock } = this.#hub;
    const { circuit, state, flow, plan } = this.#outlet;
    const [works, recorded] = this.#line.takeDirty();
    const tally = sender.takeTally();
    const { trouble } = circuit.health;
    if (works.length + tally.intents.length === 0 && trouble?.error === this.#trouble) return;
    const changes = works.flatMap((work) => work.record(clock.now()));
    for (const change of changes) {
      if (change.op !== "addParcel" || !isOpen(change.parcel.state)) continue;
      if (change.parcel.key !== undefined) this.#holds.add(change.parcel.key);
      this.#more = true;
    }
    // A parcel that was due may have had others held behind it.
    if (works.some(({ parcel }) => parcel.state !== "ready")) this.#more = true;
    changes.push(...tally.intents.map((key) => state.change([key, undefined])), state.change([HEALTH, circuit.health]));
    try {
      await this.#commitSurely(changes);
    } catch (error) {
      // The line no longer matches the store, so nothing more may be recorded from it. And the intents are still
      // open, so the adapter must keep what their recovery needs.
      this.#abandoned = true;
      throw error;
    }
    recorded();
    this.#recordedAt = clock.now();
    this.#rested = false;
    this.#unsealed = true;

    const place = { flow: flow.name, to: plan.name };
    this.#hub.count(flow.name, "delivered", tally.delivered);
    this.#hub.count(flow.name, "filtered", tally.filtered);
    this.#hub.suspended(place, tally.suspended);
    if (trouble && this.#trouble === undefined)
      this.#hub.log({ level: "warn", message: "is down, and its messages wait", ...place, ...trouble });
    if (!trouble && this.#trouble !== undefined) this.#hub.log({ level: "info", message: "is up again", ...place });
    this.#trouble = trouble?.error;
  }

  /** To forget what was sent would be to send it again, so this waits for the store for as long as the hub runs. */
  async #commitSurely(changes: Change[]): Promise<void> {
    for (let failures = 1; ; failures++) {
      try {
        return await this.#hub.store.commit(changes);
      } catch (error) {
        if (this.#ending || !(await this.#outlet.stage.holdUp(error, failures))) throw error;
      }
    }
  }

  /** Finds out what became of sends that a crash or an error broke off, and begins afresh from the store. */
  async #recover(): Promise<void> {
    const { store } = this.#hub;
    const { state, flow, plan } = this.#outlet;
    this.#open = undefined;
    for (const [key, intent] of await state.list<Intent>(INTENT)) {
      const { destination, sender } = await this.#begin();
      const messages = intended(intent);
      const outcomes = await destination.recover?.(intent.note, messages.length);
      const entries = new Map<string, Entry>();
      for (const [batch, group] of groupBy(messages, ({ batch }) => batch)) {
        const indexes = new Set(group.map(({ index }) => index));
        const parcels = (await store.parcels(flow.name, batch)).filter(
          (parcel) =>
            parcel.stage === plan.name && isOpen(parcel.state) && membersOf(parcel).some((index) => indexes.has(index)),
        );
        for (const work of await this.#loader.load(parcels, Infinity)) {
          for (const entry of work.entries) entries.set(`${batch}:${entry.index}`, entry);
        }
      }
      const those = (outcome: string) =>
        messages.flatMap(
          ({ batch, index }, at) =>
            ((outcomes?.[at] ?? "unknown") === outcome && entries.get(`${batch}:${index}`)) || [],
        );
      sender.recovered(key, those("delivered"), those("unknown"));
      await this.#record(sender);
    }
    this.#open = await this.#begin();
    this.#readyId = 0;
    this.#more = true;
  }

  async #seal(destination: Destination): Promise<void> {
    const { store } = this.#hub;
    const { flow, plan } = this.#outlet;
    this.#unsealed = false;
    // One that no longer gathers may have begun something under an earlier release.
    if (!gathers(plan)) return destination.seal?.(Infinity);
    const frontier = await store.frontier(flow.name, [FLOW_STAGE, plan.name]);
    // The receipt that the frontier lies in is not whole yet.
    const [segment] = await store.segments(flow.name, frontier, frontier + 1, 0);
    let receipt = frontier;
    let position = segment?.first;
    for (const { count, ordinal = 0 } of segment ? partsOf(segment) : []) {
      if (position <= frontier) receipt = position - ordinal;
      position += count;
    }
    await destination.seal!(receipt);
  }

  async #rest(destination: Destination): Promise<void> {
    this.#rested = true;
    await destination.rest?.();
  }
}
