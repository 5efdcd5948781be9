import type { Role } from "../admin/access/rights.ts";
import { addUser, listUsers, makeLink, ownUser, removeUser, setPassword, setRoles } from "../admin/access/users.ts";
import type { OneTimeLink } from "../admin/shapes/access.ts";
import { askPassword } from "./ask-password.ts";
import { withOffice } from "./office.ts";
import { print, printError, table, type Common } from "./output.ts";

/** The link is alone on standard output, for scripts. */
function printLink({ link, expires }: OneTimeLink, purpose: string): void {
  print(link);
  printError(`${purpose} at that link, while the hub serves. It works once, until ${expires}.`);
}

export async function add(
  name: string,
  options: Common & { role?: Role[]; passwordStdin?: boolean; url?: string },
): Promise<void> {
  const password = options.passwordStdin ? await askPassword() : undefined;
  const wish = { name, roles: options.role ?? ["viewer" as const], password };
  const user = await withOffice(options, (office) => addUser(office, wish, options.url), { create: true });
  if (options.json) return print(JSON.stringify(user));
  const added = `Added ${name}, as ${user.roles.join(", ")}.`;
  if (user.link) printLink(user as OneTimeLink, `${added} They choose a password`);
  else print(added);
}

export async function list(options: Common): Promise<void> {
  const users = await withOffice(options, listUsers);
  if (options.json) return print(JSON.stringify(users, null, 2));
  if (users.length === 0) return print("There are no users. To add one: crossdock users add NAME --role admin");
  const rows = users.map(({ name, roles, login, lastLogin }) => [name, roles.join(", "), login, lastLogin ?? "never"]);
  print(table([["NAME", "ROLES", "LOGIN", "LAST LOGIN"], ...rows]));
}

export async function set(name: string, options: Common & { role: Role[] }): Promise<void> {
  const user = await withOffice(options, (office) => setRoles(office, name, options.role));
  print(options.json ? JSON.stringify(user) : `${user.name} is now ${user.roles.join(", ")}.`);
}

export async function password(name: string, options: Common): Promise<void> {
  await withOffice(options, async (office) => setPassword(office, await ownUser(office, name), await askPassword()));
  print(options.json ? JSON.stringify({ name, changed: true }) : `${name} has a new password, and is logged out.`);
}

export async function link(name: string | undefined, options: Common & { url?: string }): Promise<void> {
  const made = await withOffice(options, (office) => makeLink(office, name, options.url), { create: true });
  if (options.json) return print(JSON.stringify(made));
  printLink(made, name === undefined ? "Make the first admin" : `${name} chooses a password`);
}

export async function remove(name: string, options: Common): Promise<void> {
  await withOffice(options, (office) => removeUser(office, name));
  print(options.json ? JSON.stringify({ name, removed: true }) : `${name} is removed, and logged out.`);
}
