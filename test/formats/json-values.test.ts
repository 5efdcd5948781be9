import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson } from "../../src/formats/json/parse.ts";
import { stringifyJson } from "../../src/formats/json/write.ts";
import { dec, Decimal } from "../../src/message/decimal.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { StoredBytes } from "../../src/message/message.ts";
import { declared, refusal } from "./documents.ts";

const seeded = { seed: 1, numRuns: 500 };

describe("parseJson", () => {
  test.each([
    "9007199254740993",
    "-9007199254740993",
    "1234567890123456800",
    "0.1234567890123456789",
    "0.10000000000000000001",
    "1e400",
    "1e-400",
    "1.2345678E-320",
  ])("keeps every digit of %s", (digits) => {
    expect(parseJson(digits)).toStrictEqual(new Decimal(digits));
    expect(stringifyJson(parseJson(`{"a": [1,\n ${digits}]}`))).toBe(`{"a":[1,${digits}]}`);
  });

  test.each(["19.90", "1.0", "1e2", "9007199254740991", "0.30000000000000004", "1.5000000000000000000", "1e300"])(
    "leaves %s a plain number, since its value survives",
    (digits) => expect(parseJson(`[${digits}]`)).toStrictEqual([Number(digits)]),
  );

  test("keeps the spelling where a field is declared decimal or string, at any depth", () => {
    const order = declared({
      Order: { total: "decimal", version: "string", weight: "number", lines: "Line[]" },
      Line: { prices: "decimal[]" },
    });
    const text = '{"total":19.90,"version":1.0,"weight":2.50,"other":3.10,"lines":[{"prices":[1e2,0.00000001,-0.0]}]}';
    expect(stringifyJson(parseJson(text, order))).toBe(text.replace("2.50", "2.5").replace("3.10", "3.1"));
    expect(parseJson('{"total": 0.0000001}', order)).toStrictEqual({ total: dec("0.0000001") });
  });

  test("leaves text alone, even text that looks like a number it has marked", () => {
    const texts = [":12345678901234567890", 'a\\",12345678901234567890', "\u00001"];
    expect(parseJson(`[${JSON.stringify(texts)},1e400]`)).toStrictEqual([texts, dec("1e400")]);
  });

  test.each(["1", "1e400"])("treats __proto__ as a field, and lets the last duplicate win, beside %s", (digits) => {
    const text = `{"__proto__":{"__proto__":${digits}},"a":2}`;
    const value = parseJson(text.replace('"a"', '"a":1,"a"'));
    expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
    expect(stringifyJson(value)).toBe(text);
  });

  test.each(['{"a":1,12345678901234567890 :1}', "[012345678901234567890]", "[1e400.1]", "[1e400,-]", '[1e400,"'])(
    "refuses %s",
    (text) => expect(() => parseJson(text)).toThrow(SyntaxError),
  );

  test("gives back the value of any number", () => {
    const number = fc.stringMatching(/^-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,20})?(e-?[1-3][0-9]{0,2})?$/);
    const amount = declared({ Amount: { value: "decimal" } });
    fc.assert(
      fc.property(number, (digits) => {
        expect(dec(stringifyJson(parseJson(digits))).eq(digits)).toBe(true);
        expect(stringifyJson(parseJson(`{"value":${digits}}`, amount))).toBe(`{"value":${digits}}`);
      }),
      { ...seeded, numRuns: 3000 },
    );
  });
});

describe("stringifyJson", () => {
  test("agrees with JSON.stringify", () => {
    const unit = fc.oneof(fc.nat(128), fc.nat(0xffff)).map((code) => String.fromCharCode(code));
    const value = fc.oneof(fc.jsonValue({ stringUnit: unit }), fc.integer(), fc.string({ unit, size: "large" }));
    fc.assert(
      fc.property(fc.array(value), fc.nat(3), (values, indent) => {
        expect(stringifyJson(values, indent)).toBe(JSON.stringify(values, null, indent));
      }),
      seeded,
    );
  });

  test("and so does every character, also in a name", () => {
    const wrong = [];
    for (let code = 0; code <= 0x10ffff; code += code < 0x10000 ? 1 : 61) {
      const char = String.fromCodePoint(code);
      const value = { [code % 97 === 0 ? `${char}\x7f${char}\x7f` : "a"]: `${char}a${char}` };
      if (stringifyJson(value) !== JSON.stringify(value)) wrong.push(code);
    }
    expect(wrong).toEqual([]);
  });

  test("writes more field names than it remembers", () => {
    const wide = Object.fromEntries(Array.from({ length: 10_000 }, (_, at) => [`é${at}`, { [`n${at % 7}`]: at }]));
    expect(stringifyJson([wide, wide])).toBe(JSON.stringify([wide, wide]));
  });

  test("writes the values that JSON lacks", () => {
    class Point {
      x = dec("1.50");
    }
    const bytes = Buffer.from("..hi").subarray(2);
    const url = new URL("https://example.com/");
    expect(stringifyJson({ gone: undefined, list: [undefined, 2n ** 64n, new Date(0), bytes, new Point(), url] })).toBe(
      '{"list":[null,18446744073709551616,"1970-01-01T00:00:00.000Z","aGk=",{"x":1.50},"https://example.com/"]}',
    );
  });

  test.each([
    ["value.nan", NaN],
    ["value.infinite", -Infinity],
    ["value.unsupported", () => 1],
    ["value.unsupported", new Map()],
    ["value.unsupported", new Set()],
    ["value.promise", Promise.resolve()],
    ["value.date", new Date("soon")],
    ["value.too_large", new StoredBytes(1)],
  ])("refuses with %s, naming the field", (code, qty) => {
    const error = refusal(() => stringifyJson({ id: 1, lines: [{}, { sku: "A", qty }] }));
    expect(error).toMatchObject({ code, field: "lines[1].qty" });
    expect(error.message).toMatch(/^lines\[1\]\.qty is /);
  });

  test("tells a cycle from deep nesting", () => {
    const order = { lines: [{}] };
    order.lines[0] = { order };
    expect(refusal(() => stringifyJson(order))).toMatchObject({ code: "value.cycle", field: "lines[0].order" });
    const limits = { ...defaultLimits, nesting: 2 };
    expect(stringifyJson({ a: [new Date(0)] }, 0, limits)).toContain("1970");
    expect(refusal(() => stringifyJson({ a: [{}] }, 0, limits))).toMatchObject({
      code: "limit.nesting",
      field: "a[0]",
    });
  });
});
