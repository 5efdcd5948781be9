import { expect, test } from "vitest";
import { flow, ndjson, Project, stop, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { withToken } from "../support/login.ts";

test("under run, an alert leaves at once and once, and the counts are the project's own", async () => {
  const crm = await Service.start(({ text, headers }) => ({ status: 422, body: `${text} ${headers.authorization}` }));
  const to = `{ name: crm, http: "POST ${crm.url}", auth: { bearer: s3cret-token } }`;
  const project = new Project(flow("{ file: in/*.ndjson }", to, "alerts: [{ to: { file: alerts.ndjson } }]"), {
    "in/a.ndjson": ndjson(upTo(3).map((n) => ({ n, card: "4111-1111" }))),
    "tests/a.test.yaml": "tests: [{ name: a, given: { body: { n: 1 } }, expect: { delivered: { crm: [{ n: 1 }] } } }]",
  });
  const idle = { received: 0, delivered: 0, filtered: 0, waiting: 0 };
  expect(await project.run("orders")).toEqual({ ...idle, exit: 2, received: 3, suspended: 3 });
  expect(project.records("alerts.ndjson")).toMatchObject([{ state: "raised", cause: "suspended", count: 3 }]);
  expect(project.read("alerts.ndjson")).not.toMatch(/4111|s3cret/);
  await project.run();
  const [{ stdout }, flows, tested] = await Promise.all([
    project.cli("alerts", "list"),
    project.json("flows", "list"),
    project.cli("test"),
  ]);
  expect(tested.code).toBe(0);
  expect(stdout).toMatch(/^raised: 3 messages are suspended in flow orders at crm/);
  expect(flows).toMatchObject([{ flow: "orders" }]);

  crm.reply = () => 200;
  await project.cli("messages", "resume", "--all");
  expect(await project.run()).toEqual({ ...idle, exit: 0, delivered: 3, suspended: 0 });
  expect(await project.json("alerts", "test")).toMatchObject([{ to: "alerts.ndjson", state: "delivered" }]);
  expect(project.records("alerts.ndjson").map(({ state }) => state)).toEqual(["raised", "cleared", "test"]);
});

test("an outage is told once, although the hub is killed, and the metrics show it", async () => {
  const [crm, chat] = await Promise.all([Service.start(), Service.start()]);
  crm.down();
  const project = new Project(`
systems: { crm: "${crm.url}" }
alerts:
  - after: 200ms
    to:
      - { name: chat, http: "POST ${chat.url}/T0KEN", map: { fields: { text: body.text } } }
      - { file: alerts.ndjson }
flows:
  orders:
    from: { http: POST /orders }
    to: { system: crm, http: POST /orders, retry: { maxDelay: 200ms } }
  prices:
    from: { system: crm, http: GET /prices, schedule: every 1h }
    to: { file: prices.ndjson }
`);
  const first = await project.serve();
  await post(`${first.url}/orders`, [{ n: 1 }, { n: 2 }]);
  await post(`${first.url}/orders`, "{");
  await until(() => chat.taken.length > 0);
  expect(chat.taken[0].text).toMatch(/crm is down for flow.*\nSince .*\n.*\nhttp:.*\/problems$/);
  const scrape = async (admin: string) => (await (await fetch(`${admin}/metrics`)).text()).split("\n");
  const lines = await scrape(first.admin);
  expect(lines).toEqual(
    expect.arrayContaining([
      'crossdock_requests_refused_total{flow="orders",status="400"} 1',
      'crossdock_source_up{flow="prices"} 0',
      'crossdock_alerts_raised{cause="down"} 1',
      expect.stringMatching(/^crossdock_send_failures_total{flow="orders",.*"down"} [1-9]/),
      expect.stringMatching(/^crossdock_oldest_waiting_seconds{flow="orders",to="crm POST \/orders"} [\d.]*[1-9]/),
      expect.stringMatching(/^crossdock_store_bytes [1-9]/),
      expect.stringMatching(/^process_resident_memory_bytes [1-9]/),
    ]),
  );
  expect(lines.join()).not.toMatch(/T0KEN|hub\/alerts/);
  await stop(first, "SIGKILL");

  const second = await project.serve();
  const viewer = await withToken(project, second, "viewer");
  expect((await viewer.get("/alerts")).body).toMatchObject({
    rules: 1,
    open: [{ cause: "down", system: "crm", state: "raised", told: ["chat", "alerts.ndjson"] }],
    history: [{ state: "raised" }],
  });
  expect((await viewer.post("/alerts/test", {})).status).toBe(403);
  chat.reply = () => 404;
  const { code, stdout } = await project.cli("alerts", "test");
  expect([code, stdout]).toEqual([2, expect.stringMatching(/^chat: suspended: .*404.*\nalerts.ndjson: delivered/)]);
  crm.reply = () => ({ status: 200, body: "[]", headers: { "content-type": "application/json" } });
  await crm.up();
  await project.cli("flows", "trigger", "prices");
  await until(() => project.records("alerts.ndjson").length === 3);
  expect(project.records("alerts.ndjson").map(({ state }) => state)).toEqual(["raised", "test", "cleared"]);
  expect(await scrape(second.admin)).toContain(
    'crossdock_delivery_seconds_count{flow="orders",to="crm POST /orders"} 2',
  );
});
