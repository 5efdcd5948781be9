import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CellWriter } from "../../src/formats/csv/cells.ts";
import type { CsvOptions } from "../../src/formats/csv/declaration.ts";
import { csvFrame } from "../../src/formats/csv/frame.ts";
import { Sink } from "../../src/formats/sink.ts";
import { dec } from "../../src/message/decimal.ts";
import { define } from "../objects/define.ts";
import { readAll, type Setting, writeAll } from "./flat.ts";

const write = async (bodies: unknown[], options: CsvOptions = {}, setting?: Setting) =>
  (await writeAll(bodies, { type: "csv", ...options }, setting)).toString();

const order = {
  object: "Order",
  objects: define("Order", {
    id: "string",
    customer: { type: "string?", column: "Customer Name" },
    day: { type: "date?", format: "DD.MM.YYYY" },
  }),
};
const unit = fc.constantFrom(
  "a",
  "1",
  " ",
  ",",
  ";",
  "\t",
  '"',
  "\n",
  "\r",
  "é",
  "東",
  "😀",
  "=",
  "-",
  "#",
  "\u00a0",
  "\ufeff",
);

test("writes each kind of value with every digit", async () => {
  const body = { a: "007", b: dec("19.90"), c: -1.5, d: true, e: null, f: 2n ** 64n, g: Buffer.from("hi"), h: 'x,"y"' };
  expect(await write([body])).toBe('a,b,c,d,e,f,g,h\n007,19.90,-1.5,true,,18446744073709551616,aGk=,"x,""y"""\n');
});

test("takes columns from the object, and adds the fields that it does not declare", async () => {
  expect(await write([{ more: 1, day: "2027-01-03", id: "7" }], {}, order)).toBe(
    "id,Customer Name,day,more\n7,,03.01.2027,1\n",
  );
});

test.each<[CsvOptions, string]>([
  [{ columns: ["b", "z"] }, "b,z\n1.5,\n"],
  [{ header: false }, "x,1.5\n"],
  [{ delimiter: ";", decimal: ",", lineEnd: "crlf", bom: true }, "\ufeffa;b\r\nx;1,5\r\n"],
  [{ decimal: "," }, 'a,b\nx,"1,5"\n'],
  [{ quoteAll: true }, '"a","b"\n"x","1.5"\n'],
])("writes with %j", async (options, text) => {
  expect(await write([{ a: "x", b: 1.5 }], options)).toBe(text);
});

test.each<[string, unknown[], CsvOptions]>([
  ["csv.unwritable", [{ a: { b: 1 } }], {}],
  ["csv.unwritable", [{ a: [1] }], {}],
  ["csv.unwritable", [{ a: NaN }], {}],
  ["csv.unwritable", ["text"], {}],
  ["csv.unwritable", [{ a: "x,y" }], { quote: "none" }],
  ["csv.no_column", [{ a: 1 }, { a: 1, b: 2 }], {}],
  ["csv.no_column", [{ a: 1 }, { b: 2 }], { header: false }],
  ["csv.no_column", [{ a: 1 }], { columns: ["b"] }],
  ["encoding.unwritable", [{ a: "東" }], { encoding: "windows-1252" }],
  ["encoding.unwritable", [{ a: "\ud83d" }], {}],
])("gives %s for %j with %j", async (code, bodies, options) => {
  await expect(write(bodies, options)).rejects.toMatchObject({ code });
});

describe("the formula guard", () => {
  test.each(["=1+1", "=A1", "+SUM(A1)", "-2+3", "@SUM(A1)", "-cmd|x!A0", "\t=1"])("marks %j", async (a) => {
    expect(parse(await write([{ a }]))[1]).toEqual([`'${a}`]);
    expect(parse(await write([{ a }], { formulas: "keep" }))[1]).toEqual([a]);
  });

  test.each(["-5", "-1.5e+3", "+49 30 1234-56", "+1 (555) 010-9999", "-", "@ann", "- see note", "a=b"])(
    "leaves %j",
    async (a) => expect(await write([{ a }])).toBe(`a\n${a}\n`),
  );
});

describe("adding to a file", () => {
  const frame = csvFrame({}, ",", "text/csv");
  const refit = (file: string, head: string, row: string) =>
    Buffer.from(frame.fit!(Buffer.from(file), head)!(Buffer.from(row))).toString();

  test("leaves rows alone that fit", () => {
    expect(frame.fit!(Buffer.from('\ufeff"a",B\r\n1,2'), "a,b\n")).toBeUndefined();
  });

  test("puts cells in the order of the file's header", () => {
    expect(refit("c,b,a\n", "a,b,d\n", '1,"x,\ny",\n')).toBe(',"x,\ny",1\n');
  });

  test("refuses a value that has no column there", () => {
    expect(() => refit("a\n", "a,b\n", "1,2\n")).toThrow('no column "b"');
  });
});

test("the quick way to write a cell agrees with the general one", () => {
  const options = fc.record<CsvOptions>(
    { delimiter: fc.constantFrom(";", "\t", "-"), quoteAll: fc.boolean(), comment: fc.constant("#") },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 4 }), options, (text, chosen) => {
      const [cells, sink] = [new CellWriter(chosen, ","), new Sink(1)];
      cells.put(text, sink);
      expect(sink.written().toString()).toBe(cells.spell(text));
    }),
    { seed: 4, numRuns: 3000 },
  );
});

test("what is written reads back", async () => {
  const cell = fc.string({ unit });
  const bodies = fc.oneof(
    fc.array(fc.record({ a: cell }), { minLength: 1 }),
    fc.array(fc.record({ a: cell, b: cell, c: fc.string({ unit, minLength: 1 }) }), { minLength: 1 }),
  );
  const options = fc.record({
    delimiter: fc.constantFrom(",", ";", "\t"),
    lineEnd: fc.constantFrom("lf", "crlf"),
    encoding: fc.constantFrom("utf-8", "utf-16le", "utf-16be"),
    quoteAll: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(bodies, options, async (records, chosen) => {
      const file = await writeAll(records, { type: "csv", formulas: "keep", ...chosen });
      // A table of one column shows no delimiter.
      const format = { type: "csv", delimiter: "b" in records[0] ? undefined : chosen.delimiter };
      expect((await readAll(file, format)).records).toEqual(records);
    }),
    { seed: 5, numRuns: 700 },
  );
});
