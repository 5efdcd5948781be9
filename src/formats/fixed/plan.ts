// What a record is made of, as plain data, whether `fields` or a copybook said so. Chunks store it, so every type here
// may only ever gain optional keys.

/** The width of a field that takes what is left of its record. */
export const REST = -1;

export interface Leaf {
  /** `spelled` is a number as people write it; `zoned` is digits only, with a sign as COBOL keeps it. */
  kind: "text" | "bytes" | "spelled" | "zoned" | "packed" | "binary" | "float";
  /** Empty for a filler. */
  name: string;
  width: number;
  /** How many digits a number may have, if not all that fit. */
  digits?: number;
  /** Its decimal places; below 0, zeros that are left out at its end. */
  scale?: number;
  /** Where the sign is. A number that has none cannot be negative, unless it is `spelled`. */
  sign?: "leading" | "trailing";
  /** The sign is a character of its own. */
  separate?: boolean;
  /** The decimal mark is written. */
  point?: boolean;
  /** An edited picture, with each symbol written out. */
  picture?: string;
  /** Packed with no half byte for a sign. */
  bare?: boolean;
  little?: boolean;
  /** A float in IBM's hexadecimal form. */
  hex?: boolean;
  right?: boolean;
  pad?: string;
  /** Zero is written as spaces. */
  blankZero?: boolean;
  /** What is written if the body has no value. */
  value?: string;
  /** A number that the object takes as text, so it keeps its leading zeros. */
  asText?: boolean;
  /** The spelling of a date. */
  dates?: string;
}

/** One with no name lends its fields to the group that it is in. */
export interface Group {
  kind: "group";
  name: string;
  items: Item[];
}

export interface Table {
  kind: "table";
  name: string;
  item: Leaf | Group;
  /** Of one item, at its largest. */
  stride: number;
  min: number;
  max: number;
  count?: Reference;
  /** It takes the room of `max` items, whatever the count. */
  reserved?: boolean;
}

/** Several meanings of the same bytes. Either all have `when`, of which the first that holds counts, or none has. */
export interface Views {
  kind: "views";
  width: number;
  views: { item: Leaf | Group | Table; when?: Test[] }[];
}

export type Item = Leaf | Group | Table | Views;

/** A field that another item depends on. `at` counts from the record's start, or from that item's if `relative`. */
export interface Reference {
  leaf: Leaf;
  at: number;
  relative?: boolean;
}

export interface Test extends Reference {
  values: string[];
}

export interface Shape {
  /** Of its layout. */
  name: string;
  root: Group;
  when: Test[];
  /** Its largest width, without a field that takes the rest. */
  width: number;
  rest: boolean;
  /** It has a table whose length varies. */
  varies: boolean;
  /** Not all of it is text. */
  binary: boolean;
  skip?: boolean;
}

/** The items that give a group its fields. */
export function membersOf(item: Item): (Leaf | Group | Table)[] {
  if (item.kind === "views") return item.views.flatMap((view) => membersOf(view.item));
  if (item.name !== "") return [item];
  return item.kind === "group" ? item.items.flatMap(membersOf) : [];
}

export function everyItem(item: Item): Item[] {
  if (item.kind === "group") return [item, ...item.items.flatMap(everyItem)];
  if (item.kind === "table") return [item, ...everyItem(item.item)];
  return item.kind === "views" ? [item, ...item.views.flatMap((view) => everyItem(view.item))] : [item];
}

/** At its largest. */
export function widthOf(item: Item): number {
  if (item.kind === "group") return item.items.reduce((sum, inner) => sum + widthOf(inner), 0);
  return item.kind === "table" ? item.max * item.stride : Math.max(item.width, 0);
}

export function varies(item: Item): boolean {
  return everyItem(item).some((inner) => inner.kind === "table" && inner.count !== undefined);
}

export function filler(width: number): Leaf {
  return { kind: "text", name: "", width };
}
