import * as z from "zod";
import { limit, outcome } from "../shapes/common.ts";
import { moment } from "../shapes/messages.ts";
import * as shapes from "../shapes/syncs.ts";
import { route } from "./route.ts";

// A hub that has no syncs never loads it.
const load = () => import("../syncs/index.ts");

const dryRun = z.boolean().default(false);

export const syncRoutes = [
  route({
    at: "GET /syncs",
    summary: "List the syncs, with their members, counts, conflicts and mass deletes",
    needs: ["view"],
    answer: z.array(shapes.syncRow),
    handle: async ({ office }) => (await load()).listSyncs(office),
  }),
  route({
    at: "GET /syncs/:sync/xref/:member/:id",
    summary: "Tell each member's id of a record; an id of several parts is a JSON list",
    needs: ["view"],
    answer: shapes.xref,
    async handle({ office, params }) {
      const { xref, dossierOf } = await load();
      return xref(await dossierOf(office, params.sync), params.member, [params.id]);
    },
  }),
  route({
    at: "POST /syncs/:sync/xref",
    summary: "Cross-reference records that belong together; if any pair has a fault, none is taken",
    needs: ["operate"],
    body: z.strictObject({
      pairs: z.array(z.record(z.string(), z.unknown())).describe("Each has ids by member. Its line counts from 1."),
      verify: z.boolean().default(true).describe("Whether each member is asked if it has the ids."),
      dryRun,
    }),
    answer: shapes.pairsOutcome,
    async handle({ office, params: { sync }, body: { pairs, ...how } }) {
      const { importPairs, PairColumns, dossierOf } = await load();
      const columns = new PairColumns((await dossierOf(office, sync)).sync);
      return importPairs(office, sync, [pairs.map((row, at) => columns.pairOf(row, at + 1))], how);
    },
  }),
  route({
    at: "GET /syncs/:sync/records",
    summary: "Find a sync's records, or list the newest",
    needs: ["view"],
    query: z.strictObject({
      text: z.string().optional().describe("Any member's id, a hub key, or a match value that the login may see."),
      member: z.string().optional().describe("The text is an id of this member."),
      before: z.coerce.number().int().min(1).optional().describe("The next of the page before."),
      limit: limit(20, 1000),
    }),
    answer: shapes.recordPage,
    async handle({ office, params, query }) {
      const { findRecords, dossierOf } = await load();
      return findRecords(await dossierOf(office, params.sync), query);
    },
  }),
  route({
    at: "GET /syncs/:sync/records/:hub",
    summary: "Show one record across all members: what each holds and is owed, and its conflicts",
    needs: ["view"],
    answer: shapes.syncRecord,
    async handle({ office, params }) {
      const { showRecord, dossierOf } = await load();
      return showRecord(await dossierOf(office, params.sync), Number(params.hub));
    },
  }),
  ...(["confirm", "refuse"] as const).map((verdict) =>
    route({
      at: `POST /syncs/:sync/members/:member/${verdict}`,
      summary: verdict === "confirm" ? "Let a mass delete pass" : "Undo a mass delete",
      needs: ["operate"],
      body: z.strictObject({
        count: z.number().optional().describe("If more records wait than this, nothing is done."),
        dryRun,
      }),
      answer: shapes.decision,
      handle: async ({ office, params: { sync, member }, body }) =>
        (await load()).decideDeletes(office, { sync, member, verdict, ...body }),
    }),
  ),
  route({
    at: "POST /syncs/:sync/reconcile",
    summary: "Read every member whole, and tell what differs; with repair, have the sync mend that",
    needs: ["operate"],
    body: z.strictObject({ repair: z.boolean().default(false), limit: limit(20, 1000).describe("Of each kind.") }),
    answer: shapes.reconciliation,
    handle: async ({ office, params, body }) =>
      (await load()).reconcile(office, params.sync, body, (summary, pages) => ({
        ...summary,
        differences: [...pages].flat(),
      })),
  }),
  route({
    at: "GET /conflicts",
    summary: "List conflicts: the open before the settled, sync by sync, and the newest first",
    needs: ["view"],
    query: shapes.conflictFilter.extend({
      state: z.enum(["open", "settled", "all"]).default("open"),
      limit: limit(50, 1000),
      cursor: z.string().optional().describe("The next of the page before, which had the same filter."),
    }),
    answer: shapes.conflictPage,
    handle: async ({ office, query: { limit, cursor, ...wanted } }) =>
      (await load()).pageOfConflicts(office, wanted, limit, cursor),
  }),
  route({
    at: "GET /conflicts/:id",
    summary: "Show one conflict",
    needs: ["view"],
    answer: shapes.conflictDetail,
    handle: async ({ office, params }) => (await load()).showConflict(office, params.id),
  }),
  route({
    at: "POST /conflicts/resolve",
    summary: "Settle conflicts, by their ids or a filter",
    needs: ["operate"],
    body: shapes.conflictFilter.extend({
      ids: z.array(z.string()).min(1).max(1000).optional(),
      until: moment.optional(),
      all: z.boolean().optional().describe("Every conflict to which it applies, if there is no filter."),
      take: z.string().optional().describe("The member whose value, or whose delete, stands."),
      join: z.number().int().min(1).optional().describe("For a doubtful match: the hub key of the record that it is."),
      separate: z.boolean().optional().describe("For a doubtful match: it is a record of its own."),
      dryRun,
    }),
    answer: outcome,
    async handle({ office, body: { ids, all, take, join, separate, dryRun, ...filter } }) {
      const { resolveConflicts, choiceOf } = await load();
      return resolveConflicts(office, { ids, all, filter, choice: choiceOf({ take, join, separate }), dryRun });
    },
  }),
];
