import type { Chunk, Codec, Expectation } from "../../src/formats/format.ts";
import { Sink } from "../../src/formats/sink.ts";
import { HubError } from "../../src/message/errors.ts";
import { defaultLimits, type Limits } from "../../src/message/limits.ts";
import { SCALARS, type FieldType, type Objects, type Scalar } from "../../src/objects/object.ts";

export const anything: Expectation = { objects: {}, limits: defaultLimits };

export function limited(limits: Partial<Limits>): Expectation {
  return { objects: {}, limits: { ...defaultLimits, ...limits } };
}

/** Each record is the first of these objects, whose fields are given as `{ lines: "Line[]" }`. */
export function declared(definitions: Record<string, Record<string, string>>): Expectation {
  const typeOf = (text: string): FieldType => {
    if (text.endsWith("[]")) return { list: typeOf(text.slice(0, -2)) };
    return SCALARS.includes(text as Scalar) ? { scalar: text as Scalar } : { object: text };
  };
  const objects: Objects = {};
  for (const [name, types] of Object.entries(definitions)) {
    const fields = Object.entries(types).map(([field, type]) => ({ name: field, type: typeOf(type), optional: true }));
    objects[name] = { name, key: [], verbs: [], fields };
  }
  return { objects, object: Object.keys(objects)[0], limits: defaultLimits };
}

/** Drives a codec as the engine does. */
export function driver<Options>(codec: Codec<Options>) {
  /** `sizes`: how many bytes to push at a time, in turn. */
  function scan(input: string | Buffer, options = {} as Options, expectation = anything, sizes = [Infinity]): Chunk[] {
    const bytes = Buffer.from(input);
    const scanner = codec.scanner(options, expectation);
    const chunks: Chunk[] = [];
    for (let at = 0, turn = 0; at < bytes.length; turn++) {
      chunks.push(...scanner.push(bytes.subarray(at, (at += sizes[turn % sizes.length]))));
    }
    return [...chunks, ...scanner.end()];
  }

  function readWithLines(...args: Parameters<typeof scan>): { line: number; body: any }[] {
    return scan(...args).flatMap(({ data, count, line, context }) => {
      // Only this much of a chunk comes back from the store.
      const stored = {
        data: new Uint8Array(data),
        count,
        line,
        context: context && JSON.parse(JSON.stringify(context)),
      };
      const reader = codec.reader(stored, args[2] ?? anything);
      return Array.from({ length: count }, () => ({ body: reader.next(), line: reader.line }));
    });
  }

  function write(bodies: unknown[], options = {} as Options, many = false, expectation = anything): Buffer {
    const writer = codec.writer(options, expectation, many);
    const frame = codec.frame(options, expectation, many);
    const sink = new Sink(8);
    sink.append(frame.open(writer.head));
    for (const [at, body] of bodies.entries()) {
      if (at > 0) sink.append(frame.between);
      writer.write(body, sink);
    }
    sink.append(frame.close);
    return sink.written();
  }

  const read = (...args: Parameters<typeof scan>) => readWithLines(...args).map(({ body }) => body);
  return { scan, read, readWithLines, write };
}

/** The `HubError` that `action` must throw. */
export function refusal(action: () => unknown): HubError {
  try {
    action();
  } catch (error) {
    if (error instanceof HubError) return error;
    throw error;
  }
  throw new Error("nothing was refused");
}
