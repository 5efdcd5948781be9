import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Writable } from "node:stream";
import { gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { read, type ReadOptions } from "../../src/cli/read.ts";
import type { Problem } from "../../src/message/errors.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { compileCheckers } from "../../src/objects/checker.ts";
import { define } from "./define.ts";

const folder = mkdtempSync(join(tmpdir(), "crossdock-read-"));
afterAll(() => rmSync(folder, { recursive: true }));

async function run(name: string, content: string | Buffer | undefined, options: Partial<ReadOptions> = {}) {
  const file = join(folder, name);
  if (content !== undefined) writeFileSync(file, content);
  const problems: Problem[] = [];
  let text = "";
  const out = new Writable({
    write(bytes: Buffer, _, done) {
      text += bytes.toString();
      setImmediate(done);
    },
  });
  const bad = await read(file, { objects: {}, limits: defaultLimits, ...options }, out, (p) => problems.push(p));
  return { bad, text, problems };
}

test("prints a compressed file's records, leading zeros kept", async () => {
  const { text } = await run("a.csv.gz", gzipSync('branch,postcode\n007,"00420"\n'));
  expect(text).toBe('{"branch":"007","postcode":"00420"}\n');
});

test("reports a bad record with its line, and goes on", async () => {
  const objects = define("T", { price: "decimal" });
  const options = { objects, object: "T", checker: compileCheckers(objects, {}).T };
  expect(await run("b.csv", "price\n1.50\n\nx\n2\n", options)).toMatchObject({
    bad: 1,
    text: '{"price":1.50}\n{"price":2}\n',
    problems: [{ code: "check.type", error: 'line 4: price is "x", which is not a decimal' }],
  });
});

test("throws for a broken or missing file", async () => {
  await expect(run("c.csv", 'a,b\n1,"2')).rejects.toMatchObject({ code: "csv.unclosed_quote", line: 2 });
  await expect(run("none.csv", undefined)).rejects.toMatchObject({ code: "file.unreadable" });
});

test("infers an object from cells, leaving codes and doubtful values as text", async () => {
  const csv = `id;phone;qty;Price: net;day;either;at;paid;note
007;+4930123;1;1,234;03/04/2027;03/04/2027;2027-01-03;true;
12;+4930124;20;2,5;25/04/2027;04/05/2027;2027-01-03 10:00;FALSE;x`;
  expect(parse((await run("open orders.csv", csv, { infer: true })).text).objects.OpenOrders.fields).toEqual({
    id: "string",
    phone: "string",
    qty: "integer",
    "Price: net": { type: "decimal", decimal: "," },
    day: { type: "date", format: "DD/MM/YYYY" },
    either: "string",
    at: "datetime",
    paid: "boolean",
    note: "string?",
  });
});

test("infers nested objects from JSON, where a quoted number is text", async () => {
  const json = '[{"id":"1","lines":[{"qty":1},{"qty":1.5,"tags":["a",null]}],"odd":1},{"id":"2","odd":{"a":1}}]';
  expect(parse((await run("order.json", json, { infer: true })).text).objects).toEqual({
    Order: { fields: { id: "string", lines: "Lines[]?", odd: "any" } },
    Lines: { fields: { qty: "decimal", tags: "string?[]?" } },
  });
});
