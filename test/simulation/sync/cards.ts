import type { Row } from "../../support/shop.ts";

/** What users edit. The last two are items of a nested list. */
export const FIELDS = ["name", "city", "credit", "home", "work"] as const;
export type Field = (typeof FIELDS)[number];
export type Value = string | null;

/** A customer, as a member's user sees it. Its email never changes, and tells which it is. */
export type Card = Record<Field, Value> & {
  email: string;
  /** The member's own id of another customer. */
  parent: Value;
};

/** What a member calls the fields that are not nested. */
export type Names = Record<"email" | "name" | "city" | "credit" | "parent", string>;

export const NAMES = {
  crm: { email: "mail", name: "full_name", city: "city", credit: "credit", parent: "parent" },
  erp: { email: "email", name: "name", city: "ort", credit: "kredit", parent: "mutter" },
  shop: { email: "email", name: "displayName", city: "city", credit: "credit", parent: "parent" },
} satisfies Record<string, Names>;

const KINDS = ["home", "work"] as const;

/** Each edit writes a value that holds its number, also once it is trimmed, in capitals or rounded. */
export function valueOf(field: Field, edit: number): string {
  return field === "credit" ? `${edit}.26` : ` ${field} ${edit} é `;
}

export function editOf(value: string): number {
  return Number(/\d+/.exec(value)?.[0]);
}

export function thingOf({ email }: Pick<Card, "email">): number {
  return editOf(email);
}

export function tidyValue(field: string, value: Value): Value {
  return value === null ? null : field === "credit" ? Number(value).toFixed(1) : value.trim().toUpperCase();
}

export function cardOf(row: Row, names: Names): Card {
  const text = (value: unknown) => (value === undefined || value === null ? null : String(value as string));
  const phone = (kind: string) => text(row.phones?.find((one: Row) => one.kind === kind)?.number);
  const credit = row[names.credit] ?? null;
  return {
    email: row[names.email],
    name: text(row[names.name]),
    city: text(row[names.city]),
    credit: credit === null ? null : String(Number(String(credit))),
    parent: text(row[names.parent]),
    home: phone("home"),
    work: phone("work"),
  };
}

export function rowOf(card: Card, names: Names): Row {
  return {
    [names.email]: card.email,
    [names.name]: card.name,
    [names.city]: card.city,
    [names.credit]: card.credit === null ? null : Number(card.credit),
    [names.parent]: card.parent === null ? null : Number(card.parent),
    phones: KINDS.flatMap((kind) => (card[kind] === null ? [] : { kind, number: card[kind] })),
  };
}

/** What a member that trims, upper-cases and rounds makes of a row. It also has its own order of phones. */
export function tidy(row: Row, names: Names): Row {
  const card = Object.entries(cardOf(row, names)).map(([field, value]) => [field, tidyValue(field, value)]);
  const tidied = rowOf(Object.fromEntries(card), names);
  return { ...row, ...tidied, phones: tidied.phones.toReversed() };
}
