import { readdirSync, readFileSync, statSync } from "node:fs";
import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { routes } from "../../src/admin/api/routes.ts";
import { json } from "../support/api.ts";
import { flow, Project, stop, until } from "../support/cli.ts";
import { post, Service, type Call, type Reply } from "../support/http.ts";
import { withToken } from "../support/login.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");
const LEAK = new RegExp(`.{0,80}(canary|${base64("app:canary").slice(0, 12)}).{0,20}`, "gi");

const SYSTEMS = ["login", "bearer", "basic", "keyed", "oauth"];
const PATHS = ["refuse", "fail", "redirect", "garble", "fine"];

/** All that a request carried, and its login decoded. */
function echo({ url, headers }: Call): Reply {
  const login = Buffer.from(headers.authorization?.replace("Basic ", "") ?? "", "base64").toString();
  const said = { url, headers, login: headers.authorization?.startsWith("Basic") && login };
  const body = JSON.stringify(said);
  const location = `http://127.0.0.1:1${url}#${headers.authorization?.split(" ")[1]}`;
  const replies: Record<string, Reply> = {
    refuse: { status: 422, body },
    fail: { status: 401, body },
    redirect: { status: 302, body, headers: { location } },
    garble: json(`${headers.authorization ?? url} is no JSON`),
    fine: json(said),
    token: json({ access_token: "canary-access-1", refresh_token: "canary-refresh-2" }),
    denied: { status: 400, body: JSON.stringify({ error: "invalid_client", error_description: body }) },
    alert: 200,
  };
  return replies[/\w+/.exec(url)![0]];
}

function projectFor({ url, port }: Service, closed: number): Project {
  const each = (line: (system: string, path: string) => string) =>
    SYSTEMS.flatMap((system) => PATHS.map((path) => line(system, path))).join("\n");
  const project = new Project(
    `
alerts: [{ after: 0s, to: { http: "POST ${url}/alert" } }]
systems:
  login: "http://app:canary-url%2F1@127.0.0.1:${port}"
  bearer: { url: "${url}", auth: { bearer: "\${CRM}" } }
  basic: { url: "${url}", auth: { basic: { user: app, password: "canary-bäsic&1" } } }
  keyed: { url: "${url}?api_key=canary-query", headers: { X-Api-Key: canary-header } }
  oauth: { url: "${url}", auth: { oauth2: { tokenUrl: "${url}/token", clientId: app, clientSecret: canary-client, refreshToken: canary-refresh-1 } } }
  denied: { url: "${url}", auth: { oauth2: { tokenUrl: "${url}/denied", clientId: app, clientSecret: canary-denied } } }
  shop: sqlite:shop.db
  pg: "\${PG}"
  my: "mysql://app:canary-mysql@127.0.0.1:${closed}/db"
  ftp: "ftp://app:canary-ftp@127.0.0.1:${closed}/"
flows:
  orders:
    from: { http: POST /orders, auth: { bearer: canary-inbound } }
    to:
      - { topic: orders }
      - { system: denied, http: POST /fine }
      - { system: shop, table: orders }
      - { system: pg, table: orders }
      - { system: my, table: orders }
      - { system: ftp, file: orders.csv }
${each((system, path) => `      - { system: ${system}, http: POST /${path} }`)}
  throws: { from: { topic: orders }, steps: [{ code: throws.ts }], to: { file: out.ndjson } }
  captured: { from: { system: pg, table: orders, changes: log }, to: { file: out.ndjson } }
  asked: { from: { http: POST /ask }, steps: [{ invoke: { system: keyed, http: GET /fine, cache: 1h } }], reply: true }
${each((system, path) => `  call-${system}-${path}: { from: { topic: orders }, steps: [{ invoke: { system: ${system}, http: GET /${path} } }], to: { file: out.ndjson } }`)}
${each((system, path) => `  read-${system}-${path}: { from: { system: ${system}, http: GET /${path}, schedule: "0 0 1 1 *" }, to: { file: out.ndjson } }`)}
`,
    {
      ".env": `CRM=canary-bearer\nPG=postgres://app:canary-pg@127.0.0.1:${closed}/db\n`,
      "throws.ts":
        'export default () => { console.log(process.env.PASSWORD); throw new Error("no: " + process.env.PASSWORD); };',
    },
  );
  project.env.PASSWORD = "canary-pg";
  new Database(project.path("shop.db"))
    .exec(
      "create table orders (n); create trigger no before insert on orders begin select raise(abort, 'canary-pg'); end",
    )
    .close();
  return project;
}

test("no secret reaches the log, an error, an alert, the store, the metrics or /api, whoever echoes it", async () => {
  const [service, closed] = await Promise.all([Service.start(echo), Service.start()]);
  closed.down();
  const project = projectFor(service, closed.port);
  const seen: Record<string, string> = {};
  const hub = await project.serve("--log-level", "trace");
  const api = await withToken(project, hub);
  const flows: string[] = (await api.get("/flows")).body.map(({ flow }: { flow: string }) => flow);
  for (const flow of flows.filter((flow) => flow.startsWith("read-"))) await api.post(`/flows/${flow}/trigger`);
  const inbound = {
    authorization: "Bearer canary-inbound",
    cookie: "session=canary-cookie",
    "x-api-key": "canary-key",
    "x-jwt-assertion": "canary-jwt",
    referer: "https://shop.example.com/?page=1&token=canary-referer",
  };
  const query = "?access_token=canary-1&api_key=canary-2&pwd=canary-3";
  const answers = await Promise.all([
    post(`${hub.url}/orders${query}`, { n: 1 }, inbound),
    post(`${hub.url}/ask${query}`, { n: 1 }, { ...inbound, "idempotency-key": "one" }),
    post(`${hub.url}/orders${query}`, { n: 1 }, { authorization: "Bearer canary-wrong" }),
    post(`${hub.url}/nowhere${query}`, { n: 1 }),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([202, 200, 401, 404]);
  seen.answers = JSON.stringify(answers);
  await until(() => project.records("out.ndjson").length === 2 * SYSTEMS.length);
  await until(() => service.calls.some(({ url, text }) => url === "/alert" && text.includes("http.422")));

  const ids = (await project.messages()).map(({ id }) => id);
  const values: Record<string, string[]> = { ":id": ids, ":flow": flows, ":release": ["1"] };
  const gets = Object.values(routes).flatMap((some) => some.flatMap(({ at }) => /^GET (.*)/.exec(at)?.[1] ?? []));
  for (const pattern of [...gets, "/openapi.json", "/messages?search=secret"]) {
    const [name] = /:\w+/.exec(pattern) ?? [];
    for (const path of name ? (values[name] ?? []).map((value) => pattern.replace(name, value)) : [pattern])
      seen[path] = (await api.get(path)).text;
  }
  seen.metrics = await (await fetch(`${hub.admin}/metrics`)).text();
  for (const command of ["messages summary", "flows list", "alerts list", "check --connect", `messages show ${ids[0]}`])
    seen[command] = JSON.stringify(await project.cli(...command.split(" ")));
  seen.log = JSON.stringify(await stop(hub, "SIGKILL"));
  seen.alerts = service.calls.flatMap(({ url, text }) => (url === "/alert" ? text : [])).join();
  seen.output = project.read("out.ndjson");
  for (const name of readdirSync(project.path(".crossdock"), { recursive: true }) as string[]) {
    const path = project.path(`.crossdock/${name}`);
    if (statSync(path).isFile()) seen[name] = readFileSync(path, "latin1");
  }

  const leaks = Object.entries(seen).flatMap(([where, text]) =>
    /canary|YXBwOmNhbmFy/i.test(text) ? [where, ...new Set(text.match(LEAK))] : [],
  );
  expect(leaks).toEqual([]);
  // The secrets did go out and come back.
  expect(service.calls.map(({ headers }) => headers.authorization)).toContain("Bearer canary-access-1");
  for (const where of ["log", "output", "/messages", "store.db-wal"]) expect(seen[where]).toContain("[secret]");
});

test.each([
  'throw new Error("no: " + process.env.PASSWORD);',
  'console.log(process.env.PASSWORD); setTimeout(() => { throw new Error("no: " + process.env.PASSWORD); });',
])("no command shows a secret that the project's code lets out as it loads: %s", async (code) => {
  const yaml = `
systems: { crm: { url: "http://127.0.0.1:1", auth: { bearer: "\${PASSWORD}" } } }
flows: { orders: { from: { file: in/* }, steps: [{ filter: all }], to: { system: crm, http: POST / } } }`;
  const project = new Project(yaml, { "functions.ts": `export const all = true;\n${code}` });
  project.env = { PASSWORD: "canary-4821", CROSSDOCK_DEBUG: "1" };
  for (const command of ["check", "run --json", "deploy --json"]) {
    const { stdout, stderr } = await project.cli(...command.split(" "));
    expect([stdout + stderr, stderr]).toEqual([
      expect.not.stringContaining("canary"),
      expect.stringContaining("[secret]"),
    ]);
  }
});

test("a key in the query is hidden in a page's link, and the next page is still read with it", async () => {
  const service = await Service.start(({ url }) =>
    json([{ self: url }], url.includes("page=2") ? {} : { link: `<${url}&page=2>; rel="next"` }),
  );
  const from = `{ http: "GET ${service.url}/items?api_key=canary-4821", page: { next: headers.links.next } }`;
  const project = new Project(flow(from, "{ file: out.ndjson }"));
  await project.run();
  expect(service.calls.map(({ url }) => url)).toEqual([
    "/items?api_key=canary-4821",
    "/items?api_key=canary-4821&page=2",
  ]);
  expect(project.records("out.ndjson")).toEqual([
    { self: "/items?api_key=[secret]" },
    { self: "/items?api_key=[secret]&page=2" },
  ]);
});

test("the log keeps a sensitive value and a new release's secret to itself, at a level set by /api or a deploy", async () => {
  const objects = "objects: { Person: { key: ssn, fields: { ssn: { type: string, sensitive: true } } } }";
  const yaml = flow(
    "{ http: POST /in, object: Person }",
    "{ file: out.ndjson }",
    `    steps: [{ code: talk.ts }]\n${objects}`,
  );
  const project = new Project(yaml, {
    "talk.ts": `export default ({ body }: any) => {
      console.log(process.env.TOKEN, process.listenerCount("warning"), process.listenerCount("unhandledRejection"));
      throw new Error("who is " + body.ssn);
    };`,
  });
  project.env.TOKEN = "canary-4821";
  const hub = await project.serve();
  const api = await withToken(project, hub, "operator");
  project.edit("    steps:", "    log: debug\n    steps:");
  project.edit("objects:", 'systems: { crm: { url: "http://127.0.0.1:1", auth: { bearer: "${TOKEN}" } } }\nobjects:');
  expect((await project.cli("deploy")).code).toBe(0);
  await post(`${hub.url}/in`, { ssn: "canary-1" });
  await until(() => hub.output.stderr.includes('"message":"batch"'));
  expect(hub.output.stderr).not.toContain('"trace"');

  expect((await api.put("/flows/orders/log", { level: "trace", for: "8d" })).status).toBe(400);
  expect((await api.put("/flows/orders/log", { level: "trace" })).body).toMatchObject({ until: expect.any(String) });
  await post(`${hub.url}/in`, { ssn: "canary-2" });
  await until(() => hub.output.stderr.includes('"message":"suspended"'));
  expect((await api.delete("/flows/orders/log")).body).toEqual({ flow: "orders", level: "debug", until: null });
  const { stderr } = await stop(hub);
  expect([stderr.includes("canary"), stderr]).toEqual([false, expect.stringContaining('"[secret] 1 1"')]);
});
