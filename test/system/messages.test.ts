import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { ORDER } from "../support/orders.ts";

/** A is delivered, B breaks a rule, C is filtered, D is refused by the CRM, and E waits for the ERP. */
async function mixed() {
  const [crm, erp] = [
    await Service.start(({ body }) => (body.note === "bad" ? { status: 422, body: "Unknown Customer" } : 200)),
    await Service.start(),
  ];
  erp.down();
  const project = new Project(
    flow(
      "{ file: in/*, object: Order }",
      "[{ file: out.ndjson }, { system: crm, http: POST /orders }]",
      `    steps: [{ filter: body.note !== "test" }]
  stock: { from: { file: stock/*, key: body.id }, to: { name: erp, http: POST ${erp.url}/ } }
systems: { crm: "${crm.url}" }
${ORDER}`,
    ),
    {
      "in/1.csv": "id,qty,note\nA,1,Zoë\nB,0,x\nC,1,test\nD,1,bad\n",
      "stock/1.json": '{"id":"E","note":"caf\\u00e9"}',
    },
  );
  expect(await project.run("--wait", "300ms")).toEqual({
    exit: 2,
    received: 5,
    delivered: 3,
    filtered: 1,
    suspended: 2,
    waiting: 1,
  });
  const id: Record<string, string> = Object.fromEntries((await project.messages()).map(({ key, id }) => [key, id]));
  const keys = async (...filters: string[]) =>
    (await project.messages(...filters))
      .map(({ key }): string => key)
      .sort()
      .join("");
  return { project, crm, erp, id, keys };
}

describe("finding", () => {
  test("list takes each filter", async () => {
    const { project, id, keys } = await mixed();
    expect(await project.messages("--flow", "orders")).toMatchObject([
      { id: id.A, flow: "orders", state: "delivered", key: "A", code: null, error: null },
      { state: "suspended", code: expect.any(String), error: expect.stringContaining("qty") },
      { state: "filtered" },
      { state: "suspended", code: "http.422" },
    ]);
    const expected = {
      "--state suspended": "BD",
      "--state waiting,filtered": "CE",
      "--key D": "D",
      "--code http.unreachable": "E",
      "--to crm": "AD",
      "--to out.ndjson --state delivered": "AD",
      "--since 1h": "ABCDE",
      "--since 2999-01-01": "",
      "--search ZOË": "A",
      "--search café": "E",
      "--search customer": "D",
      "--search 1.csv --limit 2": "AB",
    };
    const found = await Promise.all(
      Object.keys(expected).map(async (filters) => [filters, await keys(...filters.split(" "))]),
    );
    expect(Object.fromEntries(found)).toEqual(expected);
  });

  test("summary groups by cause, show tells the journey, and a misspelt name is not taken for an empty one", async () => {
    const { project, id } = await mixed();
    expect(await project.json("messages", "summary")).toMatchObject([
      { state: "suspended", flow: "orders", to: null, count: 1, example: id.B },
      { state: "suspended", code: "http.422", to: "crm POST /orders", count: 1 },
      { state: "waiting", flow: "stock", code: "http.unreachable", count: 1 },
    ]);
    const shown = await project.json("messages", "show", id.D);
    expect(shown).toMatchObject({
      state: "suspended",
      headers: { file: "1.csv", line: 5 },
      body: { id: "D", qty: "1", note: "bad" },
      deliveries: [
        { to: "crm POST /orders", state: "suspended", answer: "Unknown Customer" },
        { to: "out.ndjson", state: "delivered" },
      ],
    });
    expect(shown.journey.map(({ event }: any) => event).sort()).toEqual(["delivered", "received", "suspended"]);
    expect((await project.cli("messages", "show", id.D)).stdout).toContain(`crossdock messages resume ${id.D}`);
    expect(await project.cli("messages", "list", "--flow", "order")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("orders, stock"),
    });
  });

  test("content cannot steer a terminal, or spoil JSON", async () => {
    const project = new Project(flow("{ file: in/*, object: Order }", "{ file: out.ndjson }", ORDER), {
      "in/1.json": JSON.stringify({ id: "\x1b[2J", qty: "\x1b[2J\x9b" }),
    });
    const outputs = [await project.cli("run"), await project.cli("messages", "list")];
    expect(outputs[1].stdout).toContain("[2J");
    expect(outputs.map(({ stdout, stderr }) => stdout + stderr).join()).not.toMatch(/[^\P{Cc}\n]/u);
    expect((await project.json("messages", "summary"))[0].error).toContain("\x9b");
  });
});

describe.each(["stopped", "serving"])("on a hub that is %s", (mode) => {
  async function prepared() {
    const world = await mixed();
    if (mode === "serving") await world.project.serve();
    const change = (...args: string[]) => world.project.json("messages", ...args);
    /** Lets the hub work until this many messages are delivered. */
    async function work(delivered: number) {
      if (mode === "stopped") await world.project.run("orders");
      await world.project.untilMessages(delivered, "--state", "delivered");
    }
    return { ...world, change, work };
  }

  test("resume redoes only the stage that failed, with a repaired body if one is given", async () => {
    const { project, crm, id, change, work } = await prepared();
    expect(await change("resume", "--all", "--dry-run")).toMatchObject({ count: 2, ids: [id.B, id.D] });
    project.write("b.json", '{"id":"B","qty":"2"}');
    expect(await change("resume", id.B, "--body", "b.json")).toMatchObject({ count: 1 });
    await work(2);
    const { stdout } = await project.cli("messages", "show", id.D, "--body");
    project.write("d.json", stdout.replace("bad", "mended"));
    await change("resume", "--code", "http.422", "--body", "d.json");
    await work(3);
    expect(crm.taken.slice(1)).toEqual([
      { id: "B", qty: 2 },
      { id: "D", qty: 1, note: "mended" },
    ]);
    expect(project.records("out.ndjson").map(({ id }) => id)).toEqual(["A", "D", "B"]);
    const { body, journey } = await change("show", id.B);
    expect(body).toMatchObject({ qty: "0" });
    expect(journey).toContainEqual(expect.objectContaining({ event: "repaired", body: { id: "B", qty: "2" } }));
  });

  test("terminate ends what is unfinished, and resubmit makes a new message", async () => {
    const { project, crm, erp, id, keys, change, work } = await prepared();
    expect(await change("terminate", "--flow", "orders", "--dry-run")).toMatchObject({ count: 2 });
    expect(await change("terminate", "--to", "erp")).toMatchObject({ count: 1, ids: [id.E] });
    expect(await change("terminate", "--search", "customer")).toMatchObject({ count: 1 });
    expect(await keys("--state", "terminated")).toBe("DE");
    await erp.up();
    const { ids } = await change("resubmit", id.A);
    await work(2);
    expect(await change("show", ids[0])).toMatchObject({ parent: id.A, key: "A", headers: { file: "1.csv", line: 2 } });
    const sent = crm.calls.filter(({ body }) => body.id === "A");
    expect(new Set(sent.map(({ headers }) => headers["idempotency-key"])).size).toBe(2);
    expect([project.records("out.ndjson").length, erp.calls.length]).toEqual([3, 0]);
  });
});

test("terminate waits for sends that are under way, and holds up no other destination", async () => {
  let answer!: (status: number) => void;
  const answered = new Promise<number>((resolve) => (answer = resolve));
  const slow = await Service.start(() => answered);
  const to = `[{ name: slow, http: POST ${slow.url}/, concurrency: 2 }, { file: out.ndjson }]`;
  const project = new Project(flow("{ http: POST /in }", to));
  const { url } = await project.serve();
  await post(`${url}/in`, upTo(10));
  await until(() => slow.calls.length === 2);
  const terminating = project.json("messages", "terminate", "--to", "slow");
  await until(() => project.read(".crossdock/store.db-wal").includes('"begun":true'));
  for (const count of [11, 12, 13]) {
    await post(`${url}/in`, String(count));
    await until(() => project.records("out.ndjson").length === count, 15_000);
  }
  answer(200);
  const { count } = await terminating;
  await project.untilMessages(13 - count, "--to", "slow", "--state", "delivered");
  expect(count).toBeGreaterThanOrEqual(8);
  expect(slow.taken).toHaveLength(13 - count);
});

test("under live traffic, each message is either terminated or delivered, never both", async () => {
  const service = await Service.start(() => sleep(5, 200));
  const project = new Project(
    flow("{ http: POST /in, key: body.n }", `{ http: POST ${service.url}/, concurrency: 1 }`),
  );
  const hub = await project.serve();
  let sent = 0;
  let sending = true;
  const traffic = (async () => {
    while (sending)
      await post(
        `${hub.url}/in`,
        upTo(5).map(() => ({ n: ++sent })),
      );
  })();
  for (const _ of upTo(3)) await project.json("messages", "terminate", "--all");
  sending = false;
  await traffic;
  await project.json("messages", "terminate", "--all");
  await stop(hub);
  const terminated = (await project.messages("--state", "terminated")).map(({ key }) => Number(key));
  expect(terminated.length).toBeGreaterThan(0);
  expect([...terminated, ...service.taken.map(({ n }) => n)].sort((a, b) => a - b)).toEqual(upTo(sent));
});

test("an order that cannot be carried out says why, and changes nothing", async () => {
  const { project, id, keys } = await mixed();
  project.write("cut.json", '{\n"id":');
  project.write("good.json", "{}");
  const refusals: [args: string[], why: RegExp][] = [
    [["terminate"], /say which messages/],
    [["resume", id.A], /only a suspended message/],
    [["resume", id.B, "nonsense"], /no message "nonsense"/],
    [["resume", "--all", "--body", "good.json"], /for one message/],
    [["resume", id.B, "--body", "cut.json"], /cut\.json, line 2/],
    [["resume", id.B, "--body", "absent.json"], /absent\.json/],
  ];
  for (const [args, why] of refusals)
    expect(await project.cli("messages", ...args)).toMatchObject({ code: 1, stderr: expect.stringMatching(why) });
  expect(await keys("--state", "suspended")).toBe("BD");
});

test("after the map is mended, resume uses the new one, in the flow and at a destination", async () => {
  const crm = await Service.start(({ body }) => (body.customer ? 200 : 400));
  const project = new Project(
    flow(
      "{ file: in/* }",
      `{ http: POST ${crm.url}/, map: { fields: { custmer: body.name } } }`,
      "    steps: [{ set: { name: body.name.trim() } }]",
    ),
    { "in/1.ndjson": ndjson([{ name: " Ann " }, {}]) },
  );
  expect(await project.run()).toMatchObject({ suspended: 2 });
  project.edit("custmer", "customer");
  project.edit("body.name.trim()", `'body.name?.trim() ?? "nobody"'`);
  await project.cli("messages", "resume", "--all");
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 2 });
  expect(crm.taken.map(({ customer }): string => customer).sort()).toEqual(["Ann", "nobody"]);
});

test("a change that would strand messages is refused, and its remedies work", async () => {
  const { project, erp } = await mixed();
  project.edit("name: erp", "name: warehouse");
  project.edit("POST /orders", "POST /v2/orders");
  expect(await project.cli("run")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/"crm POST \/orders".*release\.strands/),
  });
  project.edit("POST /v2/orders", 'POST /v2/orders, name: "crm POST /orders"');
  const { stderr } = await project.cli("run");
  await project.cli(...stderr.split("crossdock ")[1].trim().replaceAll('"', "").split(" "));
  await erp.up();
  expect(await project.run()).toMatchObject({ delivered: 0, suspended: 2, waiting: 0 });
});

test("retention removes finished messages, and keeps unfinished ones whole", async () => {
  const rows = upTo(500).map((n) => `${n},${n === 250 ? 0 : 1},row-${n}\n`);
  const project = new Project(
    flow("{ file: in/*, object: Order }", "{ file: out.ndjson }", `retention: 100ms\n${ORDER}`),
    { "in/1.csv": `id,qty,note\n${rows.join("")}` },
  );
  await project.run();
  const [{ id }] = await project.messages("--state", "suspended");
  await project.run();
  expect(await project.messages()).toMatchObject([{ id, key: "250", state: "suspended" }]);
  expect(await project.json("messages", "show", id)).toMatchObject({
    body: { note: "row-250" },
    headers: { file: "1.csv", line: 251 },
  });
  project.edit("min: 1", "min: 0");
  await project.cli("messages", "resume", id);
  expect(await project.run()).toMatchObject({ exit: 0, delivered: 1 });
  expect(project.records("out.ndjson").at(-1)).toEqual({ id: "250", qty: 0, note: "row-250" });
});

test("a serving hub removes what is past retention, and forgets its Idempotency-Key", async () => {
  const project = new Project(flow("{ http: POST /in }", "{ file: out.ndjson }", "retention: 100ms"));
  const hub = await project.serve();
  const send = () => post(`${hub.url}/in`, {}, { "idempotency-key": "k" });
  const { body } = await send();
  await until(async () => (await project.cli("messages", "show", body.id)).stderr.includes("retention"));
  expect((await send()).body.id).not.toBe(body.id);
  await stop(hub);
  expect(project.records("out.ndjson")).toHaveLength(2);
});
