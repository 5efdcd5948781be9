import { decimalIn, isValues, same, type Value } from "./values.ts";

type Test = (given: Value, held: Value) => boolean;

/** Text without what members commonly change of it. It is stored in indexes, so it must never change. */
export function folded(text: string): string {
  // Some letters have no capital of their own, and come back as others: ß as ss.
  return /[^ -~]/.test(text) ? text.normalize("NFC").trim().toUpperCase().toLowerCase() : text.trim().toLowerCase();
}

function everywhere(given: Value | null | undefined, held: Value | null | undefined, test: Test): boolean {
  if (given === null || given === undefined || held === null || held === undefined)
    return [given, held].every((value) => (typeof value === "string" ? value.trim() === "" : (value ?? null) === null));
  if (same(given, held)) return true;
  if (Array.isArray(given) && Array.isArray(held))
    return given.length === held.length && given.every((item) => held.some((other) => everywhere(item, other, test)));
  if (isValues(given) && isValues(held))
    return Object.keys(held).every((at) => held[at] === undefined || everywhere(given[at], held[at], test));
  return test(given, held);
}

const respelled: Test = (a, b) => typeof a === "string" && typeof b === "string" && folded(a) === folded(b);

const shortened: Test = (given, held) => {
  const [exact, rounded] = [decimalIn(given), decimalIn(held)];
  if (exact && rounded) {
    const places = rounded.toString().split(".")[1]?.length ?? 0;
    return (["half-up", "half-even", "down"] as const).some((way) => exact.round(places, way).eq(rounded));
  }
  if (typeof given !== "string" || typeof held !== "string") return false;
  if (given[10] === "T" && held[10] === "T" && Math.abs(Date.parse(given) - Date.parse(held)) < 1000) return true;
  return held.trim() !== "" && folded(given).startsWith(folded(held));
};

/** Whether they differ in no more than letter case and outer spaces. */
export function spelledAlike(a: Value | undefined, b: Value | undefined): boolean {
  return everywhere(a, b, respelled);
}

/** Whether a member that trims, changes case, cuts short or rounds might hold this for what it was given. */
export function couldBecome(given: Value | undefined, held: Value | undefined): boolean {
  return everywhere(given, held, (a, b) => respelled(a, b) || shortened(a, b));
}
