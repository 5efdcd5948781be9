import { codeAt } from "../message/chars.ts";
import type { Verbatim } from "./verbatim.ts";

/** A growing buffer that writers put bytes in. Its memory is its own, so it can be moved to another thread. */
export class Sink {
  bytes: Buffer;
  view: DataView;
  length = 0;
  /** Of the record from which the one being written was made. */
  verbatim: Verbatim | undefined = undefined;
  /** Whether JSON written here is for `parseExact`, and must say what type each value had. */
  exact = false;
  // To read a typed array's own length costs V8 two conversions.
  private capacity: number;

  constructor(capacity = 1024) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.capacity = capacity | 0;
    this.view = new DataView(this.bytes.buffer);
  }

  /** Makes room for `count` more bytes. `bytes` and `view` may be new afterwards. */
  reserve(count: number): void {
    if (this.length + count > this.capacity) this.grow(count);
  }

  private grow(count: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(this.bytes.length * 2, this.length + count));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.capacity = larger.length | 0;
    this.view = new DataView(larger.buffer);
  }

  byte(byte: number): void {
    this.reserve(1);
    this.bytes[this.length++] = byte;
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Appends text as UTF-8. */
  text(text: string): void {
    this.reserve(text.length * 3);
    this.length += this.bytes.write(text, this.length);
  }

  /** Appends short text that is known to be ASCII, such as a number, faster than `text` does. */
  ascii(text: string): void {
    const count = text.length;
    this.reserve(count);
    const { bytes, length } = this;
    for (let at = 0; at < count; at++) bytes[length + at] = codeAt(text, at);
    this.length = length + count;
  }

  /** What was written, not copied. */
  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
