import type { Cell, Kind } from "../../../formats/rows/cells.ts";
import { VALUE_OF } from "../../../formats/rows/values.ts";
import { cellOf } from "../../../formats/rows/writer.ts";
import { quote } from "../../../message/errors.ts";
import { SqlError, type Slot } from "../dialect.ts";

/** Makes a driver's value of a cell, or gives undefined if the column cannot hold it. */
export type Bind<Value> = (cell: string) => Value | undefined;

export const NUMERAL = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;
export const WHOLE = /^[+-]?\d+$/;
export const ZONED = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|([+-]\d\d):?(\d\d)?)$/i;
export const TRUTHS = new Map(Object.entries({ t: 1, true: 1, f: 0, false: 0 }));

export const isNumeric = (kind: Kind | undefined) => kind === "integer" || kind === "decimal" || kind === "number";

/** The fewest digits that give this single-precision number back. */
export function floatText(value: number): string {
  let digits = 6;
  while (digits < 9 && Math.fround(+value.toPrecision(digits)) !== value) digits++;
  return String(+value.toPrecision(digits));
}

/** How to bind a statement's cells, row after row. `slots` repeat. `first` is the first row's place, for errors. */
export function binder<Value>(slots: Slot[], bindFor: (slot: Slot) => Bind<Value>) {
  const binds = (slots.length > 0 ? slots : [{ kind: "text" } as Slot]).map(({ kind, column }): Bind<Value | null> => {
    if (kind !== "any") return bindFor({ kind, column });
    if (column?.kind === "json") return bindFor({ kind: "json", column });
    return (exact) => {
      const [cell, own] = cellOf(VALUE_OF.any(exact));
      return cell === null ? null : bindFor({ kind: own, column })(cell);
    };
  });
  return (rows: Cell[][], first = 0): (Value | null)[] => {
    const values: (Value | null)[] = [];
    rows.forEach((cells, row) => {
      for (let index = 0; index < cells.length; index++) {
        const cell = cells[index];
        const value = cell === null ? null : binds[index % binds.length](cell);
        if (value === undefined) {
          const { column } = slots[index % slots.length];
          const place = column ? `the column ${column.name} (${column.type})` : "the database";
          throw new SqlError("refused", `${place} cannot hold ${quote(cell!)} as it is`, { row: first + row });
        }
        values.push(value);
      }
    });
    return values;
  };
}
