import { bufferOf } from "../../message/bytes.ts";
import type { HubError } from "../../message/errors.ts";
import type { Fields } from "../../message/message.ts";
import type { Spelling } from "../../objects/object.ts";
import { byteOrderMark, encodingName } from "../encoding.ts";
import type { Chunk, Codec, Frame } from "../format.ts";
import { nested, type RowReader } from "../nest/codec.ts";
import type { Verbatim } from "../verbatim.ts";
import { Cutter } from "./cutter.ts";
import type { FixedOptions } from "./declaration.ts";
import type { Dialect } from "./dialect.ts";
import { FixedScanner } from "./scanner.ts";
import { shapesOf, usualFraming } from "./shapes.ts";
import { FixedWriter, lineEndOf } from "./writer.ts";

const NONE = new Uint8Array();

class FixedReader implements RowReader {
  line: number;
  start = 0;
  layout = 0;
  fault: HubError | undefined = undefined;
  readonly spelling: Spelling;
  readonly verbatim: Verbatim;
  private readonly cutter: Cutter;

  constructor({ data, line, context }: Chunk) {
    const dialect = context as Dialect;
    const { cells, decimal, dates } = dialect.spelling;
    this.line = line;
    // One shape, whatever the store left out, keeps the checker's code fast.
    this.spelling = { cells, decimal, dates };
    this.cutter = new Cutter(bufferOf(data), dialect, line, true);
    this.verbatim = this.cutter.cursor.verbatim;
  }

  next(): Fields {
    const { cutter } = this;
    cutter.next();
    const record = cutter.shape.build(cutter.cursor);
    this.line = cutter.line;
    this.start = cutter.start;
    this.layout = cutter.layout;
    this.fault = cutter.cursor.fault;
    return record;
  }

  skip(): void {
    this.cutter.next();
  }
}

function frameOf(options: FixedOptions): Frame {
  const shapes = options.shapes ?? shapesOf(options);
  const framing = usualFraming(options, shapes);
  const binary = framing.endsWith("dw") || shapes.some((shape) => shape.binary);
  return {
    contentType: binary ? "application/octet-stream" : `text/plain; charset=${encodingName(options.encoding)}`,
    open: () => byteOrderMark(options.encoding),
    between: NONE,
    close: NONE,
    binary,
    bare: framing === "line" && !(options.framing ?? options.lineEnd ?? options.layouts ?? options.group),
    lineEnd: framing === "line" ? lineEndOf(options) : undefined,
  };
}

export const fixedCodec: Codec<FixedOptions> = nested<FixedOptions>({
  scanner: (options, expectation) => new FixedScanner(options, expectation),
  reader: (chunk) => new FixedReader(chunk),
  writer: (options, expectation) => new FixedWriter(options, expectation, 0),
  layoutWriter: (options, layout, expectation) => new FixedWriter(options, expectation, layout),
  frame: frameOf,
});
