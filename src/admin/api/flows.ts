import * as z from "zod";
import { exactText } from "../../formats/json/write.ts";
import { listFlows } from "../flows.ts";
import { runsOf } from "../runs.ts";
import { limit } from "../shapes/common.ts";
import { flowRow, runRow } from "../shapes/flows.ts";
import { route } from "./route.ts";

export const flowRoutes = [
  route({
    at: "GET /flows",
    summary: "List the flows, with their state, backlog, trouble and runs",
    needs: ["view"],
    answer: z.array(flowRow),
    handle: ({ office }) => listFlows(office),
  }),
  route({
    at: "GET /flows/:flow/runs",
    summary: "List a flow's last runs, oldest first, and those that are pending",
    needs: ["view"],
    query: z.strictObject({ limit: limit(20, 1000) }),
    answer: z.array(runRow),
    handle: ({ office, params, query }) => runsOf(office, params.flow, query.limit),
  }),
  ...(["pause", "resume"] as const).map((verb) =>
    route({
      at: `POST /flows/:flow/${verb}`,
      summary: verb === "pause" ? "Stop reading and delivering; requests are still stored" : "Go on after a pause",
      needs: ["operate"],
      answer: z.object({ flow: z.string(), state: flowRow.shape.state, changed: z.boolean() }),
      async handle({ office, params: { flow } }) {
        const { count } = await office.give({ action: verb === "pause" ? "pause" : "unpause", flow });
        return { flow, state: verb === "pause" ? ("paused" as const) : ("active" as const), changed: count > 0 };
      },
    }),
  ),
  route({
    at: "POST /flows/:flow/trigger",
    summary: "Start a run",
    needs: ["operate"],
    body: z.strictObject({ params: z.record(z.string(), z.unknown()).optional() }),
    answer: z.object({ flow: z.string(), run: z.string() }),
    async handle({ office, params: { flow }, body }) {
      const { ids } = await office.give({ action: "trigger", flow, params: body.params && exactText(body.params) });
      return { flow, run: ids[0] };
    },
  }),
  route({
    at: "POST /flows/:flow/cancel",
    summary: "Give up a flow's pending and current runs",
    needs: ["operate"],
    body: z.strictObject({ dryRun: z.boolean().default(false) }),
    answer: z.object({ flow: z.string(), dryRun: z.boolean(), dropped: z.array(z.string()), terminated: z.number() }),
    async handle({ office, params: { flow }, body: { dryRun } }) {
      const { count, ids } = await office.give({ action: "cancel", flow, dryRun });
      return { flow, dryRun, dropped: ids, terminated: count };
    },
  }),
];
