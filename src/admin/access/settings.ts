import type { Role } from "./rights.ts";

export interface OidcSettings {
  issuer: string;
  clientId: string;
  clientSecret?: string;
  scope: string;
  /** The claim that holds a user's groups. */
  claim: string;
  /** For each value of that claim, the roles that it gives. */
  roles: [value: string, roles: Role[]][];
}

/** How people log in to a serving hub. */
export interface LoginSettings {
  /** The origin at which browsers reach the admin port, if that is not its own. */
  publicUrl?: string;
  /** Addresses and networks whose `X-Forwarded-For` is believed. */
  proxies: string[];
  idleMs: number;
  lifetimeMs: number;
  oidc?: OidcSettings;
}
