import { isFields, setField } from "../message/message.ts";
import { Entry } from "./entry.ts";

/**
 * A value that nobody typed, made of plain data and of entries that somebody did. Faults in the entries point at their
 * own lines, and all others at `at`. An undefined field is left out.
 */
export function derive(at: Entry, value: unknown, name = at.name): Entry {
  if (value instanceof Entry)
    return value.name === name ? value : Object.assign(new Entry(value.file, value.offset), value, { name });
  const { file, offset } = at.label;
  const entry = Object.assign(new Entry(file, offset, value), { name });
  if (!isFields(value) && !Array.isArray(value)) return Object.assign(entry, { typed: String(value) });
  const parts = Object.entries(value).filter(([, part]) => part !== undefined);
  entry.children = new Map(parts.map(([key, part]) => [key, derive(at, part, key)]));
  entry.value = Array.isArray(value) ? [] : {};
  for (const [key, child] of entry.children) setField(entry.value as Record<string, unknown>, key, child.value);
  return entry;
}

/** The entries under those of the keys that are given, for `derive`. */
export function pick(entry: Entry, keys: string[]): Record<string, Entry | undefined> {
  return Object.fromEntries(keys.map((key) => [key, entry.get(key)]));
}
