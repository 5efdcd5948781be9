import { looseName } from "../../csv/columns.ts";
import { badOption, unknownName, type When } from "../../nest/options.ts";
import type { FixedOptions } from "../declaration.ts";
import { filler, type Group, type Item, type Leaf, membersOf, type Reference, type Table } from "../plan.ts";
import { type Test, type Views, widthOf } from "../plan.ts";
import { type Entry, recordsOf } from "./entries.ts";
import { fieldName, inherited, leafOf } from "./picture.ts";
import { badCopybook, unsupported } from "./words.ts";

/** Where an item lies when all tables are full. Items of one `stretch` have no table of varying length between them. */
interface Place {
  at: number;
  stretch: number;
  leaf?: Leaf;
}

const WIDTH_MAX = 2 ** 30;

const same = (a: string, b: string) => looseName(fieldName(a)) === looseName(fieldName(b));
const lineage = (entry?: Entry): Entry[] => (entry ? [entry, ...lineage(entry.parent)] : []);
const within = (entry: Entry): Entry[] => [entry, ...entry.children.flatMap(within)];
const tablesOf = (entry?: Entry) => lineage(entry).filter(({ occurs }) => occurs);

/** Lays out a copybook's records, as IBM's compilers do. */
export class Copybook {
  private readonly records: Entry[];
  private readonly options: FixedOptions;
  private readonly unused: Set<string>;
  private readonly redefining: string[] = [];
  private readonly places = new Map<Entry, Place>();
  /** What can be done only when every field has its place. */
  private later: (() => void)[] = [];
  private stretch = 0;

  constructor(content: Buffer, options: FixedOptions) {
    this.records = recordsOf(content);
    this.options = options;
    this.unused = new Set(Object.keys(options.redefines ?? {}));
  }

  /** `path` leads to the options that name it. */
  record(name: string | undefined, when: When, path: string[]): { root: Group; when: Test[] } {
    const names = this.records.map((record) => record.name);
    if (name === undefined && names.length > 1) {
      const remedy = "Choose one with record. If the file has several kinds, give each a layout with record and when.";
      throw badOption(
        path.length > 0 ? path : ["copybook"],
        `the copybook has the records ${names.join(", ")}`,
        remedy,
      );
    }
    const record = this.records.find((entry) => name === undefined || same(entry.name, name));
    if (!record) throw unknownName([...path, "record"], "record", name!, names);
    this.stretch = 0;
    this.later = [];
    const item = this.item(record, 0);
    for (const finish of this.later) finish();
    const root: Group = { kind: "group", name: "", items: item.kind === "group" ? item.items : [item] };
    if (widthOf(root) > WIDTH_MAX) throw badCopybook(record.line, "the record would be larger than 1 GiB");
    return { root, when: this.tests(when, record, [...path, "when"]) };
  }

  refuseUnused(): void {
    for (const name of this.unused) throw unknownName(["redefines", name], "redefined item", name, this.redefining);
  }

  /** The boundary on which SYNC puts an elementary item. */
  private boundary(entry: Entry): number {
    if (entry.children.length > 0 || !inherited(entry, "sync")) return 1;
    const { kind, width } = leafOf(entry, this.options);
    return kind === "float"
      ? width
      : kind === "binary" && inherited(entry, "usage") !== "compact"
        ? Math.min(width, 4)
        : 1;
  }

  private item(entry: Entry, at: number): Leaf | Group | Table {
    const place: Place = { at, stretch: this.stretch };
    this.places.set(entry, place);
    const item = entry.children.length > 0 ? this.group(entry, at) : (place.leaf = leafOf(entry, this.options));
    if (!entry.occurs) return item;
    const { max, min, depending } = entry.occurs;
    if (!depending && min !== undefined) throw badCopybook(entry.line, "OCCURS with TO needs DEPENDING ON");
    const boundary = within(entry).reduce((most, inner) => Math.max(most, this.boundary(inner)), 1);
    const slack = (boundary - (widthOf(item) % boundary)) % boundary;
    if (slack > 0 && item.kind === "group") item.items.push(filler(slack));
    if (!item.name && membersOf(item).length > 0) {
      throw unsupported(entry.line, "a FILLER with OCCURS and named items", "Give it a name.");
    }
    const table: Table = {
      kind: "table",
      name: item.name,
      item,
      stride: widthOf(item),
      min: min ?? (depending ? 0 : max),
      max,
    };
    if (!depending) return table;
    if (this.options.depending === "reserved") table.reserved = true;
    else this.stretch++;
    this.later.push(() => {
      const counter = this.find(depending, entry);
      const count = counter && this.reference(counter, entry);
      if (!count || count.leaf.kind === "text" || count.leaf.scale || this.places.get(counter)!.at >= at) {
        const message = `${entry.name} depends on ${depending[0]}, which must be one whole number before it in the record`;
        throw badCopybook(entry.line, message);
      }
      table.count = count;
    });
    return table;
  }

  private group(entry: Entry, start: number): Group {
    const group: Group = { kind: "group", name: fieldName(entry.name), items: [] };
    const sets: Entry[][] = [];
    for (const child of entry.children) {
      if (child.redefines === undefined) sets.push([child]);
      else if (sets.at(-1)?.some(({ name }) => same(name || "FILLER", child.redefines!))) sets.at(-1)!.push(child);
      else throw badCopybook(child.line, `${child.redefines} is not the item before this one on its level`);
    }
    let at = start;
    for (const set of sets) {
      const boundary = this.boundary(within(set[0]).find(({ children }) => children.length === 0)!);
      if (boundary > 1 && this.stretch > 0) throw unsupported(set[0].line, "SYNC after OCCURS DEPENDING ON");
      const slack = (boundary - (at % boundary)) % boundary;
      const item = set.length === 1 ? this.item(set[0], at + slack) : this.views(set, at + slack);
      group.items.push(...(slack > 0 ? [filler(slack)] : []), item);
      at += slack + widthOf(item);
    }
    const names = group.items.flatMap(membersOf).map(({ name }) => name);
    const twice = names.find((name, index) => names.indexOf(name) < index);
    if (twice === undefined) return group;
    const { line } = within(entry).findLast(({ name }) => fieldName(name) === twice)!;
    throw badCopybook(line, `${entry.name || "the record"} has two items called ${twice}`, "Rename one.");
  }

  private views(set: Entry[], at: number): Item {
    const { stretch } = this;
    const all = set.map((entry) => {
      // A table within them moves nothing outside, since they have the room of the largest.
      const item = this.item(entry, at);
      this.stretch = stretch;
      this.redefining.push(entry.name);
      const rule = Object.entries(this.options.redefines ?? {}).find(([name]) => entry.name && same(name, entry.name));
      return { entry, item, rule };
    });
    const width = Math.max(...all.map(({ item }) => widthOf(item)));
    const chosen = all
      .filter(({ rule }) => rule)
      .sort((a, b) => +(a.rule![1] === "otherwise") - +(b.rule![1] === "otherwise"));
    const views: Views["views"] = chosen.map(({ entry, item, rule }) => {
      const [name, when] = rule!;
      const view = { item, when: [] as Test[] };
      this.unused.delete(name);
      if (when !== "otherwise") this.later.push(() => (view.when = this.tests(when, entry, ["redefines", name])));
      return view;
    });
    return { kind: "views", width, views: views.length > 0 ? views : all.map(({ item }) => ({ item })) };
  }

  private tests(when: When | string, from: Entry, path: string[]): Test[] {
    const entries = within(lineage(from).at(-1)!);
    if (typeof when === "string") {
      const conditions = entries.flatMap((entry) => entry.conditions.map((condition) => ({ entry, ...condition })));
      const found = conditions.find(({ name }) => same(name, when));
      if (!found) throw unknownName(path, "level 88", when, [...conditions.map(({ name }) => name), "otherwise"]);
      if (found.values.includes(undefined)) throw unsupported(found.line, `choosing by the values of ${found.name}`);
      return [{ ...this.reference(found.entry, from), values: found.values.map((value) => value!.trim()) }];
    }
    return Object.entries(when).map(([name, values]) => {
      const entry = this.find(name.split(/\s+(?:OF|IN)\s+/i), from);
      if (entry) return { ...this.reference(entry, from), values };
      const names = entries.map((one) => one.name).filter(Boolean);
      if (!names.some((one) => same(one, name))) throw unknownName([...path, name], "field", name, names);
      throw badOption([...path, name], `several fields are called ${name}`, `Say which, as in ${name} OF GROUP.`);
    });
  }

  /** Of the items with this name, the one that is nearest of kin. */
  private find([name, ...holders]: string[], from: Entry): Entry | undefined {
    const fits = (entry: Entry) =>
      same(entry.name, name) && holders.every((holder) => lineage(entry.parent).some((one) => same(one.name, holder)));
    const found = lineage(from)
      .map((scope) => within(scope).filter(fits))
      .find(({ length }) => length > 0);
    return found?.length === 1 ? found[0] : undefined;
  }

  private reference(target: Entry, from: Entry): Reference {
    const { at, stretch, leaf } = this.places.get(target)!;
    const origin = this.places.get(from)!;
    const [tables, around] = [tablesOf(target), tablesOf(from.parent)];
    if (leaf && stretch === 0 && tables.length === 0) return { leaf, at };
    if (leaf && stretch === origin.stretch && tables[0] === around[0])
      return { leaf, at: at - origin.at, relative: true };
    const why = leaf ? "has no fixed place" : "is a group";
    throw unsupported(from.line, `depending on ${target.name}, which ${why},`);
  }
}
