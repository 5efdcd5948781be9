import { randomBytes } from "node:crypto";
import { ScopedState } from "../../engine/context.ts";
import type { Change, Store } from "../../store/store.ts";
import type { Login } from "./rights.ts";

export type Actor = Pick<Login, "name" | "kind">;

/** A change that somebody made. It holds no body and no secret. */
export interface Deed {
  by: Actor;
  /** As `messages.resume`. */
  action: string;
  /** What it was done to. */
  subject?: string;
  detail?: Record<string, unknown>;
}

export function auditOf(store: Store): ScopedState {
  return new ScopedState(store, "audit");
}

/** The record of a deed, to be committed with it where that can be done. */
export function audited(store: Store, at: number, { by: { name, kind }, ...deed }: Deed): Change {
  const key = `${new Date(at).toISOString()} ${randomBytes(4).toString("hex")}`;
  return auditOf(store).change([key, { at, by: { name, kind }, ...deed }]);
}
