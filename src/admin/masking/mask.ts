import { MASK, PLACE, withoutValues } from "../../message/discreet.ts";
import { isFields, StoredBytes } from "../../message/message.ts";
import { plainName, type Sensitivity } from "../../objects/sensitive.ts";
import { Values } from "./values.ts";

// A field of JSON, or an element of XML.
const NAMED = /"([^"\\]{1,80})"\s*:\s*("[^"]*"?|-?[\d.]+)|<([\w:.-]{1,80})(?:\s[^<>]*)?>([^<]+)/g;

/** Makes something of each value that has no parts. `path` has the names of the fields above it. */
export function mapValues(
  value: unknown,
  make: (value: unknown, path: string[]) => unknown,
  path: string[] = [],
): unknown {
  if (Array.isArray(value)) return value.map((item) => mapValues(item, make, path));
  if (!isFields(value)) return value === null || value === undefined ? value : make(value, path);
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [name, mapValues(item, make, [...path, name])]),
  );
}

function textOf(value: unknown): string {
  return value instanceof Date ? value.toISOString() : String(value);
}

/** Masks one message: fields by their names, and whatever it has learnt to be their values, wherever those are. */
export class Mask {
  /** Whether any field is sensitive. Otherwise only secrets are hidden. */
  readonly active: boolean;
  readonly #names: Set<string>;
  readonly #derived: Set<string>;
  readonly #values = new Values();
  readonly #plain = new Map<string, string>();
  #blind = false;

  constructor(sensitivity: Omit<Sensitivity, "key"> | undefined, secrets: string[] = []) {
    this.active = sensitivity !== undefined;
    this.#names = new Set(sensitivity?.names);
    this.#derived = new Set(sensitivity?.derived);
    for (const secret of secrets) this.#values.add(secret);
  }

  /** For when a body that others were made of is not at hand. What is computed from a sensitive field is then masked whole. */
  goBlind(): this {
    this.#blind = this.active;
    return this;
  }

  /** Notes the values of the sensitive fields in a body, or in headers. */
  learn(body: unknown): this {
    if (!this.active) return this;
    mapValues(body, (value, path) => {
      if (typeof value === "boolean" || value instanceof StoredBytes) return;
      if (this.#isSensitive(path)) return this.#values.add(value instanceof Uint8Array ? value : textOf(value));
      // Such as a destination's answer, or a document that a field carries.
      for (const [, name, inner, element, content] of typeof value === "string" ? value.matchAll(NAMED) : [])
        if (this.#isSensitive([name ?? element])) this.#values.add(inner?.replace(/^"|"$/g, "") ?? content);
    });
    return this;
  }

  /** A copy. `change` may alter each value that was masked. */
  body(body: unknown, change?: (masked: string, value: unknown, path: string[]) => string): unknown {
    if (!this.active && this.#values.empty) return body;
    return mapValues(body, (value, path) => {
      const masked = this.#masked(value, path);
      return masked === undefined ? value : (change?.(masked, value, path) ?? masked);
    });
  }

  /** Without `short`, values of a few characters are let be. */
  text(text: string, short = true): string {
    return this.#values.hide(text, short);
  }

  error(code: string | null | undefined, error: string): string {
    if (this.#blind) return withoutValues(code, error);
    // A line's number may look like a short value.
    const [place] = PLACE.exec(error)!;
    return this.#values.hide(place, false) + this.text(error.slice(place.length));
  }

  /** Whether text in which the fields cannot be told apart can be masked. */
  get seesAll(): boolean {
    return !this.#blind;
  }

  #masked(value: unknown, path: string[]): string | undefined {
    if (this.#isSensitive(path)) return MASK;
    if (value instanceof Uint8Array || value instanceof StoredBytes) return this.active ? MASK : undefined;
    // A body that is one text, as after `render`, has no fields to go by.
    if (path.length === 0 && this.#blind) return MASK;
    const text = textOf(value);
    const hidden = this.#values.hide(text, path.length === 0 || this.#under(path, this.#derived));
    return hidden === text ? undefined : hidden;
  }

  #isSensitive(path: string[]): boolean {
    return this.#under(path, this.#names) || (this.#blind && this.#under(path, this.#derived));
  }

  #under(path: string[], names: Set<string>): boolean {
    return path.some((name) => {
      if (!this.#plain.has(name)) this.#plain.set(name, plainName(name));
      return names.has(this.#plain.get(name)!);
    });
  }
}
