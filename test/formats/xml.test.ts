import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { xmlCodec } from "../../src/formats/xml/codec.ts";
import { XSI } from "../../src/formats/xml/names.ts";
import { dec } from "../../src/message/decimal.ts";
import { anything, declared, driver, limited, refusal } from "./documents.ts";

const { scan, read, readWithLines, write } = driver(xmlCodec);
const orders = { records: "/orders/order" };
const seeded = { seed: 1, numRuns: 200 };
const DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n';

describe("reading", () => {
  test("makes fields of children, attributes and text, and keeps text as it was sent", () => {
    const input = `<order id="007">
      <a> x&#160;&amp;<!-- no --> <![CDATA[<y>&]]></a><b unit="kg">1.50</b><c/><d>1</d><e>one <i>2</i>three</e><d>2</d>
    </order>`;
    expect(read(input)).toEqual([
      {
        "@id": "007",
        a: " x\u00a0& <y>&",
        b: { "@unit": "kg", "#text": "1.50" },
        c: "",
        d: ["1", "2"],
        e: { i: "2", "#text": "one three" },
      },
    ]);
  });

  test("treats __proto__ and constructor as fields", () => {
    const [body] = read("<r><__proto__><a>1</a></__proto__><__proto__/><constructor>2</constructor></r>");
    expect(JSON.stringify(body)).toBe('{"__proto__":[{"a":"1"},""],"constructor":"2"}');
  });

  test("reads xsi:nil as null, under any prefix", () => {
    const input = `<r xmlns:i="${XSI}"><a i:nil="true"/><b i:nil="false"/><c i:nil="1" why="x"/><d i:type="T"/></r>`;
    expect(read(input)).toEqual([{ a: null, b: "", c: { "@why": "x", "#text": null }, d: { "@xsi:type": "T" } }]);
  });

  test("uses local names, and prefixes only where they clash", () => {
    const input = `<p:r xmlns:p="urn:p" xmlns:q="urn:q" xmlns:same="urn:p" q:n="1" n="2" q:m="3" xml:lang="de">
      <q:id>a</q:id><p:id>b</p:id><same:id>c</same:id><id>d</id><q:id xmlns:q="urn:z">e</q:id><q:only>f</q:only>
    </p:r>`;
    const attributes = { "@q:n": "1", "@n": "2", "@m": "3", "@xml:lang": "de" };
    expect(read(input)).toEqual([
      { ...attributes, "q:id": "a", id: ["b", "c"], "ns:id": "d", "q2:id": "e", only: "f" },
    ]);
  });

  test("a declared list is a list of one, two or none, at any depth", () => {
    const order = declared({ Order: { line: "Line[]" }, Line: { sku: "string", tag: "string[]" } });
    const line = "<line><sku>A</sku></line>";
    const lengths = [line, line + line, "", "\n"].map(
      (lines) => read(`<order>${lines}</order>`, {}, order)[0].line.length,
    );
    expect(lengths).toEqual([1, 2, 0, 0]);
    expect(read("<order><line><tag>x</tag></line><line/></order>", {}, order)).toEqual([
      { line: [{ tag: ["x"] }, { tag: [] }] },
    ]);
    expect(read(write([{ line: null }]), {}, order)).toEqual([{ line: [] }]);
  });

  test("a declared object is one with or without its attributes", () => {
    const item = declared({ Item: { price: "Price" }, Price: { "#text": "decimal", "@currency": "string" } });
    expect(read("<item><price>5</price></item>", {}, item)).toEqual([{ price: { "#text": "5" } }]);
  });

  test.each([
    ["the declaration", Buffer.from("<?xml version='1.0' encoding='windows-1252'?><a>\xe9\x80</a>", "latin1"), {}],
    ["the option", Buffer.from(`${DECLARATION}<a>\xe9\x80</a>`, "latin1"), { encoding: "windows-1252" }],
    ["a byte order mark", Buffer.from(`\ufeff${DECLARATION}<a>é€</a>`, "utf16le"), {}],
    ["the first bytes", Buffer.from("<a>é€</a>", "utf16le").swap16(), {}],
    ["the bytes, when UTF-16 is declared of UTF-8", '<?xml version="1.0" encoding="utf-16"?><a>é€</a>', {}],
    ["a declaration after a blank line", `\r\n ${DECLARATION}<a>é€</a>`, {}],
  ])("takes the encoding from %s", (_, input, options) => expect(read(input, options, anything, [1])).toEqual(["é€"]));

  test.each(["", " \n", "<orders/>", '<orders n="0">\n<!-- none --></orders>'])("finds no records in %j", (input) => {
    expect(scan(input, orders)).toEqual([]);
  });

  test("passes over a DOCTYPE, and expands none of its entities", () => {
    const doctype = '<!DOCTYPE a SYSTEM "a.dtd?x&y" [<!ENTITY e "text"><!ENTITY f SYSTEM "f.txt">]>\n';
    expect(read(`${doctype}<a>1</a>`)).toEqual(["1"]);
    for (const entity of ["&e;", "&f;", "&nbsp;"]) {
      const error = refusal(() => scan(`${doctype}<a>${entity}</a>`));
      expect(error).toMatchObject({ code: "xml.entity", line: 2, message: expect.stringContaining(entity) });
    }
  });

  test.each([
    ["<a>\n<b>\n</a>", 3, "a closing tag does not match <b> of line 2, at column 4"],
    ["<a>\n<b>1</b>", 2, "ends before <a> of line 1 is closed"],
    ["<a><!-- & -->\n<b>Marks & Spencer</b>\n</a>", 2, 'an & stands alone, in "& Spencer"'],
    ["<a>\n<b c='x&y'/>\n<b>&amp;</b></a>", 2, "an & stands alone"],
    ["<a>1 < 2</a>", 1, "a < does not start a valid tag"],
    ["<a>\u0001</a>", 1, "control character"],
    ["<a/>\n<a/>", 2, "a second root element"],
    ['{"a":1}', 1, "text outside the root element"],
    ["<a b=1/>", 1, "not in straight quotes"],
    ["<a>\n<p:b/></a>", 2, "the prefix of p:b is not declared"],
    ['<?xml version="1.0" encoding="klingon"?><a/>', 1, 'unknown encoding "klingon"'],
    [Buffer.from("<a>\n\xe9</a>", "latin1"), 2, "not valid UTF-8"],
  ])("says what is wrong with %j", (input, line, message) => {
    expect(refusal(() => scan(input))).toMatchObject({ line, message: expect.stringContaining(message) });
  });
});

describe("records", () => {
  const input = `${DECLARATION}<!-- ${"<order/> ".repeat(30)} -->
<o:orders xmlns:o="urn:o" xmlns:i="${XSI}">\r
  <head><order>not one</order></head><o:order\r
    id="😀>"
  ><n i:nil="true"/></o:order><order id="2"/>
  <![CDATA[<order/>]]>\r<order><order>inner</order></order>
</o:orders>`;

  test("gives each element at the path with its line and namespaces, however the input is cut", () => {
    fc.assert(
      fc.property(fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), (sizes) => {
        expect(readWithLines(input, orders, anything, sizes)).toEqual([
          { line: 4, body: { "@id": "😀>", n: null } },
          { line: 6, body: { "@id": "2" } },
          { line: 8, body: { order: "inner" } },
        ]);
      }),
      seeded,
    );
  });

  test("refuses every truncation", () => {
    const bytes = Buffer.from(input.replace("inner", "&amp;"));
    for (let end = 1; end < bytes.length; end++) {
      expect(refusal(() => scan(bytes.subarray(0, end), orders)).code).toMatch(/^(xml.truncated|encoding.invalid)$/);
    }
  });

  test("starts a chunk only where the namespaces change", () => {
    const group = (uri: string) => `<g xmlns:i="${uri}"><a i:nil="true"/></g>`;
    const groups = `<r>${group(XSI)}${group(XSI)}${group("urn:x")}<g><a>1</a></g></r>`;
    expect(scan(groups, { records: "/r/*/a" }).map(({ count }) => count)).toEqual([2, 1, 1]);
    expect(read(groups, { records: "r/g/a" })).toEqual([null, null, { "@nil": "true" }, "1"]);
  });

  test.each([
    ["<orders><Order><id/></Order><total/></orders>", "has /orders/Order, /orders/Order/id, /orders/total"],
    ["<export><orders><order/></orders></export>", "has /export, /export/orders"],
    ["<orders>Access denied</orders>", "has text in /orders"],
  ])("names what %s has instead", (input, message) => {
    const error = refusal(() => scan(input, orders));
    expect(error).toMatchObject({ code: "xml.records", message: expect.stringContaining(message) });
  });

  test("limits count the record, in bytes", () => {
    const limits = limited({ record: 25, nesting: 2 });
    const around = (content: string) => `<orders>\n<order>${content}</order></orders>`;
    expect(read(around("<a>123</a>"), orders, limits)).toEqual([{ a: "123" }]);
    expect(refusal(() => scan(around("<a>12é</a>"), orders, limits))).toMatchObject({ code: "limit.record", line: 2 });
    expect(refusal(() => scan(around("<a><b/></a>"), orders, limits)).code).toBe("limit.nesting");
  });

  test.each(["<orders><order>", "<orders><!--", "<orders><head a='"])("%s cannot grow without bound", (start) => {
    const scanner = xmlCodec.scanner(orders, limited({ record: 1000 }));
    expect(refusal(() => scanner.push(Buffer.from(start + "x".repeat(2000)))).code).toBe("limit.record");
  });

  test("a long document comes out in chunks while it is still arriving", () => {
    const scanner = xmlCodec.scanner(orders, limited({ record: 1000 }));
    expect(scanner.push(Buffer.from(`<orders>${"<order/>".repeat(20_000)}`))).toHaveLength(2);
  });
});

describe("writing", () => {
  const text = (...args: Parameters<typeof write>) => String(write(...args)).replace(DECLARATION, "");

  test("writes attributes, text, lists and null", () => {
    const body = {
      n: [1, dec("1.50")],
      "@id": 'a"\n',
      b: { "#text": "<&>\r", "@u": true },
      c: null,
      d: undefined,
      e: [],
    };
    expect(text([body])).toBe(
      '<message id="a&quot;&#10;"><n>1</n><n>1.50</n><b u="true">&lt;&amp;&gt;&#13;</b>' +
        `<c xsi:nil="true" xmlns:xsi="${XSI}"/></message>\n`,
    );
  });

  test("names the root by the option or the object, and declares namespaces on it", () => {
    expect(text([{}], {}, false, declared({ Order: {} }))).toBe("<Order/>\n");
    expect(text([{ "b:id": 1 }], { root: "Invoice", namespaces: { "": "urn:a", b: "urn:b" } })).toBe(
      '<Invoice xmlns="urn:a" xmlns:b="urn:b"><b:id>1</b:id></Invoice>\n',
    );
  });

  test("wraps a batch", () => {
    expect(text([{ a: 1 }, { a: 2 }], { ...orders, indent: 1, namespaces: { "": "urn:a" } }, true)).toBe(
      '<orders xmlns="urn:a">\n <order>\n  <a>1</a>\n </order>\n <order>\n  <a>2</a>\n </order>\n</orders>\n',
    );
    expect(text([1], {}, true)).toBe("<records>\n<message>1</message>\n</records>\n");
    expect(read(write([["1", "2"]], orders), orders)).toEqual(["1", "2"]);
  });

  test.each(["iso-8859-1", "utf-16be", "shift_jis", "us-ascii"])("loses no character in %s", (encoding) => {
    const body = { "@a": "é€", b: "日本😀\u0085" };
    expect(read(write([body], { encoding }))).toEqual([body]);
  });

  test.each([
    [{ a: [{ "Customer Name": "x" }] }, "xml.name", "a[0].Customer Name"],
    [{ a: { "@1": "x" } }, "xml.name", "a.@1"],
    [{ "p:a": "x" }, "xml.prefix", "p:a"],
    [{ a: "\u0000" }, "xml.character", "a"],
    [{ "@a": "\ud800" }, "xml.character", "@a"],
    [{ "@a": {} }, "xml.not_text", "@a"],
    [{ a: [[1]] }, "xml.list", "a[0]"],
    [[1, 2], "xml.list", undefined],
    [{ a: { b: NaN } }, "value.nan", "a.b"],
  ])("refuses %j", (body, code, field) => expect(refusal(() => write([body]))).toMatchObject({ code, field }));

  test("refuses a cycle", () => {
    const body: Record<string, unknown> = {};
    body.self = [body];
    expect(refusal(() => write([body]))).toMatchObject({ code: "value.cycle", field: "self[0]" });
  });

  test("reads back what it writes", () => {
    const unit = fc.constantFrom("a", " ", "\t", "\n", "\r", "<", ">", "&", '"', "'", "]]>", "é", "😀", "\u2028");
    const string = fc.string({ unit });
    const { fields } = fc.letrec<{ value: unknown; fields: unknown }>((tie) => ({
      value: fc.oneof({ maxDepth: 3 }, string, fc.constant(null), tie("fields")),
      fields: fc.record(
        {
          a: tie("value"),
          "@é": string,
          "b-1": fc.array(tie("value"), { minLength: 2, maxLength: 3 }),
          "#text": string.map((text) => `${text}x`),
        },
        { requiredKeys: ["a"] },
      ),
    }));
    fc.assert(
      fc.property(fc.array(fields, { maxLength: 3 }), fc.constantFrom(undefined, 2), (bodies, indent) => {
        expect(read(write(bodies, { ...orders, indent }, true), orders, anything, [7])).toEqual(bodies);
      }),
      seeded,
    );
  });
});
