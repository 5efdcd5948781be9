import { HubError, quote } from "../message/errors.ts";
import type { Draft, Verb } from "../message/message.ts";
import type { Checker } from "../objects/checker.ts";
import type { Spelling } from "../objects/object.ts";
import { describe } from "./values.ts";

/** What a source does with each record. */
export interface Admission {
  object?: string;
  check?: Checker;
  /** The verbs that a message may have. */
  verbs: Verb[];
  verb?: (body: unknown, message: Draft) => Verb;
  key?: (body: unknown, message: Draft) => string | undefined;
  /** Its own key replaces the one that a message from another flow has. */
  rekeys?: boolean;
}

/** To delete or retrieve a thing, its key is enough. */
export function needsOnlyKey(verb: Verb | undefined): boolean {
  return verb === "delete" || verb === "retrieve";
}

export function verbOf(value: unknown, verbs: Verb[]): Verb {
  const verb = typeof value === "string" ? (value.trim().toLowerCase() as Verb) : undefined;
  if (verb !== undefined && verbs.includes(verb)) return verb;
  const given = typeof value === "string" ? quote(value) : describe(value);
  throw new HubError("verb.invalid", `the verb is ${given}, and must be one of ${verbs.join(", ")}`, {
    remedy: "Translate the sender's word in the source's verb expression, or add the verb to the object's verbs.",
  });
}

export function createAdmit({ object, check, verbs, verb, key, rekeys }: Admission) {
  const onlyVerb = verbs.length === 1 ? verbs[0] : undefined;

  /** A bad record must hold back its key's later messages, so its key matters as much as a good one's. */
  function keyBadRecord(message: Draft, spelling: Spelling | undefined, typed: boolean): void {
    try {
      if (!typed) check?.(message.body, spelling, true);
    } catch {
      // The key may be readable all the same, and the first error is the one to report.
    }
    try {
      message.key ??= key?.(message.body, message);
    } catch {
      // Then it has no key.
    }
  }

  return (message: Draft, spelling?: Spelling): void => {
    let typed = false;
    try {
      if (rekeys) message.key = undefined;
      if (object !== undefined) message.object = object;
      if (message.unread !== undefined && message.unread.body === message.body) throw message.unread.fault;
      if (verb) message.verb = verb(message.body, message);
      else if (onlyVerb) message.verb ??= onlyVerb;
      typed = true;
      if (check) check(message.body, spelling, needsOnlyKey(message.verb));
    } catch (error) {
      keyBadRecord(message, spelling, typed);
      throw error;
    }
    if (key) message.key ??= key(message.body, message);
  };
}
