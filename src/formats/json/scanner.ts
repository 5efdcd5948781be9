import type { Limits } from "../../message/limits.ts";
import { Utf8Stream } from "../encoding.ts";
import type { Chunk, Expectation, Scanner } from "../format.ts";
import { JsonCutter } from "./cutter.ts";
import { parseJson } from "./parse.ts";
import { JsonSyntax } from "./syntax.ts";

const SMALL_BYTES = 64 * 1024;
/** No NDJSON starts with a bracket alone on its line. Such a file is ordinary JSON under the wrong name. */
const PRETTY = /^\s*[[{][ \t]*[\r\n]/;

/** Holds back the start of an input: most are one small object, for which one `JSON.parse` is the whole proof. */
export class JsonScanner implements Scanner {
  private readonly utf8: Utf8Stream;
  private readonly path: string;
  private readonly lines: boolean;
  private readonly expectation: Expectation;
  private held: Buffer[] = [];
  private heldBytes = 0;
  private cutter: JsonCutter | undefined;

  constructor(encoding: string | undefined, path: string, lines: boolean, expectation: Expectation) {
    this.utf8 = new Utf8Stream(encoding);
    this.path = path;
    this.lines = lines;
    this.expectation = expectation;
  }

  push(input: Buffer): Chunk[] {
    const bytes = this.utf8.push(input);
    if (this.cutter) return this.cutter.push(bytes);
    this.hold(bytes);
    return this.heldBytes < SMALL_BYTES ? [] : this.cut(this.release());
  }

  end(): Chunk[] {
    this.hold(this.utf8.end());
    const bytes = this.release();
    const whole = this.cutter || this.lines || this.path !== "" ? undefined : parseObject(bytes, this.expectation);
    return whole ? [whole] : [...this.cut(bytes), ...this.cutter!.finish()];
  }

  private hold(bytes: Buffer): void {
    if (bytes.length > 0) this.held.push(bytes);
    this.heldBytes += bytes.length;
  }

  private release(): Buffer {
    const { held } = this;
    this.held = [];
    return held.length === 1 ? held[0] : Buffer.concat(held);
  }

  private cut(bytes: Buffer): Chunk[] {
    if (!this.cutter) {
      const lines = this.lines && !PRETTY.test(bytes.toString("latin1", 0, 256));
      this.cutter = new JsonCutter(this.path, lines, this.expectation.limits);
    }
    return this.cutter.push(bytes);
  }
}

function mayBeObject(data: Buffer, limits: Limits): boolean {
  return data[0] === 123 && data.length <= limits.record;
}

/** The chunk of UTF-8 that is one object, with that record. */
export function parseObject(data: Buffer, expectation: Expectation): Chunk | undefined {
  const { limits } = expectation;
  if (!mayBeObject(data, limits)) return undefined;
  const text = data.toString();
  if (mayNestDeeper(text, limits.nesting)) return undefined;
  try {
    return { data, count: 1, line: 1, records: [parseJson(text, expectation)] };
  } catch {
    // The cutter reads several documents, and says better what is wrong.
    return undefined;
  }
}

/** The same, but it builds nothing, so the collector has nothing to keep until a commit. */
export function proveObject(data: Buffer, { limits }: Expectation): Chunk | undefined {
  if (!mayBeObject(data, limits)) return undefined;
  let values = 0;
  const syntax = new JsonSyntax({ value: () => (values++, false), name: ignore, end: ignore }, limits, false);
  syntax.push(data, true);
  syntax.end();
  return values === 1 ? { data, count: 1, line: 1 } : undefined;
}

function ignore(): void {}

function mayNestDeeper(text: string, levels: number): boolean {
  let left = levels;
  for (let at = 0; at >= 0 && left >= 0; at = text.indexOf("{", at + 1)) left--;
  for (let at = text.indexOf("["); at >= 0 && left >= 0; at = text.indexOf("[", at + 1)) left--;
  return left < 0;
}
