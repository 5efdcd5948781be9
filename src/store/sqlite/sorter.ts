import { storeError } from "./database.ts";
import { openDatabase } from "./open.ts";

/** Sorts more values than fit in memory. SQLite keeps them in a temporary file, which it unlinks at once. */
export class Sorter<T> {
  readonly #db = openDatabase("");
  readonly #insert;

  constructor() {
    this.#db.exec("pragma journal_mode = off; pragma cache_size = -4000; create table items (key, value); begin");
    this.#insert = this.#db.prepare("insert into items values (?, ?)");
  }

  /** The value is kept as JSON. */
  add(key: string | number, value: T): void {
    try {
      this.#insert.run(key, JSON.stringify(value));
    } catch (error) {
      throw storeError(error);
    }
  }

  /** By rising key, and within one in the order added. A group of more than `most` comes in pieces. */
  *groups(most = 1000): Generator<[key: string | number, values: T[]]> {
    const rows = this.#db.prepare<[], [string | number, string]>("select * from items order by key, rowid").raw();
    let group: [string | number, T[]] | undefined;
    for (const [key, value] of rows.iterate()) {
      if (group && (group[0] !== key || group[1].length === most)) {
        yield group;
        group = undefined;
      }
      (group ??= [key, []])[1].push(JSON.parse(value) as T);
    }
    if (group) yield group;
  }

  /** All the values in that order, so many at a time. */
  *pages(size: number): Generator<T[]> {
    let page: T[] = [];
    for (const [, values] of this.groups(1)) {
      if (page.push(values[0]) < size) continue;
      yield page;
      page = [];
    }
    if (page.length > 0) yield page;
  }

  close(): void {
    this.#db.close();
  }
}
