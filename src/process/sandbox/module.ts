import { SourceMap } from "node:module";
import { compileFunction, type Context } from "node:vm";
import * as crossdock from "../../index.ts";
import type { Code } from "./protocol.ts";

const FILE = "crossdock.process.js";
const FRAME = /crossdock\.process\.js:(\d+):(\d+)/g;

/** One version of a process's code, compiled. */
export class Module {
  readonly #code: Code;
  readonly #context: Context;
  readonly #parse: (text: string) => unknown;
  #factory?: Function;
  #map?: SourceMap;

  constructor(code: Code, context: Context, parse: (text: string) => unknown) {
    this.#code = code;
    this.#context = context;
    this.#parse = parse;
  }

  /** Each instance has a copy of its own, so that what one leaves in a variable cannot change another's replay. */
  evaluate(): { run: (...given: unknown[]) => unknown; settings: unknown } {
    const options = { filename: FILE, parsingContext: this.#context };
    this.#factory ??= compileFunction(this.#code.code, ["module", "exports", "require"], options);
    const module = { exports: {} as { default: (...given: unknown[]) => unknown } };
    this.#factory(module, module.exports, () => crossdock);
    return { run: module.exports.default, settings: this.#parse(this.#code.settings) };
  }

  /** The text, with the place in the project's files that is innermost in the stack. */
  placed(text: string, stack = new Error().stack!): string {
    for (const [, line, column] of stack.matchAll(FRAME)) {
      const found = (this.#map ??= new SourceMap(JSON.parse(this.#code.sourceMap))).findEntry(+line - 1, +column - 1);
      if ("originalSource" in found && !/node_modules|^</.test(decodeURIComponent(found.originalSource)))
        return `${text} (${decodeURIComponent(found.originalSource)}:${found.originalLine + 1})`;
    }
    return text;
  }
}
