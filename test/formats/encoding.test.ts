import { isUtf8 } from "node:buffer";
import fc from "fast-check";
import { expect, test } from "vitest";
import { byteOrderMark, encode, Utf8Stream } from "../../src/formats/encoding.ts";

function decode(bytes: Uint8Array, encoding: string | undefined, size: number): string {
  const stream = new Utf8Stream(encoding);
  const pieces = [];
  for (let at = 0; at < bytes.length; at += size) pieces.push(stream.push(Buffer.from(bytes.subarray(at, at + size))));
  pieces.push(stream.end());
  expect(pieces.every((piece) => isUtf8(piece))).toBe(true);
  return Buffer.concat(pieces).toString();
}

test("a byte order mark wins, and text survives any cut", () => {
  const encodings = fc.constantFrom("utf-8", "utf-16le", "utf-16be");
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), encodings, fc.integer({ min: 1, max: 9 }), (random, encoding, size) => {
      const text = `${random}\ufffd`;
      expect(decode(Buffer.concat([byteOrderMark(encoding, true), encode(text, encoding)]), "latin1", size)).toBe(text);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ["windows-1252", "€Šž", [0x80, 0x8a, 0x9e]],
  ["windows-1252", "ÿ", [0xff]],
  ["iso-8859-15", "€", [0xa4]],
  ["shift_jis", "東a", [0x93, 0x8c, 0x61]],
])("%s has %s", (encoding, text, bytes) => {
  expect([...encode(text, encoding)]).toEqual(bytes);
  expect(decode(Buffer.from(bytes), encoding, 1)).toBe(text);
});

test.each<[string | undefined, number[]]>([
  [undefined, [0xe9, 10, 10]],
  [undefined, [0xe6, 0x9d]],
  [undefined, [0xef, 0xbf, 10]],
  [undefined, [0x80, 10]],
  [undefined, [0xed, 0xa0, 0x80, 10]],
  ["utf-16le", [0x00, 0xd8, 10, 0]],
  ["utf-16le", [0x41]],
  ["shift_jis", [0x93, 10]],
  ["windows-1253", [0xd2, 10]],
])("bad bytes in %s name their line: %j", (encoding, bad) => {
  const bytes = Buffer.concat([encode("a\nb\n§", encoding), Buffer.from(bad)]);
  for (const size of [1, 2, 3, 100]) {
    expect(() => decode(bytes, encoding, size)).toThrow(expect.objectContaining({ code: "encoding.invalid", line: 3 }));
  }
});

test.each([
  ["windows-1252", "東"],
  ["iso-8859-1", "€"],
  ["ascii", "é"],
  ["utf-16le", "\ud800"],
])("%s cannot write %j", (encoding, char) => {
  expect(() => encode(`a${char}`, encoding)).toThrow(`${JSON.stringify(char)} cannot be written in ${encoding}`);
});

test("an unknown encoding is named", () => {
  expect(() => new Utf8Stream("klingon")).toThrow('"klingon" is not a known encoding');
});
