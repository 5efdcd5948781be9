import { expect, test } from "vitest";
import { CHUNK_BYTES } from "../../src/formats/format.ts";
import { loadCodec } from "../../src/formats/registry.ts";
import { joinBlocks, newBlock } from "../../src/message/blocks.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { upTo } from "../support/cli.ts";

function blockOf(content: string | Buffer): Buffer {
  const block = newBlock(Buffer.byteLength(content));
  Buffer.from(content).copy(block);
  return block;
}

test("what is left over goes before a block, again and again", () => {
  const block = blockOf("def");
  const joined = joinBlocks([Buffer.from("a"), joinBlocks([Buffer.from("b"), Buffer.from("c"), block])]);
  expect(String(joined)).toBe("abcdef");
  expect(joined.buffer).toBe(block.buffer);
});

test("nothing that is in use is written over", () => {
  const block = blockOf("def");
  const first = joinBlocks([Buffer.from("abc"), block]);
  const others = [block, block.subarray(1), Buffer.from("xdef").subarray(1)].map((last) =>
    joinBlocks([Buffer.from("-"), last]),
  );
  expect([first, ...others].map(String)).toEqual(["abcdef", "-def", "-ef", "-def"]);
  expect(String(joinBlocks([Buffer.alloc(100_000, "a"), blockOf("b")]))).toBe(`${"a".repeat(100_000)}b`);
  expect(joinBlocks([])).toHaveLength(0);
});

test.each([
  [{ type: "csv", columns: ["id", "text"] }, ","],
  [{ type: "fixed", fields: { id: 6, text: 30 }, unit: "char" }, ""],
])("no character is lost where the memory of %j is moved as soon as it is cut", async (format, between) => {
  const rows = upTo(30_000).map((n) => `${100_000 + n}${between}${(n % 7 ? "東" : "ö").repeat(30)}\n`);
  const bytes = Buffer.from(rows.join(""));
  const scanner = (await loadCodec(format.type)).scanner(format, { objects: {}, limits: defaultLimits });
  const stored: Uint8Array[] = [];
  let moved = 0;
  for (let at = 0; at < bytes.length + CHUNK_BYTES; at += CHUNK_BYTES) {
    const chunks = at < bytes.length ? scanner.push(blockOf(bytes.subarray(at, at + CHUNK_BYTES))) : scanner.end();
    for (const { data, movable } of chunks) {
      stored.push(structuredClone(data, { transfer: movable ? [data.buffer as ArrayBuffer] : [] }));
      if (movable) moved++;
    }
  }
  expect(moved).toBeGreaterThan(2);
  expect(Buffer.concat(stored).equals(bytes)).toBe(true);
});
