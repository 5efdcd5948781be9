import { ScopedState } from "../../engine/context.ts";
import type { Change, Store } from "../../store/store.ts";
import { keyOf } from "./names.ts";
import type { Hashed } from "./passwords.ts";
import type { Role } from "./rights.ts";

export interface User {
  /** What belongs to a user is kept under this, so a later user of the same name inherits nothing. */
  id: string;
  name: string;
  roles: Role[];
  created: number;
  /** The identity provider says who this is, and with which roles. */
  oidc?: true;
}

export interface Account extends User {
  password?: Hashed;
}

/**
 * The users in the store. Commands write beside a serving hub, so a password and a last login have rows of their own:
 * writing one cannot bring back a user who was just removed, or a role that was just taken away.
 */
export class Accounts {
  readonly #users: ScopedState;
  readonly #passwords: ScopedState;
  readonly #lastLogins: ScopedState;

  constructor(store: Store) {
    this.#users = new ScopedState(store, "users");
    this.#passwords = new ScopedState(store, "passwords");
    this.#lastLogins = new ScopedState(store, "last logins");
  }

  async find(name: string): Promise<Account | undefined> {
    const [user] = await this.#users.get<User>([keyOf(name)]);
    const [password] = await this.#passwords.get<Hashed>([user?.id ?? ""]);
    return user && { ...user, password };
  }

  async all(): Promise<(Account & { lastLogin?: number })[]> {
    const users = (await this.#users.list<User>("")).map(([, user]) => user);
    const ids = users.map(({ id }) => id);
    const [passwords, times] = await Promise.all([this.#passwords.get<Hashed>(ids), this.#lastLogins.get<number>(ids)]);
    return users.map((user, index) => ({ ...user, password: passwords[index], lastLogin: times[index] }));
  }

  /** Whether there is no user but those of an identity provider. */
  async areNone(): Promise<boolean> {
    return (await this.#users.list<User>("")).every(([, { oidc }]) => oidc);
  }

  put({ id, name, roles, created, oidc }: User): Change {
    return this.#users.change([keyOf(name), { id, name, roles, created, oidc } satisfies User]);
  }

  setPassword({ id }: User, password: Hashed): Change {
    return this.#passwords.change([id, password]);
  }

  loggedIn({ id }: User, at: number): Change {
    return this.#lastLogins.change([id, at]);
  }

  remove({ id, name }: User): Change[] {
    return [
      this.#users.change([keyOf(name), undefined]),
      ...[this.#passwords, this.#lastLogins].map((state) => state.change([id, undefined])),
    ];
  }
}
