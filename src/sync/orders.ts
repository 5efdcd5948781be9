import type { Failure } from "../adapters/adapter.ts";
import { newToken } from "../engine/ids.ts";
import { exactText } from "../formats/json/write.ts";
import { problemOf } from "../message/errors.ts";
import type { Fields } from "../message/message.ts";
import type { Transaction } from "./ledger/transaction.ts";
import type { Write } from "./link.ts";
import { owedPaths, writeFor } from "./need.ts";
import { holdingOf, type Doubt, type HubRecord } from "./record.ts";
import type { Outward } from "./refs.ts";
import type { Station } from "./station.ts";
import type { Member } from "./sync.ts";
import { agree, NOTHING, widened, withPaths, type Path, type Values } from "./values.ts";

/** A write, and what the member's record will stand for after it. */
export interface Order {
  key: number;
  write: Write;
  given: Values;
  /** The doubt that there was before, which a write that was not made leaves as it was. */
  before?: Doubt;
}

export type Lacking = ReturnType<Outward>;

const whole = (steps: string[]): Path[] => steps.map((step) => [step]);

/** Says what a member is to be written of records that have just been read. */
export class Orders {
  readonly #transaction: Transaction;
  readonly #member: Member;
  readonly #outward: (kept?: boolean) => Outward;
  /** The fields that a create leaves to the member's own defaults, if they are empty. */
  readonly #unknown: string[];

  static async for({ member, refs }: Station, transaction: Transaction, records: HubRecord[]): Promise<Orders> {
    const all =
      refs.refs.length === 0
        ? []
        : records.flatMap(({ values, holdings }) => {
            const { held = NOTHING, doubt } = holdings[member.name] ?? {};
            return [values, held, doubt?.given ?? NOTHING];
          });
    return new Orders(transaction, member, await refs.outward(all));
  }

  constructor(transaction: Transaction, member: Member, outward: (kept?: boolean) => Outward) {
    this.#transaction = transaction;
    this.#member = member;
    this.#outward = outward;
    this.#unknown = transaction.sync.fields.filter(
      (step) => member.owns.includes(step) || !transaction.isTold(step, member),
    );
  }

  /** Undefined if there is nothing to write. `without`: fields that a create leaves for later. */
  of(record: HubRecord, without: string[] = []): Order | Failure | Lacking | undefined {
    const member = this.#member;
    const holding = record.holdings[member.name];
    const need = writeFor(record, member);
    try {
      if (need === "look") member.selects(record.values);
      if (need === "create" && this.#transaction.head.members[member.name].ready) return this.#create(record, without);
      if (need === "update") return this.#update(record);
      if (need !== "delete") return undefined;
      return { key: record.key, given: holding!.base, write: { verb: need, id: holding!.id!, token: "" } };
    } catch (error) {
      return { outcome: "refused", ...problemOf(error, "map.failed") };
    }
  }

  /** For a link that is not atomic: the ledger has the write before the member does. */
  intend(record: HubRecord, order: Order): void {
    const { write, given } = order;
    const holding = (this.#transaction.edit(record, false).holdings[this.#member.name] ??= holdingOf(
      undefined,
      "gone",
    ));
    const before = (order.before = holding.doubt);
    const again = before?.verb === write.verb && !before.searched && agree(before.given, given, this.#member.writes);
    const { now } = this.#transaction;
    holding.doubt = again ? before : { verb: write.verb, given, token: newToken(now), at: now };
    write.token = holding.doubt.token;
  }

  /** What a create of these values sends. */
  creation(key: number, given: Values): Fields | Lacking {
    const body = this.#transaction.sync.shape.bodyOf(given, this.#unknown);
    const lacking = this.#outward()(body);
    return lacking.length > 0 ? lacking : this.#member.program.out(body, key);
  }

  #create({ key, values, holdings }: HubRecord, without: string[]): Order | Lacking {
    const doubt = holdings[this.#member.name]?.doubt;
    // One that may have arrived is sent again as it was, so that the member can tell.
    const given = doubt && !doubt.searched ? doubt.given : withPaths(values, whole(without), NOTHING);
    const body = this.creation(key, given);
    return Array.isArray(body) ? body : { key, given, write: { verb: "create", body, token: "" } };
  }

  #update(record: HubRecord): Order | Lacking | undefined {
    const { key, values } = record;
    const member = this.#member;
    const holding = record.holdings[member.name]!;
    const paths = owedPaths(record, member, holding);
    const given = withPaths(holding.base, paths, values);
    // It is as the member spells it, apart from what changes.
    const before = withPaths(withPaths(values, whole(member.writes), holding.base), whole(member.reads), holding.held);
    const written = paths.map((path) => widened(path, values, before));
    const { shape } = this.#transaction.sync;
    const lacking = this.#outward()(shape.bodyOf(withPaths(NOTHING, paths, values)));
    if (lacking.length > 0) return lacking;
    const [old, body] = [before, withPaths(before, written, values)].map((some) => {
      const canonical = shape.bodyOf(some);
      this.#outward(true)(canonical);
      return member.program.out(canonical, key);
    });
    const textAt = (fields: Fields, name: string) => exactText(Object.hasOwn(fields, name) ? fields[name] : null);
    const changed = Object.keys({ ...old, ...body }).filter(
      (name) => !member.plan.id.includes(name) && textAt(old, name) !== textAt(body, name),
    );
    if (changed.length > 0) return { key, given, write: { verb: "update", id: holding.id!, body, changed, token: "" } };
    this.#transaction.edit(record, false);
    holding.base = given;
    return undefined;
  }
}
