import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Shape } from "../../src/formats/fixed/plan.ts";
import { stringifyJson } from "../../src/formats/json/write.ts";
import { dec } from "../../src/message/decimal.ts";
import { HubError } from "../../src/message/errors.ts";
import { failure, format, hex, texts } from "./fixed.ts";
import { writeAll } from "./flat.ts";

const EBCDIC = { encoding: "cp037" };
const one = (clauses: string, options: object = EBCDIC) => format(options, `01 R. 05 A ${clauses}.`);
const widthOf = (copybook: string) => (format({}, copybook).shapes as Shape[])[0].width;

describe("the source", () => {
  const numbered = (lines: string[]) =>
    lines
      .map((line, at) => `${`${at + 1}00`.padStart(6, "0")}${line.padEnd(66)}CUST${`${at}`.padStart(4, "0")}\r\n`)
      .join("");

  test.each([
    [
      "sequence numbers, comments and continued lines",
      numbered([
        "* 05 NOT-THIS PIC X(9). It's a comment.",
        " 01  CUSTOMER.",
        "     05  CUST-",
        "-        ID  PICTURE IS 9(3), USAGE IS DISPLAY.",
        "         88  IS-OWN  VALUES ARE 1 THRU 9, 100.",
        "/",
        "     EJECT",
        "D    05  DEBUG PIC X.",
        `     05  ${"FILLER PIC X(1)".padEnd(56)}.`,
        "     05  NAME PIC X(4).",
        "         88  IS-LONG VALUE 'A. B",
        "-        'C'.",
        "     66  ALIAS RENAMES NAME.",
      ]),
    ],
    ["free form", "01 customer. *> a note\n  05 CUST-ID pic 999.\n  05 pic x.\n\t05 NAME pic x(4)"],
    [
      "no level 01",
      "    05 :TAG:-X PIC X.".replace(":TAG:-X PIC X", "CUST-ID PIC 999") +
        "\n    05 FILLER PIC X.\n    05 NAME PIC XXXX.\n",
    ],
    [
      "code beyond column 72",
      `       01 R.\n${"05 CUST-ID PIC".padStart(70)} 9(3).\n       05 PIC X.\n${"05 NAME".padStart(71)} PIC X(4).`,
    ],
  ])("%s", async (_, copybook) => {
    expect(await texts("007 Ann ", format({}, copybook))).toEqual(['{"CUST_ID":7,"NAME":"Ann"}']);
  });

  test.each([
    ["05 B USAGE POINTER.", "3: copybook.unsupported: POINTER is not supported"],
    ["05 B PIC N(4).", "3: copybook.unsupported: the picture symbol N of B"],
    ["COPY OTHER.", "3: copybook.unsupported: COPY"],
    [
      "05 B PIC X\n05 C PIC X.",
      "4: copybook.invalid: 05 is not understood in the entry of B | The entry before it may lack",
    ],
    ["88 B VALUE 'X'\n05 C PIC X.", "4: copybook.invalid: C is not a value"],
    ["05 B PIC Q.", "3: copybook.invalid: Q is not a picture"],
    ["05 B PIC X COMP-3.", "3: copybook.invalid: B is computational"],
    ["05 B.", "3: copybook.invalid: B has neither"],
    ["05 A PIC X.", "3: copybook.invalid: R has two items called A"],
    ["05 B REDEFINES C PIC X.", "3: copybook.invalid: C is not the item before"],
    ["05 B PIC X OCCURS 3 DEPENDING ON N.", "3: copybook.invalid: B depends on N"],
    ["01 S PIC X.", "the copybook has the records R, S"],
  ])("refuses %s", async (line, error) => {
    expect(await failure(() => format({}, `01 R.\n05 A PIC X.\n${line}`))).toMatch(error);
  });

  test("a VALUE is written for what the body lacks", async () => {
    const values = [
      "X VALUE '|'",
      "XX VALUE ALL '-'",
      "XX VALUE ZEROS",
      "XX VALUE '0'",
      "X VALUE LOW-VALUES",
      "99 VALUE 7",
    ];
    const copybook = `01 R. ${values.map((value) => `05 FILLER PIC ${value}.`).join(" ")}`;
    expect(String(await writeAll([{}], format({}, copybook)))).toBe("|--000 \x0007");
  });

  test("SYNC adds slack bytes, also to each item of a table", () => {
    expect(widthOf("01 R. 05 A PIC X. 05 B PIC S9(4) COMP SYNC. 05 C PIC X. 05 D PIC S9(9) COMP SYNC.")).toBe(12);
    const table = "05 T OCCURS 10. 10 B PIC X. 10 C PIC S9(4)V99 COMP SYNC. 10 D PIC S9(3) COMP SYNC. 10 E PIC X(5).";
    expect(widthOf(`01 R. 05 A PIC X. ${table}`)).toBe(1 + 10 * 16);
  });
});

describe("numbers", () => {
  test.each([
    ["PIC S9(3)V99 COMP-3", "-123.45", "12345d"],
    ["PIC 9(4) PACKED-DECIMAL", "1234", "01234f"],
    ["PIC 9(4) COMP-6", "1234", "1234"],
    ["PIC S9(3)", "-120", "f1f2d0"],
    ["PIC S9(3) SIGN LEADING", "120", "c1f2f0"],
    ["PIC S9V9 SIGN TRAILING SEPARATE", "-0.5", "f0f560"],
    ["PIC S9(4) COMP", "-2", "fffe"],
    ["PIC S9(4) COMP-5", "32767", "7fff"],
    ["PIC 9(5) COMP-X", "70000", "011170"],
    ["PIC S9(18) BINARY", "-999999999999999999", "f21f494c589c0001"],
    ["PIC 99PP", "1200", "f1f2"],
    ["PIC VPP9", "0.007", "f7"],
    ["COMP-1", "-118.625", "c276a000"],
    ["COMP-2", "0.1", "401999999999999a"],
  ])("%s holds %s", async (clauses, value, bytes) => {
    expect((await writeAll([{ A: dec(value) }], one(clauses))).toString("hex")).toBe(bytes);
    expect(await texts(hex(bytes), one(clauses))).toEqual([`{"A":${value}}`]);
  });

  test.each([
    ["ZZ,ZZ9.99-", "-1234.50", " 1,234.50-"],
    ["$$,$$9.99", "5.00", "    $5.00"],
    ["$**,**9.99CR", "-12.00", "$****12.00CR"],
    ["---9", "-12", " -12"],
    ["+9(3)V9", "1.5", "+0015"],
    ["ZZZ.ZZ", "0.00", "      "],
    ["99/99", '"12/31"', "12/31"],
  ])("PIC %s holds %s", async (picture, value, text) => {
    const choice = one(`PIC ${picture}`, {});
    expect(String(await writeAll([{ A: value.replaceAll('"', "") }], choice))).toBe(text);
    expect(await texts(text, choice)).toEqual([`{"A":${value}}`]);
  });

  test("a bad packed number names its field and place", async () => {
    const copybook = "01 R. 05 L OCCURS 2. 10 QTY PIC S9(3) COMP-3.";
    const file = hex("001c002c 001c0a2c 001c0022 4040001c");
    expect(await texts(file, format(EBCDIC, copybook))).toEqual([
      '{"L":[{"QTY":1},{"QTY":2}]}',
      "2: fixed.bad_number: L[1].QTY (bytes 3 to 4) is not a packed number",
      "3: fixed.bad_number: L[1].QTY (bytes 3 to 4) is not a packed number",
      "4: fixed.bad_number: L[0].QTY (bytes 1 to 2) is not a packed number",
    ]);
    expect((await texts(file, format({ ...EBCDIC, blankPacked: true }, copybook)))[3]).toBe(
      '{"L":[{"QTY":null},{"QTY":1}]}',
    );
  });

  test("one that looks like a line end is not taken for one", async () => {
    expect(await failure(() => texts(hex("0001 0d0a"), one("PIC 9(4) COMP", {})))).toMatch("Set framing");
    expect(await texts(hex("0001 0d0a"), one("PIC 9(4) COMP", { framing: "none" }))).toHaveLength(2);
  });

  test("none is cut, rounded or made up", async () => {
    const write = (clauses: string, A: unknown, options?: object) =>
      failure(() => writeAll([{ A }], one(clauses, options)));
    expect(await write("PIC 9(4) COMP-3", 12345)).toMatch("A has 5 digits, and its field holds 4");
    expect(await write("PIC S9(4) COMP", 10000)).toMatch("holds 4");
    expect(await write("PIC 99PP", 1250)).toMatch("not a multiple of 100");
    expect(await write("COMP-1", 1234567.891)).toMatch("more digits than a float");
    expect(await write("PIC 9", undefined)).toMatch("A has no value");
    expect(await write("PIC 9", undefined, { absent: "zero" })).toBe("no error");
  });

  test("an object that takes a number as text keeps its zeros", async () => {
    const fields = [{ name: "zipCode", type: { scalar: "string" as const }, optional: false }];
    const setting = { object: "Place", objects: { Place: { name: "Place", key: [], verbs: [], fields } } };
    expect(await texts("01067", format({}, "01 R. 05 ZIP-CODE PIC 9(5)."), setting)).toEqual(['{"zipCode":"01067"}']);
  });
});

describe("OCCURS DEPENDING ON", () => {
  const copybook = "01 R. 05 N PIC 9. 05 T PIC XX OCCURS 0 TO 3 DEPENDING ON N. 05 Z PIC X.";
  const bodies = [
    { T: ["a"], Z: "z" },
    { T: [], Z: "y" },
  ];
  const read = ['{"N":1,"T":["a"],"Z":"z"}', '{"N":0,"T":[],"Z":"y"}'];

  test.each([
    [{}, "1a z    0y      "],
    [{ depending: "compact" }, "1a z0y"],
    [{ depending: "reserved" }, "1a     z0      y"],
    [{ framing: "line" }, "1a z\n0y\n"],
  ])("with %j", async (options, text) => {
    expect(String(await writeAll(bodies, format(options, copybook)))).toBe(text);
    expect(await texts(text, format(options, copybook))).toEqual(read);
    if (!JSON.stringify(options).includes("reserved")) expect(await texts(text, format({}, copybook))).toEqual(read);
  });

  test("a count that is wrong is an error", async () => {
    const choice = format({}, copybook);
    expect((await texts("1a z    4y      ", choice))[1]).toMatch("2: fixed.bad_count: T must have 0 to 3 items");
    expect(await failure(() => writeAll([{ N: 2, T: ["a"] }], choice))).toMatch("N must be 1, since T has 1 items");
    expect(await failure(() => writeAll([{ T: ["a", "b", "c", "d"] }], choice))).toMatch("T has 4 items");
    expect(await failure(() => texts("1a z3aabbccz", format({ depending: "padded" }, copybook)))).toMatch(
      "fixed.cut_off",
    );
  });

  test("tables in tables are read back, and damage is only ever reported", async () => {
    const nested = `01 R. 05 N PIC 9 COMP-3. 05 O OCCURS 0 TO 3 DEPENDING ON N. 10 M PIC S9(4) COMP.
      10 I PIC S9(5)V9 COMP-3 OCCURS 0 TO 4 DEPENDING ON M OF O. 05 K PIC 9. 05 P PIC X(3) OCCURS 2 DEPENDING ON K.`;
    const amount = fc.integer({ min: -999999, max: 999999 }).map((units) => dec(units).times("0.1"));
    const inner = fc.array(amount, { maxLength: 4 }).map((I) => ({ M: I.length, I }));
    const record = fc
      .tuple(fc.array(inner, { maxLength: 3 }), fc.subarray(["a", "é"]))
      .map(([O, P]) => ({ N: O.length, O, K: P.length, P }));
    const choices = [
      { depending: "padded" },
      { depending: "compact" },
      { depending: "reserved" },
      { framing: "rdw" },
      { framing: "line" },
    ];
    const choice = fc.constantFrom(...choices.map((options) => format({ ...EBCDIC, ...options }, nested)));
    await fc.assert(
      fc.asyncProperty(
        choice,
        fc.array(record, { minLength: 1, maxLength: 4 }),
        fc.nat(),
        fc.nat(255),
        async (choice, records, at, byte) => {
          const file = await writeAll(records, choice);
          expect(await texts(file, choice, { cuts: [7] })).toEqual(records.map((one) => stringifyJson(one)));
          file[at % file.length] = byte;
          await texts(file, choice).catch((error) => expect(error).toBeInstanceOf(HubError));
        },
      ),
      { seed: 8, numRuns: Number(process.env.RUNS ?? 150) },
    );
  });
});

describe("REDEFINES", () => {
  const copybook = `01 R. 05 KIND PIC X. 88 IS-SUM VALUE 'S' 'T'.
    05 NOTE PIC X(3). 05 TOTAL REDEFINES NOTE PIC 9(4). 05 FILLER REDEFINES NOTE. 10 CODE PIC X.`;

  test("with no way to choose, each that can be read is there", async () => {
    const choice = format({}, copybook);
    expect(await texts("Nabc S0012", choice)).toEqual([
      '{"KIND":"N","NOTE":"abc","TOTAL":null,"CODE":"a"}',
      '{"KIND":"S","NOTE":"001","TOTAL":12,"CODE":"0"}',
    ]);
    expect(String(await writeAll([{ KIND: "S", NOTE: "001", TOTAL: 12 }], choice))).toBe("S0012");
    expect(await failure(() => writeAll([{ NOTE: "001", TOTAL: 99 }], choice))).toMatch("both NOTE and TOTAL");
  });

  test("a value or a level 88 chooses, and is filled in on writing", async () => {
    const choice = format({ redefines: { NOTE: { KIND: "N" }, TOTAL: "IS-SUM" } }, copybook);
    expect(await texts("Nabc T0012X0000", choice)).toEqual([
      '{"KIND":"N","NOTE":"abc"}',
      '{"KIND":"T","TOTAL":12}',
      "3: fixed.no_view: KIND selects none of NOTE, TOTAL",
    ]);
    expect(String(await writeAll([{ TOTAL: 12 }, { NOTE: "a" }], choice))).toBe("S0012Na   ");
    expect(await failure(() => writeAll([{ KIND: "N", TOTAL: 12 }], choice))).toMatch("KIND must be S or T");
    const other = format({ redefines: { NOTE: "otherwise", TOTAL: "IS-SUM" } }, copybook);
    expect(await texts("X0000S0001", other)).toEqual(['{"KIND":"X","NOTE":"000"}', '{"KIND":"S","TOTAL":1}']);
    expect(await failure(() => format({ redefines: { TOTL: "IS-SUM" } }, copybook))).toMatch('did you mean "TOTAL"');
  });

  test("several records are layouts", async () => {
    const layouts = {
      head: { record: "HEAD", when: { "H-KIND": "H" } },
      lines: { record: "LINE", when: { "L-KIND": "L" } },
    };
    const choice = format(
      { layouts },
      "01 HEAD. 05 H-KIND PIC X. 05 ID PIC XX. 01 LINE. 05 L-KIND PIC X. 05 QTY PIC 9.",
    );
    expect(await texts("Ha L1L2", choice)).toEqual([
      '{"H_KIND":"H","ID":"a","lines":[{"L_KIND":"L","QTY":1},{"L_KIND":"L","QTY":2}]}',
    ]);
    expect(String(await writeAll([{ ID: "a", lines: [{ QTY: 1 }] }], choice))).toBe("Ha L1");
  });
});
