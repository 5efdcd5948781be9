import type { Children } from "../children.ts";
import type { TableSourceOptions } from "../read/declaration.ts";

/** The records that a captured table's rows are, or are parts of. A change is then told as the whole record. */
export interface Whole {
  table: string;
  /** The columns that identify a record. */
  id: string[];
  children?: Children;
  /** The lists that lead to the captured table. None, if it is the records' own. */
  path: string[];
  /** A change has the further field `CHANGED_AT`, where its capture can tell. */
  timed?: boolean;
}

/** When a change was made, in milliseconds by the database's clock. */
export const CHANGED_AT = "crossdock_changed_at";

export interface MemberSource {
  /** The first has none. */
  name?: string;
  options: TableSourceOptions;
  /** It reads the whole table each time, so it needs a schedule. */
  full: boolean;
}

/** The sources that together notice every change of a sync's member. */
export function memberSources(
  { table, children, changes }: Pick<TableSourceOptions, "table" | "children" | "changes">,
  id: string[],
  timed?: boolean,
): MemberSource[] {
  const all = { options: { table, children }, full: true };
  if (!changes) return [all];
  const following = (own: string, path: string[], lists: Children = {}): MemberSource[] => [
    {
      name: path.join(".") || undefined,
      options: { table: own, changes, whole: { table, id, children, path, timed } },
      full: false,
    },
    ...Object.entries(lists).flatMap(([field, child]) => following(child.table, [...path, field], child.children)),
  ];
  // A column shows no deletes, and need not change with a child.
  return typeof changes === "string"
    ? following(table, [], children)
    : [...following(table, []), { name: "all", ...all }];
}
