import type { Chunk, Expectation, Reader } from "../format.ts";
import { Unpacker } from "../packed.ts";
import { Verbatim } from "../verbatim.ts";
import { Cursor, LINE_ENDS, NOT_ASCII } from "./cursor.ts";
import { type Fit, fitFor } from "./declared.ts";
import { isBlank, type Namespaces, Scope, XSI } from "./names.ts";
import { Members } from "./shapes.ts";
import { interned } from "./tag-name.ts";
import { CLOSE, OPEN, Tokenizer } from "./tokenizer.ts";

/** What an XML chunk's `context` holds. */
export interface XmlContext {
  namespaces: Namespaces;
  /** Where the record is the root: the comments and instructions around it, if there are any. */
  before?: string;
  after?: string;
}

export class XmlReader extends Unpacker implements Reader {
  readonly verbatim: Verbatim;
  private readonly tokens: Tokenizer;
  private readonly members = new Members();
  private readonly fit: Fit | undefined;
  /** How many texts the record has had. */
  private texts = 0;
  /** The start, end and needs of each text in the open elements. Most are layout, and are never decoded. */
  private readonly pieces: number[] = [];
  private piecesEnd = 0;

  constructor(chunk: Chunk, { objects, object }: Expectation) {
    super(chunk);
    const namespaces = Object.entries((chunk.context as XmlContext | undefined)?.namespaces ?? {});
    const scope = Scope.of(Object.fromEntries(namespaces.map(([prefix, uri]) => [prefix, interned(uri)])));
    this.tokens = new Tokenizer(new Cursor(this.bytes, this.bytes.length), scope);
    this.verbatim = new Verbatim(this.tokens.cursor.view);
    this.fit = object === undefined ? undefined : fitFor(objects, object);
  }

  next(): unknown {
    const { tokens, fit } = this;
    this.skip();
    this.texts = 0;
    tokens.restart(this.start);
    tokens.next();
    const value = this.element(this.uri());
    return fit ? fit(value) : typeof value === "string" && isBlank(value) ? {} : value;
  }

  /** How many bytes of the chunk have been read. */
  get passed(): number {
    return this.tokens.at;
  }

  /** Of the element just opened. */
  private uri(): string {
    const { scopes, depth, name } = this.tokens;
    return scopes[depth].resolve(name.prefix) ?? "";
  }

  /** The value of the element just opened, which is in the namespace `home`. */
  private element(home: string): unknown {
    const { tokens, members } = this;
    const { name, depth } = tokens;
    const scope = tokens.scopes[depth];
    const start = members.length;
    let nil = tokens.attributes.count > 0 && this.addAttributes(scope);
    const attributes = members.length - start;
    const firstPiece = this.piecesEnd;
    let blank = true;
    for (;;) {
      this.addLeaves(name.prefix, home, scope);
      const kind = tokens.next();
      if (tokens.textEnd > tokens.textStart) {
        this.addPiece(tokens.textStart, tokens.textEnd, tokens.textNeeds);
        blank &&= tokens.textIsBlank();
      }
      if (kind === CLOSE) break;
      if (kind !== OPEN) continue;
      const child = tokens.name;
      const uri = child.prefix === name.prefix && tokens.scopes[depth + 1] === scope ? home : this.uri();
      members.add(child, uri, this.element(uri));
    }
    const isParent = members.length > start + attributes;
    // White space is only layout beside children.
    const text = isParent && blank ? "" : this.textFrom(firstPiece);
    this.piecesEnd = firstPiece;
    nil &&= blank && !isParent;
    if (members.length === start) return nil ? null : text;
    if (nil || text !== "") members.addText(nil ? null : text);
    return members.take(start, attributes, name, home);
  }

  /** Adds the plain children that come next. The arguments describe their parent. */
  private addLeaves(prefix: string, home: string, scope: Scope): void {
    const { tokens, members, verbatim } = this;
    for (let from = tokens.at; tokens.leaf(); from = tokens.at) {
      const { name, tagStart, textStart, textEnd } = tokens;
      if (tagStart > from) this.addPiece(from, tagStart, LINE_ENDS);
      const text = tokens.cursor.decode(textStart, textEnd, 0);
      if (textEnd > textStart) verbatim.set(this.texts++, text, textStart, textEnd);
      members.add(name, name.prefix === prefix ? home : (scope.resolve(name.prefix) ?? ""), text);
    }
  }

  private addPiece(start: number, end: number, needs: number): void {
    const { pieces } = this;
    pieces[this.piecesEnd++] = start;
    pieces[this.piecesEnd++] = end;
    pieces[this.piecesEnd++] = needs;
  }

  private textFrom(first: number): string {
    const { pieces, piecesEnd } = this;
    let text = "";
    for (let at = first; at < piecesEnd; at += 3)
      text += this.tokens.cursor.decode(pieces[at], pieces[at + 1], pieces[at + 2]);
    if (piecesEnd === first + 3) this.remember(text, pieces[first], pieces[first + 1], pieces[first + 2]);
    return text;
  }

  /** Says whether they make the element nil. */
  private addAttributes(scope: Scope): boolean {
    const { attributes } = this.tokens;
    const { places } = attributes;
    let nil = false;
    for (let index = 0; index < attributes.count; index++) {
      const name = attributes.names[index];
      if (name.declares) continue;
      const uri = name.prefix && scope.resolve(name.prefix)!;
      const value = attributes.value(index);
      this.remember(value, places[3 * index], places[3 * index + 1], places[3 * index + 2]);
      if (uri === XSI && name.local === "nil") nil = /^\s*(?:true|1)\s*$/.test(value);
      else this.members.add(name, uri, value);
    }
    return nil;
  }

  private remember(text: string, start: number, end: number, needs: number): void {
    if ((needs & ~NOT_ASCII) === 0) this.verbatim.set(this.texts++, text, start, end);
  }
}
