import { HubError } from "../../message/errors.ts";
import type { Choice } from "../../sync/acts.ts";
import type { Conflict } from "../../sync/ledger/conflict.ts";
import { onRecord } from "../access/audit.ts";
import type { Office } from "../office.ts";
import type { Outcome } from "../shapes/common.ts";
import type { Answers, SyncErrand } from "./clerk.ts";
import { conflictById, findConflicts, needMember, type Wanted } from "./conflicts.ts";
import { dossierOf } from "./dossier.ts";

export interface Resolving {
  /** These, or else all that are open and match the filter. */
  ids?: string[];
  filter: Omit<Wanted, "state">;
  all?: boolean;
  choice: Choice;
  dryRun: boolean;
}

const IDS_TOLD = 1000;

export function sendToSync<Errand extends SyncErrand>(office: Office, errand: Errand) {
  return office.send<Answers[Errand["action"]]>({ resident: "sync", ...errand });
}

export function choiceOf({ take, join, separate }: { take?: string; join?: number; separate?: boolean }): Choice {
  if ([take, join, separate || undefined].filter((one) => one !== undefined).length === 1)
    return take === undefined ? { join: join ?? "new" } : { take };
  throw new HubError("order.unspecific", "say in one way how to settle it", {
    remedy:
      "Take a member's value (--take), or for a doubtful match, name its record (--join) or keep it apart (--separate).",
  });
}

/** Why the choice does not apply to a conflict, if it does not. */
function misfit({ id, kind, values, settled }: Conflict, choice: Choice): HubError | undefined {
  if (settled)
    return new HubError("conflict.settled", `conflict ${id} is settled already`, {
      remedy: `See how with: crossdock conflicts show ${id}`,
    });
  const members = Object.keys(values);
  if ("take" in choice ? members.includes(choice.take) : kind === "match") return undefined;
  const why = "take" in choice ? `${choice.take} has no part in conflict ${id}` : `conflict ${id} is no doubtful match`;
  return new HubError("conflict.wrong_choice", why, { remedy: `Take one of: ${members.join(", ")}.` });
}

/** One that is named and cannot be settled so stops the order before it begins. */
async function* chosen(office: Office, { ids, filter, choice }: Resolving): AsyncGenerator<Conflict[]> {
  if (!ids) {
    for await (const { conflicts } of findConflicts(office, { ...filter, state: "open" })) yield conflicts;
    return;
  }
  const conflicts: Conflict[] = [];
  for (const id of new Set(ids)) conflicts.push((await conflictById(office, id)).conflict);
  const [fault] = conflicts.flatMap((conflict) => misfit(conflict, choice) ?? []);
  if (fault) throw fault;
  for (const conflict of conflicts) yield [conflict];
}

async function needSpecific(office: Office, { ids, filter, all, choice }: Resolving): Promise<void> {
  const filtered = Object.values(filter).some((value) => value !== undefined);
  if (ids && filtered) throw new HubError("order.unspecific", "give ids or a filter, and not both");
  if (!ids && !filtered && !all)
    throw new HubError("order.unspecific", "say which conflicts", { remedy: "Give their ids, a filter, or --all." });
  if ("join" in choice && choice.join !== "new" && ids?.length !== 1)
    throw new HubError("order.unspecific", "a record is joined by one conflict at a time", { remedy: "Give its id." });
  const names = (await office.release()).syncs.map(({ name }) => name);
  if ("take" in choice && !ids)
    needMember(await Promise.all(names.map((name) => dossierOf(office, name))), choice.take);
}

export async function resolveConflicts(office: Office, order: Resolving): Promise<Outcome> {
  const { ids, filter, choice, dryRun } = order;
  await needSpecific(office, order);
  // To take a side in a doubtful match may double a record, so that is done only if it is asked for.
  const isSpared = ({ kind }: Conflict) => kind === "match" && "take" in choice && !ids && filter.kind !== "match";
  async function work(): Promise<Outcome> {
    const outcome: Outcome = { count: 0, ids: [], skipped: 0 };
    for await (const conflicts of chosen(office, order)) {
      let some = conflicts.flatMap((conflict) => (misfit(conflict, choice) || isSpared(conflict) ? [] : conflict.id));
      if (!dryRun && some.length > 0) {
        const { faults } = await sendToSync(office, { action: "resolve", sync: conflicts[0].sync, ids: some, choice });
        if (ids && faults[0]) throw new HubError(faults[0].code, faults[0].error, faults[0]);
        some = some.filter((_, at) => !faults[at]);
      }
      outcome.count += some.length;
      outcome.skipped += conflicts.length - some.length;
      outcome.ids.push(...some.slice(0, IDS_TOLD - outcome.ids.length));
    }
    return outcome;
  }
  if (dryRun) return work();
  // The key of a list's item is a value.
  const detail = { ...filter, field: filter.field?.replace(/\[.*/s, "[…]"), ids: ids?.slice(0, 100), ...choice };
  const deed = {
    by: office.login,
    action: "conflicts.resolve",
    subject: ids?.length === 1 ? ids[0] : filter.sync,
    detail,
  };
  return onRecord(office.store, office.clock.now(), deed, work, ({ count }) => ({ count }));
}

export interface Deciding {
  sync: string;
  /** It may be left out if only one has a mass delete. */
  member?: string;
  verdict: "confirm" | "refuse";
  /** How many the operator was shown. If there are more by now, nothing is done. */
  count?: number;
  dryRun: boolean;
}

export async function decideDeletes(office: Office, { sync, member, verdict, count, dryRun }: Deciding) {
  const dossier = await dossierOf(office, sync);
  if (member !== undefined) dossier.sync.member(member);
  const waiting = (await dossier.ledger.confirmations()).filter((one) => (member ?? one.member) === one.member);
  if (waiting.length === 0) {
    throw new HubError("sync.nothing_waits", `no mass delete${member ? ` at ${member}` : ""} waits in sync ${sync}`, {
      remedy: "See how it stands with: crossdock syncs list",
    });
  }
  if (waiting.length > 1) {
    const remedy = `Name one of: ${waiting.map((one) => one.member).join(", ")}.`;
    throw new HubError("order.unspecific", "more than one member has a mass delete", { remedy });
  }
  const [{ deleted, leaving, records, member: name }] = waiting;
  if (count !== undefined && deleted + leaving > count)
    throw new HubError("sync.conflict", `by now it is ${deleted + leaving} records, and not ${count}`, {
      remedy: "Look again.",
    });
  const deed = {
    by: office.login,
    action: `syncs.${verdict}`,
    subject: sync,
    detail: { member: name, deleted, leaving },
  };
  const work = () => sendToSync(office, { action: "decide", sync, member: name, verdict });
  if (!dryRun) await onRecord(office.store, office.clock.now(), deed, work, () => ({}));
  return { sync, member: name, deleted, leaving, records, dryRun };
}
