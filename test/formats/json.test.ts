import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CHUNK_BYTES, CHUNK_RECORDS } from "../../src/formats/format.ts";
import { jsonCodec, ndjsonCodec } from "../../src/formats/json/codec.ts";
import { parseJson } from "../../src/formats/json/parse.ts";
import { Decimal } from "../../src/message/decimal.ts";
import { corpus, describeCorpus } from "../support/corpus.ts";
import { anything, declared, driver, limited, refusal } from "./documents.ts";

const json = driver(jsonCodec);
const ndjson = driver(ndjsonCodec);
const seeded = { seed: 1, numRuns: 200 };
const two = [{ id: 1 }, { id: "é" }];
/** The scanner holds back small inputs. After this much it works on each push as it comes. */
const PADDING = " ".repeat(64 * 1024);

/** Pushes `text` in pieces of these sizes, for real. */
function inPieces(text: string, sizes: number[]): [string, number[]] {
  const pieces = Array.from({ length: Buffer.byteLength(text) }, (_, at) => sizes[at % sizes.length]);
  return [PADDING + text, [PADDING.length, ...pieces]];
}

describe("reading json", () => {
  test.each([
    ["an array", '[{"id":1},{"id":"é"}]'],
    ["lines", '{"id":1}\r\n\r\n{"id":"é"}\r\n'],
    ["documents run together", '{\n"id":1\n}{"id":"é"}'],
    ["a byte order mark", '\ufeff[{"id":1},{"id":"é"}]'],
    ["UTF-16", Buffer.from('\ufeff[{"id":1},{"id":"é"}]', "utf16le")],
  ])("reads %s", (_, input) => expect(json.read(input)).toEqual(two));

  test("reads a document as one record, and hands it over parsed", () => {
    expect(json.read('"text"')).toEqual(["text"]);
    expect(json.read("12")).toEqual([12]);
    expect(json.scan('{"price":19.90}', {}, declared({ Item: { price: "decimal" } }))).toMatchObject([
      { count: 1, line: 1, records: [{ price: new Decimal("19.90") }] },
    ]);
  });

  test.each(["", " \n", "\ufeff", "[]"])("finds no records in %j", (input) => expect(json.scan(input)).toEqual([]));

  test("reads the encoding that it is told, and refuses bad bytes by line", () => {
    const input = Buffer.from('[{"id":1},\n{"id":"é"}]', "latin1");
    expect(json.read(input, { encoding: "windows-1252" })).toEqual(two);
    expect(refusal(() => json.read(input))).toMatchObject({ code: "encoding.invalid", line: 2 });
  });

  test.each(["\n", "\r\n", "\r"])("gives each record's line, with %j", (end) => {
    const input = `\n[1, 2,\n{\n"a": []\n},${"\n".repeat(12)}4]`.replaceAll("\n", end);
    expect(json.readWithLines(input).map(({ line }) => line)).toEqual([2, 2, 3, 17]);
  });

  test.each([
    ['{"é":1,\n "ü":2,}', 2, "found } where a field name in double quotes should be, at column 8", "no comma after"],
    ["{'a':1}", 1, "found ' where", "double quotes"],
    ['{"a":1 // note\n}', 1, "found / where a comma or } should be", "no comments"],
    ['{"a":007}', 1, "a number starts with 0", "leading zeros"],
    ['{"a":NaN}', 1, "found N where a value should be", "no NaN"],
    ['{"a":yes}', 1, "found y where a value should be", "A value is"],
    ['{"a":"C:\\Users"}', 1, "a backslash is followed by U", "\\\\"],
    ['{"a":"one\ntwo"}', 1, "the line ends inside text", "\\n"],
    ['{"a":1},\n{"a":2}', 1, "found ,", "[ ]"],
    ["[1]\n[2]", 2, "more follows the end of the document", "format: ndjson"],
    ["<html>", 1, "found <", "HTML"],
    ['[{"a":1},\n{"a":', 2, "ends in the middle of an object", "cut off"],
  ])("says what is wrong with %j", (input, line, message, remedy) => {
    expect(refusal(() => json.scan(input))).toMatchObject({
      line,
      message: expect.stringContaining(message),
      remedy: expect.stringContaining(remedy),
    });
  });
});

describe("records", () => {
  const at = { records: "data.items" };

  test("finds the list at the path, and only there", () => {
    const input = '{"items":[0],"x":{"data":{"items":[0]}},"data":{"n":[],"it\\u0065ms":[{"id":1},{"id":"é"}],"z":{}}}';
    expect(json.read(input, at)).toEqual(two);
    expect(json.read(input, { records: "$.data.items[*]" })).toEqual(two);
    expect(json.read('{"data.items":[1]}', at)).toEqual([1]);
    expect(ndjson.read('{"data":{"items":[1,2]}}\n{"data":{"items":[3]}}', at)).toEqual([1, 2, 3]);
  });

  test("takes a lone object as one record, and null as none", () => {
    expect(json.read('{"data":{"items":{"id":1}}}', at)).toEqual([{ id: 1 }]);
    expect(json.read('{"data":{"items":null}}', at)).toEqual([]);
  });

  test.each([
    ['{"ok":true,"data":{"Items":[1],"next":null}}', 'it has "data.Items", "data.next"'],
    ['{"error":"denied"}', 'it has "error"'],
    ['{"data":{"items":[1]}}\n{}', "it has no fields"],
    ['[{"data":{"items":[1]}}]', "it is a list itself"],
    ['{"data":{"items":"none"}}', "is a single value"],
  ])("refuses %s", (input, message) => {
    expect(refusal(() => json.scan(input, at))).toMatchObject({
      code: "json.records",
      message: expect.stringContaining(message),
    });
  });

  test("proves what is around the records too, and refuses every truncation", () => {
    const input = '{"a":[true,-1.5e3],"data":{"items":[{"id":"\\u00e9\\""},null]},"z":false}';
    expect(refusal(() => json.scan(input.replace("false", "nope"), at)).code).toBe("json.syntax");
    for (let end = 1; end < input.length; end++) {
      expect(refusal(() => json.scan(input.slice(0, end), at)).code).toBe("json.truncated");
    }
  });
});

describe("reading ndjson", () => {
  test("reads any value on a line, and skips blank lines", () => {
    expect(ndjson.readWithLines('\ufeff{"a":1}\r\n \r\n[1,2]\n3\n"x"\n4')).toEqual([
      { line: 1, body: { a: 1 } },
      { line: 3, body: [1, 2] },
      { line: 4, body: 3 },
      { line: 5, body: "x" },
      { line: 6, body: 4 },
    ]);
  });

  test("reads pretty-printed JSON that has the wrong name", () => {
    expect(ndjson.read(JSON.stringify(two, null, 2))).toEqual(two);
    expect(ndjson.read(two.map((body) => JSON.stringify(body, null, 2)).join("\n"))).toEqual(two);
  });

  test("blames the line that is cut short, not the next", () => {
    const error = refusal(() => ndjson.scan('{"a":1}\n{"a":\n{"a":3}\n'));
    expect(error).toMatchObject({ line: 2, remedy: expect.stringContaining("format: json") });
    expect(refusal(() => ndjson.scan("1\n2 3")).line).toBe(2);
  });
});

describe("limits", () => {
  test("count the record, not what is around it", () => {
    const limits = limited({ record: 9, nesting: 2 });
    expect(json.read('{"a":{"b":[{"c":[1]}]}}', { records: "a.b" }, limits)).toEqual([{ c: [1] }]);
    expect(refusal(() => json.scan('[1,\n{"c":[12]}]', {}, limits))).toMatchObject({ code: "limit.record", line: 2 });
    expect(refusal(() => json.scan('{"c":[12]}', {}, limits)).code).toBe("limit.record");
    expect(refusal(() => json.scan('{"":[[]]}', {}, limits)).code).toBe("limit.nesting");
  });

  test("are refused before the input ends", () => {
    const push = (text: string) => jsonCodec.scanner({}, limited({ record: 1000 })).push(Buffer.from(text));
    expect(refusal(() => push(`["${PADDING}`)).code).toBe("limit.record");
    expect(refusal(() => push("[".repeat(100_000))).code).toBe("limit.nesting");
  });

  test("a long array comes out in bounded chunks while it is still arriving", () => {
    for (const item of ["1,", `"${"x".repeat(1000)}",`]) {
      const chunks = jsonCodec.scanner({}, anything).push(Buffer.from(`[${item.repeat(5 * CHUNK_RECORDS)}`));
      expect(chunks.length).toBeGreaterThan(3);
      expect(chunks.every(({ count, data }) => count <= CHUNK_RECORDS && data.length < CHUNK_BYTES * 1.1)).toBe(true);
    }
  });
});

describe("writing", () => {
  test("a 64-bit id leaves as it came", () => {
    expect(String(json.write(json.read('{"id":9007199254740993}')))).toBe('{"id":9007199254740993}');
  });

  test("ndjson ends each record", () => {
    expect(String(ndjson.write(two))).toBe('{"id":1}\n{"id":"é"}\n');
    expect([...ndjsonCodec.frame({}, anything, false).lineEnd!]).toEqual([10]);
  });

  test("a batch is one array, at the records path if there is one", () => {
    expect(String(json.write(two, {}, true))).toBe(JSON.stringify(two));
    expect(String(json.write([], {}, true))).toBe("[]");
    expect(String(json.write(two, { indent: 2 }, true))).toBe(`${JSON.stringify(two, null, 2)}\n`);
    expect(String(json.write(two, { indent: 4, records: "data.items" }, true))).toBe(
      `${JSON.stringify({ data: { items: two } }, null, 4)}\n`,
    );
  });

  test.each([{ encoding: "utf-16be" }, { encoding: "latin1" }, { records: "a.b" }])("reads back %j", (options) => {
    expect(json.read(json.write([two[1]], options), options)).toEqual([two[1]]);
    expect(ndjson.read(ndjson.write(two, options), options)).toEqual(two);
  });
});

describe("properties", () => {
  const values = fc.array(fc.jsonValue({ stringUnit: "grapheme", maxDepth: 3 }), { maxLength: 5 });
  const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });

  test("what is written is read back, on the same lines however it is cut into pushes", () => {
    fc.assert(
      fc.property(values, sizes, (bodies, sizes) => {
        for (const [format, options] of [[json, { indent: 1, records: "é.b" }] as const, [ndjson, {}] as const]) {
          const text = String(format.write(bodies, options, true)).replaceAll("\n", "\r\n");
          const [input, pieces] = inPieces(text, sizes);
          expect(format.readWithLines(input, options, anything, pieces)).toEqual(format.readWithLines(text, options));
          expect(format.read(text, options)).toEqual(parseJson(JSON.stringify(bodies)));
        }
      }),
      seeded,
    );
  });

  test("accepts what JSON.parse accepts, and nothing else", () => {
    const char = fc.constantFrom("", ...'{}[]",:\\ \n\t0123eE+-.untf/\0é'.split(""));
    const edits = fc.array(fc.tuple(fc.nat(), fc.nat(1), char), { minLength: 1, maxLength: 2 });
    fc.assert(
      fc.property(values, edits, (bodies, edits) => {
        let chars = Array.from(JSON.stringify([...bodies, -1.5e-7, "\u0001"]).slice(1));
        for (const [at, remove, char] of edits) chars = chars.toSpliced(at % chars.length, remove, char);
        const text = `[${chars.join("")}`;
        try {
          JSON.parse(text);
        } catch {
          expect(refusal(() => json.scan(text)).code).toMatch(/^json\./);
          return;
        }
        expect(json.read(text)).toEqual(parseJson(text));
      }),
      { ...seeded, numRuns: 3000 },
    );
  });
});

describeCorpus("the JSON corpus", () => {
  test("every file reads as JSON.parse reads it", () => {
    const names = readdirSync(corpus, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".json"));
    expect(names.length).toBeGreaterThan(60);
    for (const name of names) {
      const bytes = readFileSync(join(corpus, name));
      const expected: unknown = JSON.parse(bytes.toString().replace(/^\ufeff/, ""));
      const records = json.read(bytes);
      const written: unknown = JSON.parse(String(json.write(records, {}, true)));
      expect(written, name).toEqual(JSON.parse(JSON.stringify(Array.isArray(expected) ? expected : [expected])));
    }
  });
});
