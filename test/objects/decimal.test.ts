import Big from "big.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { dec } from "../../src/message/decimal.ts";

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
// Lengths on both sides of what a double holds.
const number = fc.stringMatching(/^-?(0|[1-9]\d{0,9}|9{12,17})(\.\d{1,9}|\.0{12,18}1)?(|||[eE][+-]?[12]?\d)$/);

test("arithmetic agrees with big.js, and gives JSON numbers", () => {
  fc.assert(
    fc.property(number, fc.oneof(number, fc.maxSafeInteger(), fc.integer()), fc.nat(6), (a, b, places) => {
      const results = [
        [dec(a).plus(b), Big(a).plus(b)],
        [dec(a).minus(b), Big(a).minus(b)],
        [dec(a).times(b), Big(a).times(b)],
        [dec(a).neg(), Big(a).neg()],
        [dec(a).abs(), Big(a).abs()],
        [dec(a).round(places), Big(a).round(places)],
        [dec(a).round(places, "half-even"), Big(a).round(places, 2)],
        [dec(a).round(-places, "up"), Big(a).round(-places, 3)],
        ...(Big(b).eq(0) ? [] : [[dec(a).div(b), Big(a).div(b)] as const]),
      ] as const;
      for (const [ours, theirs] of results) {
        expect(ours.toString()).toMatch(JSON_NUMBER);
        expect(theirs.eq(ours.toString()), `${ours.toString()} is ${theirs.toString()}`).toBe(true);
      }
      expect(dec(a).cmp(b)).toBe(Big(a).cmp(b));
      expect(dec(a).toFixed(places)).toBe(Big(a).round(places).toFixed(places));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("results keep their decimal places, and zero has no sign", () => {
  const results = [dec("19.90").times(3), dec("0.10").plus("0.2"), dec("0.00").neg(), dec("-0.001").round(2)];
  expect(results.map(String)).toEqual(["59.70", "0.30", "0.00", "0.00"]);
});

test("dec reads tidy text and refuses the rest", () => {
  expect([" +007.50", "-.5", 1e21, 5n].map((value) => dec(value).toString())).toEqual(["7.50", "-0.5", "1e+21", "5"]);
  for (const value of ["", "1,5", NaN, null as any]) expect(() => dec(value)).toThrow("is not a number");
});

test("operators, division by zero and endless digits are errors", () => {
  expect(() => (dec(1) as any) * 2).toThrow("would round it");
  expect(() => dec(1).div("0.0")).toThrow("divided by zero");
  expect(() => dec("1e999999999").plus(1)).toThrow("too many for arithmetic");
});
