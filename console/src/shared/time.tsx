import { useSyncExternalStore } from "react";
import { exact, relative } from "./format.ts";
import { hubNow } from "./hub-time.ts";

const listeners = new Set<() => void>();
setInterval(() => document.hidden || listeners.forEach((listener) => listener()), 1000);

function eachSecond(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Words that depend on the time, kept up to date. */
export function useClock(words: (now: number) => string): string {
  return useSyncExternalStore(eachSecond, () => words(hubNow()));
}

/** "5 min ago", kept up to date, with the exact time under the pointer. With `absolute`, the other way round. */
export function Time({ at, absolute }: { at: string | number; absolute?: boolean }) {
  const date = new Date(at);
  const age = useClock((now) => relative(date.getTime(), now));
  return (
    <time dateTime={date.toISOString()} title={absolute ? age : exact(at)} style={{ whiteSpace: "nowrap" }}>
      {absolute ? exact(at) : age}
    </time>
  );
}
