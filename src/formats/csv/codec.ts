import type { Codec } from "../format.ts";
import type { CsvOptions } from "./declaration.ts";
import { csvFrame } from "./frame.ts";
import { CsvReader } from "./reader.ts";
import { CsvScanner } from "./scanner.ts";
import { CsvWriter } from "./writer.ts";

export function csvCodec(usualDelimiter: string, mediaType: string): Codec<CsvOptions> {
  return {
    scanner: (options, expectation) => new CsvScanner(options, expectation, usualDelimiter),
    reader: (chunk, expectation) => new CsvReader(chunk, expectation),
    writer: (options, expectation) => new CsvWriter(options, expectation, usualDelimiter),
    frame: (options) => csvFrame(options, usualDelimiter, mediaType),
  };
}
