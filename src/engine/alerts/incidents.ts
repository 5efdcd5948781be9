import type { Store } from "../../store/store.ts";
import { ScopedState } from "../context.ts";
import type { Recipient } from "../release.ts";
import type { Finding } from "./sensor.ts";

/** One cause, from when it is first found until it has cleared. This is a stored format. */
export interface Incident {
  id: string;
  /** As last found. */
  finding: Finding;
  since: number;
  told: Recipient[];
  /** The key of the incident that explains it, for as long as that one is open. */
  because?: string;
  /** When that one ended. */
  excusedUntil?: number;
  /** Since when it has not been found. */
  goneAt?: number;
  /** How often it has cleared and soon come back. */
  flaps: number;
  storedAt: number;
}

/** By the key of the finding. */
export function incidentsOf(store: Store): ScopedState {
  return new ScopedState(store, "alerts", "open");
}

/** By the key of a finding that has cleared lately: how often it has, and until when that counts. */
export function flapsOf(store: Store): ScopedState {
  return new ScopedState(store, "alerts", "flaps");
}

/** Each `Notice` that was sent, with its `flows` and those whom it `told`. The keys rise with time. */
export function historyOf(store: Store): ScopedState {
  return new ScopedState(store, "alerts", "history");
}

/** Where the console was when a hub last served, so that a `run` and a test can link to it too. */
export async function consoleUrlOf(store: Store): Promise<string | undefined> {
  return (await new ScopedState(store, "alerts").get<string>(["url"]))[0];
}

export async function keepConsoleUrl(store: Store, url: string): Promise<void> {
  if (url !== (await consoleUrlOf(store))) await new ScopedState(store, "alerts").set([["url", url]]);
}
