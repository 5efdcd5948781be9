import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import { keyIn } from "../engine/keys.ts";
import { HubError } from "../message/errors.ts";
import { groupBy } from "../message/group.ts";
import { membersOf } from "../store/members.ts";
import { flowOf } from "../store/names.ts";
import type { Batch, Parcel } from "../store/store.ts";
import { csvOf } from "./csv.ts";
import type { Inspector } from "./inspector.ts";
import { isoTime } from "./list.ts";
import { sightOf, type Sight } from "./masking/sight.ts";
import { receivedAt } from "./match.ts";
import type { Office } from "./office.ts";
import type { JournalEntry } from "./shapes/report.ts";
import { idsIn } from "./view.ts";

const BATCHES_AT_ONCE = 32;

export interface JournalQuery {
  since?: number;
  until?: number;
  flow?: string;
  format: "ndjson" | "csv";
}

/**
 * How each message ended at each destination, from `since` on and before `until`, in the order of those endings. No
 * later commit is dated before `until`, so an export that begins there misses and repeats nothing.
 */
export async function journal(office: Office, query: JournalQuery) {
  const now = office.clock.now();
  const { since = 0, until = now, flow, format } = query;
  if (until > now || since > until) {
    throw new HubError("journal.bad_span", until > now ? "until has not come yet" : "since is later than until", {
      remedy: "Give a span that is over. Without until, it ends now.",
    });
  }
  const inspector = office.inspector();
  if (flow !== undefined) await inspector.needFlow(flow);
  await office.store.commit([{ op: "sealEndings", until }]);
  const entries = entriesOf(inspector, await sightOf(office), since, until, flow);
  const columns: (keyof JournalEntry)[] = ["id", "flow", "key", "destination", "outcome", "code", "received", "ended"];
  return { until, content: format === "csv" ? csvOf(columns, entries) : linesOf(entries) };
}

async function* linesOf(entries: AsyncIterable<JournalEntry[]>): AsyncGenerator<string> {
  for await (const some of entries) yield some.map((entry) => `${JSON.stringify(entry)}\n`).join("");
}

async function* entriesOf(inspector: Inspector, sight: Sight, since: number, until: number, flow?: string) {
  for (let after = { at: since, id: 0 }; ;) {
    const all = await inspector.store.endings({ after, until, flow });
    if (all.length === 0) return;
    after = { at: all.at(-1)!.at, id: all.at(-1)!.id };
    const parcels = all.filter((parcel) => flow !== undefined || flowOf(parcel.flow) !== ALERTS_FLOW);
    const known = new Map<Parcel, JournalEntry[]>();
    const batches = groupBy(parcels, ({ flow, batch }) => `${batch} ${flow}`).values();
    // A batch comes with all of its keys, so only a few are read at a time.
    for (const some of groupBy([...batches].entries(), ([at]) => Math.floor(at / BATCHES_AT_ONCE)).values())
      await Promise.all(some.map(([, those]) => describe(inspector, those, known)));
    yield parcels.flatMap((parcel) => known.get(parcel) ?? []).map((entry) => sight.row(entry));
  }
}

/** Of parcels of one batch. What retention has removed a moment ago is left out. */
async function describe(inspector: Inspector, parcels: Parcel[], entries: Map<Parcel, JournalEntry[]>): Promise<void> {
  const batch = await inspector.batchAt(parcels[0].flow, parcels[0].batch);
  if (!batch) return;
  const indexes = [...new Set(parcels.flatMap(membersOf))].sort((a, b) => a - b);
  const ids = new Map((await idsIn(inspector, batch, indexes)).map((id, at) => [indexes[at], id]));
  for (const parcel of parcels) entries.set(parcel, entriesIn(batch, parcel, ids));
}

function entriesIn(batch: Batch, parcel: Parcel, ids: Map<number, string | undefined>): JournalEntry[] {
  const [flow, ended] = [flowOf(batch.flow), new Date(parcel.at).toISOString()];
  const [destination, code] = [parcel.stage || null, parcel.code ?? null];
  const outcome = parcel.state as JournalEntry["outcome"];
  return membersOf(parcel).flatMap((index) => {
    const id = ids.get(index);
    if (id === undefined) return [];
    const received = isoTime(receivedAt({ id, batch, index }));
    return { id, flow, key: keyIn(batch, index), destination, outcome, code, received, ended };
  });
}
