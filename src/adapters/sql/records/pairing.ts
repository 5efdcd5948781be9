import type { Cell } from "../../../formats/rows/cells.ts";
import { groupBy } from "../../../message/group.ts";

/** An item of a list, as a cell for each column. Undefined is one of which it says nothing. */
export type Item = (Cell | undefined)[];

const COMPARISONS_MAX = 250_000;

/** The table may have trimmed it, or changed its letter case. */
const loosely = (cell: Cell | undefined) => cell?.trim().toLowerCase();

/** The share of their values that they have in common. */
function likeness(item: Item, row: Item): number {
  const places = [...item.keys()].filter((at) => item[at] !== undefined && (item[at] !== null || row[at] !== null));
  return places.filter((at) => loosely(item[at]) === loosely(row[at])).length / places.length;
}

/**
 * For each item, the place of the row that it is, if any. Where it has values at the places `key`, they decide.
 * Otherwise it is a row that is the same, or else the one most like it, if they have half of their values in common.
 */
export function pair(items: Item[], rows: Item[], key: number[]): (number | undefined)[] {
  const paired: (number | undefined)[] = items.map(() => undefined);
  const free = new Set(rows.keys());
  const take = (item: number, row: number | undefined) => {
    if (row !== undefined && paired[item] === undefined && free.delete(row)) paired[item] = row;
  };
  const pairBy = (some: number[], places: number[], spell: (cell: Cell | undefined) => unknown = (cell) => cell) => {
    const textOf = (cells: Item) => JSON.stringify(places.map((at) => spell(cells[at])));
    const byText = groupBy(free, (row) => textOf(rows[row]));
    for (const at of some) if (paired[at] === undefined) take(at, byText.get(textOf(items[at]))?.shift());
  };
  const givenIn = (at: number) => [...items[at].keys()].filter((place) => items[at][place] !== undefined);
  const isKeyed = (at: number) => key.length > 0 && key.every((place) => typeof items[at][place] === "string");

  for (const some of groupBy(items.keys(), (at) => givenIn(at).join()).values()) pairBy(some, givenIn(some[0]));
  const keyed = [...items.keys()].filter(isKeyed);
  pairBy(keyed, key);
  pairBy(keyed, key, loosely);
  const left = [...items.keys()].filter((at) => paired[at] === undefined && !isKeyed(at));
  if (left.length * free.size > COMPARISONS_MAX) return paired;
  const candidates = left.flatMap((item) =>
    [...free]
      .map((row) => ({ item, row, share: likeness(items[item], rows[row]) }))
      .filter(({ share }) => share >= 0.5),
  );
  for (const { item, row } of candidates.sort((a, b) => b.share - a.share)) take(item, row);
  return paired;
}
