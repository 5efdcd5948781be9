import { createHash } from "node:crypto";

/** `length` hex digits. They end up in stored names and in ids, so this must never change. */
export function shortHash(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
