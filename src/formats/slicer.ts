/** V8 maps fresh memory for each string that is much larger. */
const WINDOW_BYTES = 32 * 1024;

/** Cuts ASCII texts from a window of the bytes, which costs a fraction of decoding each. */
export class Slicer {
  private readonly bytes: Buffer;
  private window = "";
  private start = 0;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  ascii(start: number, end: number): string {
    if (start < this.start || end > this.start + this.window.length) this.move(start, end);
    return this.window.slice(start - this.start, end - this.start);
  }

  private move(start: number, end: number): void {
    // The first are small, for a reader of only a few records.
    const size = Math.min(4 * this.window.length + 512, WINDOW_BYTES);
    this.window = this.bytes.toString("latin1", start, Math.max(end, start + size));
    this.start = start;
  }
}
