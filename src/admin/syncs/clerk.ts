import type { HubContext } from "../../engine/context.ts";
import type { Problem } from "../../message/errors.ts";
import { decideDeletes, importPairs, resolveConflicts, revisit, type Choice, type Revisit } from "../../sync/acts.ts";
import type { Id } from "../../sync/link.ts";
import type { Paired } from "../../sync/pairs.ts";
import type { Actor } from "../access/audit.ts";
import type { Errand } from "../errands.ts";

/** One piece of an order. The order as a whole is audited by whoever sends its pieces. */
export type SyncErrand = { sync: string } & (
  | { action: "resolve"; ids: string[]; choice: Choice }
  | { action: "decide"; member: string; verdict: "confirm" | "refuse" }
  | { action: "pair"; rows: Record<string, Id>[]; dryRun: boolean }
  | ({ action: "revisit" } & Revisit)
);

export interface Answers {
  resolve: { faults: (Problem | null | undefined)[] };
  decide: { count: number };
  pair: { verdicts: Paired[] };
  revisit: object;
}

export async function carryOut(hub: HubContext, sent: Errand, by: Actor): Promise<Answers[keyof Answers]> {
  const errand = sent as Errand & SyncErrand;
  const { sync } = errand;
  switch (errand.action) {
    case "resolve":
      return { faults: await resolveConflicts(hub, sync, errand.ids, errand.choice, by.name) };
    case "decide":
      return { count: await decideDeletes(hub, sync, errand.member, errand.verdict) };
    case "pair":
      return { verdicts: await importPairs(hub, sync, errand.rows, { dryRun: errand.dryRun, by: by.name }) };
    case "revisit":
      await revisit(hub, sync, errand);
      return {};
  }
}
