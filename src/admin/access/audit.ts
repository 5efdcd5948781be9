import { randomBytes } from "node:crypto";
import { ScopedState } from "../../engine/context.ts";
import { problemOf } from "../../message/errors.ts";
import type { Change, Store } from "../../store/store.ts";
import type { Office } from "../office.ts";
import type { Login } from "./rights.ts";

export type Actor = Pick<Login, "name" | "kind" | "from">;

/** A change that somebody made. It holds no body and no secret. */
export interface Deed {
  by: Actor;
  /** As `messages.resume`. */
  action: string;
  /** What it was done to. */
  subject?: string;
  detail?: Record<string, unknown>;
}

/** As much of an office as a change to users needs. */
export type Acting = Pick<Office, "store" | "clock"> & { login: Actor };

// A yearly review finds all of its year.
const KEPT_MS = 400 * 86_400_000;

let recorded = 0;

export function auditOf(store: Store): ScopedState {
  return new ScopedState(store, "audit");
}

/** The count keeps one millisecond's deeds in order, and the rest keeps those of two processes apart. */
function newId(at: number): string {
  return `${new Date(at).toISOString()}_${(recorded++).toString(36).padStart(6, "0")}${randomBytes(3).toString("hex")}`;
}

/** The record of a deed, to be committed with it where that can be done. */
export function audited(store: Store, at: number, { by: { name, kind, from }, ...deed }: Deed, id = newId(at)): Change {
  const record = { id, at: new Date(at).toISOString(), by: { name, kind, from }, ...deed };
  return auditOf(store).change([id, record], at + KEPT_MS);
}

/** For a deed of many commits. It is recorded before it begins, so that no crash leaves a part done by nobody. */
export async function onRecord<T>(
  store: Store,
  at: number,
  deed: Deed,
  work: () => Promise<T>,
  detailOf: (result: T) => Deed["detail"],
): Promise<T> {
  const id = newId(at);
  const record = (more: Deed["detail"]) =>
    store.commit([audited(store, at, { ...deed, detail: { ...deed.detail, ...more } }, id)]);
  await record({ unfinished: true });
  const result = await work().catch(async (error: unknown) => {
    await record({ failed: problemOf(error, "hub.failed").code });
    throw error;
  });
  await record(detailOf(result));
  return result;
}

/** Commits changes together with the record of who made them. */
export function commitDeed(
  { store, clock, login }: Acting,
  deed: Omit<Deed, "by">,
  changes: Change[] = [],
): Promise<void> {
  return store.commit([...changes, audited(store, clock.now(), { by: login, ...deed })]);
}
