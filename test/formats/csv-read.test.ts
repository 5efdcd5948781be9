import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { CsvOptions } from "../../src/formats/csv/declaration.ts";
import { CHUNK_BYTES, CHUNK_RECORDS } from "../../src/formats/format.ts";
import { dec } from "../../src/message/decimal.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { define } from "../objects/define.ts";
import { chunksOf, readAll, type Setting } from "./flat.ts";

const read = async (text: string | Buffer, options: CsvOptions = {}, setting?: Setting) =>
  (await readAll(text, { type: "csv", ...options }, setting)).records;

const order = {
  object: "Order",
  objects: define(
    "Order",
    { id: "string", customer: { type: "string", column: "Customer Name" }, unitPrice: "decimal", note: "string?" },
    ["id"],
  ),
};

test("values stay text: leading zeros, empty cells and spaces", async () => {
  expect(await read('branch,postcode,a,b\n007,"00420",, x \n')).toEqual([
    { branch: "007", postcode: "00420", a: "", b: " x " },
  ]);
});

test("any header is a field like any other", async () => {
  const [record] = await read('__proto__,constructor,"""+process.exit()+"""\nx,y,z\n');
  expect(Object.entries(record)).toEqual([
    ["__proto__", "x"],
    ["constructor", "y"],
    ['"+process.exit()+"', "z"],
  ]);
});

test.each(["", "\n\n", "\ufeff", "a,b", "a,b\n,\n"])("%j has no records", async (text) => {
  expect(await read(text)).toEqual([]);
});

describe("a file as people save it", () => {
  test.each([
    ["semicolons", "id;name\n1;Zoë\n2;Ann\n"],
    ["tabs", "id\tname\n1\tZoë\n2\tAnn"],
    ["bars", "id|name\n1|Zoë\n2|Ann\n"],
    ["a sep= line", "sep=^\r\nid^name\r\n1^Zoë\r\n2^Ann\r\n"],
    ["a byte order mark", '\ufeff"id","name"\n"1","Zoë"\n"2","Ann"\n'],
    ["CR line ends", "id,name\r1,Zoë\r2,Ann\r"],
    ["mixed line ends", "id,name\r\n1,Zoë\n2,Ann\r\r\n\x1a"],
    ["empty rows", '\n;\nid;name\n\n1;Zoë\n;;;\n  \n"";""\n2;Ann\n;\n'],
    ["a title", "Customers\nid,name\n1,Zoë\n2,Ann\n"],
    ["titles with commas", "Customers, all\nMade 2027-01-03, 10:00\n\nid;name\n1;Zoë\n2;Ann\n"],
    ["a title as wide as the table", "Customers,\n,\nid,name\n1,Zoë\n2,Ann\n"],
    ["empty columns", ",id,name,,\n,1,Zoë,,\n,2,Ann\n"],
    ["a delimiter after each record", "id,name\n1,Zoë,\n2,Ann,\n"],
    ["padding", 'id , name\n 1 , "Zoë" \n 2 , Ann\n'],
  ])("reads with %s as a clean one does", async (_, text) => {
    for (const cuts of [undefined, [1]]) {
      expect(await read(text, {}, { cuts })).toEqual([
        { id: "1", name: "Zoë" },
        { id: "2", name: "Ann" },
      ]);
    }
  });

  test("matches headers to an object, below any title", async () => {
    const text = "Customer name;ACME\n ID ;CUSTOMER_NAME;Unit price;Note;More\n007;Ann;1.234,50;;\n";
    expect(await read(text, {}, order)).toEqual([
      { id: "007", customer: "Ann", unitPrice: dec("1234.50"), note: null, More: "" },
    ]);
  });

  test("does not take a record for the header because one value is a field's name", async () => {
    const setting = { object: "T", objects: define("T", { note: "string?" }) };
    expect(await read("a,b\nx,y\nx,note\n", {}, setting)).toHaveLength(2);
  });

  test("keeps a value in a column that has no name", async () => {
    expect(await read(",a\n0,x\n,y\n")).toEqual([{ column1: "0", a: "x" }, { a: "y" }]);
  });

  test("doubts 1.234 only beside decimal commas, until an option settles it", async () => {
    const text = (other: string) => `id;customer;unitPrice\n1;Ann;1.234\n2;Bob;${other}\n`;
    expect((await read(text("2.5"), {}, order))[0].unitPrice).toEqual(dec("1.234"));
    await expect(read(text("2,5"), {}, order)).rejects.toMatchObject({ code: "check.ambiguous" });
    expect((await read(text("2,5"), { decimal: "," }, order))[0].unitPrice).toEqual(dec("1234"));
  });

  test("may list only keys, as a file of deletions does", async () => {
    expect(await chunksOf("id\n7\n", { type: "csv" }, order)).toMatchObject([{ count: 1 }]);
  });
});

test.each<[CsvOptions, string, object]>([
  [{ columns: ["a", "b"] }, "1;2\n", { a: "1", b: "2" }],
  [{ columns: ["a", "b"] }, "A,B\n1,2\n", { a: "1", b: "2" }],
  [{ columns: ["a", "b"], header: true }, "x,x\n1,2\n", { a: "1", b: "2" }],
  [{ columns: ["a"] }, "12,5\n", { a: "12,5" }],
  [{ header: true }, "name,2027\nx,1\n", { name: "x", 2027: "1" }],
  [{ header: false }, "1,2\n", { column1: "1", column2: "2" }],
  [{ skip: 2 }, 'x,"y\nx,y\na,b\n1,2\n', { a: "1", b: "2" }],
  [{ comment: "#" }, "a,b\n#x,y\n1,2\n# end\n", { a: "1", b: "2" }],
  [{ quote: "none" }, 'a,b\n"1,2"\n', { a: '"1', b: '2"' }],
  [{ quote: "'" }, "a,b\n'1,''',\"\n", { a: "1,'", b: '"' }],
  [{ trim: true }, 'a,b\n 1 ," 2"\n', { a: "1", b: " 2" }],
  [{ trim: false }, "a, b\n1, 2\n", { a: "1", b: " 2" }],
  [{ ragged: true }, "a,b\n1\n", { a: "1", b: "" }],
  [{ delimiter: ";" }, "a,b;c\n1,2;3\n", { "a,b": "1,2", c: "3" }],
])("reads with %j: %j", async (options, text, record) => {
  expect(await read(text, options)).toEqual([record]);
});

describe("a broken file", () => {
  test.each<[string, string | Buffer, number, string]>([
    ["csv.unclosed_quote", 'a,b\n1,"x\ny"\n2,"z\n3,4\n', 4, "cut off"],
    ["csv.unclosed_quote", 'a,"b\n1,2\n', 1, "cut off"],
    ["csv.stray_quote", 'a,b\n1,"5" nails\n', 2, "doubled"],
    ["csv.cut_off", "a,b,c\n1,2,3\n4,5", 3, "cut off"],
    ["csv.row_width", "a,b,c\n1,2\n4,5,6\n", 2, "ragged"],
    ["csv.row_width", "a,b,c\r1,2,3\r4,Lee, Ann,\r", 3, "quoted"],
    ["csv.row_width", "name,city\nAnn,Paris,FR\nBob,Rome,IT\n", 2, "skip"],
    ["csv.row_width", "name\nLee, Ann\nRoux, Jean\n", 2, "delimiter"],
    ["csv.duplicate_column", "\na,b,a\n1,2,3\n", 2, "columns"],
    ["csv.no_header", "1,Ann\n2,Bob\n", 1, "header: true"],
    ["csv.no_header", "Ann,ann@example.com\n", 1, "columns"],
    ["csv.ambiguous_delimiter", "a,b;c\n1,2;3\n", 1, "delimiter"],
    ["csv.not_text", Buffer.from("a,b\n1,2\n", "utf16le"), 1, "utf-16le"],
    ["encoding.invalid", Buffer.from("a,b\r1,2\r3,é\r", "latin1"), 3, "encoding"],
  ])("gives %s for %j", async (code, text, line, remedy) => {
    for (const cuts of [undefined, [1]]) {
      const error = { code, line, remedy: expect.stringContaining(remedy) };
      await expect(read(text, {}, { cuts })).rejects.toMatchObject(error);
    }
  });

  test("has a bound on its columns", async () => {
    await expect(read(`a${",".repeat(20_000)}\n`)).rejects.toMatchObject({ code: "csv.too_wide" });
  });

  test("fails once for a column that the object requires", async () => {
    await expect(read("id,client,unit price\n1,Ann,2\n", {}, order)).rejects.toMatchObject({
      code: "csv.missing_column",
      message: expect.stringContaining('"Customer Name"'),
    });
  });

  test.each([
    ["a long row", `a,b\n1,2\n3,${"x".repeat(2000)}\n4,5\n`, 3],
    ["a quote that stays open", `a,b\n1,2\n3,"${"x,y\n".repeat(400_000)}`, 3],
    ["no line end at all", "x".repeat(2_000_000), 1],
  ])("meets the record limit in %s", async (_, text, line) => {
    const setting = { limits: { ...defaultLimits, record: 1000 }, cuts: [65_536] };
    await expect(read(text, {}, setting)).rejects.toMatchObject({ code: "limit.record", line });
  });
});

describe("against csv-parse", () => {
  const unit = fc.constantFrom(
    "a",
    "bcde",
    "0",
    " ",
    ",",
    ";",
    "\t",
    '"',
    "\n",
    "\r\n",
    "\r",
    "\f",
    "é",
    "東",
    "😀",
    "-",
    "#",
  );
  const file = fc
    .record({
      rows: fc.array(fc.array(fc.tuple(fc.string({ unit }), fc.boolean()), { minLength: 3, maxLength: 3 }), {
        minLength: 1,
      }),
      delimiter: fc.constantFrom(",", ";", "\t", "|"),
      lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
    })
    .map(({ rows, delimiter, lineEnd }) => {
      const spell = ([text, quoted]: [string, boolean]) =>
        quoted || /^"|[\r\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
      const lines = rows
        .filter((row) => row.some(([text]) => text.trim()))
        .map((row) => row.map(spell).join(delimiter));
      return { delimiter, lineEnd, head: ["a", "b", "c"].join(delimiter) + lineEnd, lines };
    });

  async function compare(text: string, delimiter: string, lines: string[], cuts: number[]): Promise<void> {
    const found = await readAll(text, { type: "csv", delimiter }, { cuts });
    const expected = parse(text, { delimiter, columns: true, relax_quotes: true });
    expect(JSON.stringify(found.records)).toBe(JSON.stringify(expected));
    const starts = [2];
    for (const [at, row] of lines.entries()) starts.push(starts[at] + row.split(/\r\n?|\n/).length);
    expect(found.lines.join()).toBe(starts.slice(0, -1).join());
  }

  test("any file, cut anywhere, gives the same records and lines", async () => {
    const cuts = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
    await fc.assert(
      fc.asyncProperty(file, cuts, fc.boolean(), ({ head, lines, delimiter, lineEnd }, sizes, ended) =>
        compare(head + lines.join(lineEnd) + (ended && lines.length ? lineEnd : ""), delimiter, lines, sizes),
      ),
      { seed: 1, numRuns: 1500 },
    );
  });

  test("and so does a file of many chunks", async () => {
    for (const [turn, { head, lines, delimiter, lineEnd }] of fc.sample(file, { seed: 2, numRuns: 6 }).entries()) {
      const copies = Math.ceil((2.2 * CHUNK_BYTES) / Buffer.byteLength(lines.join(lineEnd)));
      const many = Array.from({ length: copies }, () => lines).flat();
      await compare(head + many.join(lineEnd), delimiter, many, [[4093, 65_537, 3_000_000][turn % 3]]);
    }
  });

  test("any text is either refused or read alike by both", async () => {
    let accepted = 0;
    const junk = fc.string({ unit: fc.constantFrom("x", "yyy,", ",", ",", '"', "\nx,", "\nx,"), size: "small" });
    await fc.assert(
      fc.asyncProperty(junk, async (middle) => {
        const text = `a,b\nx,y\nx,${middle}\nlast,row\n`;
        const records = await read(text, { delimiter: ",", skip: 0 }).catch((error) => error.code as string);
        if (typeof records === "string") {
          expect(() => parse(text, { columns: true })).toThrow();
        } else {
          expect(records).toEqual(parse(text, { columns: true, relax_quotes: true }));
          accepted++;
        }
      }),
      { seed: 3, numRuns: 2000 },
    );
    expect(accepted).toBeGreaterThan(100);
  });
});

test("chunks are bounded, and a cell may be larger than one", async () => {
  const long = "é\n".repeat(CHUNK_BYTES);
  const text = `a,b\n1,"${long}"\n${"2,x\n".repeat(20_000)}`;
  const chunks = await chunksOf(text, { type: "csv" }, { cuts: [65_536] });
  expect(Math.max(...chunks.map(({ count }) => count))).toBe(CHUNK_RECORDS);
  const { records, lines } = await readAll(text, { type: "csv" }, { cuts: [65_536] });
  expect([records.length, records[0].b === long, lines[1]]).toEqual([20_001, true, CHUNK_BYTES + 3]);
});
