import { flowsNamed } from "../../engine/sync-flows.ts";
import { parseExact } from "../../formats/json/exact.ts";
import { exactText } from "../../formats/json/write.ts";
import { Sorter } from "../../store/sqlite/sorter.ts";
import type { MemberHead } from "../../sync/ledger/head.ts";
import { Ledger } from "../../sync/ledger/ledger.ts";
import { Bell } from "../../world/clock.ts";
import { onRecord } from "../access/audit.ts";
import { withResidents } from "../errands.ts";
import type { Office } from "../office.ts";
import { DIFFERENCE_KINDS, type Difference, type Reconciliation } from "../shapes/syncs.ts";
import { dossierOf } from "./dossier.ts";
import { sendToSync } from "./orders.ts";
import { Survey, type Suspects, type Tell } from "./survey.ts";

export type Summary = Omit<Reconciliation, "differences">;

export interface Reconciling {
  /** How many differences of each kind are shown. */
  limit: number;
  /** Has the sync look again at all that differs. It mends that when it next works. */
  repair?: boolean;
  progress?: (member: string, records: number) => void;
}

const AT_ONCE = 5000;
const POLL_MS = 100;

function* differencesIn(shown: Sorter<string>): Generator<Difference[]> {
  for (const page of shown.pages(1000)) yield page.map((text) => parseExact(text) as Difference);
}

/** Compares all members with the ledger and with each other. `use` gets the differences, the gravest kind first. */
export async function reconcile<T>(
  office: Office,
  name: string,
  { limit, repair, progress = () => {} }: Reconciling,
  use: (summary: Summary, differences: Iterable<Difference[]>) => T | Promise<T>,
): Promise<T> {
  const dossier = await dossierOf(office, name);
  const head = await dossier.ledger.head();
  const counts = Object.fromEntries(DIFFERENCE_KINDS.map((kind) => [kind, 0])) as Summary["counts"];
  const summary: Summary = { sync: name, differs: false, members: {}, counts };
  const [shown, suspected] = [new Sorter<string>(), new Sorter<Suspects>()];
  const tell: Tell = (finding, { hub, ids }) => {
    const { kind } = finding;
    summary.differs ||= finding.differs;
    if (counts[kind]++ < limit) shown.add(DIFFERENCE_KINDS.indexOf(kind), exactText(finding.difference()));
    if (!repair) return;
    // A first read takes in all that there is.
    const news = ids.filter(({ member }) => head.members[member]?.ready);
    if (hub !== undefined || news.length > 0) suspected.add(0, { hub, ids: news });
  };
  try {
    await withResidents(office, async (hub) => {
      const survey = new Survey(hub, dossier, head, tell);
      await survey.run(progress);
      summary.members = survey.sizes;
    });
    if (repair) summary.repairing = await revisitAll(office, name, suspected);
    return await use(summary, differencesIn(shown));
  } finally {
    shown.close();
    suspected.close();
  }
}

function revisitAll(office: Office, sync: string, suspected: Sorter<Suspects>): Promise<number> {
  async function work(): Promise<number> {
    let count = 0;
    for (const page of suspected.pages(AT_ONCE)) {
      const [keys, ids] = [page.flatMap(({ hub }) => hub ?? []), page.flatMap(({ ids }) => ids)];
      await sendToSync(office, { action: "revisit", sync, keys, ids });
      count += page.length;
    }
    return count;
  }
  const deed = { by: office.login, action: "syncs.repair", subject: sync };
  return onRecord(office.store, office.clock.now(), deed, work, (count) => ({ count }));
}

/** Waits while a serving hub makes progress with what a sync has to do. */
export async function untilWorkedOff(office: Office, sync: string, patienceMs: number): Promise<void> {
  const { store, clock } = office;
  const flows = flowsNamed(await office.release(), sync);
  const isJudging = ({ guard, missing, leaving }: MemberHead) => guard.asked === undefined && missing + leaving > 0;
  for (
    let [before, since] = ["", clock.now()];
    clock.now() - since <= patienceMs;
    await new Bell(clock).wait(POLL_MS)
  ) {
    // Work passes from messages to the ledger and back, so it is over only if neither has moved.
    const { waiting } = await store.unfinished(flows);
    const head = await new Ledger(store, sync).head();
    const now = JSON.stringify([waiting, head]);
    if (now !== before) [before, since] = [now, clock.now()];
    else if (waiting === 0 && !Object.values(head.members).some(isJudging)) return;
  }
}
