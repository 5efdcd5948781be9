import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { dec } from "../../../src/message/decimal.ts";
import { format } from "../../formats/fixed.ts";
import { readAll, writeAll } from "../../formats/flat.ts";
import { writeProject } from "../../project/support.ts";

/** Each with the digits before and after its point, and whether it has a sign. */
const PICTURES: [string, number, number, boolean?][] = [
  ["9(5)", 5, 0],
  ["S9(5)V99", 5, 2, true],
  ["S9(20)V9(8) SIGN LEADING", 20, 8, true],
  ["S9(3)V9 SIGN LEADING SEPARATE", 3, 1, true],
  ["S9(3) SIGN TRAILING SEPARATE", 3, 0, true],
  ["9(4) BLANK WHEN ZERO", 4, 0],
  ["S9(4) COMP SYNC", 4, 0, true],
  ["9(6) COMP-3", 6, 0],
  ["S9(7)V99 COMP SYNC", 7, 2, true],
  ["S9(25)V9(6) COMP-3", 25, 6, true],
  ["SV9(4) COMP-3", 0, 4, true],
  ["S9(16)V99 BINARY", 16, 2, true],
  ["S9(9) COMP-5", 9, 0, true],
  ["9(7) COMP-X", 7, 0],
  ["S9(3)V99 COMP-2", 3, 0, true],
  ["ZZ,ZZ9.99-", 5, 2, true],
  ["$$$,$$9.99CR", 5, 2, true],
  ["**,**9.99", 5, 2],
  ["***.**", 3, 2],
  ["---,--9.9", 5, 1, true],
  ["+++.++", 2, 2, true],
  ["+9(4).99", 4, 2, true],
  ["$ZZ9.99DB", 3, 2, true],
  ["ZZZ.ZZ", 3, 2],
  ["-ZZZ9", 4, 0, true],
];

test.skipIf(spawnSync("cobc", ["--version"]).status !== 0)(
  "records are byte for byte those of GnuCOBOL (needs cobc)",
  async () => {
    const value = ([, whole, scale, signed]: (typeof PICTURES)[number]) =>
      fc
        .integer({ min: 0, max: whole + scale })
        .chain((digits) => fc.bigInt(signed ? 1n - 10n ** BigInt(digits) : 0n, 10n ** BigInt(digits) - 1n))
        .map((units) => dec(`${units}e-${scale}`).toFixed(scale));
    const rows = fc.sample(fc.tuple(...PICTURES.map(value)), { seed: 8, numRuns: 40 });
    const clauses = PICTURES.map(([picture]) => (picture.endsWith("COMP-2") ? "COMP-2" : `PIC ${picture}`));
    const copybook = `01 R.\n${clauses.map((clause, at) => `05 F${at} ${clause}.\n`).join("")}`;
    const moves = rows.map(
      (row) => `MOVE SPACES TO R\n${row.map((one, at) => `MOVE ${one} TO F${at}\n`).join("")}WRITE R\n`,
    );
    const program = `IDENTIFICATION DIVISION. PROGRAM-ID. SAMPLE.
ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL. SELECT F ASSIGN "out.dat" ORGANIZATION SEQUENTIAL.
DATA DIVISION. FILE SECTION. FD F.
${copybook}PROCEDURE DIVISION. OPEN OUTPUT F
${moves.join("")}CLOSE F STOP RUN.
`;
    const cwd = writeProject({ "sample.cob": program });
    execFileSync("cobc", ["-x", "-free", "-fbinary-size=2-4-8", "sample.cob"], { cwd });
    execFileSync("./sample", { cwd });
    const file = readFileSync(join(cwd, "out.dat"));

    const choice = format({ signs: "ascii", endian: "little", framing: "none" }, copybook);
    const { records } = await readAll(file, choice);
    expect(records.map((record) => Object.values(record).map(String))).toEqual(rows);
    const lines = (bytes: Buffer) =>
      bytes.toString("latin1").match(new RegExp(`.{${file.length / rows.length}}`, "gs"));
    expect(lines(await writeAll(records, choice))).toEqual(lines(file));
  },
);
