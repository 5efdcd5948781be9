import { list, setField, type Fields } from "../../../message/message.ts";
import { engineOf, type Connection } from "../dialect.ts";
import type { Family } from "../read/children.ts";

export type Unpad = (record: Fields) => void;

const FIXED = /^(n?char|character|bpchar|graphic)\s*(\(|$)/i;

/** Takes off the spaces with which CHAR columns fill their values up. Undefined if the family has no such column. */
export function unpadderOf(connection: Connection, { columns, lists }: Family): Unpad | undefined {
  // One adds no spaces, and the other takes them off by itself.
  if (["sqlite", "mysql"].includes(engineOf(connection))) return undefined;
  const names = columns.flatMap(({ name, type }) => (FIXED.test(type) ? name : []));
  const inner = lists.flatMap(({ field, family }) => {
    const unpad = unpadderOf(connection, family);
    return unpad ? { field, unpad } : [];
  });
  if (names.length + inner.length === 0) return undefined;
  return (record) => {
    for (const name of names) if (typeof record[name] === "string") setField(record, name, unpadded(record[name]));
    for (const { field, unpad } of inner) for (const row of list(record[field])) unpad(row as Fields);
  };
}

function unpadded(text: string): string {
  let end = text.length;
  while (text[end - 1] === " ") end--;
  return text.slice(0, end);
}
