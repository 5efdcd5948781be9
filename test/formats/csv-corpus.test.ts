import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { corpus, describeCorpus } from "../support/corpus.ts";
import { readAll } from "./flat.ts";

const load = (path: string) => readFileSync(`${corpus}/csv/${path}`);

describeCorpus("public CSV files", () => {
  test("csv-spectrum reads as published", async () => {
    const names = readdirSync(`${corpus}/csv/spectrum`).filter((name) => name.endsWith(".csv"));
    expect(names).toHaveLength(12);
    for (const name of names) {
      const { records } = await readAll(load(`spectrum/${name}`), { type: "csv" });
      // This one's published reading is of another file.
      if (name === "location_coordinates.csv") expect(records[0]["Location Coordinates"]).toMatch(/37\.8"N .*17\.9"W$/);
      else expect(records, name).toEqual(JSON.parse(load(`spectrum/${name.replace("csv", "json")}`).toString()));
    }
  });

  test.each<[name: string, records: number, fields: number, text: string, encoding?: string]>([
    ["test_utf16_big.csv", 2, 3, "ʤ"],
    ["test_utf16_little.csv", 2, 3, "ʤ"],
    ["test_utf8_bom.csv", 2, 3, "ʤ"],
    ["mac_newlines.csv", 2, 3, "Once upon\\ra time"],
    ["test_header_newline.csv", 1, 3, '"c":"f"'],
    ["FY09_EDU_Recipients_by_State.csv", 52, 9, '"Code":"01"'],
    ["ks_1033_data.csv", 1575, 14, "RIFLE,5.56 MILLIMETER"],
    ["test_latin1.csv", 2, 3, "©", "iso-8859-1"],
    ["accent.csv", 2, 17, "accessibilité"],
    ["issue-1138.csv", 7, 3, "nicht qualitätsgesichert"],
    ["issue-1232.csv", 5, 7, '"030151360"'],
    ["bom.csv", 2, 2, "中国人"],
    ["doublequote.csv", 5, 17, "AÑO"],
    ["table.tsv", 3, 2, "中国人"],
    ["table-with-accents.csv", 638, 8, "Année", "windows-1252"],
    ["italian-municipalities-cp1252.csv", 7904, 26, "Š", "windows-1252"],
  ])("%s", async (name, count, fields, text, encoding?) => {
    const [bytes, type] = [load(`real/${name}`), name.slice(-3)];
    const { records } = await readAll(bytes, { type, encoding }, { cuts: [1021] });
    expect(records).toHaveLength(count);
    expect(new Set(records.map((record) => Object.keys(record).length))).toEqual(new Set([fields]));
    expect(JSON.stringify(records).includes(text)).toBe(true);
    if (encoding) await expect(readAll(bytes, { type })).rejects.toMatchObject({ code: "encoding.invalid" });
  });
});
