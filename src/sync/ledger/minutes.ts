import { exactText } from "../../formats/json/write.ts";
import type { Change } from "../../store/store.ts";
import type { Scene } from "../merge/scene.ts";
import { pathText, plain } from "../values.ts";
import { conflictId, type Conflict } from "./conflict.ts";
import { sortable, type Head } from "./head.ts";
import type { Ledger } from "./ledger.ts";

const SETTLED_KEPT_MS = 90 * 24 * 3600_000;

/** The conflicts that one transaction opens, changes or settles, as operators will read them. */
export class Minutes {
  readonly #sync: string;
  readonly #head: Head;
  readonly #keptMs: number;
  readonly #conflicts = new Map<number, Conflict>();

  constructor(sync: string, head: Head, retentionMs: number) {
    this.#sync = sync;
    this.#head = head;
    this.#keptMs = Math.max(retentionMs, SETTLED_KEPT_MS);
  }

  get any(): boolean {
    return this.#conflicts.size > 0;
  }

  next(): number {
    this.#head.conflicts++;
    return ++this.#head.lastConflict;
  }

  note: Scene["note"] = (record, { number, kind, path, values, at, candidates }, settled) => {
    const sync = this.#sync;
    const ids = Object.entries(record.holdings).flatMap(([name, one]) => (one?.id ? [[name, one.id] as const] : []));
    if (settled) this.#head.conflicts--;
    this.#conflicts.set(number, {
      id: conflictId(sync, number),
      sync,
      kind,
      hub: record.key,
      field: path.length > 0 ? pathText(path) : null,
      values: Object.fromEntries(Object.entries(values).map(([name, value]) => [name, plain(value)])),
      ids: Object.fromEntries(ids),
      at,
      candidates,
      settled,
    });
  };

  changes(ledger: Ledger, now: number): Change[] {
    const changes: Change[] = [];
    const [open, settled] = [ledger.state("open").scope, ledger.state("settled").scope];
    for (const [number, conflict] of this.#conflicts) {
      const row = { op: "setState", key: sortable(number), value: exactText(conflict) } as const;
      changes.push({ ...row, scope: open, ...(conflict.settled && { value: undefined }) });
      if (conflict.settled) changes.push({ ...row, scope: settled, expires: now + this.#keptMs });
    }
    return changes;
  }
}
