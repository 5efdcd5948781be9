// The header has whole seconds, and is a moment old.
const SKEW_MIN_MS = 3000;

let skewMs = 0;

/** Takes note of an answer's Date header. */
export function noteHubTime(date: string | null): void {
  const skew = Date.parse(date ?? "") - Date.now();
  skewMs = Math.abs(skew) > SKEW_MIN_MS ? skew : 0;
}

/** The time by the hub's clock, so that ages are right where the browser's is wrong. */
export function hubNow(): number {
  return Date.now() + skewMs;
}
