import { fixed } from "../../src/formats/fixed/declaration.ts";
import type { FormatChoice } from "../../src/formats/format.ts";
import { stringifyJson } from "../../src/formats/json/write.ts";
import { loadCodec } from "../../src/formats/registry.ts";
import type { HubError } from "../../src/message/errors.ts";
import { defaultLimits } from "../../src/message/limits.ts";
import { createKit } from "../../src/project/kit.ts";
import { chunksOf, type Setting } from "./flat.ts";

const schema = fixed.options(createKit());

/** The format as a project would have it. */
export function format(options: object, copybook?: string | Buffer): FormatChoice {
  const checked = schema.parse(copybook === undefined ? options : { ...options, copybook: "a.cpy" });
  return { ...fixed.resolve!(checked, () => Buffer.from(copybook!)), type: "fixed" };
}

/** Each record as JSON, with every digit. One that is to be suspended is `line: code: message`. */
export async function texts(input: string | Uint8Array, choice: FormatChoice, setting: Setting = {}) {
  const codec = await loadCodec(choice.type);
  const all: string[] = [];
  for (const chunk of await chunksOf(input, choice, setting)) {
    const stored = { ...chunk, data: new Uint8Array(chunk.data), context: JSON.parse(JSON.stringify(chunk.context)) };
    const reader = codec.reader(stored, { objects: {}, limits: defaultLimits, ...setting });
    for (let at = 0; at < chunk.count; at++) {
      const record = reader.next();
      const { fault, line } = reader;
      all.push(fault ? `${line}: ${fault.code}: ${fault.message}` : stringifyJson(record));
    }
  }
  return all;
}

/** The error as `line: code: message | remedy`. */
export async function failure(work: () => unknown): Promise<string> {
  try {
    await work();
  } catch (error) {
    const { line, code, message, remedy } = error as HubError;
    return `${line ?? "-"}: ${code}: ${message} | ${remedy}`;
  }
  return "no error";
}

export const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
