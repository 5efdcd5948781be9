import { createHash, randomBytes } from "node:crypto";
import { ScopedState } from "../../engine/context.ts";
import { HubError, quote } from "../../message/errors.ts";
import type { Store } from "../../store/store.ts";
import { Bell, type Clock } from "../../world/clock.ts";
import type { Rights } from "./rights.ts";

export interface Token {
  name: string;
  created: number;
  expires?: number;
  rights: Rights;
}

interface StoredToken extends Token {
  hash: string;
}

// A revoked token works for at most this long.
const KNOWN_MS = 500;
// However many wrong tokens come, the store is read at most this often.
const UNKNOWN_MS = 25;

function stateOf(store: Store): ScopedState {
  return new ScopedState(store, "tokens");
}

/** A token is 256 random bits, so a slow hash would add nothing. */
function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("base64");
}

export function hasExpired({ expires = Infinity }: Token, now: number): boolean {
  return now >= expires;
}

/** Resolves to the secret, which is kept nowhere. */
export async function createToken(store: Store, token: Token): Promise<string> {
  const { name } = token;
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_.@-]{0,63}$/u.test(name)) {
    throw new HubError("token.bad_name", `${quote(name)} cannot be a token's name`, {
      remedy: "Use up to 64 letters, digits and _ . @ -, and begin with a letter or digit.",
    });
  }
  const state = stateOf(store);
  if ((await state.get([name]))[0]) {
    throw new HubError("token.exists", `there is already a token ${name}`, {
      remedy: `Choose another name, or first: crossdock tokens revoke ${name}`,
    });
  }
  const secret = `cdk_${randomBytes(32).toString("hex")}`;
  await state.set([[name, { ...token, hash: hashOf(secret) } satisfies StoredToken]]);
  return secret;
}

export async function listTokens(store: Store): Promise<Token[]> {
  const stored = await stateOf(store).list<StoredToken>("");
  return stored.map(([, { name, created, expires, rights }]) => ({ name, created, expires, rights }));
}

export async function revokeToken(store: Store, name: string): Promise<void> {
  const state = stateOf(store);
  if ((await state.get([name]))[0]) return state.set([[name, undefined]]);
  // What was typed may be the secret itself, so it is not repeated.
  throw new HubError("token.unknown", "there is no token of that name", { remedy: "See crossdock tokens list." });
}

/** Tells a serving hub whose token a secret is. Other processes change the tokens, so what it knows soon goes stale. */
export class Logins {
  readonly #state: ScopedState;
  readonly #clock: Clock;
  #known?: { at: number; tokens: Promise<Map<string, Token>> };

  constructor(store: Store, clock: Clock) {
    this.#state = stateOf(store);
    this.#clock = clock;
  }

  async find(secret: string): Promise<Token | undefined> {
    if (secret === "") return undefined;
    const hash = hashOf(secret);
    let token = (await this.#read(KNOWN_MS)).get(hash);
    if (!token) {
      // It may have been made just now. After this wait, any read that will do began after the request came.
      await new Bell(this.#clock).wait(UNKNOWN_MS);
      token = (await this.#read(UNKNOWN_MS)).get(hash);
    }
    return token && !hasExpired(token, this.#clock.now()) ? token : undefined;
  }

  #read(ageMs: number): Promise<Map<string, Token>> {
    const at = this.#clock.now();
    if (!this.#known || Math.abs(at - this.#known.at) >= ageMs) {
      const all = this.#state.list<StoredToken>("");
      this.#known = { at, tokens: all.then((entries) => new Map(entries.map(([, token]) => [token.hash, token]))) };
    }
    return this.#known.tokens;
  }
}
