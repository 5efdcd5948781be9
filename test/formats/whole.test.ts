import { expect, test } from "vitest";
import { dec } from "../../src/message/decimal.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { chunksOf, readAll, writeAll } from "./flat.ts";

const limits = { ...defaultLimits, record: 10 };

test("text is one record, decoded", async () => {
  const bytes = Buffer.from("Zoë\r\n ", "latin1");
  expect((await readAll(bytes, { type: "text", encoding: "latin1" }, { cuts: [1] })).records).toEqual(["Zoë\r\n "]);
  await expect(readAll("x".repeat(11), { type: "text" }, { limits })).rejects.toMatchObject({ code: "limit.record" });
});

test("bytes within the limit are one Buffer", async () => {
  const bytes = Buffer.from([0xff, 0xfe, 0, 1, 2, 3, 4, 5, 6, 7]);
  expect((await readAll(bytes, { type: "bytes" }, { limits, cuts: [3] })).records).toEqual([bytes]);
});

test.each([1, 7, 100])("bytes past the limit, pushed %i at a time, come in pieces that count once", async (size) => {
  const text = "abcdefghijklmnopqrstuvwxyz1234";
  const chunks = await chunksOf(text, { type: "bytes" }, { limits, cuts: [size] });
  expect(chunks.map(({ count }) => count)).toEqual([0, 0, 1]);
  expect(Buffer.concat(chunks.map(({ data }) => data)).toString()).toBe(text);
});

test.each(["text", "bytes"])("%s has no record in empty input, and writes no fields", async (type) => {
  expect(await chunksOf("", { type })).toEqual([]);
  expect((await writeAll(["é"], { type })).toString()).toBe("é");
  expect([...(await writeAll([Buffer.from([255])], { type }))]).toEqual([255]);
  await expect(writeAll([{ a: 1 }], { type })).rejects.toMatchObject({ code: `${type}.unwritable` });
});

test("text writes numbers with every digit", async () => {
  expect((await writeAll([dec("1.50"), 2, true], { type: "text" })).toString()).toBe("1.50\n2\ntrue");
});
