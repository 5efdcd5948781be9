import { isUtf8 } from "node:buffer";
import { ebcdicTable, isEbcdic } from "../ebcdic.ts";
import { strictDecoder } from "../encoding.ts";

export const SPACE = 32;
/** In the ASCII view of EBCDIC bytes: its own line end, and any other character that ASCII lacks. */
export const NEL = 0x85;
export const NOT_ASCII = 0x80;

/** What reading and writing by position need of an encoding. */
export interface Charset {
  name: string;
  /** Each character is one byte. */
  single: boolean;
  /** For EBCDIC: each byte as ASCII, and the other way. */
  toAscii?: Uint8Array;
  fromAscii?: Uint8Array;
  /** Undefined if the bytes are not valid. */
  decode(bytes: Buffer): string | undefined;
}

const charsets = new Map<string, Charset>();

export function charsetOf(name: string): Charset {
  let charset = charsets.get(name);
  if (!charset) charsets.set(name, (charset = isEbcdic(name) ? ebcdic(name) : asciiBased(name)));
  return charset;
}

function asciiBased(name: string): Charset {
  const decode =
    name === "utf-8" ? (bytes: Buffer) => (isUtf8(bytes) ? bytes.toString() : undefined) : strictDecoder(name);
  return { name, single: !/^(utf|big5|euc-|iso-2022|shift_jis|gb)/.test(name), decode };
}

function ebcdic(name: string): Charset {
  const codes = Array.from(ebcdicTable(name), (char) => char.charCodeAt(0));
  return {
    name,
    single: true,
    toAscii: Uint8Array.from(codes, (code) => (code < 0x80 || code === NEL ? code : NOT_ASCII)),
    fromAscii: Uint8Array.from({ length: 128 }, (_, code) => codes.indexOf(code)),
    decode: strictDecoder(name),
  };
}

/** The bytes with every ASCII character as ASCII has it, and none of the others below 128. */
export function asciiView(bytes: Buffer, { toAscii }: Charset): Buffer {
  if (!toAscii) return bytes;
  const view = Buffer.allocUnsafe(bytes.length);
  for (let at = 0; at < bytes.length; at++) view[at] = toAscii[bytes[at]];
  return view;
}
