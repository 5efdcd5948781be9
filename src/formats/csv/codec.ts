import type { Codec } from "../format.ts";
import { nested } from "../nest/codec.ts";
import type { CsvOptions } from "./declaration.ts";
import { csvFrame } from "./frame.ts";
import { type Kinds, LayoutsReader, layoutsScanner, layoutWriter } from "./layouts.ts";
import { CsvReader } from "./reader.ts";
import { CsvScanner } from "./scanner.ts";
import { CsvWriter } from "./writer.ts";

export function csvCodec(usualDelimiter: string, mediaType: string): Codec<CsvOptions> {
  return nested<CsvOptions>({
    scanner: (options, expectation) =>
      options.layouts
        ? layoutsScanner(options, expectation, usualDelimiter)
        : new CsvScanner(options, expectation, usualDelimiter),
    reader: (chunk, expectation) =>
      (chunk.context as Kinds).kinds ? new LayoutsReader(chunk) : new CsvReader(chunk, expectation),
    writer: (options, expectation) => new CsvWriter(options, expectation, usualDelimiter),
    layoutWriter: (options, layout, expectation) => layoutWriter(options, layout, expectation, usualDelimiter),
    frame: (options) => csvFrame(options, usualDelimiter, mediaType),
  });
}
