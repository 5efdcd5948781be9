import { once } from "node:events";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { flow, Project, stop } from "../../support/cli.ts";
import { Client, PASSWORD } from "../../support/login.ts";
import { browserTest, expectAccessible, newPage, tabTo } from "./support.ts";

const YAML = flow("{ http: POST /orders }", "{ file: out.ndjson }");
const SECRET = "a client's secret, 100% + more";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const heading = (page: Page, name: string) => page.getByRole("heading", { name, exact: true }).waitFor();

async function enter(page: Page, ...texts: string[]): Promise<void> {
  for (const [index, text] of texts.entries()) {
    await page.keyboard.type(text);
    await page.keyboard.press(index < texts.length - 1 ? "Tab" : "Enter");
  }
}

browserTest(
  "the first admin invites a user and makes a token, and a lapsed session keeps its page",
  async () => {
    const project = new Project(YAML);
    const hub = await project.serve();
    const page = await newPage(hub.admin);
    await page.goto("/");
    await heading(page, "This hub has no users yet");
    await expectAccessible(page);
    const { setup } = JSON.parse(hub.output.stdout);
    await page.goto(setup);
    await heading(page, "Make the first admin");
    await expectAccessible(page);
    await enter(page, "admin", PASSWORD, PASSWORD);
    await page.getByRole("link", { name: "Access" }).click();
    await page.getByRole("cell", { name: "admin (you)" }).waitFor();
    await expectAccessible(page);

    await tabTo(page, "Add a user");
    await page.keyboard.press("Enter");
    await page.getByLabel("Name").fill("operator");
    await page.getByRole("radio", { name: "Operator" }).check();
    await page.getByRole("checkbox", { name: "Bodies" }).check();
    await expectAccessible(page);

    // This ends the session, under the open dialog.
    const other = "nine pallets in the rain";
    const { child, ended } = project.start(["users", "password", "admin"]);
    child.stdin!.end(`${other}\n`);
    await ended;
    await heading(page, "Log in again");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    await expectAccessible(page);
    await enter(page, PASSWORD);
    await page.getByText("The name or the password is wrong").waitFor();
    await enter(page, other);
    await button(page, "Add and get a link").click();
    const link = (await page.getByText("/welcome#").textContent())!;
    await expectAccessible(page);
    await button(page, "Done").click();
    await page.locator("button:focus", { hasText: "Add a user" }).waitFor();

    await page.getByRole("tab", { name: "Tokens" }).click();
    await button(page, "Make a token").click();
    await page.getByLabel("Name").fill("monitor");
    await page.getByRole("radio", { name: "Viewer" }).check();
    await button(page, "Make the token").click();
    const monitor = new Client(hub, { authorization: `Bearer ${await page.getByText("cdk_").textContent()}` });
    expect((await monitor.get("/session")).body).toMatchObject({ name: "monitor", rights: { view: true } });
    await button(page, "Done").click();
    await expectAccessible(page);
    await button(page, "Revoke: monitor").click();
    await button(page, "Revoke").click();
    await page.getByText("There are no tokens").waitFor();
    await page.getByRole("tab", { name: "Audit record" }).click();
    await page.getByRole("row", { name: /admin 127.0.0.1 tokens.revoke monitor/ }).waitFor();
    await expectAccessible(page);

    await button(page, "Logged in as admin").click();
    await page.getByRole("menuitem", { name: "Log out" }).click();
    await heading(page, "Log in");
    await expectAccessible(page);
    await page.goto(setup);
    await heading(page, "This link does not work");
    await page.goto(link);
    await heading(page, "Welcome");
    await enter(page, PASSWORD, PASSWORD);
    await heading(page, "Overview");
    await button(page, "Logged in as operator").click();
    await page.getByText("Rights: view, operate, bodies").waitFor();
    await expectAccessible(page);
    expect(await page.getByRole("link", { name: "Access" }).count()).toBe(0);
    await page.getByRole("menuitem", { name: "Change password" }).click();
    await page.getByLabel("Current password").focus();
    await enter(page, PASSWORD, other, other);
    await page.getByText("Your password is changed").waitFor();

    // Another hub of the same host leaves this one's cookie alone.
    const second = await new Project(YAML).serve();
    await page.goto(JSON.parse(second.output.stdout).setup);
    await heading(page, "Make the first admin");
    await enter(page, "second", PASSWORD, PASSWORD);
    await button(page, "Logged in as second").waitFor();
    await page.goto(hub.admin);
    await button(page, "Logged in as operator").waitFor();
    expect(await page.evaluate("document.cookie")).toBe("");
  },
  180_000,
);

/** A real provider. `localhost` is another site than the hub's 127.0.0.1, as a provider's would be. */
async function startProvider() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const issuer = `http://localhost:${(server.address() as AddressInfo).port}`;
  const state = { who: "", groups: {} as Record<string, string[]> };
  let handle: ((...args: unknown[]) => void) | undefined;
  let provider: any;
  async function interact(request: unknown, response: unknown): Promise<void> {
    const grant = new provider.Grant({ accountId: state.who, clientId: "hub" });
    grant.addOIDCScope("openid profile email");
    const result = { login: { accountId: state.who }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, state.who ? result : { error: "access_denied" });
  }
  server.on("request", (request, response) => {
    if (!handle) response.writeHead(503).end();
    else if (request.url!.startsWith("/interaction/")) void interact(request, response);
    else handle(request, response);
  });
  async function open(hub: string): Promise<void> {
    // It has no types.
    const { default: Provider } = await import(createRequire(import.meta.url).resolve("oidc-provider"));
    provider = new Provider(issuer, {
      clients: [{ client_id: "hub", client_secret: SECRET, redirect_uris: [`${hub}/api/session/oidc/callback`] }],
      claims: { profile: ["preferred_username", "groups"], email: ["email"] },
      features: { devInteractions: { enabled: false } },
      cookies: { keys: ["for tests"] },
      ttl: { Interaction: 600, Grant: 600, Session: 600, AccessToken: 600, IdToken: 600 },
      pkce: { required: () => true },
      findAccount: (_: unknown, accountId: string) => ({
        accountId,
        claims: () => ({ sub: accountId, preferred_username: accountId, groups: state.groups[accountId] }),
      }),
    });
    handle = provider.callback();
  }
  return { issuer, state, open };
}

browserTest(
  "an identity provider lets in those whose groups have a role, and nobody else",
  async () => {
    const { issuer, state, open } = await startProvider();
    const project = new Project(YAML);
    project.env = { CROSSDOCK_OIDC_CLIENT_SECRET: SECRET, CROSSDOCK_OIDC_ROLES: "ops=admin; support=viewer,bodies" };
    const options = ["--oidc-issuer", issuer, "--oidc-client-id", "hub"];
    const hub = await project.serve(...options);
    expect(JSON.parse(hub.output.stdout).setup).toBeUndefined();
    const page = await newPage(hub.admin);
    const signOn = () => page.getByRole("link", { name: "Log in with single sign-on" }).click();
    await page.goto("/access/audit?x=1");
    await signOn();
    await page.getByText("The identity provider cannot be reached").waitFor();
    await expectAccessible(page);
    await open(hub.admin);
    await page.waitForTimeout(2000);
    await signOn();
    await page.getByText("The identity provider did not let you in").waitFor();
    Object.assign(state, { who: "admin", groups: { admin: ["sales"] } });
    await signOn();
    await page.getByText("Your account has no role on this hub").waitFor();

    state.groups.admin = ["sales", "ops"];
    const callback = page.waitForRequest(/oidc\/callback/);
    await signOn();
    await page.getByRole("row", { name: /oidc:admin .* session.login by: oidc · roles: admin/ }).waitFor();
    expect(page.url()).toBe(`${hub.admin}/access/audit?x=1`);

    // The way back is of no use to another browser, even one that has begun a login of its own.
    const stranger = new Client(hub);
    const back = (await callback).url().split("/api")[1];
    expect((await stranger.get(back)).headers.get("location")).toBe("/#refused=oidc.expired");
    for (const to of ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com"]) {
      await stranger.get(`/session/oidc?to=${encodeURIComponent(to)}`);
      expect((await stranger.get(back)).headers.get("location")).toBe("/#refused=oidc.failed");
    }
    expect((await stranger.get("/session")).status).toBe(401);

    await page.getByLabel("By whom").fill("half typed");
    expect((await project.json("users", "set", "oidc:admin", "--role", "viewer")).code).toBe("user.oidc");
    await project.cli("users", "remove", "oidc:admin");
    await heading(page, "Log in again");
    await signOn();
    await page.getByRole("heading", { name: "Log in again" }).waitFor({ state: "hidden" });
    expect(await page.getByLabel("By whom").inputValue()).toBe("half typed");

    // Sessions do not outlast the mapping that gave them their roles.
    const { stderr } = await stop(hub);
    project.env = { CROSSDOCK_OIDC_CLIENT_SECRET: "not the secret", CROSSDOCK_OIDC_ROLES: "ops=viewer" };
    const again = await project.serve(...options, "--admin-port", new URL(hub.admin).port);
    await page.reload();
    await signOn();
    await page.getByText("The login through the identity provider failed").waitFor();
    const log = stderr + (await stop(again)).stderr;
    expect(log).toContain("invalid_client");
    for (const secret of [SECRET, "not the secret"])
      expect(log + project.read(".crossdock/store.db")).not.toContain(secret);
  },
  180_000,
);
