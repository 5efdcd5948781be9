import { viewOf } from "../../message/bytes.ts";

/**
 * The length and checksum of each piece of an append. With it, recovery can tell which of a file's last bytes the hub
 * wrote, although it does not have the bytes themselves.
 */
export class Trace {
  #words: DataView;
  count = 0;

  constructor(capacity: number) {
    this.#words = new DataView(new ArrayBuffer(capacity * 8));
  }

  static parse(text: string): Trace {
    const trace = new Trace(0);
    trace.#words = viewOf(Buffer.from(text, "base64"));
    trace.count = trace.#words.byteLength / 8;
    return trace;
  }

  toString(): string {
    return Buffer.from(this.#words.buffer, this.#words.byteOffset, this.count * 8).toString("base64");
  }

  /** Adds pieces that lie one after another. */
  add(view: DataView, start: number, ends: ArrayLike<number>): void {
    for (let at = 0; at < ends.length; start = ends[at++]) {
      this.#words.setUint32(this.count * 8, ends[at] - start, true);
      this.#words.setInt32(this.count++ * 8 + 4, checksum(view, start, ends[at]), true);
    }
  }

  length(piece: number): number {
    return this.#words.getUint32(piece * 8, true);
  }

  /** Whether the piece lies whole at `start`. */
  isAt(piece: number, view: DataView, start: number): boolean {
    const end = start + this.length(piece);
    return end <= view.byteLength && checksum(view, start, end) === this.#words.getInt32(piece * 8 + 4, true);
  }

  firstByte(piece: number): number {
    return this.#words.getUint8(piece * 8 + 4);
  }
}

/** Its low byte is the piece's first byte. It is stored, so it must never change. */
function checksum(view: DataView, start: number, end: number): number {
  if (start === end) return 0;
  // Fletcher's running sums, a word at a time.
  let a = 0;
  let b = 0;
  let at = start;
  for (; at + 16 <= end; at += 16) {
    b = (b + (a = (a + view.getInt32(at, true)) | 0)) | 0;
    b = (b + (a = (a + view.getInt32(at + 4, true)) | 0)) | 0;
    b = (b + (a = (a + view.getInt32(at + 8, true)) | 0)) | 0;
    b = (b + (a = (a + view.getInt32(at + 12, true)) | 0)) | 0;
  }
  for (; at < end; at++) b = (b + (a = (a + view.getUint8(at)) | 0)) | 0;
  return ((Math.imul(a, 0x9e3779b1) ^ Math.imul(b, 0x85ebca6b)) & ~0xff) | view.getUint8(start);
}
