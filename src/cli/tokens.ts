import { isCallable } from "../admin/callable.ts";
import { createToken, hasExpired, listTokens, revokeToken, type Token } from "../admin/access/tokens.ts";
import { HubError } from "../message/errors.ts";
import { createStore, dataFolderOf, openStore } from "../store/sqlite/open.ts";
import type { Store } from "../store/store.ts";
import { realClock } from "../world/clock.ts";
import { print, printError, table, type Common } from "./output.ts";
import { projectFolder } from "./project-folder.ts";

async function withStore<T>(root: string, work: (store: Store) => Promise<T>): Promise<T> {
  const store = openStore(dataFolderOf(root));
  try {
    return await work(store);
  } finally {
    await store.close();
  }
}

function shown(token: Token) {
  const { name, rights, created, expires } = token;
  return {
    name,
    flows: rights.call ?? [],
    created: new Date(created).toISOString(),
    expires: expires === undefined ? null : new Date(expires).toISOString(),
    expired: hasExpired(token, realClock.now()),
  };
}

async function checkCallable(root: string, flows: string[]): Promise<void> {
  const { loadProject } = await import("../project/load.ts");
  const { release } = await loadProject(root, { standIns: true });
  const callable = release.flows.filter(isCallable).map(({ name }) => name);
  const wrong = flows.find((name) => !callable.includes(name));
  if (wrong === undefined) return;
  const remedy = `A token is for flows with no from, and the project has ${callable.join(", ") || "none"}.`;
  throw release.flows.some(({ name }) => name === wrong)
    ? new HubError("flow.not_callable", `flow ${wrong} has a source, and is not called with a token`, { remedy })
    : new HubError("flow.unknown", `there is no flow ${wrong}`, { remedy });
}

export async function create(name: string, options: Common & { flow?: string[]; expires?: number }): Promise<void> {
  const root = projectFolder(options.project);
  const flows = options.flow && [...new Set(options.flow.flatMap((names) => names.split(",")))];
  if (flows) await checkCallable(root, flows);
  const created = realClock.now();
  const expires = options.expires === undefined ? undefined : created + options.expires;
  const token: Token = { name, created, expires, rights: { call: flows ?? "all" } };
  createStore(dataFolderOf(root));
  const secret = await withStore(root, (store) => createToken(store, token));
  if (options.json) return print(JSON.stringify({ ...shown(token), token: secret }));
  // Alone on standard output, for TOKEN=$(crossdock tokens create NAME).
  print(secret);
  printError(`That is the token ${name}. It is shown only now. Send it as "Authorization: Bearer TOKEN".`);
}

export async function list({ project, json }: Common): Promise<void> {
  const tokens = (await withStore(projectFolder(project), listTokens)).map(shown);
  if (json) return print(JSON.stringify(tokens, null, 2));
  if (tokens.length === 0) return print("There are no tokens. To make one: crossdock tokens create NAME");
  const rows = tokens.map(({ name, flows, created, expires, expired }) => [
    name,
    created,
    `${expires ?? "never"}${expired ? " (expired)" : ""}`,
    [flows].flat().join(", "),
  ]);
  print(table([["NAME", "CREATED", "EXPIRES", "FLOWS"], ...rows]));
}

export async function revoke(name: string, { project, json }: Common): Promise<void> {
  await withStore(projectFolder(project), (store) => revokeToken(store, name));
  print(json ? JSON.stringify({ name, revoked: true }) : `The token ${name} is revoked.`);
}
