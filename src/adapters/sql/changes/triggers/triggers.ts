import type { Cell } from "../../../../formats/rows/cells.ts";
import type { Connection, Table } from "../../dialect.ts";

/** What statements are written for. The change table is in the table's schema. */
export interface Site {
  table: Table;
  /** The capture's, bare. */
  name: string;
  quote: (name: string) => string;
  /** The capture's name with an ending, quoted and with the schema. With none, it is the change table. */
  own: (ending?: string) => string;
  /** Further columns of the change table, each after a comma. */
  more: string;
}

/**
 * One engine's triggers. The change table has the columns `seq`, a rising number that is its key, and `verb`: `create`,
 * `update`, `delete`, or else `truncate` or `partition`, for one that was truncated. Then come:
 * - with `image`, the texts `old_row` and `new_row`, in which a write can record any row, whatever columns it has by then;
 * - otherwise the primary key, as `k0`, `k1` and so on. The rest is looked up, and the trigger itself records a change
 *   of key as a delete and a create. These engines refuse all writes once a column that a trigger names is dropped.
 */
export interface Triggers {
  /** Selects the kind, schema, name, table and version of each `Part`, and perhaps more. `schema` matters where it is a database. */
  catalog(schema?: string): string;
  /** Keeps the session from waiting long for a table's lock, since the source's own writes queue up behind it. */
  impatience?: string;
  /** How long after it was made a table can be read in a snapshot. */
  settleMs?: number;
  /** Follows the change table's name, where a read would otherwise wait for changes that are not yet committed. */
  hint?: string;
  /** Follows `drop table`, where that would keep it. */
  purge?: string;
  /** For a sync, the change table has the column `at`: its type and default, and how to read it as milliseconds. */
  time?: { column: string; read: string };
  install(site: Site, connection: Connection): string[] | Promise<string[]>;
  /** Where triggers name the table's columns: puts others in their place, with no write in between. */
  renew?(site: Site, connection: Connection): string[] | Promise<string[]>;
  /** Makes the reader of images, which gives the cells that an image has, by the column's name. */
  image?(table: Table): (text: string) => Map<string, Cell | undefined>;
  /** Deletes changes, where the plain statement would wait for those that are not yet committed. */
  erase?(site: Site, seqs: string): string;
}

export const EVENTS = [
  ["insert", "create"],
  ["update", "update"],
  ["delete", "delete"],
] as const;

/** For triggers that record only the key. */
export function keyColumns({ table, quote }: Site): { own: string; source: string; type: string }[] {
  return table.key.map((name, at) => ({
    own: `k${at}`,
    source: quote(name),
    type: table.columns.find((column) => column.name === name)!.type,
  }));
}
