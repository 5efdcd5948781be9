import { consoleUrlOf, historyOf, incidentsOf, type Incident } from "../engine/alerts/incidents.ts";
import { ALERTS_FLOW } from "../engine/alerts/names.ts";
import { factsOf, post, testing } from "../engine/alerts/notice.ts";
import { dueAt, recipientsOf, rulesFor, toldOf, untoldOf } from "../engine/alerts/rules.ts";
import { backlogsOf, totalOf } from "../engine/backlog.ts";
import type { Health } from "../engine/circuit.ts";
import { newToken } from "../engine/ids.ts";
import { Onward } from "../engine/junctions/onward.ts";
import { HEALTH, outletState } from "../engine/outlet.ts";
import type { AlertRule } from "../engine/release.ts";
import { withoutValues } from "../message/discreet.ts";
import { HubError } from "../message/errors.ts";
import { membersOf } from "../store/members.ts";
import { FLOW_STAGE, OPEN_STATES, type Parcel, type Store } from "../store/store.ts";
import { Bell } from "../world/clock.ts";
import { audited } from "./access/audit.ts";
import { isoTime } from "./list.ts";
import type { Office } from "./office.ts";
import { pastAlert, type Alerts, type AlertTest, type OpenAlert } from "./shapes/alerts.ts";

// Long enough for a serving hub to notice a test that a command has stored.
const TEST_MS = 15_000;
const POLL_MS = 50;

export async function listAlerts(office: Office, limit: number): Promise<Alerts> {
  const { store } = office;
  const [{ alerts: rules }, stored, history] = await Promise.all([
    office.release(),
    incidentsOf(store).list<Incident>(""),
    store.lastStates(historyOf(store).scope, limit),
  ]);
  const incidents = new Map(stored);
  return {
    rules: rules.length,
    open: [...incidents.values()]
      .sort((a, b) => a.since - b.since)
      .flatMap((one) => rowOf(one, rules, incidents) ?? []),
    history: history.map((text) => pastAlert.parse(JSON.parse(text))),
    undelivered: seenBy(office, await undelivered(store, rules)),
  };
}

/** An error may end with a destination's answer. */
function seenBy<Row extends { code: string | null; error: string | null }>({ login }: Office, rows: Row[]): Row[] {
  if (login.rights.bodies) return rows;
  return rows.map((row) => ({ ...row, error: row.error && withoutValues(row.code, row.error) }));
}

function rowOf(incident: Incident, rules: AlertRule[], incidents: Map<string, Incident>): OpenAlert | undefined {
  const { goneAt, because, finding } = incident;
  const told = toldOf(rules, incident);
  const times =
    goneAt === undefined ? untoldOf(rules, incident, incidents).map(({ rule }) => dueAt(rule, incident)) : [];
  const due = times.length > 0 ? isoTime(Math.min(...times)) : null;
  if (told.length > 0) return { ...factsOf(incident), state: goneAt === undefined ? "raised" : "clearing", due, told };
  // What another cause explains would show one outage twice.
  if (goneAt !== undefined || (because !== undefined && due === null)) return undefined;
  return { ...factsOf(incident), state: rulesFor(rules, finding).length > 0 ? "pending" : "untold", due, told };
}

/** Why a destination of alerts fails: as one of these parcels says, or else as it was last seen. */
async function faultAt(store: Store, to: string, parcels: Parcel[]) {
  const [{ trouble } = {}] = await outletState(store, ALERTS_FLOW, to).get<Partial<Health>>([HEALTH]);
  const parcel = parcels.findLast(({ stage, code }) => stage === to && code !== undefined);
  return { code: parcel?.code ?? trouble?.code ?? null, error: parcel?.detail?.error ?? trouble?.error ?? null };
}

async function undelivered(store: Store, rules: AlertRule[]): Promise<Alerts["undelivered"]> {
  const backlogs = (await backlogsOf(store)).filter(({ flow }) => flow === ALERTS_FLOW);
  if (backlogs.length === 0) return [];
  const batches = await store.batches({ after: 0, limit: 20, flow: ALERTS_FLOW, open: [...OPEN_STATES] });
  const parcels = (await Promise.all(batches.map(({ first }) => store.parcels(ALERTS_FLOW, first)))).flat();
  const rows: Alerts["undelivered"] = [];
  for (const to of [FLOW_STAGE, ...recipientsOf(rules).map(({ name }) => name)]) {
    const here = backlogs.filter(({ stage }) => stage === to);
    const suspended = totalOf(here.filter(({ state }) => state === "suspended"));
    const fault = await faultAt(store, to, parcels);
    // One that is just on its way has no fault.
    if (here.length > 0 && fault.code !== null)
      rows.push({ to, waiting: totalOf(here) - suspended, suspended, ...fault });
  }
  return rows;
}

/** Sends a test to every rule's destinations, and tells how it went. A hub must be running. */
export async function testAlerts(office: Office): Promise<AlertTest> {
  const { store, clock, root, host, login } = office;
  const names = recipientsOf((await office.release()).alerts).map(({ name }) => name);
  if (names.length === 0) {
    throw new HubError("alert.no_rule", "the project has no alert rules", {
      remedy: 'Add one, as alerts: [{ to: { http: "POST ${ALERT_URL}" } }].',
    });
  }
  const now = clock.now();
  const onward = new Onward(() => now);
  post(onward, testing(newToken(now), { root, url: await consoleUrlOf(store), now }), names);
  await store.commit([...onward.finish(), audited(store, now, { by: login, action: "alerts.test" })]);
  host?.hub.context.handed(onward.counts);
  const { first: position } = (await store.locate(onward.tokens()[0]))!;
  for (const bell = new Bell(clock); ; await bell.wait(POLL_MS)) {
    const results = await fateOf(store, position, names);
    const settled = results.every(({ state, code }) => state !== "waiting" || code !== null);
    if (settled || clock.now() - now > TEST_MS) return seenBy(office, results);
  }
}

async function fateOf(store: Store, position: number, names: string[]): Promise<AlertTest> {
  const batch = await store.batch(ALERTS_FLOW, position);
  const all = batch ? await store.parcels(ALERTS_FLOW, batch.first) : [];
  const parcels = all.filter((parcel) => membersOf(parcel).includes(position - batch!.first));
  const results: AlertTest = [];
  for (const to of names) {
    const parcel =
      parcels.find(({ stage }) => stage === to) ?? parcels.find(({ state, stage }) => !stage && state === "suspended");
    const state = parcel?.state ?? (batch ? "filtered" : "ready");
    if (state === "delivered" || state === "filtered") results.push({ to, state, code: null, error: null });
    else if (!parcel) results.push({ to, state: "waiting", code: null, error: null });
    else
      results.push({
        to,
        state: state === "suspended" ? state : "waiting",
        ...(await faultAt(store, parcel.stage, [parcel])),
      });
  }
  return results;
}
