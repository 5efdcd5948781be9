import { SaxesParser } from "saxes";
import { setField } from "../../message/message.ts";
import type { FieldType, Objects } from "../../objects/object.ts";
import type { Chunk, Expectation, Reader } from "../format.ts";
import { Unpacker } from "../packed.ts";
import { isBlank, isDeclaration, localOf, prefixOf, Scope, PARSING, XSI, type Namespaces } from "./names.ts";

/** What an XML chunk's `context` holds. */
export interface XmlContext {
  namespaces: Namespaces;
}

interface Named {
  /** As it was written, with its prefix. */
  name: string;
  uri: string;
  /** The field that it becomes. */
  field: string;
}

interface Element extends Named {
  scope: Scope;
  attributes: Record<string, string>;
  children: Element[];
  text: string;
}

export class XmlReader extends Unpacker implements Reader {
  private readonly parser = new SaxesParser({ ...PARSING, fragment: true });
  /** The elements that are open, after one that stands for the record's parent. */
  private readonly open: Element[];
  private readonly type: FieldType | undefined;
  private readonly objects: Objects;

  constructor(chunk: Chunk, { objects, object }: Expectation) {
    super(chunk);
    this.objects = objects;
    this.type = object === undefined ? undefined : { object };
    const open = (this.open = [element("", {}, Scope.of((chunk.context as XmlContext | undefined)?.namespaces))]);
    const addText = (text: string) => void (open[open.length - 1].text += text);
    this.parser.on("opentag", ({ name, attributes }) => {
      const parent = open[open.length - 1];
      const child = element(name, attributes, parent.scope.enter(attributes));
      parent.children.push(child);
      open.push(child);
    });
    this.parser.on("closetag", () => void open.pop());
    this.parser.on("text", addText);
    this.parser.on("cdata", addText);
  }

  next(): unknown {
    this.parser.write(this.nextText());
    const value = valueOf(this.open[0].children.pop()!, this.type, this.objects);
    return typeof value === "string" && isBlank(value) ? {} : value;
  }
}

function element(name: string, attributes: Record<string, string>, scope: Scope): Element {
  const uri = scope.resolve(prefixOf(name)) ?? "";
  return { name, uri, field: localOf(name), scope, attributes, children: [], text: "" };
}

function valueOf(element: Element, type: FieldType | undefined, objects: Objects): unknown {
  const { children, text } = element;
  const declared = type && "object" in type ? objects[type.object].fields : undefined;
  const { attributes, nil } = attributesOf(element);
  if (children.length === 0 && attributes.length === 0 && (nil || !declared)) return nil ? null : text;

  const fields: Record<string, unknown> = {};
  separate(attributes, "");
  for (const { field, name } of attributes) fields[`@${field}`] = element.attributes[name];
  separate(children, element.uri);
  for (const child of children) {
    const childType = declared?.find(({ name }) => name === child.field)?.type;
    const isList = childType && "list" in childType;
    const value = valueOf(child, isList ? childType.list : childType, objects);
    if (!Object.hasOwn(fields, child.field)) setField(fields, child.field, isList ? [value] : value);
    else if (Array.isArray(fields[child.field])) (fields[child.field] as unknown[]).push(value);
    else fields[child.field] = [fields[child.field], value];
  }
  // White space is only layout beside children, or in an object that has no field for text.
  const isLayout = children.length > 0 || declared?.every(({ name }) => name !== "#text");
  if (nil) fields["#text"] = null;
  else if (isLayout ? !isBlank(text) : text !== "") fields["#text"] = text;

  for (const { name, type } of declared ?? []) {
    if (!("list" in type)) continue;
    const items = Object.hasOwn(fields, name) ? fields[name] : [];
    // One nil element is how a sender says that there is no list.
    const none = Array.isArray(items) && items.length === 1 && items[0] === null && !type.optionalItems;
    setField(fields, name, none ? [] : items);
  }
  return fields;
}

function attributesOf({ attributes: all, scope, children, text }: Element): { attributes: Named[]; nil: boolean } {
  const attributes: Named[] = [];
  let nil = false;
  for (const name in all) {
    if (isDeclaration(name)) continue;
    const prefix = prefixOf(name);
    const uri = prefix && scope.resolve(prefix)!;
    const local = localOf(name);
    if (uri === XSI && local === "nil") {
      nil = /^\s*(?:true|1)\s*$/.test(all[name]) && children.length === 0 && isBlank(text);
    } else {
      // These two prefixes mean the same everywhere, and a writer needs them back.
      attributes.push({ name, uri, field: uri === XSI ? `xsi:${local}` : prefix === "xml" ? name : local });
    }
  }
  return { attributes, nil };
}

/** Where one local name is used in several namespaces, gives those outside `home` their prefix back. */
function separate(siblings: Named[], home: string): void {
  if (siblings.every(({ uri }) => uri === siblings[0].uri)) return;
  const fieldsByLocal = new Map<string, Map<string, string>>();
  for (const { field, uri } of siblings) {
    fieldsByLocal.set(field, (fieldsByLocal.get(field) ?? new Map<string, string>()).set(uri, ""));
  }
  const uses = new Map<string, number>();
  for (const sibling of siblings) {
    const { field: local, uri, name } = sibling;
    const fields = fieldsByLocal.get(local)!;
    if (fields.size === 1 || uri === home) continue;
    if (fields.get(uri) === "") {
      // A stranger may have no prefix, or the same one as another stranger.
      const prefix = prefixOf(name) || "ns";
      const use = (uses.get(`${prefix}:${local}`) ?? 0) + 1;
      uses.set(`${prefix}:${local}`, use);
      fields.set(uri, `${prefix}${use > 1 ? use : ""}:${local}`);
    }
    sibling.field = fields.get(uri)!;
  }
}
