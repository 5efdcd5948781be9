import { randomUUID } from "node:crypto";
import { ScopedState } from "../engine/context.ts";
import type { Hub } from "../engine/hub.ts";
import type { InvokeOptions } from "../engine/junctions/invoke.ts";
import type { Outlet } from "../engine/outlet.ts";
import type { Stage } from "../engine/stage.ts";
import { HubError, problemOf, type Problem } from "../message/errors.ts";
import { flowOf } from "../store/names.ts";
import type { Store } from "../store/store.ts";
import { Bell, type Clock } from "../world/clock.ts";
import { audited, type Actor } from "./access/audit.ts";
import { control, type Control } from "./control.ts";
import type { Host } from "./host.ts";
import { Inspector } from "./inspector.ts";
import { operate, type Order, type Outcome, type Place, type Running } from "./operate.ts";

// Orders reach a running hub through its store, so whoever can open that needs no port and no login.
interface Slip {
  order: Order | Control;
  by: Actor;
  /** It must not be begun after this, because its sender has given up. */
  until: number;
  begun?: boolean;
  outcome?: Outcome;
  problem?: Problem;
}

const HANGING_MS = 2000;
const POLL_MS = 100;
const PATIENCE_MS = 60_000;
const KEPT_MS = 24 * 3600_000;

function slipsOf(store: Store): ScopedState {
  return new ScopedState(store, "orders");
}

async function carryOut(
  inspector: Inspector,
  order: Order | Control,
  by: Actor | undefined,
  now: number,
  running?: Running,
): Promise<Outcome> {
  const { store } = inspector;
  const outcome = await ("filter" in order
    ? operate(inspector, order, now, running)
    : control(inspector, order, now, running));
  if (!by || order.dryRun) return outcome;
  const { count } = outcome;
  const deed =
    "filter" in order
      ? {
          action: `messages.${order.body === undefined ? order.action : "repair"}`,
          subject: order.filter.flow,
          detail: { ...order.filter, count },
        }
      : {
          action: `flows.${order.action === "unpause" ? "resume" : order.action}`,
          subject: order.flow,
          detail: order.action === "log" ? { level: order.override?.level ?? null } : { count },
        };
  await store.commit([audited(store, now, { by, ...deed })]);
  return outcome;
}

function cutOff({ context }: Hub, outlet: Outlet): void {
  const { calls = [] } = outlet.plan.options as Partial<InvokeOptions>;
  void Promise.allSettled([outlet.close(), ...calls.map((plan) => context.call(outlet.leg.name, plan).cutOff())]);
}

/** Carries out an order on a running hub. */
export async function operateOn(hub: Hub, order: Order | Control, by?: Actor): Promise<Outcome> {
  const { store, clock, processor } = hub.context;
  const halted = new Map<Stage, string>();
  const stageAt = ({ flow, stage }: Place) => hub.flows.get(flowOf(flow))?.stageAt(flow, stage);
  const running: Running = {
    atWork(place) {
      const stage = stageAt(place);
      return stage !== undefined && !halted.has(stage);
    },
    halt(place) {
      const stage = stageAt(place)!;
      halted.set(stage, place.flow);
      const outlet = hub.flows.get(flowOf(place.flow))!.outlets.find((each) => each.stage === stage);
      // With `once`, that would put other messages in doubt.
      const cancel = outlet && !outlet.plan.once ? clock.after(HANGING_MS, () => cutOff(hub, outlet)) : undefined;
      return stage.stop().finally(cancel);
    },
    notice: (log) => hub.flows.get(flowOf(log))?.stages.forEach((stage) => stage.notice(true)),
    flow: (name) => hub.flows.get(name),
  };
  try {
    return await carryOut(new Inspector(store, async () => processor), order, by, clock.now(), running);
  } finally {
    for (const [stage, flow] of halted) {
      stage.start();
      running.notice(flow);
    }
  }
}

/** Takes orders from the store, one at a time, until the function that it returns is called. */
export function openDesk(host: Host): () => Promise<void> {
  const { store, clock } = host.hub.context;
  const slips = slipsOf(store);
  const bell = new Bell(clock);
  const write = (key: string, slip: Slip) => store.commit([slips.change([key, slip], clock.now() + KEPT_MS)]);
  let open = true;
  async function takeAll(): Promise<void> {
    for (const [key, slip] of await slips.list<Slip>("")) {
      if (slip.begun || clock.now() > slip.until) continue;
      await write(key, { ...slip, begun: true });
      const answer = await host
        .inTurn(() => operateOn(host.hub, slip.order, slip.by))
        .then(
          (outcome) => ({ outcome }),
          (error) => ({ problem: problemOf(error, "hub.failed") }),
        );
      await write(key, { ...slip, begun: true, ...answer });
    }
  }
  const loop = (async () => {
    while (open) {
      // The stages report a store that fails, and the sender gives up by itself.
      await takeAll().catch(() => {});
      await bell.wait(POLL_MS);
    }
  })();
  return () => {
    open = false;
    bell.ring();
    return loop;
  };
}

/** Has an order carried out: by the hub if one is running, and otherwise here. `lock` tries to take the store's lock. */
export async function giveOrder(
  inspector: Inspector,
  order: Order | Control,
  { name, kind }: Actor,
  clock: Clock,
  lock: () => (() => void) | undefined,
): Promise<Outcome> {
  const by = { name, kind };
  if (order.dryRun) return carryOut(inspector, order, by, clock.now());
  const slips = slipsOf(inspector.store);
  const key = randomUUID();
  const until = clock.now() + PATIENCE_MS;
  try {
    for (let posted = false; ; posted = true) {
      const unlock = lock();
      try {
        const [slip] = await slips.get<Slip>([key]);
        if (slip?.outcome) return slip.outcome;
        if (slip?.problem) throw new HubError(slip.problem.code, slip.problem.error, slip.problem);
        if (unlock && !slip?.begun) {
          await slips.set([[key, undefined]]);
          return await carryOut(inspector, order, by, clock.now());
        }
        if (unlock || (!slip?.begun && clock.now() > until + 1000)) {
          throw new HubError(
            "order.unanswered",
            unlock ? "the hub stopped before it had finished" : "the hub does not answer",
            {
              remedy: "See what was done with crossdock messages list, and give the command again.",
            },
          );
        }
      } finally {
        unlock?.();
      }
      if (!posted)
        await inspector.store.commit([slips.change([key, { order, by, until } satisfies Slip], until + KEPT_MS)]);
      await new Bell(clock).wait(POLL_MS / 4);
    }
  } finally {
    await slips.set([[key, undefined]]);
  }
}
