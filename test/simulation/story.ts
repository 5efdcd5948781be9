import assert from "node:assert/strict";
import { operateOn } from "../../src/admin/desk.ts";
import type { Host } from "../../src/admin/host.ts";
import { Inspector } from "../../src/admin/inspector.ts";
import type { Outcome } from "../../src/admin/operate.ts";
import { select, type Filter, type Found, type Standing } from "../../src/admin/select.ts";
import type { Hub } from "../../src/engine/hub.ts";
import { SimulatedDisk } from "../../src/testing/faults/disk.ts";
import type { Life } from "../../src/testing/faults/life.ts";
import { Random } from "../../src/testing/faults/random.ts";
import type { Given, Item, Ledger } from "./ledger.ts";
import { Machine, type Deployment } from "./machine.ts";
import { SimulatedNetwork, WEATHERS } from "./network.ts";
import { Nodes } from "./nodes.ts";
import { SimulatedStore } from "./store.ts";
import { Time } from "./time.ts";

/** Set by the bundler. */
declare const CLUSTERED: boolean;

/** Gives an order about one message, perhaps with a repair, or about all that a `wider` filter finds. It resolves to nothing if the order failed. */
export type Give = (action: "resume" | "terminate", body?: object, wider?: Filter) => Promise<Outcome | void>;

/** One seed's story: random traffic and faults, then calm, then the reckoning. */
export abstract class Story<I extends Item = Item> {
  abstract readonly ledger: Ledger<I>;
  readonly machine: Machine;
  protected readonly random: Random;
  protected readonly time = new Time();
  protected readonly disk: SimulatedDisk;
  protected readonly network: SimulatedNetwork;
  protected readonly store = new SimulatedStore(this.time);
  protected calm = false;
  /** The least that happens while hubs are killed. */
  protected events = 20;
  /** How much happens in the last life, which no restart rescues if it misses a wake-up. */
  protected encore = 0;
  /** The operator is giving an order. */
  protected ordering = false;
  readonly #inputs: string[];
  /** For each line of requests, the process that has one to answer. */
  readonly #asked = new Map<string, Life>();
  #files = 0;

  /** `inputs` are the flows that read a folder of `in`. */
  constructor(seed: number, inputs: string[]) {
    const { time, store } = this;
    const random = (this.random = new Random(seed));
    const disk = (this.disk = new SimulatedDisk(time, random));
    const network = (this.network = new SimulatedNetwork(time, random));
    this.machine = new (CLUSTERED ? Nodes : Machine)({ time, random, disk, network, store });
    this.#inputs = inputs;
    for (const folder of [".crossdock", ...inputs.map((flow) => `in/${flow}`)]) disk.put(`/p/${folder}/.keep`, "");
  }

  async tell(): Promise<void> {
    const { random } = Math;
    // The project's maps call it.
    Math.random = () => this.random.fraction();
    try {
      await this.time.drive(new Promise((resolve, reject) => void this.#story(reject).then(resolve, reject)));
    } finally {
      Math.random = random;
      this.store.close();
    }
  }

  /** What the next process runs. */
  protected abstract deployment(last: boolean): Deployment;
  /** One event, chosen at random. */
  protected abstract happen(): void;
  protected abstract consume(): void;
  /** Decides on a message that the operator has picked. A broken file has no `body`. */
  protected abstract seeTo(standing: Standing, body: unknown, give: Give): Promise<unknown>;
  /** Told what is unfinished, each time that the operator looks. */
  protected looked?(found: Found[]): void;
  /** Checks the store of a hub that has stopped. */
  protected audit?(hub: Hub): Promise<void>;

  protected enter(flow: string, fields: Omit<I, "n">, owed: Given["owed"]): Given<I> {
    const { given } = this.ledger;
    const item = { n: given.length, ...fields } as I;
    given.push({ item, flow, at: this.time.now, owed: item.mark === "drop" ? "never" : owed });
    return given[item.n];
  }

  protected giveUp(given: Given): void {
    if (given.owed === "yes") given.owed = "maybe";
    given.givenUp = true;
  }

  /** A node that is only frozen may yet append to a file that a consumer has taken. */
  protected isTakenInDoubt({ parcel, cause }: Standing): boolean {
    const taken = Object.keys(this.ledger.taken).length > 0;
    return CLUSTERED && taken && cause.code === "delivery.in_doubt" && parcel.stage !== "once";
  }

  protected putInput(flow: string, extension: string, content: string): void {
    this.disk.put(`/p/in/${flow}/${this.#files++}.${extension}`, content);
  }

  protected post(flow: string, items: () => Given[]): void {
    this.request(flow, items, async (hub, given) => {
      const content = Buffer.from(JSON.stringify(given.map(({ item }) => item)));
      const { intake } = hub.flows.get(flow)!.inlet;
      await (await intake.stage({ content, contentType: "application/json", headers: {}, strict: true })).accept();
      return true;
    });
  }

  /** One request at a time on each `line`, so that the order of acceptance is known. `send` says if it was accepted. */
  protected request(line: string, items: () => Given[], send: (hub: Hub, given: Given[]) => Promise<boolean>): void {
    const { running } = this.machine;
    if (!running || this.#asked.get(line)?.dead === false) return;
    const all = items();
    const answered = (accepted: boolean) => {
      if (running.life.dead) return;
      this.#asked.delete(line);
      for (const given of accepted ? all : []) given.acceptedAt = this.time.now;
      for (const given of all) if (given.owed === "maybe" && !given.givenUp) given.owed = accepted ? "yes" : "never";
    };
    this.#asked.set(line, running.life);
    send(running.hub, all).then(answered, () => answered(false));
  }

  /** Whether a caller waits for an answer. */
  protected get asked(): boolean {
    return [...this.#asked.values()].some((life) => !life.dead);
  }

  /** What else to name, if the story does not come to its end. */
  protected get stuck(): unknown[] {
    return [];
  }

  protected pickOutput(folder: string): string | undefined {
    return this.random.pick(this.disk.files(`/p/out/${folder}`).filter((path) => !path.includes("/.")));
  }

  protected takeAway(folder: string, path: string): void {
    (this.ledger.taken[folder] ??= []).push(this.disk.takeAway(path));
  }

  protected changeWeather(hosts: string[], folders: string[]): void {
    const { random } = this;
    this.network.weather[random.pick(hosts)] = random.pick([...WEATHERS, "fine", "fine"]);
    this.disk.full = random.chance(0.15) ? `/p/out/${random.pick(folders)}` : undefined;
    this.store.full = random.chance(0.08);
  }

  /** `fail` ends it at once. */
  async #story(fail: (error: unknown) => void): Promise<void> {
    const { machine, store } = this;
    const lives = machine.live(
      (last) => this.deployment(last),
      () => this.consume(),
    );
    lives.catch(fail);
    const operating = this.#operate();
    // Its failure is met below.
    operating.catch(() => {});
    await this.#storm(this.events + this.random.below(2 * this.events));
    store.full = false;
    machine.beginLastLife();
    if (this.encore > 0) {
      while (!machine.inLastLife) await this.time.sleep(20);
      await this.#storm(this.encore);
    }
    this.calm = true;
    this.disk.full = undefined;
    store.full = false;
    this.network.weather = {};
    this.network.picky = false;
    await operating;
    await machine.finish((hub) => this.audit?.(hub));
    await lives;
    // What was reported as done must have been durable.
    this.disk.cutPower();
    store.cutPower();
    assert.ok(machine.faults.length === 0, machine.faults[0]);
    assert.deepEqual(await store.direct().unfinished(), { suspended: 0, waiting: 0 });
    this.ledger.check();
  }

  async #storm(events: number): Promise<void> {
    for (; events > 0; events--) {
      await this.time.sleep(1 + this.random.below(this.random.pick([5, 60, 400])));
      this.happen();
      if (this.random.chance(0.1)) this.machine.deploy(this.deployment(this.machine.inLastLife));
    }
  }

  /** An operator looks in now and then. Once it is calm, they stay until nothing is left to do. */
  async #operate(): Promise<void> {
    for (let rounds = 0; ; rounds += Number(this.calm)) {
      await this.time.sleep(this.random.below(600));
      const { running, faults } = this.machine;
      assert.ok(faults.length === 0, faults[0]);
      const inspector = new Inspector(this.store.direct(), async () => running?.hub.context.processor);
      const found: Found[] = [];
      for await (const some of select(inspector, { states: ["suspended", "waiting"] })) found.push(...some);
      const input = this.#inputs
        .flatMap((flow) => this.disk.files(`/p/in/${flow}`))
        .filter((path) => !path.includes("/."));
      if (!running) continue;
      this.looked?.(found);
      if (this.calm && found.length + input.length === 0 && !this.asked) return;
      if (rounds >= 400) {
        const places = found.flatMap(({ standings }) =>
          standings.map(({ parcel: { flow, stage, state, code } }) => [flow, stage, state, code].join(" ")),
        );
        assert.fail(`stuck: ${JSON.stringify([...input, ...new Set(places), ...this.stuck])}`);
      }
      for (const message of found) {
        const { state } = message.standings[0];
        if (running.life.dead || running !== this.machine.running) break;
        if (!(this.calm ? state === "suspended" : this.random.chance(state === "suspended" ? 0.5 : 0.01))) continue;
        this.ordering = true;
        await Promise.race([this.#seeTo(running.host, inspector, message), running.life.death]);
        this.ordering = false;
      }
    }
  }

  async #seeTo(host: Host, inspector: Inspector, { id, batch, index, standings: [standing] }: Found): Promise<void> {
    const read = (await inspector.messages(batch, [index])).get(index);
    // It may have finished, and been removed, while the operator saw to others.
    if (!read) return;
    const [run, { body }] = read;
    const filter = { ids: [id], to: standing.parcel.stage || undefined, states: [standing.state] };
    await this.seeTo(standing, run.part.rejected ? undefined : body, (action, repair, wider) =>
      host
        .alone(() => operateOn(host.hub, { action, filter: wider ?? filter, body: JSON.stringify(repair) }))
        .catch((error) => {
          if (error.code !== "message.unknown" && !this.machine.excuses.test(error.code)) throw error;
        }),
    );
  }
}
