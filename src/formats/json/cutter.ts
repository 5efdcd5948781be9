import { HubError, quote } from "../../message/errors.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import { Packer } from "../packed.ts";
import type { Chunk } from "../format.ts";
import { JsonSyntax, type Listener } from "./syntax.ts";

const LIST = 91;
const OBJECT = 123;
const NULL = 110;
const NAMES_SHOWN = 12;

/** Finds the records in JSON as it is being proved well formed, and packs them into chunks. */
export class JsonCutter implements Listener {
  private readonly syntax: JsonSyntax;
  private readonly packer = new Packer();
  private readonly limits: Limits;
  private readonly path: string;
  private readonly lines: boolean;
  private bytes: Buffer = Buffer.alloc(0);

  /** The text being kept: where it starts in `bytes`, and what came of it in earlier pushes. */
  private keeping: "record" | "name" | undefined;
  private start = 0;
  private startLine = 0;
  private earlier: Buffer[] = [];
  private earlierBytes = 0;

  /** The first byte and the line of the current document. */
  private opener = 0;
  private documentLine = 0;
  /** The depth of the items of the list of records, while inside it. */
  private itemDepth = -1;
  /** The names that lead to the current value. */
  private readonly names: string[] = [];
  private found = false;
  /** The fields of the deepest object on the way to `path`, to show if it is not there. */
  private nearest: string[] = [];
  private nearestDepth = 0;

  /** `lines`: each line is a document, and a top-level array is one record. */
  constructor(path: string, lines: boolean, limits: Limits) {
    this.syntax = new JsonSyntax(this, limits, lines);
    this.limits = limits;
    this.path = path;
    this.lines = lines;
  }

  push(bytes: Buffer): Chunk[] {
    this.bytes = bytes;
    this.syntax.push(bytes);
    if (this.keeping) {
      this.earlier.push(bytes.subarray(this.start));
      this.earlierBytes += bytes.length - this.start;
      this.start = 0;
      this.checkSize(0);
    }
    return this.packer.take();
  }

  finish(): Chunk[] {
    this.syntax.end();
    return this.packer.end();
  }

  value(first: number, at: number, depth: number): boolean {
    if (depth === this.itemDepth) return this.keep("record", at);
    if (depth === 0) this.startDocument(first, at);
    if (depth === 0 && this.path === "") {
      this.found = true;
      return first === LIST && !this.lines ? this.enterList(depth) : this.keep("record", at);
    }
    const here = this.names.slice(0, depth).join(".");
    if (here !== this.path) return first === OBJECT && (depth === 0 || this.path.startsWith(`${here}.`));
    this.found = true;
    if (first === LIST) return this.enterList(depth);
    // Some senders give a list of one as the item itself, and a list of none as null.
    if (first === OBJECT) return this.keep("record", at);
    if (first === NULL) return false;
    throw this.pathError(`${quote(this.path)} is a single value, not a list of records`, this.syntax.line);
  }

  name(at: number): void {
    this.keep("name", at);
  }

  end(at: number, depth: number): void {
    if (this.keeping) this.release(at, depth);
    if (depth < this.itemDepth) this.itemDepth = -1;
    if (depth > 0 || this.found) return;
    const there = this.nearest.length > 0 ? `it has ${this.nearest.map(quote).join(", ")}` : "it has no fields";
    const what = this.opener === LIST ? "it is a list itself" : there;
    throw this.pathError(`the document has nothing at ${quote(this.path)}: ${what}`, this.documentLine);
  }

  private startDocument(first: number, at: number): void {
    const { line } = this.syntax;
    const follows = (first === OBJECT && this.opener === OBJECT) || (this.lines && line > this.documentLine);
    if (this.opener !== 0 && !follows) {
      const remedy = this.lines
        ? "Put each value on a line of its own."
        : "If each line is a record, set format: ndjson.";
      throw this.syntax.error(at, `more follows the end of the ${this.lines ? "value" : "document"}`, remedy);
    }
    this.opener = first;
    this.documentLine = line;
    this.found = false;
    this.nearestDepth = 0;
    if (this.nearest.length > 0) this.nearest = [];
  }

  private enterList(depth: number): true {
    this.itemDepth = depth + 1;
    return true;
  }

  private keep(what: "record" | "name", at: number): false {
    this.keeping = what;
    this.start = at;
    this.startLine = this.syntax.line;
    return false;
  }

  private release(end: number, depth: number): void {
    this.checkSize(end - this.start);
    let text = this.bytes.subarray(this.start, end);
    if (this.earlier.length > 0) {
      text = Buffer.concat([...this.earlier, text]);
      this.earlier = [];
      this.earlierBytes = 0;
    }
    if (this.keeping === "record") this.packer.add(this.startLine).append(text);
    else this.noteName(JSON.parse(text.toString()) as string, depth);
    this.keeping = undefined;
  }

  private noteName(name: string, depth: number): void {
    this.names[depth - 1] = name;
    if (depth > this.nearestDepth) {
      this.nearestDepth = depth;
      this.nearest = [];
    }
    if (depth === this.nearestDepth && this.nearest.length < NAMES_SHOWN) {
      this.nearest.push(this.names.slice(0, depth).join("."));
    }
  }

  private checkSize(moreBytes: number): void {
    if (this.earlierBytes + moreBytes > this.limits.record) throw limitError("record", this.limits, this.startLine);
  }

  private pathError(problem: string, line: number): HubError {
    const remedy = this.opener === LIST ? "Leave out records." : "Set records to the path of the list, as data.items.";
    return new HubError("json.records", problem, { line, remedy });
  }
}
