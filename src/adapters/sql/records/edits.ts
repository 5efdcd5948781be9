import { HubError } from "../../../message/errors.ts";
import { isFields, list, setField, type Fields } from "../../../message/message.ts";
import { describeValue } from "../../../objects/breach.ts";
import { named } from "../statement.ts";
import { blame } from "../write/rows.ts";

/** `place` is that of the record which an error is blamed on. */
export interface Added {
  place: number;
  body: Fields;
}

/** `held` is the record as it was read. That of a child also has the columns that refer to its parent. */
export interface Removed {
  place: number;
  held: Fields;
}

export interface Changed extends Added, Removed {
  changed: string[];
}

/** A field that holds a list. */
export interface Holder {
  field: string;
  /** The fields of an item that refer to the parent, and the parent's. */
  own: string[];
  parents: string[];
}

export const fieldOf = (record: Fields, name: string) => (Object.hasOwn(record, name) ? record[name] : undefined);

/** What it is once those fields are written. They may be spelled in another letter case than its own. */
export function edited(held: Fields, body: Fields, changed: string[]): Fields {
  const record = { ...held };
  for (const name of changed) setField(record, named(name, Object.keys(held), String) ?? name, fieldOf(body, name));
  return record;
}

/** The items of a record's list, each with the parent's values in place of any that it has. */
export function linked(record: Fields, parent: Fields, { field, own, parents }: Holder, place: number): Fields[] {
  return list(fieldOf(record, field)).map((item, index) => {
    if (!isFields(item))
      throw blame(
        new HubError("rows.unwritable", `${field}[${index}]: ${describeValue(item)} is not a record of fields`),
        place,
      );
    const others = Object.entries(item).filter(([name]) => !named(name, own, String));
    return Object.fromEntries([...others, ...own.map((name, at) => [name, parent[parents[at]]])]);
  });
}
