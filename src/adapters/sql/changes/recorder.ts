import { ROWS, type Cell, type Field } from "../../../formats/rows/cells.ts";
import { HubError } from "../../../message/errors.ts";
import type { SourceContext, StateChange } from "../../adapter.ts";
import type { Connection, Slot, Table } from "../dialect.ts";
import type { CaptureOptions } from "./declaration.ts";
import { withVerb } from "./lines.ts";
import { nameOf, unsupported, type Mark, type Truncate } from "./state.ts";
import { Wholes, type Changes } from "./wholes.ts";

/** One way of capturing, for as long as its connection lasts. After any error it is closed, and another is made. */
export interface Way {
  /** Installs what it needs in place of any that is there, and stores the snapshot with the position after it. */
  start(): Promise<void>;
  /** Stores changes: with `whole`, all that are committed now, and otherwise about a second's work. */
  read(whole: boolean): Promise<void>;
  /** How long to leave before the next read. */
  readonly restMs: number;
  close?(): void;
}

export class Truncated extends HubError {
  readonly truncate: Truncate;

  constructor(table: string, flow: string, truncate: Truncate, synced: boolean) {
    const deed = synced ? "have the other members lose what it has lost" : "empty its copies too";
    super("capture.truncated", `table ${table}${truncate.partial ? ", or a part of it," : ""} was truncated`, {
      remedy: `The flow waits. To ${deed} and go on: crossdock capture confirm ${flow} (--keep leaves them as they are).`,
    });
    this.truncate = truncate;
  }
}

export function fieldsOf({ columns }: Table): Field[] {
  return columns.map(({ name, kind }) => [name, kind]);
}

/** What every way of capturing stores its changes through. */
export class Recorder<Position> {
  readonly context: SourceContext;
  readonly connection: Connection;
  /** Of all that it installs. */
  readonly name: string;
  readonly wantsSnapshot: boolean;
  readonly timed: boolean;
  confirmed?: string;
  mark: Mark<Position | undefined>;
  readonly #table: string;
  readonly #wholes: Wholes | undefined;

  constructor(context: SourceContext, connection: Connection, options: CaptureOptions, mark: Mark) {
    const { table, snapshot = true, whole } = options;
    this.context = context;
    this.connection = connection;
    this.name = nameOf(context.id);
    this.wantsSnapshot = snapshot;
    this.timed = whole?.timed === true;
    this.mark = mark as Mark<Position>;
    this.#table = table;
    this.#wholes = whole && new Wholes(whole, connection, context);
  }

  /** The one that is stored. */
  get position(): Position {
    return this.mark.position!;
  }

  /** Whether a change is only a hint, after which its row is read. It must then not be told before others can see it. */
  get hints(): boolean {
    return this.#wholes !== undefined;
  }

  /** The table as it is now. */
  async describe(): Promise<Table> {
    const table = await this.connection.describe(this.#table);
    if (!table) {
      throw new HubError("capture.no_table", `there is no table ${this.#table}`, {
        remedy: "Check its name, and that the system's user may read it. If it was dropped or renamed, put it back.",
      });
    }
    if (table.key.length > 0) return table;
    throw unsupported(
      `table ${this.#table} has no primary key, so its changes cannot be told apart`,
      "Give it one, or leave out `changes` and read all of it on a schedule.",
    );
  }

  select(table: Table): string {
    return `select ${table.columns.map(({ name }) => this.connection.grammar.quote(name)).join(", ")} from ${table.sql}`;
  }

  /** The table's rows as lines with a verb. Nothing, if no snapshot is wanted. */
  async *rows(table: Table, where = "", cells?: Cell[], slots?: Slot[]): AsyncGenerator<Buffer> {
    if (!this.wantsSnapshot) return;
    yield* withVerb("create", (await this.connection.read(this.select(table) + where, cells, slots)).content);
  }

  /** Commits lines that begin with a verb, and the position after them. `after` is asked once all are read. */
  async store(
    { fields, key }: { fields: Field[]; key: string[] },
    content: Buffer | AsyncIterable<Buffer>,
    after: () => [position: Position, ...state: StateChange[]],
  ): Promise<void> {
    const first = this.mark.position === undefined;
    const told: Changes = (await this.#wholes?.of({ fields, key, content }, first)) ?? { fields, key, content };
    const format = { type: ROWS, layout: { fields: told.fields, key: told.key, verbs: true } };
    const headers = { table: this.#table, snapshot: first && this.#wholes?.isOwn !== false };
    const staged = await this.context.intake.stage({ format, content: told.content, headers });
    const [position, ...own] = after();
    const state = own.concat(told.state ?? []);
    const mark = { ...this.mark, position };
    if (staged.count + state.length === 0 && JSON.stringify(mark) === JSON.stringify(this.mark))
      return staged.discard();
    await staged.accept({ state: [["mark", mark], ...state] });
    this.mark = mark;
  }

  /** Stores the table as the connection's transaction sees it, with the position of that moment, and ends the transaction. */
  async snapshot(position: Position): Promise<void> {
    const table = await this.describe();
    await this.store({ fields: fieldsOf(table), key: table.key }, this.rows(table), () => [position]);
    await this.connection.commit();
  }

  /** Commits a position that no change came with. */
  move(position: Position): Promise<void> {
    return this.store({ fields: [], key: [] }, Buffer.alloc(0), () => [position]);
  }

  /** Stops the flow at this place in the changes, unless it was confirmed. All before it must be stored. */
  truncated(place: string, partial: boolean): void {
    const at = `${this.mark.restart ?? ""} ${place}`;
    if (at !== this.confirmed) throw new Truncated(this.#table, this.context.flow, { at, partial }, this.hints);
  }

  /** The error that stops the flow for good. */
  lost(cause: string, advice = ""): HubError {
    return new HubError("capture.lost", `${cause}, so changes of table ${this.#table} may be missing`, {
      remedy: `${advice}To begin again from a new snapshot: crossdock capture restart ${this.context.flow}`,
    });
  }
}
