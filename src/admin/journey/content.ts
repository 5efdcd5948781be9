import { isUtf8 } from "node:buffer";
import type { Pieces } from "../../engine/segment.ts";
import { Utf8Stream } from "../../formats/encoding.ts";
import { stringifyJson } from "../../formats/json/write.ts";
import { bufferOf } from "../../message/bytes.ts";
import { StoredBytes } from "../../message/message.ts";
import { mapValues, type Mask } from "../masking/mask.ts";
import type { Shown } from "../shapes/journey.ts";
import type { Sent } from "./sent.ts";

export const SHOWN_BYTES = 64 * 1024;

/** A whole body, as one login may have it. One that has neither text nor bytes cannot be masked, and is withheld. */
export interface Content {
  format: string;
  length: number;
  text?: string;
  /** What a download gives, where that is not the text. */
  bytes?: Uint8Array | Pieces;
}

function ofText(format: string, text: string): Content {
  return { format, text, length: Buffer.byteLength(text) };
}

export function readable(bytes: Uint8Array): string | undefined {
  return isUtf8(bytes) && !bytes.includes(0) ? bufferOf(bytes).toString() : undefined;
}

function ofBytes(format: string, bytes: Uint8Array | Pieces, text: string | undefined, mask: Mask): Content {
  const { length } = bytes;
  if (mask.active && (text === undefined || !mask.seesAll)) return { format, length };
  const masked = text && mask.text(text);
  return { format, length, text: masked, bytes: masked === text ? bytes : undefined };
}

export function contentOfBody(body: unknown, pieces: Pieces | undefined, mask: Mask): Content {
  if (body instanceof StoredBytes) return ofBytes("bytes", pieces!, undefined, mask);
  if (body instanceof Uint8Array) return ofBytes("bytes", body, readable(body), mask);
  const masked = mask.body(body);
  if (typeof masked === "string") return ofText("text", masked);
  const writable = mapValues(masked, (value) => (value instanceof StoredBytes ? `(${value.length} bytes)` : value));
  return ofText("json", stringifyJson(writable ?? null, 2));
}

export function contentOfSent({ format, content, pieces, records }: Sent, mask: Mask): Content | undefined {
  if (!format) return records && contentOfBody(records[0], undefined, mask);
  if (!content) return ofBytes(format.type, pieces!, undefined, mask);
  const { type, encoding } = format;
  const text = typeof encoding === "string" ? decode(content, encoding) : readable(content);
  const fielded = records !== undefined && type !== "bytes" && type !== "text";
  // Where its text cannot be shown, or not masked, its records can.
  if (fielded && mask.active && (text === undefined || !mask.seesAll))
    return contentOfBody(records.length === 1 ? records[0] : records, undefined, mask);
  const whole = ofBytes(type, content, text, mask);
  return text === undefined && fielded ? { ...whole, text: contentOfBody(records, undefined, mask).text } : whole;
}

function decode(content: Buffer, encoding: string): string {
  const stream = new Utf8Stream(encoding);
  return Buffer.concat([stream.push(content), stream.end()]).toString();
}

/** No more of it than a screen takes. */
export function shown({ format, length, text, bytes }: Content): Shown & { text?: string } {
  const cut = text !== undefined && text.length > SHOWN_BYTES;
  const form = cut ? "cut" : text !== undefined ? "whole" : bytes ? "binary" : "withheld";
  return { format, bytes: length, form, text: cut ? text.slice(0, SHOWN_BYTES).replace(/[\ud800-\udbff]$/, "") : text };
}
