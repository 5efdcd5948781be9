import type { Address } from "../store/instances.ts";
import { sharedClaim, startQueued } from "./arrivals.ts";
import type { Live } from "./live.ts";
import type { Post } from "./mailbox.ts";
import { openOf, publish } from "./recording.ts";
import type { Open } from "./records.ts";
import type { Turn } from "./turn.ts";

// Past these a turn is committed, and its instances go on in the next.
const ROUNDS_MAX = 256;
const WEIGHT_MAX = 16_384;

/** What a turn needs in order to take instances further. */
export interface Player {
  /** That of new instances. */
  version: string;
  /** Tells their code what has happened, and records what it does. False if that has taken too long to do more. */
  run(turn: Turn, lives: Live[]): Promise<boolean>;
  /** The time up to which the timers of a lane may fire. */
  horizon(lane: string): number;
  /** Whether other processes get this topic too. */
  shares(topic: string): boolean;
}

/** Takes a turn's instances as far as they get, in rounds. Without a player, they are only marked to be woken. */
export async function play(turn: Turn, player: Player | undefined): Promise<void> {
  const { active, mailbox } = turn;
  const asked = new Map<Address, number>();
  for (let round = 0, brisk = true; ; round++) {
    while (turn.ended.length > 0) await startQueued(turn, player?.version);
    if (round === 0 || active.size === 0) await findWaiters(turn, asked);
    const lives = [...active].filter(({ going }) => going);
    active.clear();
    if (!player || !brisk || round === ROUNDS_MAX || turn.weight > WEIGHT_MAX) {
      for (const live of lives) live.behind = true;
      return;
    }
    if (lives.length === 0) return;
    const behind = lives.filter(needsCode);
    if (behind.length > 0) brisk = await player.run(turn, behind);
    await mailbox.fetch(lives.flatMap((live) => (live.going ? waitsOf(live).map(addressOf) : [])));
    for (const live of lives)
      if (live.instance.failure && live.undoable.length === 0)
        for (const { topic } of live.lastWords) await turn.outbox.open(topic);
    for (const live of lives) if (live.going && advance(turn, live, player)) active.add(live);
  }
}

function waitsOf({ open }: Live): Open[] {
  return [...open.values()].filter(({ type }) => type === "wait");
}

function addressOf({ name, key }: Open): Address {
  return [name, key!];
}

/** Once it is being undone, its code is needed only for the bodies of undos. */
export function needsCode(live: Live): boolean {
  const { instance, undoable, undoBodies, steps } = live;
  if (!live.behind || !instance.failure) return live.behind;
  const lacksBody = ([number]: [number, string]) => {
    const step = steps[number];
    return step.type === "call" && step.undo!.computed && undoBodies[number] === undefined;
  };
  return (live.behind = live.undoing === undefined && undoable.some(lacksBody));
}

/**
 * Loads the instances that may wait for the messages that are left: that of the key, and then those that have waited
 * longest. `asked` says how many it has asked for before.
 */
async function findWaiters(turn: Turn, asked: Map<Address, number>): Promise<void> {
  const left = turn.mailbox.left().filter(([address]) => asked.get(address) !== Infinity);
  if (left.length === 0) return;
  const limits = left.map(([address, count]): [...Address, number] => [...address, (asked.get(address) ?? 1) + count]);
  const keys = left.flatMap(([address]) => (asked.has(address) ? [] : address[1]));
  const { store } = turn.hub;
  const [owners, waiters] = await Promise.all([
    store.liveInstances(turn.process, keys),
    store.waiters(turn.process, limits),
  ]);
  left.forEach(([address], at) => asked.set(address, waiters[at].length < limits[at][2] ? Infinity : limits[at][2]));
  turn.remind(await turn.load(owners.filter((id) => id !== undefined).concat(waiters.flat()), true));
}

/** Gives an instance one event, since that may change what it waits for. True if it has more to do. */
function advance(turn: Turn, live: Live, player: Player): boolean {
  const { now, mailbox } = turn;
  if (live.behind) return true;
  if (live.instance.failure) return undoNext(turn, live);
  let signal: [Open, Post] | undefined;
  let timer: Open | undefined;
  for (const open of live.open.values()) {
    if (open.type !== "wait" && open.type !== "sleep") continue;
    const post = open.type === "wait" ? mailbox.oldest(addressOf(open)) : undefined;
    if (post && post.position < (signal?.[1].position ?? Infinity)) signal = [open, post];
    if (open.due! < (timer?.due ?? Infinity)) timer = open;
  }
  if (signal) {
    const [{ step, name }, post] = signal;
    const { id: message, body } = post.letter;
    mailbox.take(post);
    turn.claims.push([message, live.instance.id]);
    if (player.shares(name)) turn.claims.push([sharedClaim(post.letter), live.instance.id]);
    live.settle({ type: "received", step, body, message }, now);
    turn.progressed = true;
  } else if (timer && mailbox.resumed.length === 0 && timer.due! <= Math.min(now, player.horizon(live.timerLane()))) {
    live.settle({ type: timer.type === "wait" ? "timedOut" : "woke", step: timer.step }, now);
  }
  return live.behind;
}

/** One undo at a time, that of the call that was answered last first. */
function undoNext(turn: Turn, live: Live): false {
  const { now } = turn;
  if (live.open.size > 0) return false;
  const [of] = live.undoable.at(-1) ?? [];
  const call = of === undefined ? undefined : live.steps[of];
  if (call?.type === "call") {
    const { undo, key, hops } = call;
    const body = undo!.computed ? live.undoBodies[call.step] : call.body;
    if (body === undefined) {
      const error = `its code no longer makes the body for the undo of step ${call.step}`;
      return (
        live.suspend(
          { code: "process.diverged", error, remedy: "Put that back, and retry it on the current release." },
          now,
        ),
        false
      );
    }
    const step = { type: "undo", step: live.nextStep, flow: undo!.flow, body, key, hops, of: call.step } as const;
    live.add(step, now);
    live.open.set(step.step, openOf(step, now));
  } else {
    for (const step of live.lastWords) publish(turn, live, step);
    live.add({ type: "undone" }, now);
    turn.end(live, "undone");
  }
  return false;
}
