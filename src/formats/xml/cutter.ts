import { SaxesParser, type SaxesTagPlain } from "saxes";
import { HubError, quote } from "../../message/errors.ts";
import { limitError, type Limits } from "../../message/limits.ts";
import type { Chunk } from "../format.ts";
import { Packer } from "../packed.ts";
import { badAmpersand, countLineBreaks, explain, syntaxError, truncated, type Opened } from "./errors.ts";
import { isBlank, isDeclaration, localOf, Scope, stepsOf, PARSING } from "./names.ts";
import type { XmlContext } from "./reader.ts";

const PATHS_SHOWN = 12;

interface Open extends Opened {
  scope: Scope;
}

/** Proves that text is well-formed XML, and packs the elements at a path into chunks. Positions count characters. */
export class XmlCutter {
  private readonly parser = new SaxesParser({ ...PARSING, position: false });
  private readonly packer = new Packer();
  private readonly limits: Limits;
  private readonly records: string | undefined;
  /** Local names, or `*` for any. */
  private readonly steps: string[];
  private readonly top = Scope.of();
  private readonly open: Open[] = [];
  private closed: Open | undefined;
  /** How many of the open elements are steps of the path. With all of them, the parser is inside a record. */
  private matched = 0;
  private ending = false;

  /** The input since the start of the current record, or else since the last tag. */
  private held = "";
  private heldFrom = 0;
  private tagEnd = 0;
  private tagEndLine = 1;
  private recordStart = 0;
  private recordLine = 0;
  private contextScope = this.top;
  private context: XmlContext | undefined;

  private found = false;
  /** What is there instead of records. */
  private readonly others = new Set<string>();

  constructor(records: string | undefined, limits: Limits) {
    const steps = stepsOf(records).map(localOf);
    this.records = records;
    this.steps = steps.length > 0 ? steps : ["*"];
    this.limits = limits;
    this.parser.on("opentag", (tag) => this.enter(tag));
    this.parser.on("closetag", () => this.leave());
    this.parser.on("text", (text) => this.noteText(text));
    this.parser.on("cdata", (text) => this.noteText(text));
    this.parser.on("error", ({ message }) => this.complain(message));
  }

  push(text: string): Chunk[] {
    this.held += text;
    this.parser.write(text);
    const inRecord = this.matched === this.steps.length;
    const from = inRecord ? this.recordStart : this.tagEnd;
    if (from > this.heldFrom) this.held = this.held.slice(from - this.heldFrom);
    this.heldFrom = from;
    if (this.held.length > this.limits.record) {
      throw this.ampersandError() ?? this.sizeError(inRecord ? this.recordLine : this.tagEndLine);
    }
    return this.packer.take();
  }

  finish(): Chunk[] {
    if (this.tagEnd === 0 && isBlank(this.held)) return [];
    this.ending = true;
    this.parser.close();
    if (this.found || this.others.size === 0) return this.packer.end();
    const problem = `no element is at ${quote(this.records!)}: the document has ${[...this.others].join(", ")}`;
    throw new HubError("xml.records", problem, {
      remedy: "Set records to the path from the root element to each record, as /orders/order.",
    });
  }

  private enter({ name, attributes }: SaxesTagPlain): void {
    const { open, parser, steps } = this;
    const depth = open.length;
    const outer = depth > 0 ? open[depth - 1].scope : this.top;
    const scope = outer.enter(attributes);
    this.checkPrefix(name, scope);
    for (const attribute in attributes) if (!isDeclaration(attribute)) this.checkPrefix(attribute, scope);
    open.push({ name, scope, line: parser.line });
    if (depth + 1 - steps.length >= this.limits.nesting) throw limitError("nesting", this.limits, parser.line);

    if (this.matched === depth && depth < steps.length) {
      if (steps[depth] !== "*" && steps[depth] !== localOf(name)) this.noteOther();
      else if (++this.matched === steps.length) this.startRecord(outer);
    } else if (this.matched === depth - 1) {
      this.noteOther();
    }
    this.passTag();
  }

  private leave(): void {
    this.closed = this.open.pop();
    if (this.matched > this.open.length && this.matched-- === this.steps.length) {
      const text = this.slice(this.recordStart, this.parser.position);
      const sink = this.packer.add(this.recordLine, this.context);
      const before = sink.length;
      sink.text(text);
      if (sink.length - before > this.limits.record) throw this.sizeError(this.recordLine);
    }
    this.passTag();
  }

  private passTag(): void {
    this.tagEnd = this.parser.position;
    this.tagEndLine = this.parser.line;
  }

  private startRecord(outer: Scope): void {
    const { position, line } = this.parser;
    // A tag holds no < but its first.
    this.recordStart = this.heldFrom + this.held.lastIndexOf("<", position - this.heldFrom - 1);
    this.recordLine = line === this.tagEndLine ? line : line - countLineBreaks(this.slice(this.recordStart, position));
    if (outer !== this.contextScope) {
      this.contextScope = outer;
      // Parents that declare the same namespaces again must not make a chunk each.
      const context = { namespaces: outer.namespaces() };
      if (JSON.stringify(context) !== JSON.stringify(this.context)) this.context = context;
    }
    if (!this.found) this.parser.off("text");
    this.found = true;
  }

  private checkPrefix(name: string, scope: Scope): void {
    const colon = name.indexOf(":");
    if (colon < 0) return;
    const { line, column } = this.parser;
    if (colon === 0 || name.endsWith(":") || name.includes(":", colon + 1)) {
      throw syntaxError(`the name ${name} has a colon out of place`, line, column);
    }
    const prefix = name.slice(0, colon);
    if (scope.resolve(prefix)) return;
    const remedy = `Have the sender add xmlns:${prefix}="…" to the root element.`;
    throw syntaxError(`the prefix of ${name} is not declared`, line, column, remedy);
  }

  private noteOther(what = ""): void {
    if (this.found || this.others.size === PATHS_SHOWN) return;
    this.others.add(`${what}/${this.open.map(({ name }) => localOf(name)).join("/")}`);
  }

  private noteText(text: string): void {
    if (this.matched > 0 && this.matched === this.open.length && !isBlank(text)) this.noteOther("text in ");
  }

  private complain(complaint: string): void {
    const { line, column, position } = this.parser;
    // Blank lines before the declaration are against the standard, but common and harmless.
    if (this.tagEnd === 0 && /^[ \t\r\n]+<\?xml\s+$/.test(this.slice(0, position))) {
      if (complaint.includes("at the start")) return;
    }
    const cause = this.open.length > 0 || complaint.includes("entity") ? this.ampersandError(position) : undefined;
    if (cause) throw cause;
    throw this.ending ? truncated(line, this.open.at(-1)) : explain(complaint, line, column, this.closed);
  }

  private ampersandError(end = Infinity): HubError | undefined {
    return badAmpersand(this.slice(this.tagEnd, end), this.tagEndLine);
  }

  private sizeError(line: number): HubError {
    const error = limitError("record", this.limits, line);
    if (this.steps.length > 1) return error;
    const remedy = `To read it an element at a time, set records, as /orders/order. ${error.remedy}`;
    return new HubError(error.code, error.message, { line, remedy });
  }

  private slice(start: number, end: number): string {
    return this.held.slice(start - this.heldFrom, end - this.heldFrom);
  }
}
