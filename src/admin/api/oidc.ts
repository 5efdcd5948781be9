import * as z from "zod";
import { HubError, problemOf } from "../../message/errors.ts";
import { Accounts } from "../access/accounts.ts";
import { commitDeed } from "../access/audit.ts";
import type { Gate } from "../access/gate.ts";
import type { Identity, Provider } from "../access/oidc.ts";
import { newSecret } from "../access/secrets.ts";
import { Redirect, route, type Asked } from "./route.ts";

type Request = Omit<Asked<unknown, unknown>, "query" | "body">;

const CALLBACK = "/api/session/oidc/callback";
const PATIENCE_MS = 15 * 60_000;

const providers = new WeakMap<Gate, Promise<Provider>>();

function providerOf(gate: Gate): Promise<Provider> {
  const { oidc } = gate.settings;
  if (!oidc) throw new HubError("oidc.unknown", "this hub has no identity provider");
  if (!providers.has(gate))
    providers.set(
      gate,
      import("../access/oidc.ts").then(({ Provider }) => new Provider(oidc)),
    );
  return providers.get(gate)!;
}

/** Only ever a page of the console, whatever a link has asked for. */
function pageOf(to = ""): string {
  return /^\/(?![/\\]|api\b)[!-~]{0,2000}$/.test(to) ? to : "/";
}

/** The browser is told only the code. The reason may hold the provider's words, which are for the log. */
async function refused({ gate, host, exchange }: Request, page: string, error: unknown, name?: string) {
  const problem = problemOf(error, "oidc.failed");
  if (await gate.recordFailure(exchange.request, name, problem.code))
    host.hub.context.log({ level: "warn", message: "a login through the identity provider failed", ...problem });
  return new Redirect(`${page.split("#")[0]}#refused=${problem.code}`);
}

/** Keeps the user as the provider now has them, so that their other sessions follow. */
async function admit({ gate, office, exchange }: Request, identity: Identity): Promise<void> {
  const { name, roles } = identity;
  const acting = gate.acting(exchange.request, name);
  const accounts = new Accounts(office.store);
  const known = (await accounts.all()).find((user) => user.id === identity.id);
  if (roles.length === 0) {
    if (known) await commitDeed(acting, { action: "users.remove", subject: name }, accounts.remove(known));
    throw new HubError("oidc.no_role", `no value of ${name}'s claim ${gate.settings.oidc!.claim} has a role`, {
      remedy: "If they should have one, check --oidc-roles, --oidc-claim and --oidc-scope.",
    });
  }
  const user = { ...identity, created: known?.created ?? office.clock.now(), oidc: true as const };
  if (known?.name !== name || known.roles.join() !== roles.join()) {
    const deed = { action: known ? "users.set" : "users.add", subject: name, detail: { roles } };
    await commitDeed(acting, deed, [...(known ? accounts.remove(known) : []), accounts.put(user)]);
  }
  await gate.admit(exchange, user, "oidc");
}

export const oidcRoutes = [
  route({
    at: "GET /session/oidc",
    summary: "Send a browser to the identity provider, to log in there",
    needs: [],
    open: true,
    query: z.strictObject({ to: z.string().optional().describe("The console's page to come back to.") }),
    async handle(asked) {
      const { gate, exchange, office, query } = asked;
      const provider = await providerOf(gate);
      const [secret, page] = [newSecret(), pageOf(query.to)];
      gate.browsers.setCookie(exchange, "oidc", `${secret}.${Buffer.from(page).toString("base64url")}`, PATIENCE_MS);
      return provider.begin(secret, gate.browsers.originOf(exchange.request) + CALLBACK, office.clock.now()).then(
        (url) => new Redirect(url),
        (error) => refused(asked, page, error),
      );
    },
  }),
  route({
    at: "GET /session/oidc/callback",
    summary: "Take a browser back from the identity provider",
    needs: [],
    open: true,
    async handle(asked) {
      const { gate, exchange, office } = asked;
      const provider = await providerOf(gate);
      const [secret, to = ""] = gate.browsers.cookie(exchange.request, "oidc")?.split(".") ?? [];
      const page = pageOf(Buffer.from(to, "base64url").toString());
      if (!secret) return new Redirect("/#refused=oidc.expired");
      gate.browsers.setCookie(exchange, "oidc", "", 0);
      let identity: Identity | undefined;
      try {
        const url = new URL(exchange.request.url!, gate.browsers.originOf(exchange.request));
        identity = await provider.finish(secret, url, office.clock.now());
        await admit(asked, identity);
        return new Redirect(page);
      } catch (error) {
        return refused(asked, page, error, identity?.name);
      }
    },
  }),
];
