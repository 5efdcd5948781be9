import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { xmlCodec } from "../../src/formats/xml/codec.ts";
import { isFields, list } from "../../src/message/message.ts";
import { corpus, describeCorpus } from "../support/corpus.ts";
import { anything, driver } from "./documents.ts";

const { read, write } = driver(xmlCodec);
const file = (name: string) => readFileSync(join(corpus, name));

/** Every element inside a value, as its field and its own value. */
function elementsOf(value: unknown): any[][] {
  if (!isFields(value)) return [];
  return Object.entries(value)
    .filter(([field]) => !/^[@#]/.test(field))
    .flatMap(([field, items]) => list(items ?? [null]).flatMap((item) => [[field, item], ...elementsOf(item)]));
}

describeCorpus("the XML corpus", () => {
  test("has the elements and amounts that its notes list", () => {
    const rows = [...String(file("SOURCES.md")).matchAll(/^\| (\S+\.xml) \|.*root (\S+?)[ ;].*?(\d+) elements(.*)/gm)];
    expect(rows.length).toBeGreaterThan(30);
    for (const [, name, root, count, notes] of rows) {
      const elements = elementsOf(read(file(`xml/${name}`), { records: `/${root}` })[0]);
      const named = (wanted: string) => elements.filter(([field]) => field === wanted).map(([, value]) => value);
      expect(elements.length + 1, name).toBe(Number(count));
      for (const [, times, field] of notes.matchAll(/[;,] (\d+) (\w+)/g)) {
        expect(named(field), name).toHaveLength(Number(times));
      }
      const amount = /PayableAmount ([\d.]+)/.exec(notes)?.[1];
      if (amount) expect(named("PayableAmount")[0]["#text"], name).toBe(amount);
    }
  });

  test("is read in the encoding that each file declares", () => {
    expect(read(file("xml/encodings/iso-8859-1.xml"))[0].item.title).toContain("Glasfaserförderung");
    expect(read(file("xml/encodings/cp1252-menu.xml"))[0]["@xsi:noNamespaceSchemaLocation"]).toBe("menù.xsd");
  });

  test("reads the same in pieces, and again after it is written", () => {
    const all = readdirSync(corpus, { recursive: true, encoding: "utf8" });
    const names = all.filter((name) => /\.(xml|xsd|wsdl|xsl)$/.test(name));
    expect(names.length).toBeGreaterThan(150);
    for (const name of names) {
      const records = read(file(name));
      expect(records, name).toHaveLength(1);
      expect(read(file(name), {}, anything, [61]), name).toEqual(records);
      const prefixes = JSON.stringify(records).matchAll(/"@?(?!xml:|xsi:)([\w-]+):[\w-]+":/g);
      const namespaces = Object.fromEntries([...prefixes].map(([, prefix]) => [prefix, `urn:${prefix}`]));
      expect(read(write(records, { namespaces, indent: 2 })), name).toEqual(records);
    }
  });
});
