import type { HubContext } from "../../engine/context.ts";
import { HubError, quote, type Problem } from "../../message/errors.ts";
import { Sorter } from "../../store/sqlite/sorter.ts";
import type { Found, Id, Link } from "../../sync/link.ts";
import { idText } from "../../sync/record.ts";
import { onRecord } from "../access/audit.ts";
import { withResidents } from "../errands.ts";
import type { Office } from "../office.ts";
import type { PairsOutcome } from "../shapes/syncs.ts";
import { dossierOf, type Dossier } from "./dossier.ts";
import { Links } from "./links.ts";
import { sendToSync } from "./orders.ts";

/** The ids that one real thing has, by member; or why the line does not give them. */
export interface Pair {
  line: number;
  ids: Record<string, Id>;
  fault?: Problem;
}

export interface Importing {
  dryRun: boolean;
  /** Whether each member is asked if it has the ids. */
  verify: boolean;
}

const FAULTS_SHOWN = 100;
const AT_ONCE = 5000;

const ONE_LINE = "Give each record one line, with all its ids.";

/** Finds what is wrong with pairs, however many there are. It changes nothing. */
class Check {
  readonly outcome: PairsOutcome;
  /** Each once, by line. */
  readonly sound = new Sorter<Pair>();
  /** By each id, and by each hub key that its ids have already. */
  readonly #byId = new Sorter<Pair>();
  readonly #dossier: Dossier;

  constructor(dossier: Dossier, dryRun: boolean) {
    this.#dossier = dossier;
    this.outcome = { dryRun, rows: 0, paired: 0, known: 0, faulty: 0, faults: [] };
  }

  fault(line: number, problem: Problem): void {
    const { faults } = this.outcome;
    this.outcome.faulty++;
    if (faults.length === FAULTS_SHOWN && line >= faults.at(-1)!.line) return;
    faults.splice(faults.findLastIndex((other) => other.line <= line) + 1, 0, { line, ...problem });
    faults.length = Math.min(faults.length, FAULTS_SHOWN);
  }

  async take(pairs: Pair[], links: Links | undefined): Promise<void> {
    const { sync, ledger } = this.#dossier;
    this.outcome.rows += pairs.length;
    for (const pair of pairs) {
      if (Object.keys(pair.ids).length < 2)
        pair.fault ??= { code: "xref.single", error: "a pair takes the ids of two members or more" };
    }
    const keys = new Map(pairs.map((pair) => [pair, new Set<number>()]));
    for (const member of sync.members) {
      const { name } = member;
      const own = pairs.filter(({ ids, fault }) => !fault && Object.hasOwn(ids, name));
      if (own.length === 0) continue;
      await links?.use(member, (link) => this.#verify(name, link, own));
      const records = await ledger.recordsOf(
        name,
        own.map(({ ids }) => ids[name]),
      );
      records.forEach((record, at) => record && keys.get(own[at])!.add(record.key));
    }
    for (const pair of pairs) {
      if (pair.fault) this.fault(pair.line, pair.fault);
      else for (const place of [...placesOf(pair), ...keys.get(pair)!]) this.#byId.add(place, pair);
    }
  }

  /** Compares the lines with each other. */
  finish(): void {
    for (const [place, [first, ...others]] of this.#byId.groups(Infinity)) {
      const [own] = placesOf(first);
      if (place === own) this.sound.add(first.line, first);
      for (const other of others) {
        const shared = placesOf(other).filter((one) => placesOf(first).includes(one));
        if (shared.length === placesOf(first).length && shared.length === placesOf(other).length) {
          if (place === own) this.outcome.known++;
        } else if (place === (shared[0] ?? place)) {
          const member = typeof place === "string" && place.split(" ")[0];
          const what = member
            ? `${this.#named(member, other.ids[member])} is`
            : "the hub has this record under the ids";
          const error = `${what} on line ${first.line} too${member ? ", with other ids" : ""}`;
          this.fault(other.line, { code: "xref.contradicts", error, remedy: ONE_LINE });
        }
      }
    }
  }

  close(): void {
    this.sound.close();
    this.#byId.close();
  }

  /** Also spells each id as the member does, which is how the sync will be told of it. */
  async #verify(member: string, link: Link, pairs: Pair[]): Promise<void> {
    for (let from = 0; from < pairs.length; from += link.batchSize) {
      const some = pairs.slice(from, from + link.batchSize);
      (
        await readAsMeant(
          link,
          some.map(({ ids }) => ids[member]),
        )
      ).forEach((found, at) => {
        const pair = some[at];
        if (found.failure && found.failure.outcome !== "refused")
          throw new HubError(found.failure.code, found.failure.error, found.failure);
        if (!found.failure && found.record) return void (pair.ids[member] = link.idOf(found.record));
        pair.fault = {
          code: "xref.no_record",
          error: `${this.#named(member, pair.ids[member])} ${found.failure ? `cannot be read [${found.failure.code}]` : "does not exist"}`,
          remedy: "Give each id as the member has it. A spreadsheet may have changed its zeros, or added separators.",
        };
      });
    }
  }

  #named(member: string, id: Id): string {
    return `${member} ${[this.#dossier.veil.id(member, id)].flat().map(quote).join(", ")}`;
  }
}

/** Tools write the whole numbers of a column with gaps as `17.0`. That is taken for `17` only if there is no such id. */
async function readAsMeant(link: Link, ids: Id[]): Promise<Found[]> {
  const all = await link.read(ids);
  const whole = ids.map((id) => id.map((part) => part.replace(/^([1-9]\d{0,14})\.0$/, "$1")));
  const places = [...ids.keys()].filter(
    (at) => (all[at].failure ?? !all[at].record) && idText(whole[at]) !== idText(ids[at]),
  );
  if (places.length > 0)
    (await link.read(places.map((at) => whole[at]))).forEach((found, at) => (all[places[at]] = found));
  return all;
}

function placesOf({ ids }: Pair): string[] {
  return Object.entries(ids)
    .map(([member, id]) => `${member} ${idText(id)}`)
    .sort();
}

async function checkAll(
  hub: HubContext,
  dossier: Dossier,
  check: Check,
  pages: AsyncIterable<Pair[]> | Pair[][],
  verify: boolean,
) {
  const links = verify ? new Links(hub, dossier.sync) : undefined;
  try {
    for await (const pairs of pages) await check.take(pairs, links);
  } finally {
    await links?.close();
  }
  check.finish();
}

/** Cross-references records that belong together. If any line has a fault, none is taken. */
export async function importPairs(
  office: Office,
  sync: string,
  pages: AsyncIterable<Pair[]> | Pair[][],
  { dryRun, verify }: Importing,
): Promise<PairsOutcome> {
  const dossier = await dossierOf(office, sync);
  const check = new Check(dossier, dryRun);
  const { outcome } = check;
  async function offer(dryRun: boolean): Promise<{ paired: number; known: number }> {
    const counts = { paired: 0, known: 0 };
    for (const page of check.sound.pages(AT_ONCE)) {
      const { verdicts } = await sendToSync(office, { action: "pair", sync, rows: page.map(({ ids }) => ids), dryRun });
      verdicts.forEach((verdict, at) => {
        if (typeof verdict === "string") counts[verdict === "new" ? "paired" : "known"]++;
        else check.fault(page[at].line, verdict);
      });
      if (outcome.faulty > 0 && !dryRun) {
        throw new HubError(
          "xref.changed",
          `the sync has joined the record of line ${outcome.faults[0].line} otherwise meanwhile`,
          {
            remedy: `The pairs before line ${page[0].line} are taken. Give the command again, and pause the sync first.`,
          },
        );
      }
    }
    return counts;
  }
  try {
    await withResidents(office, (hub) => checkAll(hub, dossier, check, pages, verify));
    let counts = await offer(true);
    if (!dryRun && outcome.faulty === 0 && counts.paired > 0) {
      const deed = { by: office.login, action: "xref.import", subject: sync };
      counts = await onRecord(
        office.store,
        office.clock.now(),
        deed,
        () => offer(false),
        ({ paired }) => ({ count: paired }),
      );
    }
    return { ...outcome, paired: outcome.faulty > 0 ? 0 : counts.paired, known: outcome.known + counts.known };
  } finally {
    check.close();
  }
}
