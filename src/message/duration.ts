const MILLISECONDS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 3.6e6, d: 8.64e7 };

/** `250ms`, `10s`, `5m`, `2h` or `7d`, as milliseconds. */
export function readDuration(text: string): number | undefined {
  if (text === "0") return 0;
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(text) ?? [];
  return unit ? Math.round(Number(amount) * MILLISECONDS[unit]) : undefined;
}
