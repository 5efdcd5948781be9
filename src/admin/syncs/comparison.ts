import { stringifyJson } from "../../formats/json/write.ts";
import { MASK } from "../../message/discreet.ts";
import type { HubRecord } from "../../sync/record.ts";
import {
  isItem,
  isValues,
  pathText,
  plain,
  same,
  valueAt,
  type Path,
  type Value,
  type Values,
} from "../../sync/values.ts";
import type { Comparison, Side } from "../shapes/syncs.ts";
import type { Dossier } from "./dossier.ts";

/** One column of a comparison. */
export interface Column extends Side {
  values: Values;
  /** What they stand for, if it has trimmed or dropped some of what it was given. */
  base?: Values;
  /** The steps of the fields that it has. */
  fields: string[];
  noteOf?(path: Path): "owed" | "conflict" | "undecided" | undefined;
}

const LABEL_MAX = 100;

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

/** Whole records side by side, with a row for each value that any has. */
export function compare(dossier: Dossier, columns: Column[]): Comparison {
  const { sync, veil } = dossier;
  const show = veil.of(columns.map(({ values }) => plain(values)));
  const leaves = sync.fields.flatMap((step) =>
    leavesOf(
      [step],
      columns.map(({ values }) => values[step]),
    ),
  );
  const rows = leaves
    .filter(({ all }) => all.some((value) => value !== undefined))
    .map(({ path, all }) => {
      const field = pathText(path);
      const meant = columns.map(({ values, base = values }) => valueAt(base, path));
      // One that did not keep what it was given has no such field.
      const kept = (at: number) => all[at] !== undefined || meant[at] === undefined;
      const has = columns.map(({ absent, fields }, at) => !absent && fields.includes(path[0]) && kept(at));
      const [first, ...others] = meant.filter((_, at) => has[at]);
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
  return { sides: columns.map(({ member, hub, id, absent, taken }) => ({ member, hub, id, absent, taken })), rows };
}

/** What the hub has for a record. */
export function columnOf({ sync }: Dossier, { key, values }: HubRecord): Column {
  return { member: null, hub: key, id: null, absent: false, values, fields: sync.fields };
}

/** Its first values that are text, by which a person knows it. */
export function labelOf({ sync, veil }: Dossier, { values }: HubRecord): string | null {
  if (veil.extent === "none") return null;
  const show = veil.of([plain(values)]);
  const refs = sync.plan.refs.map(({ path }) => path[0]);
  const texts = sync.fields.flatMap((step) => {
    const value = plain(values[step]);
    return typeof value === "string" && value && !refs.includes(step.slice(1)) ? [show(step.slice(1), value)] : [];
  });
  return (
    texts
      .filter((text) => text !== MASK)
      .slice(0, 2)
      .map(textFor)
      .join(" · ")
      .slice(0, LABEL_MAX) || null
  );
}
