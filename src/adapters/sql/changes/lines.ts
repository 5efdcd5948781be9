import { Sink } from "../../../formats/sink.ts";
import type { Verb } from "../../../message/message.ts";

const LF = 10;

/** Lines that are cut anywhere, in pieces that end where a line does. */
export async function* wholeLines(content: AsyncIterable<Buffer> | Iterable<Buffer>): AsyncGenerator<Buffer> {
  const pending: Buffer[] = [];
  for await (const piece of content) {
    const end = piece.lastIndexOf(LF) + 1;
    if (end > 0) yield Buffer.concat([...pending.splice(0), piece.subarray(0, end)]);
    pending.push(piece.subarray(end));
  }
}

/** Lines of rows, cut anywhere, with a verb put before each. `keep` sees each one, with its line end. */
export async function* withVerb(
  verb: Verb,
  content: AsyncIterable<Buffer>,
  keep?: (bytes: Buffer, start: number, end: number) => boolean,
): AsyncGenerator<Buffer> {
  const prefix = `${verb}\t`;
  for await (const bytes of wholeLines(content)) {
    const sink = new Sink();
    for (let start = 0, end; (end = bytes.indexOf(LF, start) + 1) > 0; start = end) {
      if (keep && !keep(bytes, start, end)) continue;
      sink.ascii(prefix);
      sink.append(bytes.subarray(start, end));
    }
    if (sink.length > 0) yield sink.written();
  }
}
