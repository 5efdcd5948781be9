import { isUtf8 } from "node:buffer";
import { byteOrderMark, encode } from "../encoding.ts";
import type { Chunk, Codec, Expectation, Frame, Reader, Writer } from "../format.ts";
import { Unpacker } from "../packed.ts";
import type { JsonOptions } from "./declaration.ts";
import { parseJson } from "./parse.ts";
import { JsonScanner, parseObject, proveObject } from "./scanner.ts";
import { stringifyJson, writeJson } from "./write.ts";

class JsonReader extends Unpacker implements Reader {
  private readonly expectation: Expectation;

  constructor(chunk: Chunk, expectation: Expectation) {
    super(chunk);
    this.expectation = expectation;
  }

  next(): unknown {
    return parseJson(this.nextText(), this.expectation);
  }
}

/** The `records` option as names joined by dots. JSONPath's `$.data.items[*]` means the same as `data.items`. */
function pathOf({ records }: JsonOptions): string {
  return records?.replace(/^\$(?:\.|$|(?=\[))|\[\*?\]$/g, "") ?? "";
}

/** The text around a list of records at the `records` path, and the indentation of each. */
function listAround(options: JsonOptions): { open: string; close: string; margin: string } {
  const path = pathOf(options);
  const names = path === "" ? [] : path.split(".");
  const sample = stringifyJson(
    names.reduceRight<unknown>((inside, name) => ({ [name]: inside }), [0]),
    options.indent,
  );
  const at = sample.lastIndexOf("0");
  const margin = " ".repeat((names.length + 1) * (options.indent ?? 0));
  return { open: sample.slice(0, at).trimEnd(), close: sample.slice(at + 1), margin };
}

/** Writes each record as `before`, its JSON with `margin` before each line but the first, and `after`. */
function writer(options: JsonOptions, { limits }: Expectation, before: string, margin: string, after: string): Writer {
  const { indent, encoding } = options;
  if (indent === undefined && encoding === undefined && before === "") {
    return {
      head: "",
      write(body, sink) {
        writeJson(body, sink, limits);
        if (after === "\n") sink.byte(10);
        else sink.ascii(after);
      },
    };
  }
  return {
    head: "",
    write(body, sink) {
      const text = stringifyJson(body, indent, limits).replaceAll("\n", `\n${margin}`);
      sink.append(encode(before + text + after, encoding));
    },
  };
}

function frame(type: string, encoding: string | undefined, open = "", between = "", close = ""): Frame {
  const opening = Buffer.concat([byteOrderMark(encoding), encode(open, encoding)]);
  return {
    contentType: encoding === undefined ? type : `${type}; charset=${encoding}`,
    open: () => opening,
    between: encode(between, encoding),
    close: encode(close, encoding),
  };
}

export const jsonCodec: Codec<JsonOptions> = {
  scanner: (options, expectation) => new JsonScanner(options.encoding, pathOf(options), false, expectation),
  prove(content, { encoding, records }, expectation, wanted) {
    if (records !== undefined || (encoding && !/^utf-?8$/i.test(encoding)) || !isUtf8(content)) return undefined;
    return (wanted ? parseObject : proveObject)(content, expectation);
  },
  reader: (chunk, expectation) => new JsonReader(chunk, expectation),
  writer(options, expectation, many) {
    const margin = many || pathOf(options) ? listAround(options).margin : "";
    return writer(options, expectation, margin && `\n${margin}`, margin, "");
  },
  frame(options, _expectation, many) {
    const { open, close } = many || pathOf(options) ? listAround(options) : { open: "", close: "" };
    return frame("application/json", options.encoding, open, ",", options.indent ? `${close}\n` : close);
  },
};

export const ndjsonCodec: Codec<JsonOptions> = {
  scanner: (options, expectation) => new JsonScanner(options.encoding, pathOf(options), true, expectation),
  reader: (chunk, expectation) => new JsonReader(chunk, expectation),
  writer(options, expectation) {
    const { open, close } = pathOf(options) ? listAround(options) : { open: "", close: "" };
    return writer(options, expectation, open, "", `${close}\n`);
  },
  frame: ({ encoding }) => ({ ...frame("application/x-ndjson", encoding), lineEnd: encode("\n", encoding) }),
};
