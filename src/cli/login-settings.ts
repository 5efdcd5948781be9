import { isIP } from "node:net";
import { inOrder, ROLES } from "../admin/access/rights.ts";
import type { LoginSettings, OidcSettings } from "../admin/access/settings.ts";
import { HubError, quote } from "../message/errors.ts";
import { isLoopback } from "../world/listen.ts";

export interface LoginOptions {
  publicUrl?: string;
  trustProxy?: string;
  sessionIdle: number;
  sessionMax: number;
  oidcIssuer?: string;
  oidcClientId?: string;
  oidcRoles?: string;
  oidcClaim: string;
  oidcScope: string;
}

const MAPPING = `Write it as 'hub-admins=admin; support=operator,bodies'. The roles are ${ROLES.join(", ")}.`;

function wrong(error: string, remedy: string): HubError {
  return new HubError("command.usage", error, { remedy });
}

function listOf(text: string, separator: string): string[] {
  return text.split(separator).flatMap((item) => item.trim() || []);
}

function proxy(text: string): string {
  const [, address = "", bits = 0] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  if (isIP(address) && Number(bits) <= (isIP(address) === 4 ? 32 : 128)) return text;
  throw wrong(`--trust-proxy: ${quote(text)} is no address`, "Give addresses or networks, as 127.0.0.1,10.0.0.0/8.");
}

function mapped(entry: string): OidcSettings["roles"][number] {
  // A group's name may itself hold = and commas, as a directory's do.
  const [, value, names = ""] = /^(.+)=([^=]+)$/.exec(entry) ?? [];
  const given = new Set(listOf(names, ","));
  const roles = inOrder([...given]);
  if (roles.length > 0 && roles.length === given.size) return [value.trim(), roles];
  throw wrong(`--oidc-roles: ${quote(entry)} is not a group and its roles`, MAPPING);
}

function oidcOf(options: LoginOptions): OidcSettings | undefined {
  const { oidcIssuer: issuer, oidcClientId: clientId, oidcRoles = "", oidcClaim: claim } = options;
  if (!issuer && !clientId && !oidcRoles) return undefined;
  if (!issuer || !clientId)
    throw wrong("OIDC needs both --oidc-issuer and --oidc-client-id", "The identity provider tells you both.");
  const url = URL.canParse(issuer) ? new URL(issuer) : undefined;
  if (url?.protocol !== "https:" && !(url?.protocol === "http:" && isLoopback(url.hostname)))
    throw wrong(
      "--oidc-issuer is not an https URL",
      "Give the provider's issuer, as https://id.example.com/realms/main.",
    );
  const roles = listOf(oidcRoles, ";").map(mapped);
  if (roles.length === 0) throw wrong("OIDC needs --oidc-roles, because nobody gets in without a role", MAPPING);
  const scope = [...new Set(["openid", ...listOf(options.oidcScope, " ")])].join(" ");
  return { issuer, clientId, clientSecret: process.env.CROSSDOCK_OIDC_CLIENT_SECRET || undefined, scope, claim, roles };
}

export function loginSettingsOf(options: LoginOptions): LoginSettings {
  return {
    publicUrl: options.publicUrl,
    proxies: listOf(options.trustProxy ?? "", ",").map(proxy),
    idleMs: options.sessionIdle,
    lifetimeMs: options.sessionMax,
    oidc: oidcOf(options),
  };
}
