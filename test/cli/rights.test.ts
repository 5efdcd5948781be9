import pg from "pg";
import { expect, test } from "vitest";
import { errorOf } from "../../src/adapters/sql/dialects/postgres-wire.ts";
import { Project, until } from "../support/cli.ts";
import { post, Service } from "../support/http.ts";
import { withToken, Client } from "../support/login.ts";

const YAML = `
objects:
  Payment: { key: id, fields: { id: string, memo: string, iban: { type: string, sensitive: true } } }
alerts:
  - { on: [suspended], after: 0s, to: { name: pager, http: "POST \${BANK}/pager" } }
flows:
  payments:
    from: { http: POST /payments, object: Payment, key: body.iban }
    to:
      - { trigger: statement, params: { account: body.iban, about: body.memo, both: body.memo + body.iban } }
      - { name: busy, http: "POST \${BANK}/busy/{{ body.iban }}" }
      - { name: locked, http: "POST \${BANK}/locked/{{ body.iban }}" }
      - { topic: signed, map: { fields: { token: { value: "key \${API_TOKEN}" } } } }
  statement:
    from: { http: "GET \${BANK}/statement" }
    to: { file: statements.ndjson }
  signed:
    from: { topic: signed }
    to: { file: signed.ndjson }
`;

const STATUSES: Record<string, number> = { busy: 503, locked: 401, statement: 404, pager: 400 };

async function served() {
  const bank = await Service.start(({ url, text }) => ({
    status: STATUSES[url.split("/")[1]],
    body: `sparrow ${url} ${text}`,
  }));
  const project = new Project(YAML);
  project.env = { BANK: bank.url, API_TOKEN: "hush-hush-123" };
  const hub = await project.serve();
  const [all, masked, operator] = await Promise.all([
    withToken(project, hub),
    withToken(project, hub, "admin"),
    withToken(project, hub, "operator"),
  ]);
  await post(`${hub.url}/payments`, { id: "1", memo: "sparrow", iban: "CANARY-1" });
  await until(async () => {
    const [payments, statement] = (await all.get("/flows")).body;
    return payments.trouble.length === 2 && statement.lastRun && project.read("signed.ndjson");
  });
  return { project, hub, all, masked, operator };
}

async function everything(client: Client): Promise<string[]> {
  const tested = await client.post("/alerts/test");
  const ids: string[] = (await client.get("/messages")).body.messages.map(({ id }: any) => id);
  const paths = ["/flows", "/flows/statement/runs", "/overview", "/alerts", "/messages", "/messages/summary"];
  const answers = [...paths, ...ids.map((id) => `/messages/${id}`)].map(
    async (path) => `${path} ${(await client.get(path)).text}`,
  );
  return [tested.text, ...(await Promise.all(answers))];
}

test("runs, troubles, alerts and searches tell no more than a login may see, and orders are guarded", async () => {
  const { project, hub, all, masked, operator } = await served();
  const matching = async (client: Client, what: RegExp) => (await everything(client)).filter((text) => what.test(text));
  expect(await matching(operator, /canary|sparrow|hush/i)).toEqual([]);
  expect(await matching(masked, /canary|hush/i)).toEqual([]);
  expect((await (await fetch(`${hub.admin}/metrics`)).text()) + hub.output.stderr).not.toMatch(/canary|hush/i);

  const paramsFor = async (client: Client) => (await client.get("/flows/statement/runs")).body[0].params;
  expect(await Promise.all([all, masked, operator].map(paramsFor))).toEqual([
    { account: "CANARY-1", about: "sparrow", both: "sparrowCANARY-1" },
    { account: "••••", about: "sparrow", both: "••••" },
    { account: "••••", about: "••••", both: "••••" },
  ]);
  expect((await operator.get("/flows")).body[1].lastRun.error).toMatch(/answered 404 Not Found ••••$/);
  const said = await Promise.all([[], ["--reveal"]].map((more) => project.cli("flows", "runs", "statement", ...more)));
  expect(said.map(({ stdout }) => stdout.includes("CANARY"))).toEqual([false, true]);

  const found = async (text: string) => (await all.get(`/messages?flow=signed&search=${text}`)).body.messages.length;
  expect([await found("key"), await found("hush-h"), await found("key%20h")]).toEqual([1, 0, 0]);

  expect((await all.post("/messages/terminate", { search: "" })).body.code).toBe("order.unspecific");
  expect((await all.post("/flows/payments/trigger")).status).toBe(400);
  const { run } = (await all.post("/flows/statement/trigger", { params: { account: "2" } })).body;
  const { records } = (await all.get("/audit?action=flows")).body;
  expect(records.map(({ detail }: any) => detail)).toEqual([{ count: 1, run }, { failed: "flow.no_runs" }]);

  const proxied = await new Client(hub).ask("POST", "/session", {}, { origin: "http://hub.example" });
  expect(proxied.body).toMatchObject({ code: "auth.cross_site", remedy: expect.stringContaining("--public-url") });

  project.edit(", sensitive: true", "");
  expect((await all.post("/releases", { dryRun: true })).body.warnings).toEqual([
    expect.stringContaining("does not mark Payment.iban, the keys of flow payments"),
  ]);

  // The hub reads its folder for any viewer, in its own thread.
  project.write("crossdock.yaml", `flows: ${"[".repeat(20_000)}`);
  expect((await operator.get("/releases/folder")).body.state).toBe("changed");
});

test("PostgreSQL's hint about a row is part of the error, which is masked, and not of the remedy", () => {
  const hinted = (code: string) => errorOf(Object.assign(new pg.DatabaseError("no", 0, "error"), { code, hint: "x" }));
  expect(hinted("P0001")).toMatchObject({ code: "sql.refused", message: "no (hint: x)", remedy: undefined });
  expect(hinted("42703")).toMatchObject({ code: "sql.statement", message: "no", remedy: "x" });
});
