import type { Chunk, Expectation, FormatChoice } from "../../src/formats/format.ts";
import { loadCodec } from "../../src/formats/registry.ts";
import { Sink } from "../../src/formats/sink.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { compileCheckers } from "../../src/objects/checker.ts";

export interface Setting extends Partial<Expectation> {
  /** The sizes of the pieces that the input is pushed in, used in turn. */
  cuts?: number[];
}

const expecting = (setting: Setting): Expectation => ({ objects: {}, limits: defaultLimits, ...setting });

export async function chunksOf(input: string | Uint8Array, format: FormatChoice, setting: Setting = {}) {
  const bytes = Buffer.from(input);
  const scanner = (await loadCodec(format.type)).scanner(format, expecting(setting));
  const { cuts = [bytes.length] } = setting;
  const chunks: Chunk[] = [];
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    chunks.push(...scanner.push(bytes.subarray(at, (at += cuts[turn % cuts.length]))));
  }
  return [...chunks, ...scanner.end()];
}

/** The records and their lines, read from chunks as the store gives them back, and typed if there is an object. */
export async function readAll(input: string | Uint8Array, format: FormatChoice, setting: Setting = {}) {
  const codec = await loadCodec(format.type);
  const check = setting.object ? compileCheckers(setting.objects ?? {}, {})[setting.object] : undefined;
  const records: any[] = [];
  const lines: number[] = [];
  for (const chunk of await chunksOf(input, format, setting)) {
    const stored = {
      ...chunk,
      data: new Uint8Array(chunk.data),
      context: JSON.parse(JSON.stringify(chunk.context ?? null)),
    };
    const reader = codec.reader(stored, expecting(setting));
    for (let at = 0; at < chunk.count; at++) {
      records.push(reader.next());
      check?.(records.at(-1), reader.spelling);
      lines.push(reader.line);
    }
  }
  return { records, lines };
}

/** One file of these bodies. */
export async function writeAll(bodies: unknown[], format: FormatChoice, setting: Setting = {}): Promise<Buffer> {
  const codec = await loadCodec(format.type);
  const writer = codec.writer(format, expecting(setting), true);
  const frame = codec.frame(format, expecting(setting), true);
  const parts: Uint8Array[] = [];
  let head: string | undefined;
  for (const body of bodies) {
    const sink = new Sink(1);
    writer.write(body, sink);
    parts.push(head === undefined ? frame.open((head = writer.head)) : frame.between);
    const fit = writer.head === head ? undefined : frame.fit?.(parts[0], writer.head);
    parts.push(fit ? fit(sink.written()) : sink.written());
  }
  return Buffer.concat([...parts, frame.close]);
}
