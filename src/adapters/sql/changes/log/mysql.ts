import type { AnyBinlogEvent, QueryEvent, RowData, UpdateRowData } from "@vlasky/zongji";
import { HubError, messageOf } from "../../../../message/errors.ts";
import { SqlError, type Table } from "../../dialect.ts";
import { clientConfig, errorOf } from "../../dialects/mysql-wire.ts";
import { Batch } from "../batch.ts";
import { warnOfCascades } from "../cascades.ts";
import type { Way } from "../recorder.ts";
import type { Definition, Shape } from "./binlog-rows.ts";
import { beginSnapshot, bytesAfter, checkServer, columnsOf, endOf, isBefore, type Place } from "./binlog-server.ts";
import { Binlog } from "./binlog.ts";
import { effectOf } from "./statements.ts";
import { LogStream } from "./stream.ts";

export interface Position {
  server: string;
  /** Between two transactions. */
  place: Place;
  /** When that file was begun, which tells it from a later one of its name. */
  begun?: number;
  /** How many row events of the next transaction are stored. */
  skip: number;
  definition: Definition;
  /** Distributed transactions whose rows are stored, and which are not yet committed. */
  prepared: string[];
}

interface Rows {
  rows: (RowData & UpdateRowData)[];
  columns_present_bitmap: Buffer;
  columns_present_bitmap2: Buffer;
}

// A commit is in the binlog a moment before others see it, and a lock waits for that.
const LOCK = " lock in share mode";

/** The binlog of MySQL or MariaDB. Nothing is installed. */
export class MysqlLog extends LogStream<Position> implements Way {
  #binlog?: Binlog;
  #table!: Table;
  /** After the batch. */
  #at!: Position;
  #shape?: string;
  /** Within a transaction: how many of the table's row events it has had. */
  #count?: number;

  async start(): Promise<void> {
    const { recorder } = this;
    const { connection } = recorder;
    const server = await checkServer(connection);
    const table = await recorder.describe();
    await endOf(connection, table.schema);
    const definition = await this.#definition();
    const place = await beginSnapshot(recorder, table);
    // From here on, an `alter` waits.
    await connection.run(`select 1 from ${table.sql} limit 1`);
    if (JSON.stringify(await this.#definition()) !== JSON.stringify(definition))
      throw new SqlError("busy", `table ${table.name} was altered as its snapshot began`);
    await recorder.snapshot({ server, place, skip: 0, definition, prepared: [] });
  }

  async read(whole: boolean): Promise<void> {
    const { recorder } = this;
    const { connection, position } = recorder;
    if ((await checkServer(connection)) !== position.server) throw this.otherServer();
    if (!this.#binlog) {
      if ((await bytesAfter(connection, position.place)) === undefined)
        throw recorder.lost(`the server no longer has its position in binlog ${position.place[0]}`);
      await warnOfCascades(recorder, (this.#table = await recorder.describe()));
      this.#listen();
    }
    const end = whole ? await endOf(connection, this.#table.schema) : undefined;
    await this.follow(end && (() => !isBefore(this.#at.place, end)));
  }

  close(): void {
    this.fail(new SqlError("down", "the connection was closed"));
    this.#binlog?.close();
  }

  async #definition(): Promise<Definition> {
    const table = await this.recorder.describe();
    return { columns: await columnsOf(this.recorder.connection, table), key: table.key };
  }

  /** From the stored position. */
  #listen(): void {
    const { context, position } = this.recorder;
    this.#binlog?.close();
    if (this.failed) return;
    [this.#at, this.#count, this.#shape] = [{ ...position }, undefined, undefined];
    // Each reader of a server needs a number of its own.
    const serverId = 2 ** 31 + parseInt(context.id.slice(0, 7), 16);
    this.#binlog = new Binlog(
      clientConfig(context.system!, context.root),
      serverId,
      position.place,
      this.#table,
      position.definition,
      {
        arrived: () => this.bell.ring(),
        failed: (error) =>
          this.fail(
            (error as { code?: string }).code
              ? errorOf(error)
              : new HubError("capture.unreadable", `the binlog cannot be read: ${messageOf(error)}`, {
                  remedy: `Mend that, and begin from a new snapshot: crossdock capture restart ${context.flow}`,
                }),
          ),
      },
    );
  }

  protected async take(): Promise<boolean> {
    let took = false;
    for (let next; !this.batch.full && (next = this.#binlog!.shift()); took = true) {
      const [event, shape] = next;
      if ("rows" in event) await this.#rows(event, shape);
      else await this.#other(event);
    }
    return took;
  }

  protected async store(): Promise<void> {
    // Commits become visible in the binlog's order.
    if (this.recorder.hints) await this.batch.awaitLast(this.recorder, this.#table, LOCK);
    return this.batch.store(this.recorder, { ...this.#at }, LOCK);
  }

  /** Stores what came before. */
  async #lose(cause: string, advice?: string): Promise<never> {
    await this.store();
    throw this.recorder.lost(cause, advice);
  }

  async #rows(event: AnyBinlogEvent, shape: Shape | undefined): Promise<void> {
    if ((this.#count = (this.#count ?? 0) + 1) <= this.#at.skip) return;
    const unfit = () =>
      this.#lose("the binlog holds rows whose key cannot be told", "With binlog_row_metadata = FULL, it always can. ");
    if (!shape) return unfit();
    if (shape.id !== this.#shape) {
      if (!this.batch.empty) await this.store();
      [this.batch, this.#shape] = [new Batch(shape.fields, this.#at.definition.key, this.recorder.timed), shape.id];
    }
    const { batch } = this;
    batch.at = event.timestamp;
    const { rows, columns_present_bitmap: present, columns_present_bitmap2: changed } = event as unknown as Rows;
    const type = event.getTypeName();
    const images = rows.map((row) => shape.imageOf(type === "UpdateRows" ? row.before : row, present));
    const afters = type === "UpdateRows" ? rows.map((row) => shape.imageOf(row.after, changed)) : [];
    // A session may log only the columns that it changed.
    afters.forEach((after, row) =>
      after.forEach((_, at) => changed[at >> 3] & (1 << (at & 7)) || (after[at] = images[row][at])),
    );
    if ([...images, ...afters].some((image) => image.includes(undefined) && batch.keyOf(image) === undefined))
      return unfit();
    images.forEach((image, row) =>
      type === "UpdateRows"
        ? batch.update(image, afters[row])
        : batch.add(type === "WriteRows" ? "create" : "delete", image),
    );
    this.#at.skip = this.#count;
  }

  async #other(event: AnyBinlogEvent): Promise<void> {
    const at = this.#at;
    const type = event.getTypeName();
    if ("binlogName" in event && type === "Rotate") {
      if (event.binlogName !== at.place[0]) Object.assign(at, { place: [event.binlogName, 4], begun: undefined });
    } else if (type === "Format") {
      if ((at.begun ??= event.timestamp) !== event.timestamp)
        await this.#lose(`binlog ${at.place[0]} was reset and begun anew`);
    } else if ("standalone" in event && !event.standalone) this.#count = 0;
    else if (type === "Xid" || type === "XaPrepare") {
      if ("onePhase" in event && event.onePhase && this.#count) at.prepared = at.prepared.slice(0, -1);
      this.#count = undefined;
    } else if ("query" in event) return this.#statement(event);
    if (!/Rotate|Heartbeat/.test(type)) await this.#pass(event);
  }

  /** Moves the position to the event's end, if that is between transactions. */
  async #pass({ nextPosition }: AnyBinlogEvent): Promise<void> {
    const at = this.#at;
    if (this.#count !== undefined || nextPosition <= at.place[1]) return;
    Object.assign(at, { place: [at.place[0], nextPosition], skip: 0 });
    const { doubt, ...sure } = at.definition;
    if (doubt && !isBefore(at.place, doubt.until)) await this.#redefine(sure);
  }

  async #redefine(definition: Definition): Promise<void> {
    this.#at.definition = definition;
    await this.store();
    this.#listen();
  }

  async #statement(event: QueryEvent): Promise<void> {
    const at = this.#at;
    const [, word, xid] = /^(BEGIN|COMMIT|ROLLBACK|XA \w+) ?(.*)/.exec(event.query) ?? [];
    const undone = word === "ROLLBACK" ? this.#count : word === "XA ROLLBACK" && at.prepared.includes(xid);
    if (undone) await this.#lose("a transaction was rolled back after its rows were in the binlog");
    if (word === "BEGIN" || word === "XA START") this.#count = 0;
    if (word === "XA END" && this.#count && !at.prepared.includes(xid)) at.prepared = [...at.prepared, xid];
    if (word === "XA COMMIT") at.prepared = at.prepared.filter((other) => other !== xid);
    if (/^(COMMIT$|ROLLBACK$|XA (COMMIT|ROLLBACK))/.test(event.query)) this.#count = undefined;

    const effect = word ? undefined : effectOf(event.query, event.schema, this.#table);
    if (effect === "gone") await this.#lose("the table was dropped, renamed or replaced");
    if (effect === "written") await this.#lose("a session with binlog_format = STATEMENT wrote to the table");
    if (effect === "truncate" || effect === "partition") {
      await this.store();
      this.recorder.truncated(`${at.place[0]} ${event.nextPosition}`, effect === "partition");
    }
    if (effect !== "altered") return this.#pass(event);
    const [before, now] = [at.definition, await this.#definition()];
    const until = await endOf(this.recorder.connection);
    const leading = ({ columns, key }: Definition) =>
      JSON.stringify(
        columns.slice(0, columns.findLastIndex(({ name }) => key.includes(name)) + 1).map(({ name }) => name),
      );
    const keyStays = leading(before) === leading(now) && before.doubt?.keyStays !== false;
    Object.assign(at, { place: [at.place[0], event.nextPosition], skip: 0 });
    await this.#redefine({ ...now, doubt: isBefore(at.place, until) ? { until, keyStays } : undefined });
  }
}
