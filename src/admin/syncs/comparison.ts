import { stringifyJson } from "../../formats/json/write.ts";
import { isItem, isValues, pathText, plain, same, type Path, type Value, type Values } from "../../sync/values.ts";
import type { Comparison, Side } from "../shapes/syncs.ts";
import type { Dossier } from "./dossier.ts";

/** One column of a comparison. */
export interface Column extends Side {
  values: Values;
  /** The steps of the fields that it has. */
  fields: string[];
  noteOf?(path: Path): "owed" | "conflict" | undefined;
}

export function textFor(value: unknown): string | null {
  return value === null || typeof value === "string" ? value : stringifyJson(value);
}

/** The paths of all single values that any of these has. */
function leavesOf(path: Path, all: (Value | undefined)[]): { path: Path; all: (Value | undefined)[] }[] {
  const steps = new Set(all.flatMap((value) => (isValues(value) ? Object.keys(value) : [])));
  const within = (step: string) => all.map((value) => (isValues(value) ? value[step] : undefined));
  return steps.size === 0 ? [{ path, all }] : [...steps].flatMap((step) => leavesOf([...path, step], within(step)));
}

export function refAt({ sync }: Dossier, names: string[]): string | null {
  return sync.plan.refs.find(({ path }) => path.join(".") === names.join("."))?.sync ?? null;
}

/** Whole records side by side, with a row for each value. */
export function compare(dossier: Dossier, columns: Column[]): Comparison {
  const { sync, veil } = dossier;
  const show = veil.of(columns.map(({ values }) => plain(values)));
  const leaves = sync.fields.flatMap((step) =>
    leavesOf(
      [step],
      columns.map(({ values }) => values[step]),
    ),
  );
  const rows = leaves.map(({ path, all }) => {
    const field = pathText(path);
    const has = columns.map(({ absent, fields }) => !absent && fields.includes(path[0]));
    const [first, ...others] = all.filter((_, at) => has[at]);
    return {
      field: veil.field(field),
      ref: refAt(
        dossier,
        path.flatMap((step) => (isItem(step) ? [] : step.slice(1))),
      ),
      differs: others.some((value) => !same(value, first)),
      cells: columns.map((column, at) =>
        has[at] ? { text: textFor(show(field, plain(all[at]))), note: column.noteOf?.(path) } : null,
      ),
    };
  });
  return { sides: columns.map(({ member, hub, id, absent }) => ({ member, hub, id, absent })), rows };
}
