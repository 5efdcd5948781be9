import { letterOf, type Errand, type Letter } from "../engine/junctions/process.ts";
import { noRoute } from "../engine/junctions/publication.ts";
import { FILTERED } from "../engine/junctions/junction.ts";
import { suspension, type Standing } from "../engine/parcels.ts";
import { INSTANCES, processFlow, type ProcessPlan } from "../engine/process-plan.ts";
import { DELIVERED, type Entry } from "../engine/work.ts";
import { parseExact } from "../formats/json/exact.ts";
import { problemOf, type Problem } from "../message/errors.ts";
import { isLive } from "../store/instances.ts";
import type { Post } from "./mailbox.ts";
import { terminate } from "./orders.ts";
import { claimsOf } from "./read.ts";
import { childId, NEXT } from "./records.ts";
import { idFor, type Turn } from "./turn.ts";

/** Under this topic wait the starts of children, which `next` must not take. No topic has this name. */
const CHILDREN = "\x1f";

const QUEUED: Standing = {
  state: "grouped",
  code: "process.queued",
  detail: { error: "an instance is at work on its key, which will take it or else leave it to the next" },
};

const EARLY: Standing = {
  state: "grouped",
  code: "process.early",
  detail: { error: "no instance waits for it yet" },
};

/** Takes messages of the inbox into a turn. Once that has been played, the function says where each stands. */
export async function receive(
  turn: Turn,
  entries: Entry[],
  plan: ProcessPlan,
  version: string,
): Promise<() => Standing[]> {
  const letters = entries.map(letterOf);
  const keys = [...new Set(letters.flatMap(({ key, topic }) => (topic === undefined ? (key ?? []) : [])))];
  const holders = keys.length > 0 ? await turn.hub.store.liveInstances(turn.process, keys) : [];
  keys.forEach((key, at) => turn.keys.set(key, holders[at]));
  await turn.load(
    letters.flatMap((letter) => (!letter.errand || letter.errand.type === "publish" ? [] : addresseeOf(letter))),
  );
  await turn.recalls.fetch(letters.flatMap((letter) => (letter.errand?.type === "child" ? idFor(letter) : [])));
  for (const { errand } of letters) if (errand?.type === "publish") await turn.outbox.open(errand.topic);

  const places = letters.map((letter, at): Standing | Post => {
    const { key, topic, errand } = letter;
    if (errand && errand.type !== "child") return runErrand(turn, letter, entries[at]);
    if (topic === undefined && (key === undefined || turn.keys.get(key) === undefined))
      return (start(turn, letter, version), DELIVERED);
    const { work, index } = entries[at];
    const post: Post = {
      address: [topic ?? (errand ? CHILDREN : NEXT), key ?? ""],
      letter,
      position: work.batch.first + index,
      batch: work.batch.first,
      due: topic === undefined ? null : turn.now + plan.unclaimedMs,
    };
    turn.mailbox.post(post);
    return post;
  });
  return () =>
    places.map((place) => ("state" in place ? place : (place.ending ?? (place.due === null ? QUEUED : EARLY))));
}

function addresseeOf({ errand }: Letter): string {
  const { type, id, step } = errand as Exclude<Errand, { type: "publish" }>;
  return type === "result" ? id : childId(id, step);
}

/** A child that has been recalled ends before its code has run. */
function start(turn: Turn, letter: Letter, version: string, moving?: true): void {
  const live = turn.start(letter, version, moving);
  if (turn.recalls.take(live.instance.id)) terminate(turn, live, false, true);
}

function runErrand(turn: Turn, letter: Letter, { work }: Entry): Standing {
  const { id, from = id, body, hops, trace = {} } = letter;
  const errand = letter.errand!;
  if (errand.type === "publish") {
    const { topic, key } = errand;
    if (turn.outbox.publish(topic, { from, key, hops, headers: trace, body: parseExact(body) }, false))
      return DELIVERED;
    const problem = problemOf(noRoute(turn.hub.release, topic), "");
    tellSuspended(turn, problem);
    return suspension(work.parcel, problem, turn.now);
  }
  const addressee = addresseeOf(letter);
  turn.claims.push([id, addressee]);
  if (errand.type === "terminate" && !turn.knows(addressee)) {
    // Its start waits for its key or is suspended, and the parent's undos need not wait for that.
    const failure = { code: "process.terminated", error: "it was terminated before it had started" };
    turn.recalls.add(addressee);
    turn.outbox.send(
      errand.process,
      { type: "result", id: errand.id, step: errand.step, failure },
      { from, body: null },
    );
  }
  const live = turn.lives.get(addressee);
  if (!live || live.finished) return DELIVERED;
  if (errand.type === "terminate") terminate(turn, live, errand.undo, true);
  if (errand.type !== "result") return DELIVERED;
  const { step, failure } = errand;
  const error = `child ${live.open.get(step)?.name}: ${failure?.error}`;
  live.settle(failure ? { type: "failed", step, ...failure, error } : { type: "answered", step, body }, turn.now);
  return DELIVERED;
}

function tellSuspended({ hub, process, afterwards }: Turn, problem: Problem): void {
  afterwards.push(() => hub.suspended({ flow: processFlow(process), to: INSTANCES }, [problem]));
}

/** For each instance that has ended, the oldest message that waits for its key starts the next. */
export async function startQueued(turn: Turn, version: string | undefined): Promise<void> {
  const { mailbox } = turn;
  const ended = turn.ended.splice(0).map(({ instance }) => instance);
  await mailbox.fetch(ended.flatMap(({ key }) => [NEXT, CHILDREN].map((topic): [string, string] => [topic, key!])));
  for (const { key, version: former } of ended) {
    const [message, child] = [NEXT, CHILDREN].map((topic) => mailbox.oldest([topic, key!]));
    const post = child && !(message && message.position < child.position) ? child : message;
    turn.keys.set(key!, undefined);
    if (!post) continue;
    mailbox.take(post);
    if (post === child) await Promise.all([turn.load([idFor(post.letter)]), turn.recalls.fetch([idFor(post.letter)])]);
    start(turn, post.letter, version ?? former, version === undefined || undefined);
  }
}

/** Ends the signals that have waited too long, unless an instance of their key may yet want them. */
export async function endUnclaimed(turn: Turn, plan: ProcessPlan, limit: number): Promise<void> {
  const { hub, mailbox, now } = turn;
  const posts = await mailbox.overdue(now, limit);
  const keys = posts.map(({ address }) => address[1]);
  const [byKey, byId, elsewhere] = await Promise.all([
    hub.store.liveInstances(turn.process, keys),
    hub.store.instances(keys),
    claimsOf(hub).get(posts.map(({ letter }) => sharedClaim(letter))),
  ]);
  posts.forEach((post, at) => {
    const named = byId[at]?.process === turn.process && isLive(byId[at].state);
    if (byKey[at] !== undefined || named) return mailbox.postpone(post, now + Math.max(plan.unclaimedMs, 1000));
    if (elsewhere[at] !== undefined || plan.unclaimed === "filter") return void (post.ending = FILTERED);
    const keyless = keys[at] === "" ? ", and it has no key" : "";
    const problem = {
      code: "process.unclaimed",
      error: `no instance of ${turn.process} has waited for this message of ${post.address[0]}${keyless}`,
      remedy:
        "It may have come twice, too late, or with a wrong key. An instance that waits for it later still gets it. If none will, terminate it. A repair keeps the key: for another, resubmit the message that it was made from, with a mended body.",
    };
    mailbox.suspend(post, problem, now);
    tellSuspended(turn, problem);
  });
}

/** Several processes may get one message of a topic. It is not unclaimed if any of them takes it. */
export function sharedClaim({ id, from = id, topic }: Letter): string {
  return `${from} ${topic}`;
}
