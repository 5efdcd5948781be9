const padded = (width: number) => Array.from({ length: 10 ** width }, (_, n) => String(n).padStart(width, "0"));
const PADDED: string[][] = [];

/** A whole number below 10 to the `width`, with leading zeros. */
export function paddedDigits(value: number, width: number): string {
  return width <= 3 ? (PADDED[width] ??= padded(width))[value] : String(value).padStart(width, "0");
}

/**
 * As `String`. V8 keeps the text of each number that it has spelled, which is slow when they never repeat, as ids
 * and prices do not. Their thousands, units and cents do.
 */
export function numberText(value: number): string {
  if ((value | 0) === value) return value < 1000 ? String(value) : ((value / 1000) | 0) + paddedDigits(value % 1000, 3);
  const cents = (value * 100 + 0.5) | 0;
  if (!(value > 0) || cents / 100 !== value) return String(value);
  const fraction = cents % 100;
  return ((cents / 100) | 0) + "." + (fraction % 10 === 0 ? fraction / 10 : paddedDigits(fraction, 2));
}
