import { quote } from "../../message/errors.ts";
import type { Limits } from "../../message/limits.ts";
import { type Fields, isFields } from "../../message/message.ts";
import { didYouMean } from "../../message/nearest.ts";
import { describeValue } from "../../objects/breach.ts";
import { looseName } from "../csv/columns.ts";
import { encode } from "../encoding.ts";
import type { Expectation, Writer } from "../format.ts";
import { Unwritable } from "../json/values.ts";
import type { Sink } from "../sink.ts";
import { passes } from "./cursor.ts";
import { DESCRIPTOR_BYTES } from "./cutter.ts";
import type { FixedOptions, Framing } from "./declaration.ts";
import { compiledOf, shapesFor } from "./dialect.ts";
import { everyItem, type Group, type Item, type Leaf, membersOf, type Shape } from "./plan.ts";
import { type Table, type Test, type Views, widthOf } from "./plan.ts";
import { Row } from "./row.ts";
import { usualFraming } from "./shapes.ts";
import { noFit } from "./spell.ts";

/** The largest block of a data set on disk. */
const BLOCK_BYTES_MAX = 32_760;

export function lineEndOf({ lineEnd = "lf", encoding }: FixedOptions): Uint8Array {
  return encode({ lf: "\n", crlf: "\r\n", nel: "\x85" }[lineEnd], encoding);
}

const isEmpty = (value: unknown) => value === undefined || value === null || value === "";

export class FixedWriter implements Writer {
  readonly head = "";
  private readonly options: FixedOptions;
  private readonly limits: Limits;
  private readonly shape: Shape;
  private readonly framing: Framing;
  private readonly lineEnd: Uint8Array;
  private readonly row: Row;
  private readonly names = new Map<Group, string[]>();
  /** Whether a table or a REDEFINES depends on a field, which the body may then leave out. */
  private readonly dependent: boolean;
  private at = 0;
  /** By position: the fields that the body has, and the numbers that it lacks and something may yet settle. */
  private readonly given = new Map<number, unknown>();
  private readonly lacking = new Map<number, string>();
  private demands: { test: Test; at: number; why: string }[] = [];

  constructor(options: FixedOptions, expectation: Expectation, layout: number) {
    const shapes = compiledOf(shapesFor(options, expectation));
    this.options = options;
    this.limits = expectation.limits;
    this.shape = shapes[layout];
    this.framing = usualFraming(options, shapes);
    this.lineEnd = lineEndOf(options);
    this.row = new Row(options, this.framing === "line" || (!options.framing && !shapes.some(({ binary }) => binary)));
    this.dependent = this.shape.varies || everyItem(this.shape.root).some(({ kind }) => kind === "views");
  }

  write(body: unknown, sink: Sink): void {
    try {
      this.record(body, sink);
    } catch (error) {
      throw Unwritable.explain(error, this.limits);
    }
  }

  private record(body: unknown, sink: Sink): void {
    const { row, framing, shape, options } = this;
    if (!isFields(body)) throw notFields(body);
    row.clear();
    this.at = 0;
    this.given.clear();
    this.lacking.clear();
    this.demands = [];
    this.group(shape.root, body);
    this.settle();
    const padded = (options.depending ?? (framing === "none" ? "padded" : "compact")) === "padded";
    const length = options.length ?? Math.max(this.at, padded ? shape.width : 0);
    if (this.at > length) throw noFit(`takes ${this.at}, and length is ${length}`);
    if (length === 0) throw noFit("is empty, so it would not be read as a record", "Filter it out.");
    const bytes = row.encoded(length);
    const words = ["rdw", "bdw"].indexOf(framing) + 1;
    if (words > 0 && bytes.length + 2 * DESCRIPTOR_BYTES > BLOCK_BYTES_MAX) {
      throw noFit(`takes ${bytes.length} bytes, more than a descriptor word allows`);
    }
    // Each record is a block of its own, so that any can be appended.
    for (let word = words; word > 0; word--) {
      sink.reserve(DESCRIPTOR_BYTES);
      sink.length = sink.bytes.writeUInt32BE((bytes.length + word * DESCRIPTOR_BYTES) << 16, sink.length);
    }
    sink.append(bytes);
    if (framing === "line") sink.append(this.lineEnd);
  }

  /** The body's fields under the layout's names, from which they may differ in letter case and in `-` or `_`. */
  private renamed(group: Group, fields: Fields): Fields {
    let names = this.names.get(group);
    if (!names) this.names.set(group, (names = group.items.flatMap(membersOf).map(({ name }) => name)));
    const keys = Object.keys(fields);
    if (keys.length === names.length && keys.every((key, at) => key === names[at])) return fields;
    const found = Object.create(null) as Fields;
    const strays: string[] = [];
    for (const key of keys) {
      const name = names.includes(key) ? key : names.find((one) => looseName(one) === looseName(key));
      if (name === undefined || (name !== key && !isEmpty(fields[name]) && keys.includes(name))) strays.push(key);
      else if (isEmpty(found[name])) found[name] = fields[key];
    }
    const unfilled = names.filter((name) => found[name] === undefined);
    // As a CSV's columns do, `fields` that are all filled select from a body's plain values.
    const selects = this.options.fields !== undefined && unfilled.length === 0;
    const isPlain = (value: unknown) => !isFields(value) && !Array.isArray(value);
    const lost = strays.find((key) => !isEmpty(fields[key]) && !(selects && isPlain(fields[key])));
    if (lost === undefined) return found;
    const problem = `has the field ${quote(lost)}, which the layout lacks${didYouMean(lost, unfilled)}`;
    throw new Unwritable("fixed.no_field", problem, "Rename it or leave it out in a map.");
  }

  private group(group: Group, value: unknown): void {
    if (!isEmpty(value) && !isFields(value)) throw notFields(value);
    const fields = this.renamed(group, isFields(value) ? value : {});
    for (const item of group.items) this.member(item, fields);
  }

  private member(item: Item, fields: Fields): void {
    if (item.kind === "views") return this.views(item, fields);
    if (item.kind === "group" && item.name === "") return item.items.forEach((inner) => this.member(inner, fields));
    try {
      this.item(item, item.name === "" ? undefined : fields[item.name]);
    } catch (error) {
      throw Unwritable.within(error, fields, item.name || "FILLER");
    }
  }

  private item(item: Leaf | Group | Table, value: unknown): void {
    if (item.kind === "group") this.group(item, value);
    else if (item.kind === "table") this.table(item, value ?? []);
    else this.leaf(item, value);
  }

  private leaf(leaf: Leaf, given: unknown): void {
    const { at, options } = this;
    const { kind, name } = leaf;
    let value = given === undefined ? leaf.value : given;
    if (this.dependent && !isEmpty(given)) this.given.set(at, given);
    // Spaces in a number stop a COBOL program, and a zero would be a guess.
    const cobol = !["text", "bytes", "spelled"].includes(kind);
    if (cobol && value === undefined && (options.absent === "zero" || name === "")) value = 0;
    if (!isEmpty(value)) return void (this.at += this.row.put(value, leaf, at));
    this.row.reach((this.at += Math.max(leaf.width, 0)));
    const blank = value !== undefined && (kind === "zoned" || (kind === "packed" && options.blankPacked));
    if (!cobol || blank) return;
    if (!this.dependent) throw noNumber();
    this.lacking.set(at, name);
  }

  private table(table: Table, items: unknown): void {
    const { at } = this;
    const { count, min, max, item, name } = table;
    if (!Array.isArray(items))
      throw new Unwritable("fixed.unwritable", `is ${describeValue(items)}, not a list`, MAP_IT);
    if (items.length > max || (count && items.length < min)) {
      throw noFit(
        `has ${items.length} items, and its table holds ${count ? `${min} to ` : ""}${max}`,
        "Split it in the flow.",
      );
    }
    if (count) this.demand({ ...count, values: [String(items.length)] }, at, `${name} has ${items.length} items`);
    for (let index = 0; index < (count ? items.length : max); index++) {
      try {
        this.item(item, items[index]);
      } catch (error) {
        throw Unwritable.within(error, items, index);
      }
    }
    if (table.reserved) this.at = at + widthOf(table);
  }

  private views({ views, width }: Views, fields: Fields): void {
    const { at, row } = this;
    const has = ({ item }: (typeof views)[number]) => membersOf(item).some(({ name }) => !isEmpty(fields[name]));
    const present = views.filter(has);
    const nameOf = ({ item }: (typeof views)[number]) => membersOf(item)[0]?.name;
    const named = views.find(({ item }) => membersOf(item).some(({ name }) => fields[name] !== undefined));
    const [first = named ?? views[0], ...others] = present;
    const clash = (other: (typeof views)[number]) =>
      noFit(
        `has both ${nameOf(first)} and ${nameOf(other)}, which share their bytes and differ`,
        "Give only one of them.",
      );
    if (first.when && others.length > 0) throw clash(others[0]);
    row.reach(at + width);
    if (present.length > 0) for (const test of first.when ?? []) this.demand(test, at, `${nameOf(first)} is given`);
    this.member(first.item, fields);
    // A record that was read with no way to choose has them all, and the first may be the shortest.
    for (const other of others) {
      const before = Buffer.from(row.bytes.subarray(at, at + width));
      row.bytes.fill(row.space, at, at + width);
      this.at = at;
      this.member(other.item, fields);
      for (const [index, byte] of before.entries()) {
        const now = row.bytes[at + index];
        if (now === row.space) row.bytes[at + index] = byte;
        else if (now !== byte && byte !== row.space) throw clash(other);
      }
    }
    this.at = at + width;
  }

  private demand(test: Test, from: number, why: string): void {
    this.demands.push({ test, at: test.at + (test.relative ? from : 0), why });
  }

  /** Fills in the counts and kinds that the body left out, and checks those that it has. */
  private settle(): void {
    for (const { test, at, why } of this.demands) {
      const { leaf, values } = test;
      if (!this.given.has(at)) {
        this.row.bytes.fill(this.row.space, at, at + leaf.width);
        if (values[0] !== "") this.row.put(values[0].replace(/(?<=.)\*$/, ""), leaf, at);
        this.given.set(at, values[0]);
        this.lacking.delete(at);
      } else if (!passes(this.given.get(at), test)) {
        const problem = noFit(
          `must be ${values.slice(0, 9).join(" or ")}, since ${why}`,
          "Leave it out, and it is filled in.",
        );
        throw Unwritable.within(problem, test, leaf.name);
      }
    }
    for (const name of this.lacking.values()) throw Unwritable.within(noNumber(), this, name);
  }
}

const MAP_IT = "Give it that shape in a map.";

function notFields(value: unknown): Unwritable {
  return new Unwritable("fixed.unwritable", `is ${describeValue(value)}, not a record of fields`, MAP_IT);
}

function noNumber(): Unwritable {
  const remedy = "Give it a number. absent: zero writes 0 for those that the body leaves out.";
  return new Unwritable("fixed.no_number", "has no value, and its field is numeric", remedy);
}
