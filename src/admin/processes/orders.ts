import type { HubContext } from "../../engine/context.ts";
import { PROCESSES } from "../../engine/process-plan.ts";
import { MASK } from "../../message/discreet.ts";
import { HubError } from "../../message/errors.ts";
import { act, type Act } from "../../process/acts.ts";
import type { Instance } from "../../process/records.ts";
import { LIVE_STATES } from "../../store/instances.ts";
import type { Store } from "../../store/store.ts";
import { onRecord, type Actor } from "../access/audit.ts";
import type { Errand } from "../errands.ts";
import { Sight, sightOf } from "../masking/sight.ts";
import type { Office } from "../office.ts";
import type { Outcome } from "../shapes/common.ts";
import { needProcess, Selection, type Filter } from "./select.ts";

export type Order = Act & { filter: Filter; all?: boolean; dryRun?: boolean };
type Sent = Errand & Order & { sensitive?: boolean };

const IDS_MAX = 1000;
const IDS_AUDITED = 100;

/** Retries or terminates the instances that a filter finds, or only tells which those are. */
export async function giveOrder(office: Office, order: Order): Promise<Outcome> {
  const { action, filter, all, dryRun } = order;
  if (!all && Object.values(filter).every((value) => value === undefined)) {
    throw new HubError("order.unspecific", `say which instances to ${action}`, {
      remedy: "Give ids, a filter such as --state suspended, or --all.",
    });
  }
  await needProcess(office, filter.process);
  if (dryRun) return preview(office.inspector().store, order, await sightOf(office));
  const errand: Sent = { resident: PROCESSES, ...order, sensitive: office.login.rights.sensitive };
  return office.send<Outcome>(errand);
}

/** A filter takes just those in the states to which the order always applies, unless it names others. */
function filterOf(order: Order): Filter {
  const { filter } = order;
  return filter.ids || filter.states ? filter : { ...filter, states: surelyOf(order) };
}

function surelyOf(order: Order): Filter["states"] & {} {
  return order.action === "terminate" || order.current ? LIVE_STATES : ["suspended"];
}

function applies(order: Order, { state, open }: Instance): boolean {
  return surelyOf(order).includes(state) || open.some(({ trouble, begun }) => trouble && !begun);
}

async function preview(store: Store, order: Order, sight: Sight): Promise<Outcome> {
  const filter = filterOf(order);
  const selection = await Selection.open(store, filter, sight);
  const countable =
    (filter.ids ?? filter.key) === undefined && selection.kinds.every(({ state }) => surelyOf(order).includes(state));
  const outcome: Outcome = { count: 0, ids: [], skipped: 0 };
  for await (const found of selection.all()) {
    note(
      outcome,
      found.length,
      found.flatMap((instance) => (applies(order, instance) ? instance.id : [])),
    );
    if (countable && outcome.count >= IDS_MAX) return { ...outcome, count: await selection.count() };
  }
  return outcome;
}

function note(outcome: Outcome, found: number, ids: string[]): void {
  outcome.count += ids.length;
  outcome.skipped += found - ids.length;
  outcome.ids.push(...ids.slice(0, IDS_MAX - outcome.ids.length));
}

export async function carryOut(hub: HubContext, errand: Errand, by: Actor): Promise<Outcome> {
  const { store, clock, release } = hub;
  const order = errand as Sent;
  const { action, filter, sensitive } = order;
  // What it has moved on may start others, and those are not meant.
  const until = filter.ids ? filter.until : Math.min(filter.until ?? Infinity, clock.now() + 1);
  const selection = await Selection.open(store, { ...filterOf(order), until }, new Sight(release, { sensitive }));
  const detail = {
    ...filter,
    ...(order.action === "retry" ? { current: order.current } : { undo: order.undo }),
    key: filter.key && new Sight(release, {}).hidesAnyKey ? MASK : filter.key,
    ids: filter.ids?.slice(0, IDS_AUDITED),
  };
  const work = async () => {
    const outcome: Outcome = { count: 0, ids: [], skipped: 0 };
    for await (const found of selection.all())
      note(
        outcome,
        found.length,
        await act(
          hub,
          order,
          found.map(({ id }) => id),
        ),
      );
    return outcome;
  };
  const deed = { by, action: `processes.${action}`, subject: filter.process, detail };
  return onRecord(store, clock.now(), deed, work, ({ count }) => ({ count }));
}
