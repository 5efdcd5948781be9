import { duration } from "./format.ts";
import { useClock } from "./time.tsx";

export function NextTry({ at }: { at: string | null }) {
  return useClock((now) => {
    if (at === null) return "tried again with the next message";
    const ms = Date.parse(at) - now;
    return ms < 500 ? "trying again now" : `next try in ${duration(Math.max(ms, 1000), 0)}`;
  });
}
