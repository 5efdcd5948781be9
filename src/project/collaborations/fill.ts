import { posix } from "node:path";
import { isFields, setField } from "../../message/message.ts";
import { derive } from "../derive.ts";
import { Entry } from "../entry.ts";
import { roleOfHeader, roleOfKey, type Role } from "../secret-spans.ts";

/** What one use gives a collaboration, by the names of its roles and options. One that is left out has no entry. */
export type Given = Map<string, Entry | undefined>;

const MENTION = /\$\(([\w.-]+)\)/g;
const WHOLE = /^\$(given)?\(([\w.-]+)\)$/;
const CONDITION = /^\$(if|unless)\(([\w.-]+)\)$/;
const MERGE = "$merge";
const FILE_NAME = /^[\w./-]+\.(?:[cm]?[jt]s|json|[ct]sv|wsdl|xsd)$/;

/** Puts what a project has given into a collaboration's file. Each part keeps its own place, for faults. */
export class Filler {
  readonly #given: Given;
  readonly #folder: string;

  constructor(given: Given, folder: string) {
    this.#given = given;
    this.#folder = folder;
  }

  /** Undefined if it stands for something that is not given. */
  fill(entry: Entry): Entry | undefined {
    if (Array.isArray(entry.value))
      return withParts(
        entry,
        [],
        entry.items().flatMap((item) => this.#items(item)),
      );
    if (isFields(entry.value)) return withParts(entry, {}, this.#fields(entry));
    if (typeof entry.value !== "string") return entry;
    const [, asked, path] = WHOLE.exec(entry.value) ?? [];
    if (asked) return derive(entry, this.#holds(path, entry));
    if (path) return this.#find(path, entry);
    const own = FILE_NAME.test(entry.value) && posix.join(this.#folder, entry.value);
    if (own && entry.file.context.files.has(own)) return copy(entry, { value: own, typed: own });
    const [value, typed] = [this.#text(entry.value, entry, "value"), this.#text(entry.typed!, entry, "typed")];
    if (value === entry.value) return entry;
    const parts = Array.from(entry.value.matchAll(MENTION), ([, name]) => this.#find(name, entry));
    return copy(entry, { value, typed, missing: [entry, ...parts].flatMap((part) => part?.missing ?? []) });
  }

  #items(item: Entry): Entry[] {
    const [first, ...others] = item.members();
    const conditional = first && others.length === 0 && CONDITION.test(first.name);
    if (conditional && !this.#applies(first)) return [];
    const filled = this.fill(conditional ? first : item);
    return filled && (conditional || WHOLE.test(item.typed ?? "")) ? filled.items() : filled ? [filled] : [];
  }

  #fields(entry: Entry): Entry[] {
    const [fields, merged] = [new Map<string, Entry>(), [] as Entry[]];
    for (const field of entry.members()) {
      const conditional = CONDITION.test(field.name);
      const filled = conditional && !this.#applies(field) ? undefined : this.fill(field);
      if (!filled) continue;
      this.#guardSecret(entry.name === "headers" ? roleOfHeader(field.name) : roleOfKey(field.name), field);
      if (!conditional && field.name !== MERGE) {
        const name = this.#text(field.name, field.label, "value");
        // A name that the project chose is reported at the project's line.
        const chosen =
          name !== field.name && Array.from(field.name.matchAll(MENTION), ([, path]) => this.#find(path, field))[0];
        fields.set(name, copy(filled, { name, ...(chosen && { namedAt: chosen }) }));
      } else if (isFields(filled.value)) merged.push(...filled.members());
      else filled.fault("project.invalid", `${filled.name} must be keys with values`);
    }
    for (const field of merged) fields.set(field.name, field);
    return [...fields.values()];
  }

  /** A stored release masks what is typed under a secret's name. It cannot see where an option of another name ends up. */
  #guardSecret(role: Role, { typed = "", label }: Entry): void {
    for (const [, path] of role === "text" ? [] : typed.matchAll(MENTION)) {
      const given = this.#find(path, label);
      if (given?.typed === undefined || roleOfKey(given.name) !== "text" || /^\$\{\w+\}$/.test(given.typed)) continue;
      const remedy = "Write a variable in its place, as ${API_TOKEN}, and set that in .env.";
      given.fault("project.typed_secret", `${path} is used as a secret, and would be stored as it is typed`, remedy);
    }
  }

  #applies({ name, label }: Entry): boolean {
    const [, word, path] = CONDITION.exec(name)!;
    return this.#holds(path, label) === (word === "if");
  }

  #holds(path: string, place: Entry): boolean {
    return (this.#find(path, place)?.exact ?? false) !== false;
  }

  #find(path: string, place: Entry): Entry | undefined {
    const [name, ...within] = path.split(".");
    if (!this.#given.has(name)) return place.unknown("option", name, [...this.#given.keys()]);
    return within.reduce((at, key) => at?.get(key), this.#given.get(name));
  }

  #text(text: string, place: Entry, part: "value" | "typed"): string {
    return text.replace(MENTION, (_, path: string) => {
      const found = this.#find(path, place);
      if (found?.children) found.fault("project.invalid", `${path} must be text`);
      return found && !found.children ? String(found[part]) : "";
    });
  }
}

function copy(entry: Entry, changes: Partial<Entry>): Entry {
  return Object.assign(new Entry(entry.file, entry.offset), entry, changes);
}

function withParts(entry: Entry, value: unknown[] | Record<string, unknown>, parts: Entry[]): Entry {
  const children = new Map(parts.map((part, at) => [Array.isArray(value) ? String(at) : part.name, part]));
  for (const [key, part] of children) setField(value as Record<string, unknown>, key, part.value);
  return copy(entry, { children, value });
}
