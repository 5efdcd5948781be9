import { bufferOf } from "../../message/bytes.ts";
import type { Field, Spelling } from "../../objects/object.ts";
import type { Chunk, Expectation } from "../format.ts";
import type { RowReader } from "../nest/codec.ts";
import type { Verbatim } from "../verbatim.ts";
import { matchFields, positionName } from "./columns.ts";
import type { Layout } from "./layout.ts";
import { Lookahead } from "./lookahead.ts";
import { Tokenizer } from "./tokenizer.ts";

type Build = (cells: Lookahead) => Record<string, unknown>;

const BUILDERS_MAX = 64;
const builders = new Map<string, Build>();

/** A function with an object literal for these columns: several times as fast as adding fields one by one. */
function builderFor(names: string[], method: string): Build {
  const key = method + JSON.stringify(names);
  let build = builders.get(key);
  if (build) return build;
  // A plain "__proto__" in a literal would set the prototype.
  const property = (name: string) => (name === "__proto__" ? '["__proto__"]' : JSON.stringify(name));
  const reads = names.map((_, at) => `const c${at} = cells.${method}(${at});`);
  const named = names.flatMap((name, at) => (name ? `${property(name)}: c${at}` : []));
  const nameless = names.flatMap((name, at) =>
    name ? [] : `if (String(c${at} ?? "").trim()) row.${positionName(at)} = c${at};`,
  );
  const code = `${reads.join("")} const row = { ${named.join(",")} }; ${nameless.join("")} return row;`;
  // oxlint-disable-next-line typescript/no-implied-eval -- a header is only ever a string literal, quoted as JSON
  build = new Function("cells", code) as Build;
  if (builders.size === BUILDERS_MAX) builders.clear();
  builders.set(key, build);
  return build;
}

/** The object may have gained a field or a `column` since the file was accepted. */
function rematched(names: string[], fields: Field[]): string[] {
  const missing = fields.filter(({ name }) => !names.includes(name));
  if (missing.length === 0 || names.length + missing.length === fields.length) return names;
  const free = names.map((name) => (fields.some((field) => field.name === name) ? "" : name));
  return matchFields(free, missing).map((field, at) => field?.name ?? names[at]);
}

export class CsvReader implements RowReader {
  line: number;
  start = 0;
  readonly layout = 0;
  readonly spelling: Spelling;
  readonly verbatim: Verbatim;
  private readonly cells: Lookahead;
  private readonly build: Build;

  constructor({ data, count, line, context }: Chunk, { objects, object }: Expectation) {
    const layout = context as Layout;
    const { cells, decimal, dates } = layout.spelling;
    this.line = line;
    // One shape, whatever the store left out, keeps the checker's code fast.
    this.spelling = { cells, decimal, dates };
    this.cells = new Lookahead(new Tokenizer(bufferOf(data), layout, line), layout.names.length, count);
    this.verbatim = this.cells.verbatim;
    this.build = builderFor(
      object === undefined ? layout.names : rematched(layout.names, objects[object].fields),
      layout.grid ? "value" : "cell",
    );
  }

  next(): Record<string, unknown> {
    this.skip();
    return this.build(this.cells);
  }

  skip(): void {
    this.cells.nextRow();
    this.line = this.cells.line;
    this.start = this.cells.start;
  }
}
