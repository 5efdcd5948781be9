import { expect, test } from "vitest";
import { scheduleWords } from "../../console/src/screens/flows/schedule-words.ts";
import { overview } from "../../src/admin/shapes/overview.ts";
import { Project, until, upTo } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { withToken, type Client } from "../support/login.ts";

test("the overview tells what is connected, what waits and what is down, and no secret", async () => {
  const crm = await Service.start(() => ({ status: 401, body: "its own words" }));
  const project = new Project(`
systems:
  crm: { url: "${crm.url}", auth: { bearer: typed-token } }
  erp: sqlite:absent.db
flows:
  orders:
    from: { http: POST /orders }
    steps:
      - filter: body.id !== "private expression"
      - set: { twice: body.n.value * 2 }
    to: { topic: orders }
  contacts:
    from: { topic: orders }
    to:
      - { system: crm, http: "POST /contacts?api_key=typed-key" }
      - { http: "POST \${HOOK_URL}" }
  feed:
    from: { http: "GET http://user:typed-password@127.0.0.1:${crm.port}/feed?sig=typed-sig", schedule: every 1h }
    to: { file: feed.ndjson }
  nightly:
    from: { system: erp, query: "select 1 as one", schedule: "0 2 1 1 *", timezone: Asia/Tokyo }
    to: { file: nightly.ndjson }
  sales:
    from: { system: erp, query: "select :day as day" }
    to: { file: sales.ndjson }
  quote:
    from: { http: POST /quote }
    steps:
      - gather: { fine: { http: "POST \${HOOK_URL}" }, rates: { system: crm, http: GET /rates } }
    reply: true
`);
  const hook = await Service.start();
  project.env.HOOK_URL = `${hook.url}/hidden-path`;
  const hub = await project.serve();
  const [viewer, admin] = await Promise.all([withToken(project, hub, "viewer"), withToken(project, hub)]);
  await post(`${hub.url}/orders`, [...upTo(20).map((id) => ({ id, n: { value: id } })), { id: 0 }]);
  for (const id of upTo(3)) await post(`${hub.url}/quote`, { id });
  const { text, body } = await until(async () => {
    const answer = await viewer.get("/overview");
    const [, contacts, feed, , , quote] = answer.body.flows;
    const settled = contacts.stops[0].waiting === 20 && contacts.stops[1].waiting === 0;
    return contacts.stops[0].trouble && settled && feed.trouble && quote.stops[0].trouble ? answer : undefined;
  });
  expect(text).not.toMatch(/typed-|hidden-path|its own words/);
  expect(overview.parse(body)).toMatchObject({
    release: 1,
    waiting: 20,
    suspended: 1,
    flows: [
      { source: { kind: "http", name: "POST /orders" }, suspended: 1, stops: [{ ends: [{ kind: "topic" }] }] },
      {
        source: { kind: "topic", name: "orders" },
        stops: [
          { to: "crm POST /contacts", ends: [{ system: "crm" }], waiting: 20, trouble: { code: "http.401" } },
          { ends: [{ name: "POST ${HOOK_URL}" }], waiting: 0, trouble: null },
        ],
      },
      { source: { name: `GET http://user@127.0.0.1:${crm.port}/feed` }, runs: true, trouble: { code: "http.401" } },
      { source: { kind: "query", system: "erp" }, params: [] },
      { params: [{ name: "day", required: true }] },
      {
        waiting: 0,
        stops: [{ role: "step", culprit: { system: "crm" }, trouble: { code: "http.401", nextTry: null } }],
      },
    ],
  });
  const { since, nextTry } = body.flows[2].trouble;
  expect(Date.parse(nextTry)).toBeGreaterThan(Date.parse(since));

  const details = async (client: Client) =>
    (await client.get("/overview/orders")).body.steps.map((step: any) => step.detail);
  expect(await details(viewer)).toEqual(["", "twice"]);
  expect(await details(admin)).toEqual(['body.id !== "private expression"', "twice"]);
  const { schedule } = (await viewer.get("/overview/nightly")).body;
  expect(schedule.next.map((at: string) => at.slice(4))).toEqual(Array(5).fill("-12-31T17:00:00.000Z"));
  expect((await viewer.get("/overview/absent")).status).toBe(404);

  // 24 in a step of five seconds: what a topic hands on is not received a second time.
  const { received } = await until(async () => {
    const { history } = (await viewer.get("/overview")).body;
    return history.received.some(Boolean) && history;
  });
  expect(Math.max(...received) * 5).toBeGreaterThan(10);
  expect(Math.max(...received) * 5).toBeLessThan(25);
});

test.each([
  ["30 6 * * MON-FRI", "every Monday to Friday at 06:30"],
  ["0 6,18 * * *", "every day at 06:00 and 18:00"],
  ["0 9 * * 6,7", "every Saturday and Sunday at 09:00"],
  ["0 18 L * *", "on the last day of each month at 18:00"],
  ["@monthly", "on day 1 of each month at 00:00"],
  ["*/15 * * * *", "every 15 minutes"],
  ["5 */2 * * SAT", "every 2 hours, at 5 past, Saturday"],
  ...["every 10m", "*/7 * * * *", "0 9 13 * FRI", "0 9 * * FRI#2", "*/20 * * * * *", "0 0 1 1 *"].map((when) => [
    when,
    when,
  ]),
])("the schedule %s reads as %s", (when, words) => {
  expect(scheduleWords(when)).toBe(words);
});
