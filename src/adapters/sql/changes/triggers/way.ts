import { CHUNK_RECORDS } from "../../../../formats/format.ts";
import { lineOf, type Cell } from "../../../../formats/rows/cells.ts";
import { shortHash } from "../../../../message/hash.ts";
import type { Verb } from "../../../../message/message.ts";
import { Bell } from "../../../../world/clock.ts";
import { engineOf, type Table } from "../../dialect.ts";
import { Batch, type Image } from "../batch.ts";
import { warnOfCascades } from "../cascades.ts";
import { partsIn, qualified, removeParts } from "../installed.ts";
import { fieldsOf, type Recorder, type Way } from "../recorder.ts";
import { unsupported } from "../state.ts";
import { triggersOf } from "./registry.ts";
import { keyColumns, type Site, type Triggers } from "./triggers.ts";
import { isGone, pickWitness, type Witness } from "./witness.ts";

type Span = [first: number, last: number];

interface Position {
  /** What the catalog said of the triggers when they were made. */
  triggers: string;
  /** The columns that they were written for. */
  columns: string;
  /** Changes that are stored, and may still be in the change table. */
  stored: Span[];
  witness?: Witness;
}

const READ_BYTES = 4 * 2 ** 20;
// Oracle's limit for a list.
const ERASED_AT_ONCE = 1000;
const CHECK_MS = 1000;
const REST_MS = 200;

function spansOf(rows: Cell[][]): Span[] {
  const spans: Span[] = [];
  for (const [cell] of rows) {
    const last = spans.at(-1);
    if (last?.[1] === Number(cell) - 1) last[1]++;
    else spans.push([Number(cell), Number(cell)]);
  }
  return spans;
}

const columnsOf = ({ columns }: Table) => shortHash(JSON.stringify(columns.map(({ name, type }) => [name, type])), 12);
const isTruncate = ([, verb]: Cell[]) => verb === "truncate" || verb === "partition";

/** Triggers fill a change table, and the hub deletes what it has stored. With no cursor, no late commit is passed over. */
export class TriggerWay implements Way {
  restMs = REST_MS;
  readonly #recorder: Recorder<Position>;
  readonly #triggers: Triggers;
  #site!: Site;
  #checkedAt = -Infinity;
  /** No trigger of MySQL sees a truncate. A cascade would look like one. */
  #needsWitness = false;
  /** How many changes to measure at once: to tell a size, a database may read the value. */
  #reach = 256;

  constructor(recorder: Recorder<Position>) {
    const triggers = triggersOf(recorder.connection);
    if (!triggers)
      throw unsupported("the hub cannot write triggers for the database behind this driver", "Capture by a column.");
    this.#recorder = recorder;
    this.#triggers = triggers;
  }

  async start(): Promise<void> {
    const recorder = this.#recorder;
    const { connection, name, context } = recorder;
    const site = await this.#look();
    await removeParts(connection, await partsIn(connection, name, site.table.schema), context.clock);
    await this.#define(await this.#triggers.install(site, connection));
    const made = { triggers: await this.#version(), columns: columnsOf(site.table) };
    if (this.#triggers.settleMs) await new Bell(context.clock).wait(this.#triggers.settleMs);
    await connection.begin("snapshot");
    // The snapshot holds what these changes did.
    const seen = recorder.wantsSnapshot
      ? (await connection.run(`select seq from ${site.own()} order by seq`)).rows
      : [];
    await recorder.snapshot({ ...made, stored: spansOf(seen) });
  }

  async read(whole: boolean): Promise<void> {
    const recorder = this.#recorder;
    const { connection, context } = recorder;
    const due = context.clock.now() - this.#checkedAt >= CHECK_MS;
    if (due) await this.#check();
    const { witness } = recorder.position;
    const gone = due && this.#needsWitness && witness && (await isGone(connection, this.#site.table, witness));
    await this.#erase();
    const [[last]] = (await connection.run(`select max(seq) from ${this.#site.own()}${this.#triggers.hint ?? ""}`))
      .rows;
    const end = context.clock.now() + CHECK_MS;
    this.restMs = last === null ? REST_MS : REST_MS / 10;
    while (last !== null && (whole || gone || context.clock.now() < end) && (await this.#take(Number(last))))
      await this.#erase();
    // At once, since some databases count from 1 again when they restart with an empty table.
    if (recorder.position.stored.length > 0) await recorder.move({ ...recorder.position, stored: [] });
    if (gone && recorder.position.witness) recorder.truncated(`${witness.at}`, true);
    if (this.#needsWitness && (gone || !recorder.position.witness))
      await recorder.move({
        ...recorder.position,
        witness: await pickWitness(connection, this.#site.table, context.clock.now()),
      });
  }

  get #time(): string | undefined {
    return this.#recorder.timed ? this.#triggers.time?.read : undefined;
  }

  async #look(): Promise<Site> {
    const { connection, name } = this.#recorder;
    const table = await this.#recorder.describe();
    const odd = table.columns.find(
      ({ name, kind }) => table.key.includes(name) && kind !== "text" && kind !== "integer",
    );
    if (odd && this.#triggers.image && connection.dialect === "odbc")
      throw unsupported(
        `over ODBC, triggers cannot record a key of type ${odd.type}`,
        `Use a URL of ${engineOf(connection)}:.`,
      );
    const own = (ending = "") => qualified(connection, table.schema, name + ending);
    const { time } = this.#triggers;
    const more = time && this.#recorder.hints ? `, at ${time.column}` : "";
    return (this.#site = { table, name, own, more, quote: (name) => connection.grammar.quote(name) });
  }

  /** As one transaction, where the database's definitions take part in them. */
  async #define(statements: string[]): Promise<void> {
    const { connection } = this.#recorder;
    if (this.#triggers.impatience) await connection.run(this.#triggers.impatience);
    await connection.begin();
    for (const statement of statements) await connection.run(statement);
    await connection.commit();
  }

  async #version(): Promise<string> {
    const { connection, name } = this.#recorder;
    const parts = await partsIn(connection, name, this.#site.table.schema);
    const own = parts.filter(({ kind, on }) => kind !== "trigger" || on === this.#site.table.name);
    return shortHash(JSON.stringify(own.map(({ kind, name, version }) => [kind, name, version])), 12);
  }

  async #check(): Promise<void> {
    const recorder = this.#recorder;
    const site = await this.#look();
    if ((await this.#version()) !== recorder.position.triggers)
      throw recorder.lost(`the triggers or the change table of ${recorder.name} were dropped, disabled or made anew`);
    if (this.#checkedAt === -Infinity)
      this.#needsWitness = recorder.connection.dialect === "mysql" && !(await warnOfCascades(recorder, site.table));
    const columns = columnsOf(site.table);
    if (this.#triggers.renew && columns !== recorder.position.columns) {
      await this.#define(await this.#triggers.renew(site, recorder.connection));
      await recorder.move({ ...recorder.position, columns });
    }
    this.#checkedAt = recorder.context.clock.now();
  }

  async #erase(): Promise<void> {
    const { connection, position } = this.#recorder;
    const seqs = position.stored.flatMap(([first, last]) =>
      Array.from({ length: last - first + 1 }, (_, at) => first + at),
    );
    for (let at = 0; at < seqs.length; at += ERASED_AT_ONCE) {
      const list = seqs.slice(at, at + ERASED_AT_ONCE).join();
      await connection.run(
        this.#triggers.erase?.(this.#site, list) ?? `delete from ${this.#site.own()} where seq in (${list})`,
      );
    }
  }

  /** Stores the oldest changes up to `last`. False if there are none. */
  async #take(last: number): Promise<boolean> {
    const recorder = this.#recorder;
    let rows = await (this.#triggers.image ? this.#images(last) : this.#keys(last));
    if (rows.length === 0) return false;
    const { table } = await this.#look();
    const batch = new Batch(fieldsOf(table), table.key, this.#time !== undefined);
    const truncating = isTruncate(rows[0]);
    const turn = rows.findIndex((row) => isTruncate(row) !== truncating);
    if (turn > 0) rows = rows.slice(0, turn);
    let { witness } = recorder.position;
    if (truncating)
      recorder.truncated(
        rows.at(-1)![0]!,
        rows.every(([, verb]) => verb === "partition"),
      );
    else if (this.#triggers.image) witness = this.#addImages(batch, rows, witness);
    else {
      const places = table.columns.map(({ name }) => table.key.indexOf(name));
      for (const [, verb, ...key] of rows)
        batch.add(
          verb as Verb,
          places.map((at) => key[at]),
        );
    }
    await batch.store(recorder, { ...recorder.position, stored: spansOf(rows), witness });
    return true;
  }

  async #oldest(columns: string, last: number, count: number): Promise<Cell[][]> {
    const { connection } = this.#recorder;
    const select = `select seq, ${columns} from ${this.#site.own()} c${this.#triggers.hint ?? ""} where seq <= ${last} order by seq`;
    return (await connection.run(connection.grammar.limit(select, count))).rows;
  }

  async #images(last: number): Promise<Cell[][]> {
    const sizes = await this.#oldest("coalesce(length(old_row), 0) + coalesce(length(new_row), 0)", last, this.#reach);
    let bytes = 0;
    const count = sizes.findIndex(([, size]) => (bytes += Number(size)) > READ_BYTES) + 1 || sizes.length;
    this.#reach = Math.min(CHUNK_RECORDS, count < sizes.length ? 2 * count : 2 * this.#reach);
    return count === 0 ? [] : this.#oldest(`verb, old_row, new_row, ${this.#time ?? 0}`, last, count);
  }

  /** One statement may give a row the key that it then takes from another, so a delete counts only if the row is gone. */
  #keys(last: number): Promise<Cell[][]> {
    const key = keyColumns(this.#site);
    const there = `select 1 from ${this.#site.table.sql} t where ${key.map(({ own, source }) => `t.${source} = c.${own}`).join(" and ")}`;
    const verb = `case when c.verb = 'delete' and exists (${there}) then 'update' else c.verb end as verb`;
    return this.#oldest(`${verb}, ${key.map(({ own }) => own).join(", ")}`, last, CHUNK_RECORDS);
  }

  /** Gives the witness, unless one of them changed its row. */
  #addImages(batch: Batch, rows: Cell[][], witness?: Witness): Witness | undefined {
    const { table } = this.#site;
    const read = this.#triggers.image!(table);
    // An ODBC driver spells values in its own way, so they are looked up through it.
    const keyOnly = this.#recorder.connection.dialect === "odbc";
    const imageOf = (text: Cell): Image | undefined => {
      if (text === null) return undefined;
      const cells = read(text);
      if (table.key.some((name) => cells.get(name) === undefined))
        throw this.#recorder.lost("changes were recorded without the present primary key");
      return table.columns.map(({ name }) => (keyOnly && !table.key.includes(name) ? undefined : cells.get(name)));
    };
    for (const [, verb, old, now, at] of rows) {
      const [before, after] = [imageOf(old), imageOf(now)];
      batch.at = Number(at);
      if (witness && before && batch.keyOf(before) === lineOf(witness.key)) witness = undefined;
      if (after && verb === "create") batch.add(verb, after);
      else if (after && verb === "update") batch.update(before, after);
      else if (before && (!after || batch.keyOf(before) !== batch.keyOf(after))) batch.add("delete", before);
    }
    return witness;
  }
}
