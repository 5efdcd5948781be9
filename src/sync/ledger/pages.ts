import { generate, quoted } from "../generate.ts";
import type { Id } from "../link.ts";
import { holdingOf, NO_DISPUTES, type Holding, type HubRecord } from "../record.ts";
import { same, WHOLE, type Value, type Values } from "../values.ts";
import type { Head } from "./head.ts";

// This is a stored format. A row for each record would cost more than all else in a first sync, so neighbours share one.
const PAGE_RECORDS = 16;

type Patch = Record<string, Value | null>;
/** Its id alone, if it is present and holds the hub's values. */
type StoredHolding = string | Id | (Omit<Holding, "base" | "held"> & { base?: Patch; held?: Patch });
type Rest = Partial<Pick<HubRecord, "edits" | "disputes" | "deleted" | "dormant" | "ripples">>;
/** A line is the JSON of a record's values, a tab, and that of the rest. */
type Cells = (Value | null)[];
type Tail = [holdings: (StoredHolding | 0)[], counted: number[], by: number, at: number, Rest?];

/** Converts to and from the places that a head gives to fields and members. */
export interface Slots {
  members: string[];
  cellsOf(values: Values): Cells;
  valuesOf(cells: Cells): Values;
}

const layouts = new Map<string, Slots>();

export function slotsOf({ slots }: Head): Slots {
  const name = JSON.stringify(slots);
  const steps = slots.fields.map(quoted);
  if (!layouts.has(name)) {
    layouts.set(name, {
      members: [...slots.members],
      cellsOf: generate(`(values) => [${steps.map((step) => `values[${step}] ?? null`).join()}]`),
      valuesOf: generate(`(cells) => ({ ${steps.map((step, at) => `${step}: cells[${at}] ?? undefined`).join()} })`),
    });
  }
  return layouts.get(name)!;
}

export const pageOf = (key: number) => Math.floor(key / PAGE_RECORDS);

function patchOf(from: Values, to: Values): Patch | undefined {
  if (from === to) return undefined;
  let patch: Patch | undefined;
  for (const step in { ...from, ...to }) if (!same(from[step], to[step])) (patch ??= {})[step] = to[step] ?? null;
  return patch;
}

function patched(from: Values, patch: Patch | undefined): Values {
  if (!patch) return from;
  return Object.fromEntries(Object.entries({ ...from, ...patch }).filter(([, value]) => value !== null)) as Values;
}

function storedHolding(holding: Holding | undefined, values: Values): StoredHolding | 0 {
  if (!holding) return 0;
  const { id, state, base, held, doubt, look, waits } = holding;
  if (state === "present" && base === values && held === values && !(doubt ?? look ?? waits))
    return id!.length === 1 ? id![0] : id!;
  return { ...holding, base: patchOf(values, base), held: patchOf(base, held) };
}

function tailOf(record: HubRecord, { members }: Slots): string {
  const { values, holdings, counted, edits, disputes, deleted, dormant, ripples } = record;
  const line: Tail = [
    members.map((name) => storedHolding(holdings[name], values)),
    counted,
    members.indexOf(edits[0].by),
    edits[0].at,
  ];
  if (edits.length > 1 || disputes.length > 0 || deleted || dormant || ripples) {
    const some = <T>(list: T[]) => (list.length > 0 ? list : undefined);
    line.push({ edits: some(edits.slice(1)), disputes: some(disputes), deleted, dormant, ripples });
  }
  return JSON.stringify(line);
}

function recordOf(key: number, text: string, slots: Slots): HubRecord {
  const { members } = slots;
  const tab = text.indexOf("\t");
  const values = slots.valuesOf(JSON.parse(text.slice(0, tab)) as Cells);
  const line = JSON.parse(text.slice(tab + 1)) as Tail;
  const stored = line[0];
  const holdings: HubRecord["holdings"] = {};
  for (let at = 0; at < stored.length; at++) {
    const one = stored[at];
    if (one === 0) continue;
    if (typeof one === "string" || Array.isArray(one)) {
      holdings[members[at]] = holdingOf(typeof one === "string" ? [one] : one, "present", values);
    } else {
      const base = patched(values, one.base);
      holdings[members[at]] = { ...one, base, held: patched(base, one.held) };
    }
  }
  const edits = [{ by: members[line[2]], at: line[3], path: WHOLE }];
  const record = { key, values, holdings, edits, disputes: NO_DISPUTES, counted: line[1] };
  const rest = line[4];
  return rest ? { ...record, ...rest, edits: [...edits, ...(rest.edits ?? [])] } : record;
}

/** A line for each record, which is parsed when it is first asked for. */
export class Page {
  readonly #lines: string[];
  readonly #records = Array<HubRecord | undefined>(PAGE_RECORDS);
  /** The values that each line has. */
  readonly #stored = Array<Values | undefined>(PAGE_RECORDS);

  constructor(text: string | undefined) {
    this.#lines = text === undefined ? [] : text.split("\n");
  }

  get(key: number, slots: Slots): HubRecord | undefined {
    const at = key % PAGE_RECORDS;
    if (this.#records[at] || !this.#lines[at]) return this.#records[at];
    const record = (this.#records[at] = recordOf(key, this.#lines[at], slots));
    this.#stored[at] = record.values;
    return record;
  }

  put(record: HubRecord): void {
    this.#records[record.key % PAGE_RECORDS] = record;
  }

  store(record: HubRecord, slots: Slots): void {
    const { key, values } = record;
    const at = key % PAGE_RECORDS;
    const old = this.#lines[at];
    const cells = values === this.#stored[at] ? old.slice(0, old.indexOf("\t")) : JSON.stringify(slots.cellsOf(values));
    this.#lines[at] = `${cells}\t${tailOf(record, slots)}`;
    this.#stored[at] = values;
  }

  get text(): string {
    return this.#lines.join("\n");
  }
}
