import { expect, onTestFinished, test } from "vitest";
import { Accounts } from "../../src/admin/access/accounts.ts";
import { Allowance } from "../../src/admin/access/allowance.ts";
import { auditPageOf } from "../../src/admin/access/audit-list.ts";
import { audited } from "../../src/admin/access/audit.ts";
import { Sessions } from "../../src/admin/access/sessions.ts";
import { addUser, makeLink } from "../../src/admin/access/users.ts";
import { lookAtLink } from "../../src/admin/access/welcome.ts";
import { loginSettingsOf } from "../../src/cli/login-settings.ts";
import { openStore } from "../../src/store/sqlite/open.ts";
import { realClock } from "../../src/world/clock.ts";
import { Project, upTo } from "../support/cli.ts";

const HOUR = 3600_000;
const OPTIONS = { sessionIdle: 4 * HOUR, sessionMax: 24 * HOUR, oidcClaim: "groups", oidcScope: "profile" };

function office() {
  const store = openStore(new Project().root);
  onTestFinished(() => store.close());
  const time = { now: Date.UTC(2027, 0, 31) };
  const clock = { ...realClock, now: () => time.now };
  return { store, clock, time, login: { name: "admin", kind: "command" as const } };
}

test("a session ends when it is idle, and in the end however it is used; links expire", async () => {
  const acting = office();
  const { store, clock, time, login } = acting;
  const first = await makeLink(acting, undefined);
  time.now += HOUR;
  await expect(lookAtLink(acting, first.link.split("#")[1])).rejects.toMatchObject({ code: "link.unknown" });

  const { link } = await addUser(acting, { name: "viewer", roles: ["viewer"] });
  const account = (await new Accounts(store).find("viewer"))!;
  const sessions = new Sessions(store, clock, loginSettingsOf(OPTIONS));
  const [used, idle] = [await sessions.begin(account, login, "link"), await sessions.begin(account, login, "link")];
  for (const step of upTo(8)) {
    time.now += 3 * HOUR;
    expect((await sessions.find(used))?.name).toBe(step < 8 ? "viewer" : undefined);
    if (step === 2) expect(await sessions.find(idle)).toBeUndefined();
    if (step === 7) expect(await lookAtLink(acting, link!.split("#")[1])).toMatchObject({ name: "viewer" });
    await new Promise(setImmediate);
  }
  await expect(lookAtLink(acting, link!.split("#")[1])).rejects.toMatchObject({ code: "link.unknown" });
});

test("an allowance comes back by itself, and forgets its oldest keys", () => {
  const allowance = new Allowance(3, 1000);
  for (const _ of upTo(3)) allowance.charge("key", 0);
  expect([0, 400, 1000].map((now) => allowance.waitMs("key", now))).toEqual([1000, 600, 0]);
  for (const other of upTo(10_000)) allowance.charge(String(other), 0);
  expect(allowance.waitMs("key", 0)).toBe(0);
});

test("a page of the audit record reads a bounded part of it, and leads on to the rest", async () => {
  const { store, login, time } = office();
  const deed = (index: number) => ({ by: login, action: index === 1 ? "users.add" : "flows.pause" });
  await store.commit(upTo(3000).map((index) => audited(store, time.now, deed(index))));
  const filter = { action: "users", limit: 10 };
  const page = await auditPageOf({ store }, filter);
  expect(page.records).toEqual([]);
  expect(await auditPageOf({ store }, { ...filter, before: page.next! })).toMatchObject({
    records: [deed(1)],
    next: null,
  });
});

test("OIDC's options are checked", () => {
  const oidc = { ...OPTIONS, oidcIssuer: "https://id.example.com", oidcClientId: "hub" };
  expect(
    loginSettingsOf({ ...oidc, oidcRoles: "CN=Support,DC=example = bodies, operator; ops=admin;" }).oidc,
  ).toMatchObject({
    scope: "openid profile",
    roles: [
      ["CN=Support,DC=example", ["operator", "bodies"]],
      ["ops", ["admin"]],
    ],
  });
  expect(() => loginSettingsOf(oidc)).toThrow(/needs --oidc-roles/);
  expect(() => loginSettingsOf({ ...oidc, oidcRoles: "ops=root" })).toThrow(/not a group and its roles/);
  expect(() => loginSettingsOf({ ...oidc, oidcIssuer: "http://id.example.com" })).toThrow(/https/);
  expect(() => loginSettingsOf({ ...OPTIONS, trustProxy: "10.0.0.0/33" })).toThrow(/no address/);
});
