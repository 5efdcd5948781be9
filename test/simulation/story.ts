import assert from "node:assert/strict";
import { operateOn } from "../../src/admin/desk.ts";
import { Inspector } from "../../src/admin/inspector.ts";
import { select, type Found } from "../../src/admin/select.ts";
import { Hub } from "../../src/engine/hub.ts";
import type { Release } from "../../src/engine/release.ts";
import { pick } from "../../src/engine/segment.ts";
import { SimulatedDisk } from "./disk.ts";
import { FOREIGN_LINE, Ledger, type Given, type Item } from "./ledger.ts";
import { SimulatedNetwork, WEATHERS } from "./network.ts";
import { Random } from "./random.ts";
import { COMMITS, SimulatedStore } from "./store.ts";
import { Life, Time } from "./time.ts";

const ACTS = ["create", "makeFolder", "rename", "link", "remove", "write", "truncate", "sync", "syncFolder", "send"];
export const FAULT_POINTS = [...ACTS, ...COMMITS.map((kind) => `commit.${kind}`)]
  .flatMap((act) => [`${act}.before`, `${act}.after`])
  .concat("write.torn", "read");

// These are seldom reached, or lead to points of recovery that are, so they are chosen more often.
const DOOMS = [
  ...FAULT_POINTS,
  ...Array<string[]>(3)
    .fill(["write.torn", "write.after", "rename.after", "commit.dropBatch.before", "commit.dropBatch.after"])
    .flat(),
];

/** One seed's story: random traffic and faults, then calm, then the reckoning. */
export class Story {
  /** The points at which the hub was killed. */
  readonly crashes: string[] = [];
  readonly ledger = new Ledger();
  readonly #release: Release;
  readonly #random: Random;
  readonly #time = new Time();
  readonly #disk: SimulatedDisk;
  readonly #network: SimulatedNetwork;
  readonly #store = new SimulatedStore();
  #running?: { hub: Hub; life: Life };
  #life?: Life;
  /** The process that has a request to answer. */
  #posting?: Life;
  readonly #givenUp = new Set<Given>();
  /** Errors of the hub's own, which no fault should cause. */
  readonly #faults: string[] = [];
  #calm = false;
  #files = 0;

  constructor(seed: number, releases: Release[]) {
    this.#random = new Random(seed);
    this.#release = this.#random.pick(releases);
    this.#disk = new SimulatedDisk(this.#time, this.#random);
    this.#network = new SimulatedNetwork(this.#time, this.#random);
    for (const folder of [".crossdock", "in/single", "in/fan"]) this.#disk.put(`/p/${folder}/.keep`, "");
  }

  async tell(): Promise<void> {
    const { random } = Math;
    // The project's maps call it.
    Math.random = () => this.#random.fraction();
    try {
      await this.#time.drive(this.#story());
    } finally {
      Math.random = random;
      this.#store.close();
    }
  }

  async #story(): Promise<void> {
    const random = this.#random;
    const lives = this.#live();
    const operating = this.#operate();
    // Its failure is met below.
    operating.catch(() => {});
    for (let events = 20 + random.below(40); events > 0; events--) {
      await this.#time.sleep(1 + random.below(random.pick([5, 60, 400])));
      random.pick([
        () => this.#dropFile("single"),
        () => this.#dropFile("fan"),
        () => this.#post(),
        () => this.#post(),
        () => this.#consume(),
        () => this.#changeWeather(),
      ])();
    }
    this.#calm = true;
    this.#disk.full = undefined;
    this.#store.full = false;
    this.#network.weather = {};
    this.#network.picky = false;
    this.#life!.kill("the end of the storm");
    await operating;
    await this.#running!.hub.stop(10_000);
    this.#running!.life.kill("the end");
    await lives;
    // What was reported as done must have been durable.
    this.#disk.cutPower();
    this.#store.cutPower();
    assert.deepEqual(await this.#store.direct().unfinished(), { suspended: 0, waiting: 0 });
    this.ledger.check(this.#disk, this.#network.requests);
  }

  /** Starts the hub again each time that it dies. */
  async #live(): Promise<void> {
    const random = this.#random;
    for (let last = false; !last;) {
      last = this.#calm;
      const life = new Life(
        this.#time,
        random,
        last ? undefined : { point: random.pick(DOOMS), left: random.below(random.pick([2, 8])) },
      );
      this.#life = life;
      if (!last) life.clock.after(random.below(1500), () => life.kill("at a random time"));
      const world = {
        clock: life.clock,
        disk: this.#disk.for(life),
        store: this.#store.for(life),
        network: this.#network.for(life),
        dataFolder: "/p/.crossdock",
        log: ({ code, error }: { code?: string; error?: string }) => {
          if (!life.dead && /^(hub|source|destination)\.failed$/.test(code ?? "") && !error!.startsWith("ENOSPC"))
            this.#faults.push(error!);
        },
      };
      Hub.start(this.#release, world).then(
        async (hub) => {
          // Requests go straight to intake, so no port is opened.
          hub.flows.get("live")!.inlet.serve = async () => undefined;
          await hub.serve({ host: "localhost", port: 0 });
          if (!life.dead) this.#running = { hub, life };
        },
        () => life.kill("could not start"),
      );
      const point = await life.death;
      if (last) return;
      this.#running = undefined;
      this.crashes.push(point);
      if (random.chance(0.5)) {
        this.#disk.cutPower();
        this.#store.cutPower();
      }
      if (random.chance(0.3)) this.#consume();
      await this.#time.sleep(random.below(100));
    }
  }

  #items(flow: string, count: number, owed: Given["owed"]): [Item[], Given[]] {
    const random = this.#random;
    const given = Array.from({ length: count }, (): Given => {
      const mark = random.chance(0.15) ? random.pick(["drop", "refuse", "poison", "unmappable"]) : null;
      const qty = flow !== "live" && random.chance(0.05) ? 0 : 1;
      const item = { n: this.ledger.given.length, k: random.pick(["a", "b", "c", "d", null]), mark, qty };
      return this.ledger.given[this.ledger.given.push({ ...item, flow, owed: mark === "drop" ? "never" : owed }) - 1];
    });
    return [given.map(({ n, k, mark, qty }) => ({ n, k, mark, qty })), given];
  }

  #dropFile(flow: string): void {
    const broken = this.#random.chance(0.1);
    const [items] = this.#items(flow, 1 + this.#random.below(this.#random.pick([3, 25])), broken ? "never" : "yes");
    const csv = flow === "single";
    const lines = csv
      ? ["n,k,mark,qty", ...items.map((item) => Object.values(item).join(","))]
      : items.map((item) => JSON.stringify(item));
    this.#disk.put(
      `/p/in/${flow}/${this.#files++}.${csv ? "csv" : "ndjson"}`,
      `${lines.join("\n")}\n${broken ? '"cut off' : ""}`,
    );
  }

  /** One request at a time, so that the order of acceptance is known. */
  #post(): void {
    const { hub, life } = this.#running ?? {};
    if (!hub || this.#posting === life) return;
    const [items, given] = this.#items("live", 1 + this.#random.below(this.#random.pick([1, 12])), "maybe");
    const input = {
      content: Buffer.from(JSON.stringify(items)),
      contentType: "application/json",
      headers: {},
      strict: true,
    };
    const answered = (owed: Given["owed"]) => {
      if (life!.dead) return;
      this.#posting = undefined;
      for (const item of given) if (item.owed === "maybe" && !this.#givenUp.has(item)) item.owed = owed;
    };
    this.#posting = life;
    const accepted = hub.flows
      .get("live")!
      .inlet.intake.stage(input)
      .then((staged) => staged.accept());
    accepted.then(
      () => answered("yes"),
      () => answered("never"),
    );
  }

  /** Another program takes an output file away, or adds a line of its own. */
  #consume(): void {
    const folder = this.#random.pick(["lines", "lines", "shards", "documents", "batches", "packed"]);
    const path = this.#random.pick(this.#disk.files(`/p/out/${folder}`).filter((path) => !path.includes("/.")));
    if (!path) return;
    const inode = this.#disk.names.get(path)!;
    if (folder === "lines" && inode.data === inode.synced && inode.data.at(-1) === 10 && this.#random.chance(0.5)) {
      inode.data = inode.synced = Buffer.concat([inode.data, Buffer.from(`${FOREIGN_LINE}\n`)]);
      this.ledger.foreignLines++;
    } else {
      (this.ledger.taken[folder] ??= []).push(this.#disk.takeAway(path));
    }
  }

  #changeWeather(): void {
    const random = this.#random;
    this.#network.weather[random.pick(["many", "once", "ordered"])] = random.pick([...WEATHERS, "fine", "fine"]);
    this.#disk.full = random.chance(0.15)
      ? `/p/out/${random.pick(["lines", "shards", "documents", "batches", "packed"])}`
      : undefined;
    this.#store.full = random.chance(0.08);
  }

  /** An operator looks in now and then. Once it is calm, they stay until nothing is left to do. */
  async #operate(): Promise<void> {
    for (let rounds = 0; ; rounds += Number(this.#calm)) {
      await this.#time.sleep(this.#random.below(600));
      assert.deepEqual(this.#faults, []);
      const running = this.#running;
      const store = this.#store.direct();
      const inspector = new Inspector(store, async () => running?.hub.context.processor);
      const found: Found[] = [];
      for await (const some of select(inspector, { states: ["suspended", "waiting"] })) found.push(...some);
      const input = ["single", "fan"]
        .flatMap((flow) => this.#disk.files(`/p/in/${flow}`))
        .filter((path) => !path.includes("/."));
      if (!running) continue;
      if (this.#calm && found.length + input.length === 0) return;
      assert.ok(
        rounds < 200,
        `stuck: ${JSON.stringify([input, found.map(({ standings }) => standings.map(({ parcel }) => [parcel.stage, parcel.state, parcel.code]))])}`,
      );
      for (const message of found) {
        const { state } = message.standings[0];
        if (
          running.life.dead ||
          !(this.#calm ? state === "suspended" : this.#random.chance(state === "suspended" ? 0.5 : 0.01))
        )
          continue;
        await Promise.race([this.#seeTo(running.hub, inspector, message), running.life.death]);
      }
    }
  }

  async #seeTo(hub: Hub, inspector: Inspector, { id, batch, index, standings }: Found): Promise<void> {
    const [{ state, parcel, cause }] = standings;
    const [[run, { body }]] = pick(await inspector.runs(batch, index), [batch.first + index]);
    const item = run.part.rejected ? undefined : this.ledger.given[Number((body as Item).n)];
    const filter = { ids: [id], to: parcel.stage || undefined, states: [state] };
    const order = (action: "resume" | "terminate", repair?: Partial<Item>) => {
      const { n, k, mark, qty } = { ...item!, ...repair };
      return operateOn(hub, { action, filter, body: repair && JSON.stringify({ n, k, mark, qty }) }).then(
        () => {},
        (error) => assert.match(error.code, /^(store.full|message.unknown)$/),
      );
    };
    if (!item) return order("terminate");
    if (cause.code === "delivery.in_doubt") {
      assert.equal(parcel.stage, "once", "only a send with once may be in doubt");
      const arrived = this.#network.requests.once?.some(({ taken, text }) => taken && JSON.parse(text).n === item.n);
      return order(arrived ? "terminate" : "resume");
    }
    if (state === "waiting" || this.#random.chance(0.15)) {
      if (item.owed === "yes") item.owed = "maybe";
      this.#givenUp.add(item);
      return order("terminate");
    }
    if (parcel.stage === "") return order("resume", { qty: 1 });
    return order("resume", parcel.stage === "documents" ? { qty: 1, mark: null } : undefined);
  }
}
