import { expect, test } from "vitest";
import { parseJson } from "../../../src/formats/json/parse.ts";
import { stringifyJson } from "../../../src/formats/json/write.ts";
import type { Fields } from "../../../src/message/message.ts";
import { Project } from "../../support/cli.ts";
import { describeEngines, mariadb, postgres, sqlite } from "../../support/databases.ts";
import { linkTo, productOf } from "../../support/link-suite.ts";
import { odbcEngines } from "../../support/odbc.ts";

// A sync takes any difference between what a change told and what a read gives for an edit.

const COMMON = [
  ["bigint", "9007199254740993"],
  ["decimal(12,4)", "12.5"],
  ["real", "0.1"],
  ["double precision", "1e21"],
  ["boolean", "true"],
  ["char(5)", "'ab'"],
  ["varchar(20)", "' é\t\"x'',(y) '"],
  ["text", "''"],
  ["date", "'2027-01-02'"],
  ["time", "'03:04:05'"],
  ["json", `'{"a": [1.50, null]}'`],
];
const VALUES = {
  postgres: [
    ["timestamp", "'2027-01-02 03:04:05.600'"],
    ["timestamptz", "'2027-01-02 03:04:05+02'"],
    ["interval", "'1 day 2 hours'"],
    ["bytea", "'\\x00ff'"],
    ["integer[]", "'{1,NULL}'"],
    ["uuid", "'6F9619FF-8B86-D011-B42D-00C04FC964FF'"],
  ],
  mariadb: [
    ["datetime(3)", "'2027-01-02 03:04:05.600'"],
    ["timestamp null", "'2027-01-02 03:04:05'"],
    ["float", "0.1"],
    ["blob", "x'00ff'"],
    ["enum('a', 'b')", "'b'"],
    ["bit(9)", "300"],
  ],
  sqlite: [
    ["datetime", "'2027-01-02 03:04:05'"],
    ["blob", "x'00ff'"],
    ["", "'007'"],
  ],
};

describeEngines([sqlite, postgres, mariadb, ...odbcEngines], "a member's record", (engine) => {
  test("is spelled alike by a snapshot, each kind of capture, a read and a scan", async () => {
    const db = await engine.database();
    // ODBC takes a column that has no type for text.
    const values = [...COMMON, ...VALUES[productOf(engine)], ...(engine === sqlite ? [["", "7.5"]] : [])];
    const insert = (id: number) => `insert into item values (${id}, ${id}, ${values.map(([, value]) => value).join()})`;
    await db.sql(`create table item (id integer primary key, version integer, ${values.map(([type], at) => `c${at} ${type}`).join()});
      ${insert(1)}`);
    const ways = ["trigger", "{ column: version }", ...(/postgres|mysql/.test(engine.dialect) ? ["log"] : [])];
    const flows = ways.map(
      (way, at) => `  f${at}: { from: { system: db, table: item, changes: ${way} }, to: { file: ${at}.ndjson } }\n`,
    );
    const project = new Project(`systems: { db: ${JSON.stringify(db.url)} }\nflows:\n${flows.join("")}`);
    await project.run();
    await db.sql(insert(2));
    await project.run();

    const link = linkTo(db, { table: "item" });
    const read = (await link.read([["1"], ["2"]]))
      .map((one) => `${stringifyJson(one.failure ?? one.record)}\n`)
      .join("");
    const tidy = await link.tidier!();
    const told = (line: string) => {
      const record = parseJson(line) as Fields;
      tidy?.(record);
      // Only the CHAR column may change, and digits must not pass through a parser.
      return line.replace(/"c5":"[^"]*"/, `"c5":${JSON.stringify(record.c5)}`);
    };
    for (const at of ways.keys()) expect(project.read(`${at}.ndjson`).replace(/.+/g, told), ways[at]).toBe(read);
    let scanned = "";
    for await (const page of link.scan()) scanned += page.map((record) => `${stringifyJson(record)}\n`).join("");
    expect(scanned).toBe(read);
  });
});
