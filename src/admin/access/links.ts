import { ScopedState } from "../../engine/context.ts";
import type { Change, Store } from "../../store/store.ts";
import type { User } from "./accounts.ts";
import { hashOf, newSecret } from "./secrets.ts";

/** Lets whoever has its secret set a user's password, once. Without a user, it makes the first admin. */
export interface Link {
  user?: Pick<User, "id" | "name">;
  hash: string;
  expires: number;
}

const HOUR_MS = 3600_000;
const FIRST = "first";

/** The one-time links. A user has at most one, so a new one ends the last. */
export class Links {
  readonly #state: ScopedState;

  constructor(store: Store) {
    this.#state = new ScopedState(store, "links");
  }

  /** The secret is in the fragment, which a browser sends to no server and so to no proxy's log. */
  make(consoleUrl: string, now: number, user?: User): { link: string; expires: string; change: Change } {
    const secret = newSecret();
    // The first is printed where a service manager may keep it.
    const expires = now + (user ? 24 : 1) * HOUR_MS;
    const link: Link = { user: user && { id: user.id, name: user.name }, hash: hashOf(secret), expires };
    return {
      link: `${consoleUrl}/welcome#${secret}`,
      expires: new Date(expires).toISOString(),
      change: this.#state.change([user?.id ?? FIRST, link], expires),
    };
  }

  async find(secret: string, now: number): Promise<Link | undefined> {
    const hash = hashOf(secret);
    return (await this.#state.list<Link>("")).find(([, link]) => link.hash === hash && now < link.expires)?.[1];
  }

  end(user?: Pick<User, "id">): Change {
    return this.#state.change([user?.id ?? FIRST, undefined]);
  }
}
