import { expect, test } from "vitest";
import { dec } from "../../src/message/decimal.ts";
import { compileCheckers } from "../../src/objects/checker.ts";
import { formatDate } from "../../src/objects/date-format.ts";
import type { Spelling } from "../../src/objects/object.ts";
import { define, type FieldSpec } from "./define.ts";

/** The typed value, which a second check must leave as it is. */
function typed(spec: FieldSpec, value: unknown, spelling?: Spelling): unknown {
  const check = compileCheckers(define("T", { value: spec }), {}).T;
  const body = { value };
  check(body, spelling);
  const first = body.value;
  check(body, spelling);
  expect(body.value).toEqual(first);
  return first;
}

test.each<[FieldSpec, unknown, unknown, Spelling?]>([
  ["string", " 007 ", " 007 "],
  ["string", "", ""],
  ["string?", "", null, { cells: true }],
  ["string", 1e21, "1000000000000000000000"],
  ["string", dec("9007199254740993"), "9007199254740993"],
  [{ type: "string", in: ["DE"] }, " DE ", "DE", { cells: true }],
  ["integer", " -042 ", -42],
  ["integer", "12.0", 12],
  ["integer", dec("1.2e1"), 12],
  ["integer", "1,234,567", 1234567],
  ["integer", "9007199254740991", 9007199254740991],
  ["integer", "9007199254740993", dec("9007199254740993")],
  ["integer?", "", null],
  ["number", "1.50", 1.5],
  ["number", "1.5E3", 1500],
  ["number", "0", 0],
  ["number", dec("1.50"), 1.5],
  ["number", "0.12345678901234567890", dec("0.12345678901234567890")],
  ["number", "1e400", dec("1e400")],
  ["number", "1e-400", dec("1e-400")],
  ["decimal", "19.90", dec("19.90")],
  ["decimal", 19.9, dec("19.9")],
  ["decimal", "1.234", dec("1.234")],
  ["decimal", "1.234,56", dec("1234.56")],
  ["decimal", "1,234.56", dec("1234.56")],
  ["decimal", "12,34,567.8", dec("1234567.8")],
  ["decimal", "1'234.5", dec("1234.5")],
  ["decimal", "1\u202f234,56", dec("1234.56")],
  ["decimal", "12,5", dec("12.5")],
  ["decimal", "0,125", dec("0.125")],
  ["decimal", "(12.50)", dec("-12.50")],
  ["decimal", "12.50-", dec("-12.50")],
  ["decimal", "−.5", dec("-0.5")],
  ["decimal", "１９．９", dec("19.9")],
  ["decimal", "1,234", dec("1234"), { decimal: "." }],
  [{ type: "decimal", decimal: "," }, "1,234", dec("1.234"), { decimal: "." }],
  [{ type: "number", decimal: "," }, 1.234, 1.234],
  ["boolean", " TRUE", true],
  ["boolean", "no", false],
  ["boolean", 1, true],
  ["date", "2028-02-29", "2028-02-29"],
  ["date", "03.04.2027", "2027-04-03"],
  ["date", "2027/1/3", "2027-01-03"],
  ["date", "25/12/2027", "2027-12-25"],
  ["date", "12/25/2027 0:00:00", "2027-12-25"],
  ["date", "05/05/2027", "2027-05-05"],
  ["date", "3 Jan 2027", "2027-01-03"],
  ["date", "Sunday, January 3rd, 2027", "2027-01-03"],
  ["date", 20271231, "2027-12-31"],
  ["date", "3/4/2027", "2027-03-04", { dates: "MM/DD/YYYY" }],
  [{ type: "date", format: "DD/MM/YY" }, "03/04/27", "2027-04-03", { dates: "MM/DD/YY" }],
  [{ type: "date", format: "DDMMYYYY" }, "03042027", "2027-04-03"],
  ["datetime", "2027-01-03T10:00:00.120000+05:30", "2027-01-03T10:00:00.120000+05:30"],
  ["datetime", "2027-03-28 02:15", "2027-03-28T02:15:00"],
  ["datetime", "2027-01-03 10:00:00.5-08", "2027-01-03T10:00:00.5-08:00"],
  ["datetime", "12/25/2027 12:05 AM", "2027-12-25T00:05:00"],
  ["datetime", "Sun, 03 Jan 2027 10:00:00 GMT", "2027-01-03T10:00:00Z"],
  ["datetime", new Date(0), "1970-01-01T00:00:00.000Z"],
  ["datetime", "03/04/2027 13:00", "2027-04-03T13:00:00", { dates: "DD/MM/YYYY" }],
  [{ type: "datetime", format: "YYYYMMDDHHmmss" }, "20270103100509", "2027-01-03T10:05:09"],
  ["bytes", "aG\nk=", Buffer.from("hi")],
  ["any", { a: "" }, { a: "" }],
  ["integer[]", "5", [5]],
  ["integer?[]", ["5", ""], [5, null]],
])("%j reads %o", (spec, value, result, spelling?) => {
  expect(typed(spec, value, spelling)).toEqual(result);
});

test.each<[FieldSpec, unknown, string, Spelling?]>([
  ["string", { a: 1 }, "type"],
  ["string", "", "required", { cells: true }],
  ["integer", "1.5", "type"],
  ["integer", "0x10", "type"],
  ["integer", "1.23457E+15", "type"],
  ["integer", true, "type"],
  ["integer", "1.000", "ambiguous", { cells: true }],
  ["number", NaN, "type"],
  ["number", "Infinity", "type"],
  ["number", "-", "type"],
  ["decimal", "1,234", "ambiguous"],
  ["decimal", "1.234", "ambiguous", { decimal: "unsure" }],
  ["decimal", "1.5", "type", { decimal: "," }],
  ["decimal", "1,23.4", "type"],
  ["decimal", "12 50", "type"],
  ["decimal", "$5", "type"],
  ["boolean", "2", "type"],
  ["date", "2027-02-30", "type"],
  ["date", "2100-02-29", "type"],
  ["date", "2027-13-01", "type"],
  ["date", "13/13/2027", "type"],
  ["date", "2027-01-03T10:00:00", "type"],
  ["date", "03/04/2027", "ambiguous"],
  ["date", "31.12.27", "ambiguous"],
  ["date", "12/25/2027", "type", { dates: "DD/MM/YYYY" }],
  [{ type: "date", format: "DD.MM.YYYY" }, "03/04/2027", "format"],
  ["datetime", "2027-01-03T24:00:00", "type"],
  ["datetime", "2027-01-03 13:00 PM", "type"],
  ["bytes", "not base64!", "type"],
])("%j refuses %o as check.%s", (spec, value, rule, spelling?) => {
  expect(() => typed(spec, value, spelling)).toThrow(
    expect.objectContaining({ code: `check.${rule}`, field: "value" }),
  );
});

test("an ambiguous value names both readings and the option", () => {
  const naming = (message: string, remedy: string) =>
    expect.objectContaining({ message: expect.stringContaining(message), remedy: expect.stringContaining(remedy) });
  expect(() => typed("date", "03/04/2027")).toThrow(naming("3 April or 4 March", "format on the field"));
  expect(() => typed("number", "1,234")).toThrow(naming('1234 with decimal: "."', "decimal on the field"));
});

test.each(["D MMM YYYY", "DD.MM.YY", "MM/DD/YYYY hh:mm:ss.SSS A Z", "YYYYMMDDTHHmmss.SSSZ"])(
  "a datetime written as %s reads back",
  (format) => {
    const iso = "2027-01-03T13:05:09.123456+01:00";
    expect(typed({ type: "datetime", format }, formatDate(iso, format))).toBe(iso);
  },
);
