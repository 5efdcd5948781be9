import { HubError } from "../../message/errors.ts";
import { type Fields, setField } from "../../message/message.ts";
import type { Spelling } from "../../objects/object.ts";
import type { Reader } from "../format.ts";
import type { Verbatim } from "../verbatim.ts";
import type { Grouping, Nesting, RowReader } from "./codec.ts";
import type { Branch } from "./options.ts";
import { enter, groupKey, own, textOf } from "./rows.ts";

/** Builds nested records from rows. It is always one row ahead, which is how it sees a record end. */
export class NestReader implements Reader {
  line = 1;
  fault: HubError | undefined = undefined;
  readonly spelling?: Spelling;
  readonly verbatim?: Verbatim;
  private readonly rows: RowReader;
  private readonly nesting: Nesting;
  private left: number;
  private row: Fields | undefined;

  constructor(rows: RowReader, count: number, nesting: Nesting) {
    this.rows = rows;
    this.left = count;
    this.nesting = nesting;
    this.spelling = rows.spelling;
    this.verbatim = rows.verbatim;
    this.advance();
  }

  next(): Fields {
    const { group, branches } = this.nesting;
    this.line = this.rows.line;
    this.fault = undefined;
    return group ? this.group(group) : this.tree(branches);
  }

  private advance(): void {
    this.row = this.left-- > 0 ? this.rows.next() : undefined;
  }

  /** The row at hand, whose fault is its record's. */
  private take(): Fields {
    const { fault } = this.rows;
    if (fault) this.blame(fault.code, fault.message, fault.remedy, fault.field);
    return this.row!;
  }

  private blame(code: string, message: string, remedy?: string, field?: string, line = this.rows.line): void {
    this.fault ??= new HubError(code, line === this.line ? message : `${message} (line ${line})`, { remedy, field });
  }

  private group({ by, into, shared, kept }: Grouping): Fields {
    const key = groupKey(this.row!, by);
    const record: Fields = {};
    const items: Fields[] = [];
    do {
      const row = this.take();
      const item: Fields = {};
      for (const name in row) {
        const value = row[name];
        const isShared = shared.includes(name);
        if (!isShared || kept.includes(name)) setField(item, name, value);
        if (!isShared) continue;
        // Senders often give a shared value only in the first row.
        const known = textOf(own(record, name));
        if (known === "") setField(record, name, value);
        else if (![known, ""].includes(textOf(value))) {
          const remedy = `If it is a field of each row, declare it there, or leave it out of the group's shared.`;
          this.blame("group.differs", `${name} differs between the rows of one group`, remedy, name);
        }
      }
      items.push(item);
      this.advance();
    } while (this.row && groupKey(this.row, by) === key);
    // That is how a record with an empty list is written.
    const [first] = items;
    const empty = items.length === 1 && Object.keys(first).every((name) => kept.includes(name) || !textOf(first[name]));
    setField(record, into, empty ? [] : items);
    return record;
  }

  private tree(branches: Branch[]): Fields {
    const open: (Fields | undefined)[] = [];
    const owed: [holder: Fields, branch: Branch, line: number][] = [];
    const record = this.row!;
    do {
      const { layout, line } = this.rows;
      const { name, parent, occurs, skip } = branches[layout];
      if (!skip) {
        const row = this.take();
        for (const branch of branches) {
          if (branch.parent !== layout) continue;
          setField(row, branch.name, branch.occurs === "many" ? [] : null);
          if (branch.occurs === "one") owed.push([row, branch, line]);
        }
        const holder = open[parent];
        if (holder && occurs === "many") (holder[name] as Fields[]).push(row);
        else if (holder && holder[name] === null) holder[name] = row;
        else if (holder) {
          const message = `${branches[parent].name} has a second row of ${name}`;
          this.blame("layouts.repeated", message, `If there may be several, take occurs out of ${name}.`, name);
        }
        enter(open, branches, layout, row);
      }
      this.advance();
    } while (this.row && (branches[this.rows.layout].parent >= 0 || branches[this.rows.layout].skip));
    for (const [holder, { name, parent }, line] of owed) {
      if (holder[name] !== null) continue;
      const remedy = `The file may have been cut off. If there need be none, give ${name} occurs: optional.`;
      this.blame("layouts.missing", `${branches[parent].name} has no row of ${name}`, remedy, name, line);
    }
    return record;
  }
}
