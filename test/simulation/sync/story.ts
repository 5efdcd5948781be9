import assert from "node:assert/strict";
import { table } from "../../../src/adapters/sql/declaration.ts";
import type { Standing } from "../../../src/admin/select.ts";
import type { Release } from "../../../src/engine/release.ts";
import { codeOf } from "../../../src/message/errors.ts";
import { loadProject } from "../../../src/project/load.ts";
import { resolveConflicts, type Choice } from "../../../src/sync/acts.ts";
import { Ledger as SyncLedger } from "../../../src/sync/ledger/ledger.ts";
import { openLink } from "../../../src/sync/open-link.ts";
import { syncResidence } from "../../../src/sync/residence.ts";
import { plain } from "../../../src/sync/values.ts";
import type { Life } from "../../../src/testing/faults/life.ts";
import { Random } from "../../../src/testing/faults/random.ts";
import type { Clock } from "../../../src/world/clock.ts";
import { Ledger } from "../ledger.ts";
import { WEATHERS } from "../network.ts";
import { Story, type Give } from "../story.ts";
import { Api } from "./api.ts";
import { cardOf, editOf, NAMES, thingOf, type Card } from "./cards.ts";
import { Chronicle, type Shown } from "./chronicle.ts";
import { pickSetting, projectOf, type Setting } from "./project.ts";
import { Table, TABLE_POINTS } from "./table.ts";
import { Users, type Place } from "./users.ts";

const SYSTEMS = { crm: "postgres://crm/crm", erp: "mysql://erp/erp", shop: "http://shop" };
const COMMITS = ["setKeyed", "append", "addBatch", "addParcel", "state"].map((kind) => `commit.${kind}`);
const POINTS = [...TABLE_POINTS, ...["send", "send", ...COMMITS].flatMap((act) => [`${act}.before`, `${act}.after`])];
/** Several reads of each list, a whole one among them. */
const QUIET_MS = 3000;
// A source that has failed often rests for up to a minute.
const PATIENCE_MS = 90_000;

/** Each process has a clock of its own, by which a source finds its way here. */
const lives = new WeakMap<Clock, { life: Life; tables: Table[] }>();
table.source!.open = async (_, context) => {
  const { life, tables } = lives.get(context.clock)!;
  return tables.find(({ name }) => context.flow.endsWith(name))!.capture(life, context);
};

/** All is checked while the hub runs. */
class NoMessages extends Ledger {
  check(): void {}
}

export async function syncStory(seed: number): Promise<SyncStory> {
  const setting = pickSetting(new Random(~seed));
  const snapshot = new Map([["crossdock.yaml", Buffer.from(projectOf(setting, SYSTEMS))]]);
  return new SyncStory(seed, setting, (await loadProject("/p", { snapshot, env: {} })).release);
}

/** Users create, edit and delete in two tables and an API, while those fail, and an operator settles conflicts. */
export class SyncStory extends Story {
  readonly ledger = new NoMessages(this.disk, {});
  protected override encore = 10;
  readonly #setting: Setting;
  readonly #release: Release;
  readonly #chronicle = new Chronicle();
  readonly #tables: Table[];
  readonly #api: Api;
  readonly #places: Place[];
  readonly #users: Users;
  /** What users are in the middle of. */
  #acting: Promise<unknown>;
  #settling?: Life;
  #reckoning = false;
  #reckoned = false;
  /** Once in a story, a proxy may answer in the shop's place. */
  #proxy?: "alone" | "over";

  constructor(seed: number, setting: Setting, release: Release) {
    super(seed, []);
    const { random, time, machine } = this;
    const chronicle = this.#chronicle;
    // What the shop has at the start is old enough to show in its list.
    let early = 1000;
    const untidy = random.pick(["erp", "shop"]);
    const manners = {
      answers: setting.answers,
      etags: random.chance(0.5),
      remembersKeys: random.chance(0.3),
      lagMs: random.pick([0, 300]),
      pageSize: random.pick([3, 100]),
    };
    const tables = (this.#tables = (["crm", "erp"] as const).map(
      (name) => new Table(name, name === untidy, time, random),
    ));
    const api = (this.#api = new Api(manners, untidy === "shop", chronicle, () => time.now - early));
    this.#setting = setting;
    this.#release = release;
    this.#places = [...tables, api];
    this.#users = new Users(this.#places, chronicle, random, setting.refs);
    this.#acting = this.#users.settle(random.below(6), setting.match).then(() => (early = 0));
    for (const one of tables) one.stored = (id, card) => chronicle.name(one.name, id, card);
    if (setting.webhook) api.changed = (id) => void (random.chance(0.8) && this.#callWebhook(id));
    if (random.chance(0.3)) this.#refuse((card) => editOf(card.city ?? "1") % 3 === 0);
    this.network.services.shop = (request) => {
      if (this.#proxy === "alone") return { status: 404 };
      const answer = api.handle(request);
      return this.network.weather.shop === "flaky" && random.chance(0.1) ? { status: 500 } : answer;
    };
    machine.dooms = POINTS;
    machine.residences = (life) => {
      lives.set(life.clock, { life, tables });
      const standIn = (member: string) => tables.find(({ name }) => name === member)?.link(life);
      return { sync: syncResidence(async (hub, sync, member) => standIn(member.name) ?? openLink(hub, sync, member)) };
    };
  }

  protected deployment() {
    return { release: this.#release };
  }

  protected happen(): void {
    const { random } = this;
    if (random.chance(0.7)) return void (this.#acting = this.#acting.then(() => this.#users.act()));
    random.pick([
      () => (random.pick(this.#tables).weather = random.pick(["fine", "fine", "flaky", "down"])),
      () => (this.network.weather.shop = random.pick([...WEATHERS, "flaky", "fine", "fine", "fine"])),
      () => (this.store.full = random.chance(0.1)),
      () => random.chance(0.2) && this.machine.restart(random.below(100)),
      () => void this.#settleOne(),
      () => (this.#proxy = this.#proxy ? "over" : random.chance(0.3) ? "alone" : undefined),
    ])();
  }

  protected consume(): void {}

  protected async seeTo({ state, cause }: Standing, _: unknown, give: Give): Promise<unknown> {
    if (state === "suspended" && !/^(http\.\w+|sql\.\w+)$/.test(cause.code))
      this.machine.faults.push(`suspended: ${cause.error} [${cause.code}]`);
    return state === "suspended" && give("resume");
  }

  protected override get asked(): boolean {
    return !this.#reckoned;
  }

  protected override looked(): void {
    if (!this.calm || !this.machine.inLastLife || this.#reckoning) return;
    this.#reckoning = true;
    this.#reckon().catch((error) => {
      const story = `\n  ${JSON.stringify({ ...this.#setting, ...this.#api.shop.manners })}`;
      this.machine.faults.push(codeOf(error) === "ERR_ASSERTION" ? error.message + story : error.stack);
    });
  }

  #refuse(refuses: ((card: Card) => boolean) | undefined): void {
    for (const one of this.#tables) one.refuses = refuses;
    this.#api.shop.manners.refuses = refuses && ((row) => refuses(cardOf(row, NAMES.shop)));
  }

  async #callWebhook(id: number): Promise<void> {
    await this.time.sleep(this.random.below(this.random.pick([10, 1000])));
    const intake = this.machine.running?.hub.flows.get("customers/webhook/shop")!.inlet.intake;
    const content = Buffer.from(JSON.stringify({ id: "event", data: { id } }));
    const staging = intake?.stage({ content, contentType: "application/json", headers: {}, strict: true });
    await staging?.then((staged) => staged.accept()).catch(() => {});
  }

  async #conflicts(): Promise<Shown[]> {
    const ledger = new SyncLedger(this.store.direct(), "customers");
    return [...(await ledger.conflicts("open", 1000)), ...(await ledger.conflicts("settled", 1000))];
  }

  /** False if none is open. */
  async #settleOne(): Promise<boolean> {
    const { lead: running } = this.machine;
    const conflict = this.random.pick((await this.#conflicts()).filter(({ settled }) => !settled));
    if (!conflict || !running || this.#settling === running.life) return conflict !== undefined;
    const choice = conflict.candidates
      ? await this.#identify(conflict)
      : { take: this.random.pick(Object.keys(conflict.values)) };
    this.#settling = running.life;
    await running.host
      .inTurn(() => resolveConflicts(running.hub.context, "customers", [conflict.id], choice, "operator"))
      .catch((error) => error.code?.startsWith("conflict.") || this.machine.failed(running.life, error));
    this.#settling = undefined;
    return true;
  }

  /** A person can tell which record a doubtful one is. */
  async #identify({ values, candidates }: Shown): Promise<Choice> {
    const records = await new SyncLedger(this.store.direct(), "customers").records(candidates!);
    const same = records.find((record) => thingOf(plain(record!.values) as Card) === thingOf(values.shop));
    return { join: same?.key ?? "new" };
  }

  async #reckon(): Promise<void> {
    for (const one of this.#tables) one.weather = "fine";
    this.#refuse(undefined);
    this.#proxy = "over";
    await this.#acting;
    do {
      await this.#comeToRest();
      this.#settling = undefined;
    } while ((await this.#settleAll()) > 0);
    this.#reckoned = true;
  }

  async #settleAll(): Promise<number> {
    let count = 0;
    while (await this.#settleOne()) assert.ok(++count < 100, "endless: conflicts do not stay settled");
    return count;
  }

  /** Waits until all is as it should be, and nothing has been written or stored for a while. */
  async #comeToRest(): Promise<void> {
    const { time } = this;
    const deadline = time.now + PATIENCE_MS;
    const activity = () =>
      this.#tables.reduce((sum, { writes }) => sum + writes, this.#api.shop.writes + this.store.appends);
    for (let [last, since] = [-1, 0]; ; await time.sleep(500)) {
      assert.ok(this.#api.faults.length === 0, this.#api.faults[0]);
      if (activity() !== last) [last, since] = [activity(), time.now];
      const late = time.now > deadline;
      assert.ok(!late || time.now - since >= 1000, "endless: the writing does not stop");
      if (time.now - since < QUIET_MS) continue;
      try {
        return await this.#chronicle.check(this.#places, await this.#conflicts(), this.#setting);
      } catch (error) {
        if (late) throw error;
      }
    }
  }
}
