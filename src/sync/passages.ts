import type { Failure } from "../adapters/adapter.ts";
import { CHANGED_AT } from "../adapters/sql/changes/member-sources.ts";
import { FILTERED, notesOf, type Passage } from "../engine/junctions/junction.ts";
import { HINTS } from "../engine/junctions/sync.ts";
import type { Standing } from "../engine/parcels.ts";
import { memberOf } from "../engine/sync-flows.ts";
import { memberFlow, type MemberOptions } from "../engine/sync-plan.ts";
import { DELIVERED, type Entry } from "../engine/work.ts";
import { parseExact } from "../formats/json/exact.ts";
import { exactText } from "../formats/json/write.ts";
import { bufferOf } from "../message/bytes.ts";
import { problemOf } from "../message/errors.ts";
import { shortHash } from "../message/hash.ts";
import type { Fields } from "../message/message.ts";
import { Backlog, nap } from "./backlog.ts";
import { hear, type Subject } from "./hearing.ts";
import { batchFor } from "./ledger/ledger.ts";
import type { Link } from "./link.ts";

import { refersTo } from "./refs.ts";
import type { Outcome, Station } from "./station.ts";
import { subjectOf, type Case } from "./troubles.ts";
import { Writing } from "./writing.ts";

// A pause of its own flow waits for this.
const YIELD_MS = 1000;
// So many hints may each need a request.
const HINTS_PER_WRITE = 8;

// The link's own remedy would be to correct the message, which holds no values.
const MEND = "Correct the record in a member, which ends this message. Or mend this member or its map, and resume it.";

type Send = Passage["send"];

/** Stands for a record as it was told, under this release. */
export function printOf({ hub }: Station, record: Fields): string {
  return shortHash(hub.release.fingerprint + exactText(record), 16);
}

/** Lets other flows work off what they have now, for as long as they move. False if that is to be asked again. */
function yielding(station: Station): (flows: string[], busy?: () => boolean) => Promise<boolean> {
  const { hub } = station;
  let backlog: Backlog | undefined;
  return async (flows, busy) => {
    for (const until = hub.clock.now() + YIELD_MS; flows.length > 0; await nap(hub)) {
      if (!busy?.() && (await (backlog ??= await Backlog.of(hub, flows)).state()) !== "moving") break;
      if (hub.clock.now() >= until) return false;
    }
    backlog = undefined;
    return true;
  };
}

/** The flows in which the parents of its records may be on their way. */
function parentFlows({ refs, hub, keeper, member }: Station, way: "from" | "to"): string[] {
  const above = refs.refs.filter(({ sync }) => !refersTo(hub.release.syncs, sync, keeper.sync.name));
  return [...new Set(above.map(({ sync, members }) => memberFlow(sync, way, members[member.name])))];
}

async function answer(
  station: Station,
  all: Case[],
  answers: number,
  print?: (entry: Entry) => string,
): ReturnType<Send> {
  const down = all.findIndex(({ outcome }) => typeof outcome !== "string" && outcome.outcome === "down");
  const cases = down < 0 ? all : all.slice(0, down);
  await station.troubles.sort(cases, print);
  const refused = new Map<number, Failure>();
  const endings: Standing[] = [];
  cases.forEach(({ entry, outcome }, at) => {
    if (typeof outcome !== "string") refused.set(at, outcome);
    else endings.push(outcome === "nothing" && entry.work.parcel.state === "ready" ? FILTERED : DELIVERED);
  });
  const failure = down < 0 ? undefined : (all[down].outcome as Failure);
  return { delivered: cases.length, refused, failure, unproven: station.answers === answers, settle: () => endings };
}

/** The junction `sync`. */
export function fromMember(station: Station, { child }: MemberOptions): Send {
  const afterParents = yielding(station);
  const parents = parentFlows(station, "from");
  return async (all) => {
    if (!(await afterParents(parents))) return { delivered: 0 };
    const link = await station.link();
    const most = Math.min(batchFor(await station.keeper.head()), link.batchSize * HINTS_PER_WRITE);
    const subjects = new Map<string, Subject>();
    const records = new Map<Subject, Fields>();
    const tidy = await link.tidier?.();
    const told = all.slice(0, most).map((entry) => tell(station, link, entry, subjects, records, tidy));
    if (child) for (const subject of subjects.values()) subject.byChild = true;
    const work = async () => {
      const sayings = [...records.keys()];
      // Before its turn, so that this is done while the member is being written.
      const readings = await station.refs.inward(
        [...records.values()],
        sayings.map(({ at }) => at),
      );
      sayings.forEach((subject, at) => (subject.reading = readings[at]));
      records.clear();
      return station.inTurn(async (open) => {
        const { answers } = station;
        await hear(station, open, [...subjects.values()]);
        for (const one of told) one.outcome = subjects.get(one.subject)?.outcome ?? one.outcome;
        return answer(station, told, answers, (entry) => printOf(station, parseExact(textIn(entry)) as Fields));
      });
    };
    const timed = station.keeper.sync.plan.timed && [...records.values()].some((record) => CHANGED_AT in record);
    return timed ? station.timing.hearing(all[0].work.parcel.flow, subjects, work) : work();
  };
}

function textIn({ data, start, end }: Entry): string {
  return bufferOf(data).toString("utf8", start + 1, end);
}

/** Of several hints about one record, the last counts. */
function tell(
  station: Station,
  link: Link,
  entry: Entry,
  subjects: Map<string, Subject>,
  records: Map<Subject, Fields>,
  tidy?: (record: Fields) => void,
): Case {
  const { data, start, work } = entry;
  const record = parseExact(textIn(entry)) as Fields;
  tidy?.(record);
  try {
    const id = link.idOf(record);
    const name = subjectOf(id);
    const earlier = subjects.get(name);
    const deleted = data[start] === HINTS.deleted || earlier?.deleted;
    const at = typeof record[CHANGED_AT] === "number" ? record[CHANGED_AT] : work.batch.at;
    const subject: Subject = { id, at, reading: undefined, outcome: undefined, deleted };
    if (earlier) records.delete(earlier);
    subjects.set(name, subject);
    // Later hints may have passed one that is tried again.
    if (work.parcel.state === "ready" && data[start] === HINTS.deleted) subject.reading = null;
    else if (work.parcel.state === "ready" && data[start] === HINTS.record) records.set(subject, record);
    return { entry, subject: name, outcome: "nothing", id };
  } catch (error) {
    return {
      entry,
      subject: printOf(station, record),
      outcome: { outcome: "refused", ...problemOf(error, "sync.no_id") },
    };
  }
}

/** The junction `member`. */
export function toMember(station: Station): Send {
  const { keeper } = station;
  const [afterParents, afterOwn] = [yielding(station), yielding(station)];
  const parents = parentFlows(station, "to");
  const from = station.hub.release.flows.find(({ name }) => name === station.flow("from"))!;
  const timed = keeper.sync.plan.timed && !memberOf(from)!.whole;
  return async (all) => {
    const entries = all.slice(0, Math.min(batchFor(await keeper.head()), (await station.link()).batchSize));
    const notes = notesOf(entries);
    // The member may be about to tell that it has been given the same record, or when it made a rival change.
    const listens = notes.some((note) => (note[0] === "+" ? keeper.sync.match.length > 0 : timed));
    if (!(await afterParents(parents)) || (listens && !(await afterOwn(station.from, () => station.reading))))
      return { delivered: 0 };
    return station.inTurn(async (link) => {
      const { answers } = station;
      const keys = notes.map(Number);
      const writing = new Writing(station, link);
      await writing.deliver([...new Set(keys)]);
      const outcomes = await named(station, writing.outcomes);
      const cases = entries.map((entry, at) => ({
        entry,
        subject: `hub ${keys[at]}`,
        outcome: outcomes.get(keys[at])!,
      }));
      return answer(station, cases, answers);
    });
  };
}

/** A message has only the hub key, so its error says what the members call the record. */
async function named({ keeper }: Station, outcomes: Map<number, Outcome>): Promise<Map<number, Outcome>> {
  const failed = [...outcomes].filter(
    (one): one is [number, Failure] => typeof one[1] !== "string" && one[1].outcome !== "down",
  );
  const records = await keeper.ledger.records(failed.map(([key]) => key));
  failed.forEach(([key, failure], at) => {
    const ids = Object.entries(records[at]!.holdings).flatMap(([name, one]) =>
      one?.id ? `${name} ${one.id.join("|")}` : [],
    );
    const remedy = /^(sql\.(refused|duplicate)|http\.4)/.test(failure.code) ? MEND : failure.remedy;
    outcomes.set(key, { ...failure, error: `${ids.join(", ")}: ${failure.error}`, remedy });
  });
  return outcomes;
}
