import { useSyncExternalStore } from "react";

const listeners = new Set<() => void>();
let lapse: { over: Promise<void>; end: () => void } | undefined;

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Brings the login up, and resolves once there is a session again. */
export function untilLoggedIn(): Promise<void> {
  if (lapse) return lapse.over;
  let end = () => {};
  lapse = { over: new Promise((resolve) => (end = resolve)), end };
  listeners.forEach((listener) => listener());
  return lapse.over;
}

export function loggedIn(): void {
  lapse?.end();
  lapse = undefined;
  listeners.forEach((listener) => listener());
}

/** Whether the hub has said that there is no session. */
export function useLapsed(): boolean {
  return useSyncExternalStore(subscribe, () => lapse !== undefined);
}
