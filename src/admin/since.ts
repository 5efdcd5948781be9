import { readDuration } from "../message/duration.ts";

/** An age, as `15m`, or a time, as a time. */
export function readSince(text: string): number | undefined {
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Date.now() - (readDuration(text) ?? NaN);
  return Number.isNaN(time) ? undefined : time;
}
