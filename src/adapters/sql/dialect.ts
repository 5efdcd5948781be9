import type { Cell, Field, Kind } from "../../formats/rows/cells.ts";
import { HubError } from "../../message/errors.ts";
import type { System } from "../endpoint.ts";

export type DialectName = "postgres" | "mysql" | "sqlite" | "mssql" | "oracle" | "odbc";

/** All that differs between databases. `root` is the project's folder. */
export type Connect = (system: System, root: string) => Promise<Connection>;

export interface Column {
  /** As the database spells it. */
  name: string;
  kind: Kind;
  /** The database's own, as it would be written in `create table`. */
  type: string;
  nullable: boolean;
  /** The database fills it when an insert leaves it out. */
  defaulted: boolean;
  /** `identity`: it counts by itself, but may be given. `computed`: it cannot be written. */
  generated?: "identity" | "computed";
  /** The most characters. */
  length?: number;
  /** The decimal places of a number or of a time's seconds, where the database would round to them. */
  scale?: number;
  /** A `datetime` that is an instant, and not a time on a wall clock. */
  zoned?: boolean;
}

export interface Table {
  schema?: string;
  name: string;
  /** Quoted, with its schema. */
  sql: string;
  columns: Column[];
  /** The names of the primary key's columns. */
  key: string[];
  /** A rollback does not undo what was written to it, as with MyISAM. */
  transient?: boolean;
}

/** What stands at one placeholder: how its cell is spelled, and the column that it is for, if that is known. */
export interface Slot {
  kind: Kind;
  column?: Column;
}

export interface Result {
  fields: Field[];
  rows: Cell[][];
  /** How many rows it matched, changed or not. */
  count: number;
}

export interface Grammar {
  quote: (name: string) => string;
  /** `index` counts from 0. Each placeholder is used once. */
  placeholder: (index: number) => string;
  /** The most placeholders in one statement. */
  placeholders: number;
  /** The first rows of a `select` that ends in `order by`. */
  limit(select: string, count: number): string;
  /** For the hub's own tables. A `name` is text of up to 200 characters that can be a key. */
  types: Record<"name" | "integer" | "text", string>;
}

/** One session, for one call at a time. Its methods throw `SqlError`s, and it commits each statement unless `begin` was called. */
export interface Connection {
  readonly dialect: DialectName;
  /** Over ODBC: the product behind the driver. */
  readonly engine?: string;
  readonly grammar: Grammar;
  /** A name may have a schema and quotes. Letter case matters only where it tells two tables apart. */
  describe(name: string): Promise<Table | undefined>;
  /**
   * `slots` are repeated as often as `cells` need, and are text by default. Of several results, it gives the first.
   * Once that is longer than `maxBytes` it throws the error of `limits.record`, and may close the connection.
   */
  run(sql: string, cells?: Cell[], slots?: Slot[], maxBytes?: number): Promise<Result>;
  /** Runs one statement for each row, in order, and gives each `count`. */
  runEach(sql: string, rows: Cell[][], slots: Slot[]): Promise<number[]>;
  /** A result of any size as lines of rows, cut anywhere. To leave `content` early may close the connection. */
  read(sql: string, cells?: Cell[], slots?: Slot[]): Promise<{ fields: Field[]; content: AsyncIterable<Buffer> }>;
  /** Calls a stored procedure or function, with arguments by name. `out` holds its output parameters, as one row. */
  call(
    name: string,
    names: string[],
    cells: Cell[],
    slots: Slot[],
    maxBytes?: number,
  ): Promise<Result & { out?: Result }>;
  /** Adds whole lines of rows, by the database's quickest way. */
  insert(table: Table, slots: Required<Slot>[], lines: Buffer[]): Promise<void>;
  /**
   * The same, but a row whose `key` is there is updated. No two lines have one key, and none lacks a column that an
   * insert needs. Absent where only `runEach` can do it.
   */
  upsert?(table: Table, slots: Required<Slot>[], lines: Buffer[], key: string[]): Promise<void>;
  /** `insert`, which gives these columns of each new row, in the order of the lines. Undefined: it cannot, and did nothing. */
  insertReturning?(
    table: Table,
    slots: Required<Slot>[],
    lines: Buffer[],
    columns: Column[],
  ): Promise<Cell[][] | undefined>;
  /** `snapshot`: all its reads see one moment, where the database can do that. */
  begin(mode?: "snapshot"): Promise<void>;
  commit(): Promise<void>;
  rollback(): Promise<void>;
  /** Within a transaction: if `work` throws, what it did is undone and the transaction goes on. */
  attempt<T>(work: () => Promise<T>): Promise<T>;
  /** Also cuts off what is under way. */
  close(): Promise<void>;
  readonly closed: boolean;
  /** A transaction or a `read` is not over. */
  readonly engaged?: boolean;
  /** While it rests, it does not keep the process alive. */
  rest?(resting: boolean): void;
  /** Throws if the database would not take the statement, which is not run. */
  prepare?(sql: string): Promise<void>;
  /** The tables and views that `describe` finds without a schema. */
  tables?(): Promise<string[]>;
}

/**
 * - `refused`: the fault of a row's values. `duplicate`: one of those, against a unique key.
 * - `statement`: no values would pass: bad syntax, no such table or column, no permission.
 * - `busy`: a deadlock or a lock that was not had. The transaction is over, and may pass when it is tried again.
 * - `down`: no connection, refused credentials, or a database that cannot write.
 */
export type SqlFault = "refused" | "duplicate" | "statement" | "busy" | "down";

/** Its message is the database's own words. */
export class SqlError extends HubError {
  readonly fault: SqlFault;
  /** Which of the rows of `insert`, `upsert` or `runEach` it is about, from 0, where the database says. */
  readonly row?: number;

  constructor(fault: SqlFault, message: string, { row, remedy }: { row?: number; remedy?: string } = {}) {
    super(`sql.${fault}`, message, { remedy });
    this.fault = fault;
    this.row = row;
  }
}

/** Whose SQL it speaks. */
export function engineOf({ engine, dialect }: Connection): string {
  return engine ?? dialect;
}
