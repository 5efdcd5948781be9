import * as client from "openid-client";
import { HubError, messageOf } from "../../message/errors.ts";
import { Redactor } from "../../message/redactor.ts";
import { inOrder, type Role } from "./rights.ts";
import { hashOf } from "./secrets.ts";
import type { OidcSettings } from "./settings.ts";

/** Whom the provider vouches for. */
export interface Identity {
  id: string;
  name: string;
  roles: Role[];
}

type Claims = Record<string, unknown>;

const KNOWN_MS = 3600_000;
// Strangers can begin a login, and must not make the hub pester a provider that is down.
const FAILED_MS = 2000;
const TIMEOUT_SECONDS = 10;

/** All come from one secret in the browser's cookie, so the hub keeps nothing for a login that is only begun. */
function checksOf(secret: string) {
  return { state: hashOf(`state ${secret}`), nonce: hashOf(`nonce ${secret}`), verifier: hashOf(`verifier ${secret}`) };
}

/** By its whole name, which may be a URL, or else by a path such as `realm_access.roles`. */
function claimAt(claims: Claims, name: string): unknown {
  return claims[name] ?? name.split(".").reduce<unknown>((at, key) => (at as Claims | undefined)?.[key], claims);
}

function nameOf({ preferred_username: username, email, sub }: Claims): string {
  const name = [username, email, sub].find((value) => typeof value === "string" && value.trim()) as string;
  // No other user's name has a colon, so the provider cannot speak for one.
  return `oidc:${name.replace(/\p{C}/gu, "").trim().slice(0, 200)}`;
}

/** Providers disagree on how a Basic header is encoded, so the body is used wherever that is offered. */
function bySecret(secret: string): client.ClientAuth {
  return (server, ...request) => {
    const posts = server.token_endpoint_auth_methods_supported?.includes("client_secret_post");
    return (posts ? client.ClientSecretPost : client.ClientSecretBasic)(secret)(server, ...request);
  };
}

/** The code flow of OpenID Connect, with PKCE. The provider is first asked for anything when somebody logs in. */
export class Provider {
  readonly #settings: OidcSettings;
  #known?: { until: number; configuration: Promise<client.Configuration> };

  constructor(settings: OidcSettings) {
    this.#settings = settings;
  }

  /** Where the browser logs in. */
  async begin(secret: string, callback: string, now: number): Promise<string> {
    const { state, nonce, verifier } = checksOf(secret);
    return client.buildAuthorizationUrl(await this.#configuration(now), {
      redirect_uri: callback,
      scope: this.#settings.scope,
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
    }).href;
  }

  /** `url` is that to which the provider has sent the browser back. */
  async finish(secret: string, url: URL, now: number): Promise<Identity> {
    const { claim, roles, issuer } = this.#settings;
    const configuration = await this.#configuration(now);
    const claims = await this.#claims(configuration, secret, url).catch((error) => {
      throw this.#failure(error instanceof client.AuthorizationResponseError ? "oidc.denied" : "oidc.failed", error);
    });
    const groups = [claimAt(claims, claim)].flat();
    return {
      id: hashOf(JSON.stringify([issuer, claims.sub])),
      name: nameOf(claims),
      roles: inOrder(roles.flatMap(([value, given]) => (groups.includes(value) ? given : []))),
    };
  }

  async #claims(configuration: client.Configuration, secret: string, url: URL): Promise<Claims> {
    const { state, nonce, verifier } = checksOf(secret);
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    const tokens = await client.authorizationCodeGrant(configuration, url, checks);
    const claims = tokens.claims()!;
    // Some providers put only the subject into the ID token.
    if (claimAt(claims, this.#settings.claim) !== undefined || !configuration.serverMetadata().userinfo_endpoint)
      return claims;
    return { ...(await client.fetchUserInfo(configuration, tokens.access_token, claims.sub)), ...claims };
  }

  #configuration(now: number): Promise<client.Configuration> {
    if (this.#known && now < this.#known.until) return this.#known.configuration;
    const { issuer, clientId, clientSecret } = this.#settings;
    const url = new URL(issuer);
    // The settings allow plain HTTP only on loopback.
    const options = {
      timeout: TIMEOUT_SECONDS,
      execute: url.protocol === "http:" ? [client.allowInsecureRequests] : [],
    };
    const authentication = clientSecret ? bySecret(clientSecret) : client.None();
    const known = {
      until: now + KNOWN_MS,
      configuration: client.discovery(url, clientId, undefined, authentication, options).catch((error) => {
        known.until = now + FAILED_MS;
        throw this.#failure("oidc.unreachable", error);
      }),
    };
    this.#known = known;
    return known.configuration;
  }

  #failure(code: string, thrown: unknown): HubError {
    const { issuer, clientId, clientSecret } = this.#settings;
    const { error, error_description: description, cause } = thrown as Claims;
    // A refusal of the client itself comes as a challenge.
    const challenged = thrown instanceof client.WWWAuthenticateChallengeError && thrown.cause[0].parameters.error;
    const said = [messageOf(thrown), error, description, challenged, cause instanceof Error && cause.message];
    const secrets = clientSecret ? [clientSecret, Buffer.from(`${clientId}:${clientSecret}`).toString("base64")] : [];
    const text = new Redactor(secrets).hide(said.filter((part) => typeof part === "string").join(": "));
    return new HubError(code, `${issuer}: ${text.replace(/\s+/g, " ").slice(0, 400)}`, {
      remedy: "Check the --oidc options and CROSSDOCK_OIDC_CLIENT_SECRET against the provider's entry for the hub.",
    });
  }
}
