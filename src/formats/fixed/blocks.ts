import { HubError } from "../../message/errors.ts";
import { DESCRIPTOR_BYTES, recordLength } from "./cutter.ts";

const NONE = Buffer.alloc(0);

export function cutOff(line: number, within: string, hint = ""): HubError {
  return new HubError("fixed.cut_off", `the content ends within ${within}`, {
    line,
    remedy: `It may have been cut off on its way; then ask the sender for it again. ${hint}`.trim(),
  });
}

/** Takes the block descriptor words out of a stream, and proves that its records fill each block exactly. */
export class Unblocker {
  private held: Buffer = NONE;
  /** What is left of the block at hand, and of its record. */
  private block = 0;
  private record = 0;
  private line = 0;

  push(input: Buffer): Buffer {
    const bytes = this.held.length > 0 ? Buffer.concat([this.held, input]) : input;
    const pieces: Buffer[] = [];
    let [from, at] = [0, 0];
    for (;;) {
      const taken = Math.min(this.record, bytes.length - at);
      this.record -= taken;
      at += taken;
      if (this.record > 0 || at + DESCRIPTOR_BYTES > bytes.length) break;
      if (this.block > 0) {
        this.record = recordLength(bytes, at, ++this.line);
        if ((this.block -= this.record) < 0) throw this.bad("the record is longer than what is left of its block");
        continue;
      }
      // With its first bit set, the word is all length, for large blocks.
      const large = bytes[at] > 127;
      this.block = (large ? bytes.readUInt32BE(at) - 2 ** 31 : bytes.readUInt16BE(at)) - DESCRIPTOR_BYTES;
      if (this.block < DESCRIPTOR_BYTES || (!large && bytes.readUInt16BE(at + 2) !== 0)) {
        this.line++;
        throw this.bad("the block does not start with a block descriptor word");
      }
      pieces.push(bytes.subarray(from, at));
      from = at += DESCRIPTOR_BYTES;
    }
    this.held = bytes.subarray(at);
    return Buffer.concat([...pieces, bytes.subarray(from, at)]);
  }

  end(): Buffer {
    if (this.held.length + this.block + this.record > 0) throw cutOff(Math.max(this.line, 1), "a block");
    return NONE;
  }

  private bad(message: string): HubError {
    const remedy = "Most transfers take the blocks apart and keep only record descriptors: try framing: rdw.";
    return new HubError("fixed.bad_descriptor", message, { line: this.line, remedy });
  }
}
