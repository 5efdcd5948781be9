import { describe, expect, test } from "vitest";
import { DOWN, HOUR, MINUTE, REFUSED, SECOND, Site } from "./site.ts";

const CHAT = "{ name: chat, http: POST http://chat/in }";
const PAGER = "{ name: pager, http: POST http://pager/in }";

function project(rules = `[{ to: ${CHAT} }]`, to = "", from = ""): string {
  return `
systems: { crm: "http://crm" }
alerts: ${rules}
flows:
  orders:
    from: { http: POST /orders, ${from} }
    to: { name: out, system: crm, http: POST /orders, ${to} }
`;
}

describe("suspended", () => {
  test("is one alert for all messages of a code, through restarts and edits, and then clears", async () => {
    const site = await Site.start(project());
    site.weather.out = REFUSED;
    await site.post("orders", 1200);
    await site.pass(30 * SECOND);
    expect((await site.list()).open).toMatchObject([{ state: "pending", count: 1200, told: [] }]);
    expect(site.notices).toEqual([]);
    await site.pass(MINUTE);
    const [alert] = site.notices;
    expect(alert).toMatchObject({ cause: "suspended", flow: "orders", to: "out", code: "http.422", count: 1200 });
    expect(JSON.stringify(alert)).not.toContain("4111");
    expect(site.news()).toEqual([
      "chat raised: 1,200 messages are suspended in flow orders at out: it answers 422 Unprocessable Entity [http.422]",
    ]);

    await site.post("orders", 5);
    await site.restart(HOUR);
    await site.deploy(/alerts: .*/, `alerts: [{ on: late, to: ${PAGER} }, { on: suspended, after: 0s, to: ${CHAT} }]`);
    // To resume them in vain is no news.
    await site.deploy("0s", "2m");
    await site.give({ action: "resume", filter: { flow: "orders" } });
    await site.pass(3 * MINUTE);
    expect(site.news()).toEqual([]);

    site.weather.out = undefined;
    await site.give({ action: "resume", filter: { flow: "orders" } });
    await site.pass(2 * MINUTE);
    expect(site.notices).toMatchObject([{ id: alert.id, state: "cleared", told: "chat" }]);
    expect(await site.list()).toMatchObject({ open: [], history: [{ state: "cleared" }, { state: "raised" }] });
  });

  test.for([
    ["lookup.unknown_code", true],
    ["sql.refused", false],
  ] as const)("passes a remedy on only if it is the hub's own (%s)", async ([code, own]) => {
    const site = await Site.start(project());
    site.weather.out = { ...REFUSED, code, remedy: "Some advice." };
    await site.post("orders");
    await site.pass(2 * MINUTE);
    expect(site.notices[0].text.includes("Some advice.")).toBe(own);
  });

  test("goes to each rule's destination in its own time, and only for that rule's flows", async () => {
    const rules = `[{ after: 1m, to: ${CHAT} }, { after: 2m, to: [${CHAT}, ${PAGER}] },
      { flows: other, to: { name: others, file: others.ndjson } }]`;
    const site = await Site.start(`${project(rules)}  other: { from: { http: POST /other }, to: { file: o.ndjson } }`);
    site.weather.out = REFUSED;
    await site.post("orders");
    await site.pass(90 * SECOND);
    expect(site.news()).toEqual([expect.stringMatching(/^chat raised/)]);
    await site.pass(2 * MINUTE);
    expect(site.news()).toEqual([expect.stringMatching(/^pager raised/)]);
  });
});

describe("down", () => {
  test("is also a destination that cannot finish what it has gathered, although no message waits", async () => {
    const site = await Site.start(project());
    site.weather.out = SECOND;
    await site.post("orders");
    await site.pass(SECOND / 2);
    site.weather["out seal"] = DOWN;
    await site.pass(3 * MINUTE);
    await site.deploy("POST /orders", "POST /in");
    await site.pass(20 * MINUTE);
    expect(site.news()).toEqual(["chat raised: crm is down for flow orders: it cannot be reached [http.unreachable]"]);
    site.weather["out seal"] = undefined;
    await site.pass(2 * MINUTE);
    expect(site.news()).toEqual(["chat cleared: crm is up again"]);
  });

  const MANY = `${project(`[{ after: 2m, to: ${CHAT} }]`)}
  invoices:
    from: { http: POST /invoices }
    steps: [{ invoke: { flow: customer } }]
    to: { file: invoices.ndjson }
  customer:
    steps: [{ invoke: { name: ask, system: crm, http: GET /customers } }]
  quotes:
    from: { http: POST /quotes }
    steps: [{ invoke: { name: price, system: crm, http: GET /prices } }]
    reply: true`;

  test("is one alert for a system, whatever waits for it, and a backlog that drains is none", async () => {
    const site = await Site.start(MANY);
    Object.assign(site.weather, { out: DOWN, ask: DOWN, price: DOWN });
    await site.post("orders", 200);
    for (const flow of ["invoices", "quotes", "quotes", "quotes"]) await site.post(flow);
    await site.pass(5 * MINUTE);
    await site.restart();
    await site.pass(3 * MINUTE);
    expect(site.news()).toEqual([
      "chat raised: crm is down for flows orders, invoices, customer, quotes, and 201 messages wait: it cannot be reached [http.unreachable]",
    ]);
    expect((await site.list()).open).toMatchObject([{ cause: "down", system: "crm", state: "raised" }]);

    Object.assign(site.weather, { out: 25 * SECOND, ask: undefined, price: undefined });
    await site.post("quotes");
    await site.pass(8 * MINUTE);
    expect(site.news()).toEqual(["chat cleared: crm is up again"]);
  });

  test("of one table does not hide that of its system", async () => {
    const site = await Site.start(MANY);
    site.weather.out = { ...DOWN, code: "sql.no_column" };
    await site.post("orders");
    await site.pass(3 * MINUTE);
    site.weather.ask = DOWN;
    await site.post("invoices");
    await site.pass(3 * MINUTE);
    expect(site.notices).toMatchObject([{ to: "out", system: null }, { system: "crm" }]);
  });

  test("is not told if it is short, and does not flood if it flaps", async () => {
    const site = await Site.start(project(`[{ on: down, after: 30s, to: ${CHAT} }]`));
    async function outage(ms: number) {
      site.weather.out = DOWN;
      await site.post("orders");
      await site.pass(ms);
      site.weather.out = undefined;
      await site.pass(MINUTE);
    }
    await outage(10 * SECOND);
    expect(site.news()).toEqual([]);
    for (let round = 0; round < 8; round++) await outage(MINUTE);
    expect(site.notices.map(({ state }) => state).join()).toBe("raised,cleared,raised,cleared,raised");
    await site.restart(15 * MINUTE);
    await site.pass(10 * SECOND);
    expect(site.news().slice(5)).toEqual(["chat cleared: crm is up again"]);
  });

  test("is told as a stall to whoever hears of nothing else", async () => {
    const site = await Site.start(project(`[{ on: stalled, after: 2m, to: ${PAGER} }, { after: 2m, to: ${CHAT} }]`));
    site.weather.out = DOWN;
    await site.post("orders");
    await site.pass(4 * MINUTE);
    expect(site.notices.map(({ told, cause }) => `${told} ${cause}`).sort()).toEqual(["chat down", "pager stalled"]);
  });
});

describe("stalled", () => {
  const RULE = `[{ on: stalled, after: 2m, to: ${CHAT} }]`;

  test.for(['window: "08:00-09:00", timezone: UTC', "rate: 1/h", "rate: 1/m"])("is not a wait for %s", async (to) => {
    const site = await Site.start(project(RULE, to));
    await site.post("orders", 20);
    await site.pass(6 * MINUTE);
    expect(await site.list()).toMatchObject({ open: [], history: [] });
  });

  test("is not an open group", async () => {
    const site = await Site.start(`${project(RULE)}    steps: [{ aggregate: { size: 9, timeout: 1d } }]`);
    await site.post("orders");
    await site.pass(4 * MINUTE);
    expect(await site.list()).toMatchObject({ open: [], history: [] });
  });

  test("is a backlog that grows, although it moves", async () => {
    const site = await Site.start(project(RULE, "concurrency: 1"));
    site.weather.out = 20 * SECOND;
    for (let round = 0; round < 60; round++) await site.post("orders").then(() => site.pass(5 * SECOND));
    expect(site.news()).toEqual([
      expect.stringMatching(/^chat raised: Flow orders is stalled, and \d+ messages wait at out$/),
    ]);
  });

  test("is a flow that was left paused, which shows without a rule too", async () => {
    const site = await Site.start(project("[]"));
    await site.give({ action: "pause", flow: "orders" });
    await site.post("orders", 3);
    await site.pass(3 * MINUTE);
    expect((await site.list()).open).toMatchObject([{ cause: "stalled", state: "untold", code: "hub.paused" }]);
    await site.deploy("[]", RULE);
    await site.pass(10 * SECOND);
    await site.restart();
    await site.pass(3 * MINUTE);
    await site.give({ action: "unpause", flow: "orders" });
    await site.pass(2 * MINUTE);
    expect(site.news()).toEqual([
      "chat raised: Flow orders is paused, and 3 messages wait",
      "chat cleared: Flow orders is no longer stalled",
    ]);
  });

  test("is a full disk, which explains that nothing comes", async () => {
    const site = await Site.start(project(undefined, "", "expect: every 1m"));
    site.free = 1000;
    await site.pass(4 * MINUTE);
    expect(site.notices).toMatchObject([{ cause: "stalled", code: "store.full", flow: "orders" }]);
  });
});

describe("late", () => {
  const SIX = project(undefined, "", 'expect: "0 6 * * *", timezone: Europe/Berlin');

  test("follows the zone's clocks, and counts the time for which the hub was stopped", async () => {
    const site = await Site.start(SIX, "2027-03-27T04:50Z");
    const at = async (time: string) => {
      await site.restart(Date.parse(time) - site.host.hub.context.clock.now());
      await site.pass(2 * MINUTE);
      return site.notices.splice(0).map(({ state, since }) => `${state} ${since}`);
    };
    await site.post("orders");
    await site.pass(10 * SECOND);
    expect(await at("2027-03-27T04:59Z")).toEqual([]);
    // The clocks go forward in this night.
    expect(await at("2027-03-28T03:57Z")).toEqual([]);
    expect(await at("2027-03-28T05:00Z")).toEqual(["raised 2027-03-28T04:00:00.000Z"]);
    await site.post("orders");
    expect(await at("2027-03-28T05:10Z")).toEqual(["cleared 2027-03-28T04:00:00.000Z"]);
    // What came late does not stand for the next day's too. Days that are missed in a row are one cause.
    expect(await at("2027-03-29T04:00Z")).toEqual(["raised 2027-03-29T04:00:00.000Z"]);
    expect(await at("2027-03-31T03:00Z")).toEqual([]);
    await site.post("orders");
    expect(await at("2027-03-31T03:10Z")).toEqual(["cleared 2027-03-29T04:00:00.000Z"]);
    expect(await at("2027-03-31T04:10Z")).toEqual([]);
  });

  test("is not put off by a clock that was wrong", async () => {
    const site = await Site.start(SIX, "2037-03-01T04:00Z");
    await site.post("orders");
    await site.pass(10 * SECOND);
    await site.restart(Date.parse("2027-03-01T04:58Z") - Date.parse("2037-03-01T04:00Z"));
    await site.pass(4 * MINUTE);
    expect(site.notices).toMatchObject([{ cause: "late", since: "2027-03-01T05:00:00.000Z" }]);
  });

  test("with an interval counts from the last arrival", async () => {
    const site = await Site.start(project(undefined, "", "expect: every 2m"));
    for (let round = 0; round < 3; round++) await site.pass(100 * SECOND).then(() => site.post("orders"));
    await site.pass(170 * SECOND);
    expect(site.notices).toEqual([]);
    await site.pass(20 * SECOND);
    expect(site.notices).toMatchObject([{ cause: "late", since: "2027-03-01T00:07:00.000Z" }]);
  });
});

describe("an alert that cannot be delivered", () => {
  test.for([DOWN, REFUSED])("raises none, is shown, and goes to a mended destination ($code)", async (failure) => {
    const site = await Site.start(project(`[{ after: 20s, to: [${CHAT}, ${PAGER}] }]`));
    Object.assign(site.weather, { out: REFUSED, chat: failure });
    await site.post("orders");
    await site.pass(2 * MINUTE);
    expect(site.news()).toEqual([expect.stringMatching(/^pager raised: 1 message is suspended/)]);
    expect((await site.list()).undelivered).toMatchObject([{ to: "chat", code: failure.code }]);
    await site.deploy("name: chat", "name: room");
    await site.pass(MINUTE);
    expect(site.news()).toEqual([expect.stringMatching(/^room raised/)]);
    expect(await site.store.unfinished()).toEqual({ suspended: 1, waiting: 0 });
  });

  test("does not keep the last rule from being removed", async () => {
    const site = await Site.start(project());
    Object.assign(site.weather, { out: REFUSED, chat: DOWN });
    await site.post("orders");
    await site.pass(2 * MINUTE);
    await site.deploy(/alerts: .*/, "");
    await site.restart();
    await site.pass(10 * SECOND);
    expect(await site.store.unfinished()).toEqual({ suspended: 1, waiting: 0 });
    expect(site.log.filter(({ level }) => level === "error")).toEqual([]);
  });
});
