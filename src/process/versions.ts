import { scryptSync } from "node:crypto";
import { ScopedState } from "../engine/context.ts";
import type { ProcessPlan } from "../engine/process-plan.ts";
import { HubError } from "../message/errors.ts";
import { shortHash } from "../message/hash.ts";
import { isFields, mapLeaves } from "../message/message.ts";
import { isDistinctive } from "../message/redactor.ts";
import { isLive } from "../store/instances.ts";
import type { Change, Store } from "../store/store.ts";
import type { Code } from "./sandbox/protocol.ts";

/** Code that the store keeps, because it is the current release's or because instances run it. This is a stored format. */
export interface Version {
  process: string;
  version: string;
  /** When it was last made the current one. */
  since: number;
  current: boolean;
  uses: ProcessPlan["uses"];
  /** Those of the topics that it waits for that had a publisher. */
  published: string[];
}

const SECRET_SETTING = "\0secret";
const SECRET_IN_CODE = /<SECRET [\da-f]{24}>/g;

const listIn = (store: Store) => new ScopedState(store, "processVersions");
const codesIn = (store: Store) => new ScopedState(store, "processCodes");

export async function versionsOf(store: Store): Promise<Version[]> {
  return (await listIn(store).list<Version>("")).map(([, version]) => version);
}

/** Those that unfinished instances run, each with how many. */
export async function versionsInUse(store: Store, versions: Version[]): Promise<(Version & { count: number })[]> {
  const counts = (await store.instanceCounts()).filter(({ state }) => isLive(state));
  return versions.flatMap((one) => {
    const count = counts.reduce((sum, kind) => sum + (kind.version === one.version ? kind.count : 0), 0);
    return count > 0 ? { ...one, count } : [];
  });
}

/** Slow to make, so that it does not give the secret away. */
function placeholderOf(process: string, secret: string): string {
  return `<SECRET ${scryptSync(secret, process, 12).toString("hex")}>`;
}

/** A process's code without the release's secrets, and the name of that. A secret that is changed makes no new version. */
export function seal(
  { name, code, sourceMap, settings, uses }: ProcessPlan,
  secrets: string[],
): { version: string; code: Code } {
  for (const secret of secrets)
    if (isDistinctive(secret, false) && code.includes(secret))
      code = code.replaceAll(secret, placeholderOf(name, secret));
  const hide = (value: unknown) =>
    typeof value === "string" && secrets.some((secret) => value.includes(secret)) ? SECRET_SETTING : value;
  settings = JSON.stringify(mapLeaves(JSON.parse(settings), hide));
  return { version: shortHash(JSON.stringify([name, code, settings, uses]), 12), code: { code, sourceMap, settings } };
}

function secretGone(): never {
  throw new HubError("process.secret_gone", "its code or settings held a secret that the project no longer has", {
    remedy: "Retry it on the current release.",
  });
}

function withSecrets(old: unknown, current: unknown): unknown {
  if (old === SECRET_SETTING) return current ?? secretGone();
  const within = (name: string | number) => (current as Record<string, unknown> | undefined)?.[name];
  if (Array.isArray(old)) return old.map((item, at) => withSecrets(item, within(at)));
  if (!isFields(old)) return old;
  return Object.fromEntries(Object.entries(old).map(([name, value]) => [name, withSecrets(value, within(name))]));
}

/** An earlier version's code, with the secrets that the current release has in the same places. */
export async function readCode(store: Store, version: string, current: ProcessPlan, secrets: string[]): Promise<Code> {
  const [stored] = await codesIn(store).get<Code>([version]);
  const { code, sourceMap, settings } = stored!;
  const fill = (placeholder: string) =>
    secrets.find((secret) => placeholderOf(current.name, secret) === placeholder) ?? secretGone();
  return {
    code: code.replace(SECRET_IN_CODE, fill),
    sourceMap,
    settings: JSON.stringify(withSecrets(JSON.parse(settings), JSON.parse(current.settings))),
  };
}

export function keepVersion(store: Store, version: Version, code?: Code): Change[] {
  const kept = listIn(store).change([version.version, version]);
  return code ? [kept, codesIn(store).change([version.version, code])] : [kept];
}

export function dropVersion(store: Store, { version }: Version): Change[] {
  return [listIn(store), codesIn(store)].map((state) => state.change([version, undefined]));
}
