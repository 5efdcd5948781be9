const WHOLE = new Intl.NumberFormat("en");
const BRIEF = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** 40,000 */
export function count(value: number): string {
  return WHOLE.format(value);
}

/** 40K, where there is little room. */
export function brief(value: number): string {
  return value < 10_000 ? count(Math.round(value)) : BRIEF.format(value);
}

/** 1 message, 40,000 messages */
export function plural(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

function scaled(value: number, units: [name: string, size: number][], digits: number): string {
  const [name, size] = units.findLast(([, size]) => value >= size) ?? units[0];
  return `${Number((value / size).toFixed(value < size * 10 ? digits : 0))} ${name}`;
}

const TIMES = Object.entries({ ms: 1, s: 1000, min: 60_000, h: 3_600_000, d: 86_400_000 });
const SIZES = Object.entries({ B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 });

/** 12 ms, 1.5 s, 3 h */
export function duration(ms: number, digits = 1): string {
  return scaled(ms, TIMES, digits);
}

export function bytes(value: number): string {
  return scaled(value, SIZES, 1);
}

/** 5 min ago, in 12 s */
export function relative(at: number, now: number): string {
  const gap = Math.abs(now - at);
  if (gap < 1000) return "now";
  return at < now ? `${duration(gap, 0)} ago` : `in ${duration(gap, 0)}`;
}

const EXACT = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });

/** In the browser's time zone, which it names. */
export function exact(at: number | string): string {
  return EXACT.format(new Date(at));
}

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

/** 03:12:45 */
export function clock(at: number): string {
  return CLOCK.format(at);
}

/** 0.4/s, 1,200/s */
export function rate(perSecond: number): string {
  return `${perSecond < 10 ? Number(perSecond.toFixed(1)) : brief(perSecond)}/s`;
}

const LIST = new Intl.ListFormat("en-GB");

/** a, b and c */
export function list(items: string[]): string {
  return LIST.format(items);
}
