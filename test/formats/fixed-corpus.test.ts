import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseJson } from "../../src/formats/json/parse.ts";
import { dec, Decimal } from "../../src/message/decimal.ts";
import { mapLeaves } from "../../src/message/message.ts";
import { corpus, describeCorpus } from "../support/corpus.ts";
import { format, texts } from "./fixed.ts";
import { readAll, writeAll } from "./flat.ts";

const file = (name: string) => readFileSync(join(corpus, "fixed-width", name));
const plain = (records: unknown) =>
  mapLeaves(records, (value) =>
    value instanceof Decimal || typeof value === "number" ? dec(value).toFixed() : value,
  ) as any[];

async function cobol(name: string, options = {}) {
  const choice = format({ encoding: "cp037", ...options }, file(`cobol/${name}/copybook.cpy`));
  const data = file(`cobol/${name}/data.dat`);
  const documents = file(`cobol/${name}/expected.txt`)
    .toString()
    .trim()
    .split(/(?<=\})\s*\n(?=\{)/);
  const { records } = await readAll(data, choice, { cuts: [997] });
  return { choice, data, records, expected: plain(documents.map((text) => parseJson(text))) };
}

/** Of each file: batches, entries, addenda, and the debits and credits in cents. */
const NACHA: Record<string, number[]> = {
  "20110805A": [4, 48, 35, 5101000, 200],
  "20180716-IAT-A17-A18": [2, 2, 28, 2000, 100000],
  "ccd-debit": [1, 2, 0, 500125, 0],
  "cor-example": [1, 1, 1, 0, 0],
  "ctx-debit": [1, 1, 2, 100000000, 0],
  flattenBatchesMultipleBatchHeaders: [4, 12, 12, 0, 1200000],
  "ppd-credit": [1, 1, 0, 0, 100000000],
  "ppd-debit": [1, 1, 0, 100000000, 0],
  "ppd-debit-fixedLength": [1, 1, 0, 10500, 0],
  "ppd-mixedDebitCredit": [1, 3, 0, 200000000, 200000000],
  "return-WEB": [2, 2, 2, 12354, 4565],
  "web-debit": [3, 6, 0, 15000, 26820],
};

describeCorpus("fixed-width files of the corpus", () => {
  test("every type of number", async () => {
    const { choice, records, expected } = await cobol("all-types", { floats: "ieee" });
    const read = plain(records).sort((a, b) => a.ID - b.ID);
    expect(read).toHaveLength(100);
    // Java spells a float with more digits than it needs at times.
    const single = (record: any) => ({ ...record, FLOAT_01: Math.fround(record.FLOAT_01) });
    expect(read.map(single)).toEqual(expected.map(single));
    const some = records.slice(0, 10);
    expect((await readAll(await writeAll(some, choice), choice)).records).toEqual(some);
  });

  test("binary amounts, and text filled with low-values", async () => {
    const { records, expected } = await cobol("transactions");
    expect(records).toHaveLength(1000);
    expect(plain(records.slice(0, 60))).toEqual(expected);
  });

  test("a REDEFINES that a field chooses", async () => {
    const redefines = {
      COMPANY: { "SEGMENT-ID": "C" },
      PERSON: { "SEGMENT-ID": "P" },
      "PO-BOX": { "SEGMENT-ID": "B" },
    };
    const { records, expected } = await cobol("segments", { redefines });
    expect(records).toEqual(expected);
  });

  test("OCCURS DEPENDING ON in records of the largest size, written again byte for byte", async () => {
    const { choice, data, records, expected } = await cobol("accounts");
    // The packed numbers as text, where the expected file has lost the control characters.
    const sound = (all: unknown) => JSON.stringify(all, (name, value) => (/_(STR|X)$/.test(name) ? undefined : value));
    expect(sound(plain(records))).toBe(sound(expected));
    expect((await writeAll(records, choice)).equals(data)).toBe(true);
  });

  test("blank numbers are null, and letters in one suspend the record", async () => {
    const { choice, data, records, expected } = await cobol("display-numbers");
    const wanted = expected.map(({ File_Id: _file, Record_Id: _record, ...rest }) => rest);
    expect(plain(records.slice(0, 5))).toEqual(wanted.slice(0, 5));
    expect(records[5]).toMatchObject({ WS_DATE_NUM: null, WS_AMOUNT_FRACTION: null, WS_ACCT_ALPHA: "522G63U1" });
    expect((await texts(data, choice))[6]).toBe(
      "7: fixed.bad_number: WS_DATE_NUM (bytes 1 to 8) is not a zoned decimal number",
    );
  });

  test("each NACHA file has its batches and totals", async () => {
    const amount = { width: 10, start: 30, type: "integer" };
    const choice = format({
      layouts: {
        batch: { when: { kind: 5 }, fields: { kind: 1, data: 93 } },
        entries: { when: { kind: 6 }, fields: { kind: 1, code: 2, amount, data: 55 } },
        addenda: { when: { kind: 7 }, in: "entries", fields: { kind: 1, data: 93 } },
        control: { when: { kind: 8 }, occurs: "one", fields: { kind: 1, data: 93 } },
        file: { when: { kind: [1, 9] }, skip: true, fields: { kind: 1, data: 93 } },
      },
    });
    const names = readdirSync(join(corpus, "fixed-width/nacha")).map((name) => name.replace(".ach", ""));
    expect(names.sort()).toEqual(Object.keys(NACHA).sort());
    for (const name of names) {
      const batches = (await texts(file(`nacha/${name}.ach`), choice)).map((text) => JSON.parse(text));
      const entries = batches.flatMap((batch) => batch.entries);
      const total = (debit: boolean) =>
        entries.reduce((sum, entry) => sum + (entry.code[1] >= "5" === debit ? entry.amount : 0), 0);
      const addenda = entries.flatMap((entry) => entry.addenda);
      expect([batches.length, entries.length, addenda.length, total(true), total(false)], name).toEqual(NACHA[name]);
    }
  });

  test("a table whose lines end early", async () => {
    const rows = (name: string) =>
      file(`text/${name}`)
        .toString()
        .trim()
        .split("\n")
        .map((line) => line.split(","));
    const columns = rows("testfixed_schema.csv").slice(1);
    const fields = Object.fromEntries(columns.map(([name, start, width]) => [name, { start: +start + 1, width }]));
    const { records } = await readAll(file("text/testfixed.txt"), format({ fields }));
    const values = records.map((record) => Object.values<string>(record).map((value) => value.trim()));
    expect(values).toEqual(rows("testfixed_converted.csv").slice(1));
  });

  test.each([
    ["ORDERS05", 25, 4],
    ["INVOIC02out", 112, 2],
  ])("the IDoc %s is one record", async (name, rows, items) => {
    const fields = { segment: 30, data: "rest" };
    const layouts = {
      control: { when: { table: "EDI_DC40*" }, fields: { table: 10, data: "rest" } },
      items: { when: { segment: "E2EDP01*" }, fields },
      details: { when: { segment: ["E2EDP*", "ZE1EDP*"] }, in: "items", fields },
      others: { fields },
    };
    const { records } = await readAll(file(`text/ACME_IDOC_${name}.txt`), format({ layouts }), { cuts: [100] });
    expect(records).toHaveLength(1);
    const [idoc] = records;
    expect(idoc.items).toHaveLength(items);
    expect(1 + items + idoc.others.length + idoc.items.flatMap((item: any) => item.details).length).toBe(rows);
  });
});
