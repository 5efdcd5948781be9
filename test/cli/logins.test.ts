import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { rightsOf, type Role } from "../../src/admin/access/rights.ts";
import { routes } from "../../src/admin/api/routes.ts";
import { flow, Project, stop, upTo } from "../support/cli.ts";
import { addUser, Client, logIn, PASSWORD, withToken, type Answer } from "../support/login.ts";

const YAML = `${flow("{ http: POST /orders }", "{ file: out.ndjson }")}  echo: { steps: [{ filter: "true" }] }\n`;
const OTHER = "nine pallets in the rain";

const said = ({ status, body }: Answer) => `${status} ${body?.code ?? ""}`.trim();
const secretOf = (link: string) => new URL(link).hash.slice(1);

function stored(project: Project): string {
  const files = project.list(".crossdock").filter((name) => name.startsWith("store.db"));
  return files.map((name) => readFileSync(project.path(`.crossdock/${name}`), "latin1")).join();
}

test("the first admin comes by a link, and changes to users count at once and are recorded", async () => {
  const project = new Project(YAML);
  const hub = await project.serve();
  const { setup } = JSON.parse(hub.output.stdout);
  expect(setup).toMatch(`${hub.admin}/welcome#`);
  const clients = upTo(3).map(() => new Client(hub));
  const first = { secret: secretOf(setup), name: "admin", password: PASSWORD };
  for (const password of ["too short", "aaaaaaaaaaaaaaaa", "adminadmin123456"])
    expect(said(await clients[0].post("/session/link", { ...first, password }))).toBe("400 password.weak");
  const uses = await Promise.all(clients.map((client) => client.post("/session/link", first)));
  expect(uses.map(said).sort()).toEqual(["200", "404 link.unknown", "404 link.unknown"]);
  const admin = clients[uses.findIndex(({ status }) => status === 200)];

  const replaced = (await admin.post("/users", { name: "Operator", roles: ["admin"] })).body.link;
  expect(said(await admin.post("/users", { name: "operator", roles: ["viewer"] }))).toBe("409 user.exists");
  expect(said(await admin.post("/users", { name: "oidc:admin", roles: ["viewer"] }))).toBe("400 user.bad_name");
  // One who is only invited may never come.
  expect(said(await admin.delete("/users/admin"))).toBe("409 user.last_admin");
  expect(said(await admin.put("/users/admin", { roles: ["deployer"] }))).toBe("409 user.last_admin");
  const { link } = await project.json("users", "link", "operator");
  expect(link).toMatch(hub.admin);
  const user = new Client(hub);
  const use = (url: string) => user.post("/session/link", { secret: secretOf(url), password: PASSWORD });
  expect(said(await use(replaced))).toBe("404 link.unknown");
  expect((await use(link)).body).toMatchObject({ name: "Operator", rights: { admin: true } });

  await project.cli("users", "set", "operator", "--role", "operator");
  expect(said(await user.get("/users"))).toBe("403 auth.forbidden");
  expect(said(await user.post("/messages/terminate", { search: "a piece of a body" }))).toBe("403 auth.forbidden");
  expect(said(await admin.post("/messages/terminate", { search: "a piece of a body" }))).toBe("200");
  expect(said(await user.post("/flows/orders/pause"))).toBe("200");

  const elsewhere = new Client(hub);
  user.cookies.forEach((value, name) => elsewhere.cookies.set(name, value));
  expect(said(await user.put("/session/password", { current: OTHER, password: OTHER }))).toBe(
    "403 auth.wrong_password",
  );
  expect(said(await user.put("/session/password", { current: PASSWORD, password: OTHER }))).toBe("200");
  expect([(await user.get("/flows")).status, (await elsewhere.get("/flows")).status]).toEqual([200, 401]);
  await admin.delete("/users/operator");
  await admin.post("/users", { name: "operator", roles: ["viewer"] });
  expect(said(await user.get("/flows"))).toBe("401 auth.refused");
  const { token } = (await admin.post("/tokens", { name: "app", expires: "1d" })).body;

  const { stderr } = await stop(hub);
  const again = await project.serve();
  expect(JSON.parse(again.output.stdout).setup).toBeUndefined();
  const cookie = [...admin.cookies].map((pair) => pair.join("=")).join("; ");
  const later = new Client(again, { ...admin.headers, cookie });
  const ids: string[] = [];
  for (let before = ""; before !== null;) {
    const { records, next } = (await later.get(`/audit?limit=4${before && `&before=${before}`}`)).body;
    ids.push(...records.map(({ id }: { id: string }) => id));
    before = next;
  }
  const audit: any[] = await project.json("audit", "--since", "1h");
  expect(ids).toEqual(audit.map(({ id }) => id));
  expect(
    audit
      .filter(({ by }) => by.name === "Operator")
      .map(({ action }) => action)
      .reverse(),
  ).toEqual([
    ...["users.password", "session.login", "flows.pause", "session.refused", "users.password", "session.login"],
  ]);
  expect((await later.get("/audit?action=flows&by=operator")).body.records).toMatchObject([
    { action: "flows.pause", subject: "orders", by: { name: "Operator", kind: "user", from: "127.0.0.1" } },
  ]);
  expect(audit.find(({ action }) => action === "users.set")).toMatchObject({ by: { kind: "command" } });
  expect(JSON.stringify(audit)).not.toContain("a piece of a body");
  expect(said(await later.delete("/session"))).toBe("200");
  expect(said(await later.get("/session"))).toBe("401 auth.refused");

  const kept = stored(project) + stderr;
  expect(kept).toContain("Operator");
  for (const secret of [PASSWORD, OTHER, token, first.secret, secretOf(link), ...admin.cookies.values()])
    expect(kept).not.toContain(secret);
});

test("every route refuses no login, a login without its rights, and another site's page", async () => {
  const project = new Project(YAML);
  await addUser(project, "admin", "admin", "sensitive");
  const hub = await project.serve();
  const admin = await logIn(hub, "admin");
  const all = Object.values(routes).flat();
  const ask = (client: Client, at: string, headers?: Record<string, string>) => {
    const [method, path] = at.split(" ");
    return client.ask(method, path.replace(/:\w+|\*/g, "x"), method === "GET" ? undefined : {}, headers).then(said);
  };
  // Whatever needs no right is named here, so that none comes by an oversight.
  for (const { at, needs, open } of all) if (open || needs.length === 0) expect(at).toMatch(/^\w+ \/session\b/);

  const forged = new Client(hub);
  admin.cookies.forEach((value, name) => forged.cookies.set(name, `0${value}`));
  for (const { at } of [
    ...all.filter(({ open }) => !open),
    { at: "GET /openapi.json" },
    { at: "POST /flows/echo/call" },
  ])
    for (const client of [new Client(hub), forged]) expect(await ask(client, at), at).toBe("401 auth.refused");

  const sets: Role[][] = [[], ["viewer"], ["operator"], ["deployer"], ["sensitive"], ["deployer", "sensitive"]];
  for (const [index, roles] of sets.entries()) {
    const { token } = (await admin.post("/tokens", { name: `token-${index}`, roles })).body;
    const client = new Client(hub, { authorization: `Bearer ${token}` });
    for (const { at } of all.filter(({ needs }) => needs.some((right) => !rightsOf(roles)[right])))
      expect(await ask(client, at), `${at} as ${roles.join()}`).toBe("403 auth.forbidden");
    expect(await ask(client, "POST /flows/echo/call")).toBe(roles.length === 0 ? "200" : "403 auth.forbidden");
    expect(await ask(client, "GET /flows")).toBe(roles.length === 0 ? "403 auth.forbidden" : "200");
  }

  const foreign: Record<string, string>[] = [
    { "crossdock-console": "" },
    { origin: hub.url },
    { origin: "null" },
    { "sec-fetch-site": "same-site" },
  ];
  for (const { at } of all.filter(({ at }) => !at.startsWith("GET")))
    for (const headers of foreign) expect(await ask(admin, at, headers), at).toBe("403 auth.cross_site");
  expect(await ask(admin, "POST /flows/orders/pause", { origin: hub.admin })).toBe("200");
  expect(said(await new Client(hub).post("/session", { name: "x".repeat(9000), password: "" }))).toBe(
    "413 limit.login",
  );
});

test("wrong passwords are limited, but not for a browser that is known, and sessions lapse", async () => {
  const project = new Project(YAML);
  await addUser(project, "operator", "operator");
  project.env.CROSSDOCK_PUBLIC_URL = "https://hub.example.com";
  const hub = await project.serve("--trust-proxy", "127.0.0.0/8", "--session-idle", "1s");
  const known = new Client(hub);
  const right = { name: "operator", password: PASSWORD };
  const { headers } = await known.post("/session", right);
  expect(headers.getSetCookie()[0]).toMatch(
    /^__Host-crossdock-session-\w+=\w+; .*HttpOnly; SameSite=Strict; Secure; Path=\/$/,
  );

  const guess = (name: string, from: number) =>
    new Client(hub).ask(
      "POST",
      "/session",
      { name, password: OTHER },
      { "x-forwarded-for": `10.9.9.9, 192.0.2.${from}` },
    );
  const [wrong, nobody, ...rest] = await Promise.all([guess("operator", 1), guess(OTHER, 1)]);
  expect([wrong.status, wrong.text]).toEqual([401, nobody.text]);
  rest.push(...(await Promise.all(upTo(12).map((from) => guess("OPERATOR", from)))));
  expect(rest.filter(({ status }) => status === 401)).toHaveLength(4);
  const refused = await new Client(hub).post("/session", right);
  expect(said(refused)).toBe("429 auth.too_many");
  expect(Number(refused.headers.get("retry-after"))).toSatisfy((seconds: number) => seconds > 0 && seconds <= 60);

  await sleep(1000);
  expect(said(await known.get("/session"))).toBe("401 auth.refused");
  expect(said(await known.post("/session", right))).toBe("200");
  const { text, body } = await (await withToken(project, hub)).get("/audit?action=session.refused");
  expect(body.records.map(({ by }: any) => by.from.slice(0, 8))).toEqual(Array(6).fill("192.0.2."));
  expect(text).not.toContain(OTHER);
});
