import { expect, test } from "vitest";
import { countOf } from "../../src/admin/counts.ts";
import { stateOf, type Criteria, type Filter } from "../../src/admin/filter.ts";
import { Inspector } from "../../src/admin/inspector.ts";
import { pageOf, summary } from "../../src/admin/list.ts";
import { select } from "../../src/admin/select.ts";
import { STATES, type State } from "../../src/admin/states.ts";
import { batchOf } from "../../src/engine/batch.ts";
import { joinParts, partOfBody } from "../../src/engine/copy.ts";
import { idIn, segmentOf } from "../../src/engine/ids.ts";
import { keyIn, keyListOf } from "../../src/engine/keys.ts";
import { addParcel, keepOnly, type Standing } from "../../src/engine/parcels.ts";
import { groupBy } from "../../src/message/group.ts";
import { URGENCY } from "../../src/store/findings.ts";
import { hasMember, membersOf } from "../../src/store/members.ts";
import { storeOf } from "../../src/store/calls.ts";
import { bareStore } from "./bare.ts";
import { HISTORY_MAX, isOpen, type Change, type Parcel, type Store } from "../../src/store/store.ts";
import { Random } from "../../src/testing/faults/random.ts";
import { upTo } from "../support/cli.ts";
import { checkCounts } from "./scan.ts";

const FLOWS = ["orders", "returns", "stock"];
const STAGES = ["crm", "erp a", "erp b"];
const CODES = ["http.422", "http.500"];
const KEYS = upTo(12).map((n) => `key-${n}`);

function noteOf(id: string): string {
  return `Größe "Note ${id}."`;
}

interface Known {
  id: string;
  flow: string;
  key: string | null;
  at: number;
  standings: { stage: string; state: State; code?: string }[];
}

/** A store that is changed at random, by a clock that is now and then set back. */
class Shuffled {
  readonly bare = bareStore();
  readonly store: Store = storeOf(this.bare.call);
  readonly random: Random;
  readonly arrived = { received: 0, handed: 0 };
  now: number;
  #tokens = 0;

  constructor(seed: number) {
    this.random = new Random(seed);
    // What came before a recent time is counted in another way.
    this.now = seed % 2 === 0 ? 1_000_000 : Date.now();
  }

  async step(): Promise<void> {
    const { random, store } = this;
    this.now += random.below(10) === 0 ? -random.below(300) : random.below(100);
    const flow = random.pick(FLOWS);
    const batches = await store.batches({ after: 0, limit: 1000, flow });
    const parcels = batches.length > 0 ? await store.parcels(flow, random.pick(batches).first) : [];
    const what = random.below(10);
    if (what < 4) await store.commit([this.#append(flow)]);
    else if (what < 7) await store.commit(await this.#read(flow));
    else if (what < 9 || random.below(3) > 0) await store.commit(parcels.flatMap((parcel) => this.#move(parcel)));
    else if (parcels.length > 0) {
      const { first, count } = (await store.batch(flow, parcels[0].batch))!;
      await store.commit([...parcels.map((parcel) => keepOnly(parcel, [])), { op: "dropBatch", flow, first, count }]);
    }
  }

  #append(log: string): Change {
    const count = 1 + this.random.below(this.random.pick([2, 30]));
    const token = `t${this.#tokens++}`;
    const parts = upTo(count).map((n) => partOfBody(JSON.stringify({ note: noteOf(`${token}-${n - 1}`) }), {}));
    const received = this.random.pick([count, count, 0]);
    this.arrived.received += received;
    this.arrived.handed += count - received;
    return { op: "append", log, at: this.now, segment: { token, ...joinParts(parts) }, received };
  }

  async #read(flow: string): Promise<Change[]> {
    const heads = await this.store.heads(flow, (await this.store.log(flow)).cursor, 3);
    if (heads.length === 0) return [];
    const keys = heads.flatMap(({ count }) => upTo(count).map(() => this.random.pick(KEYS)));
    const batch = batchOf(flow, heads, keyListOf(keys).keys, this.now);
    const parcels = STAGES.slice(0, FLOWS.indexOf(flow) + 1).flatMap((stage) =>
      this.#scatter({ flow, stage, batch: batch.first }, [...keys.keys()]),
    );
    return [{ op: "addBatch", batch, hashes: keyListOf(keys).hashes }, ...parcels];
  }

  #move(parcel: Parcel): Change[] {
    if (!isOpen(parcel.state)) return [];
    if (parcel.state === "suspended" && this.random.chance(0.3))
      return [{ op: "resumeParcels", ids: [parcel.id], at: this.now }];
    if (parcel.key !== undefined && this.random.below(3) === 0) return [{ op: "holdParcel", id: parcel.id }];
    const leaving = membersOf(parcel).filter(() => this.random.below(2) === 0);
    const staying = membersOf(parcel).filter((index) => !leaving.includes(index));
    return [...this.#scatter(parcel, leaving), keepOnly(parcel, staying)];
  }

  #scatter(place: Pick<Parcel, "flow" | "stage" | "batch">, indexes: number[]): Change[] {
    const { random } = this;
    const standings = upTo(1 + random.below(3)).map((): Standing => {
      const state = random.pick([...URGENCY, "passed" as const]);
      const failed = state === "suspended" || (["due", "terminated"].includes(state) && random.below(2) === 0);
      const code = failed ? random.pick(CODES) : undefined;
      return {
        state,
        code,
        detail: code === undefined ? undefined : { error: `refused by ${code}` },
        key: state === "held" ? random.pick(KEYS) : undefined,
      };
    });
    const groups = groupBy(indexes, () => random.pick(standings));
    return Array.from(groups, ([standing, those]) => addParcel(place, those, this.now, standing));
  }

  /** By a look at every message. */
  async all(): Promise<Known[]> {
    const { store } = this;
    const known: Known[] = [];
    for (const { flow, first } of await store.batches({ after: 0, limit: 1000 })) {
      const [batch, parcels] = [(await store.batch(flow, first))!, await store.parcels(flow, first)];
      for (let index = 0; index < batch.count; index++) {
        const standings = parcels
          .filter((parcel) => parcel.state !== "passed" && hasMember(parcel, index))
          .sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state))
          .map(({ stage, state, code }) => {
            const implied = state === "held" ? "order.held" : state === "grouped" ? "aggregate.open" : undefined;
            return { stage, state: stateOf(state), code: code ?? implied };
          });
        known.push({
          id: idIn(batch, index),
          flow,
          key: keyIn(batch, index),
          at: segmentOf(batch, index).at,
          standings,
        });
      }
    }
    for (const { log: flow, cursor } of await store.logs()) {
      for (const { token, count, at } of await store.heads(flow, cursor, 1000)) {
        const standings = [{ stage: "", state: "waiting" as const }];
        known.push(...upTo(count).map((n) => ({ id: `${token}-${n - 1}`, flow, key: null, at, standings })));
      }
    }
    return known;
  }

  filter(): Filter {
    const { random } = this;
    const maybe = <T>(odds: number, value: T) => (random.below(odds) === 0 ? value : undefined);
    return {
      states: maybe(
        2,
        [...new Set([random.pick(STATES), random.pick(["waiting", "suspended"] as const)])].slice(random.below(2)),
      ),
      flow: maybe(3, random.pick(FLOWS)),
      code: maybe(3, random.pick([...CODES, "order.held", "aggregate.open"])),
      to: maybe(4, random.pick([...STAGES, "erp"])),
      key: maybe(5, random.pick(KEYS)),
      since: maybe(5, this.now - random.below(1500)),
      until: maybe(5, this.now - random.below(1000)),
    };
  }
}

function matching(
  all: Known[],
  { states, flow, code, to, key, since = 0, until = Infinity, standing }: Criteria,
): Known[] {
  return all.flatMap((message) => {
    const standings = message.standings.filter(({ stage }) => !to || stage === to || stage.startsWith(`${to} `));
    const matches =
      standings.some((one) => (code ?? one.code) === one.code && standing?.includes(one.state) !== false) &&
      states?.includes(standings[0].state) !== false &&
      (flow ?? message.flow) === message.flow &&
      (key ?? message.key) === message.key &&
      message.at >= since &&
      message.at < until;
    return matches ? { ...message, standings } : [];
  });
}

const idsOf = (messages: { id: string }[]) => messages.map(({ id }) => id).sort();

async function allPages(inspector: Inspector, filter: Filter, newest: boolean, limit: number) {
  const all: { id: string }[] = [];
  for (let cursor: string | null | undefined; cursor !== null;) {
    const { messages, next } = await pageOf(inspector, filter, { newest, limit, cursor });
    expect(messages.length).toBeLessThanOrEqual(limit);
    all.push(...messages);
    cursor = next;
  }
  return all;
}

test("counts, pages, searches, summaries and previews always equal a look at every message", async () => {
  let matches = 0;
  for (const seed of upTo(Number(process.env.SEEDS ?? 12))) {
    const shuffled = new Shuffled(seed);
    const { store, random, bare } = shuffled;
    for (const step of upTo(70)) {
      await shuffled.step();
      if (step % 5 > 0) continue;
      checkCounts(bare.rows);
      const tallies = await store.tallies([0, Number.MAX_SAFE_INTEGER]);
      for (const what of ["received", "handed"] as const)
        expect(tallies.reduce((sum, row) => sum + row[what], 0)).toBe(shuffled.arrived[what]);
      const all = await shuffled.all();
      const [suspended, waiting] = (["suspended", "waiting"] as const).map(
        (state) => matching(all, { states: [state] }).length,
      );
      expect(await store.unfinished()).toEqual({ suspended, waiting });

      const filter = shuffled.filter();
      const told = `seed ${seed}, step ${step}: ${JSON.stringify(filter)}`;
      const inspector = new Inspector(store, async () => undefined);
      const wanted = matching(all, filter);
      matches += wanted.length;
      const selected: { id: string }[] = [];
      for await (const found of select(inspector, filter)) selected.push(...found);
      expect(idsOf(selected), told).toEqual(idsOf(wanted));

      const [newest, limit] = [random.below(2) === 0, 1 + random.below(40)];
      const paged = await allPages(inspector, filter, newest, limit);
      expect(idsOf(paged), told).toEqual(idsOf(wanted));
      for (const flow of FLOWS) {
        const own = wanted.filter((message) => message.flow === flow).map(({ id }) => id);
        expect(
          paged.map(({ id }) => id).filter((id) => own.includes(id)),
          told,
        ).toEqual(newest ? own.reverse() : own);
      }

      for (const open of filter.key ? [] : ([undefined, ["suspended"], ["suspended", "waiting"]] as const)) {
        const criteria = { ...filter, standing: open?.filter((state) => filter.states?.includes(state) ?? true) };
        expect(await countOf(inspector, criteria), `${told} ${open?.join()}`).toBe(matching(all, criteria).length);
      }

      const search = random.pick([
        `NOTE ${random.pick(all)?.id}.`,
        `ße "note t${random.below(20)}-`,
        "nowhere",
        "key-12",
        "by HTTP.5",
      ]);
      const holding = matching(all, { flow: filter.flow }).filter(({ id, key, standings }) =>
        [noteOf(id), key, ...standings.map(({ code }) => code?.startsWith("http") && `refused by ${code}`)].some(
          (text) => text && text.toLowerCase().includes(search.toLowerCase()),
        ),
      );
      expect(
        idsOf(await allPages(inspector, { flow: filter.flow, search }, newest, limit)),
        `${told} ${search}`,
      ).toEqual(idsOf(holding));

      const states = filter.states ?? ["suspended", "waiting"];
      const groups: Record<string, number> = {};
      for (const { flow, standings } of matching(all, { ...filter, states })) {
        for (const { state, stage, code } of standings) {
          const name = [flow, stage, state, code].join();
          if (states.includes(state) && (filter.code ?? code) === code) groups[name] = (groups[name] ?? 0) + 1;
        }
      }
      const summed = (await summary(inspector, filter)).map((g) => [[g.flow, g.to, g.state, g.code].join(), g.count]);
      expect(Object.fromEntries(summed), told).toEqual(groups);
    }
  }
  expect(matches).toBeGreaterThan(2000);
});

test("a key is found alike before, while and after it is indexed, and its index goes with its messages", async () => {
  const bare = bareStore();
  const store = storeOf(bare.call);
  const SIZE = 5000;
  const keysOf = (batch: number) => upTo(SIZE).map((n) => (n === 1 ? "common" : `${batch}-${n}`));
  const batchesWith = async (key: string) =>
    (await store.batchesWithKey(keyListOf([key]).hashes, 100))?.map(({ first }) => first / SIZE);
  const index = async () => {
    while (await store.wantsShelf()) await store.commit([{ op: "shelve", shelf: (await store.nextShelf())! }]);
  };
  const rows = (table: string) => bare.rows(`select count(*) as count from ${table}`)[0].count as number;
  const drop = (batch: number): Change => ({ op: "dropBatch", flow: "orders", first: batch * SIZE, count: SIZE });

  for (const number of upTo(60)) {
    const head = { first: number * SIZE, count: SIZE, token: `t${number}`, at: 0 };
    const keys = keysOf(number);
    await store.commit([
      { op: "addBatch", batch: batchOf("orders", [head], keyListOf(keys).keys, 0), hashes: keyListOf(keys).hashes },
    ]);
    await index();
    for (const earlier of upTo(number)) expect(await batchesWith(`${earlier}-${number + 1}`)).toContain(earlier);
    expect(await batchesWith("common")).toEqual(upTo(number));
  }
  expect(rows("shelves")).toBeLessThanOrEqual(3);
  expect(await batchesWith("absent")).toEqual([]);
  expect(await store.batchesWithKey(keyListOf(["common"]).hashes, 59)).toBeUndefined();

  const buckets = rows("key_buckets");
  await store.commit(upTo(60).flatMap((number) => (number === 7 ? [] : drop(number))));
  expect(await batchesWith("common")).toEqual([7]);
  expect(rows("key_buckets")).toBe(0);
  await index();
  expect(await batchesWith("common")).toEqual([7]);
  expect(rows("key_buckets")).toBeLessThan(buckets / 20);
  await store.commit([drop(7)]);
  expect([rows("shelves"), rows("key_buckets")]).toEqual([0, 0]);
});

test("a parcel that is resumed keeps the end of its history, and its place behind its key", async () => {
  const store = storeOf(bareStore().call);
  const history = upTo(HISTORY_MAX).map((at) => ({ at, event: "suspended" as const, error: 'a "quoted" é' }));
  const suspended = (index: number, length: number) =>
    addParcel({ flow: "orders", stage: "crm", batch: 0 }, [index], 0, {
      state: "suspended",
      key: "A",
      code: "http.422",
      detail: { error: "refused", history: history.slice(0, length) },
    });
  await store.commit([suspended(0, HISTORY_MAX), suspended(1, 1)]);
  await store.commit([{ op: "resumeParcels", ids: [1, 2], at: 99 }]);
  const resumed = { at: 99, event: "resumed" };
  expect(
    (await store.parcels("orders", 0)).map(({ state, due, code, detail }) => ({ state, due, code, detail })),
  ).toEqual([
    { state: "due", due: 0, detail: { history: [...history.slice(1), resumed] } },
    { state: "held", detail: { history: [history[0], resumed] } },
  ]);
});
